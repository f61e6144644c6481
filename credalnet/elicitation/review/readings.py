"""How the probabilities that are no table entries were read, so that a slip can be seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.scanner import quote
from credalnet.errors import LimitError, list_names
from credalnet.inference.budget import Budget
from credalnet.model.constructs.gates import Rule
from credalnet.model.events import Chance, Proposition
from credalnet.model.expressions import Constraint, EventConstraint, Source
from credalnet.model.network import CredalNetwork

NEGLIGIBLE = 1e-12
"""A condition that is no likelier counts as ruled out."""


class Reading(NamedTuple):
    """A sentence that is not about table entries, and what it was taken to be about."""

    sentence: Source
    meaning: str

    def __str__(self) -> str:
        return f"{self.sentence}: {self.meaning}"


def _chances(
    network: CredalNetwork, statements: Iterable[Constraint]
) -> Iterator[tuple[Source, Chance]]:
    for statement in worded(network.system(), statements):
        if isinstance(statement, EventConstraint) and statement.source:
            yield from ((statement.source, chance) for chance in statement.chances)


def readings(network: CredalNetwork, statements: Iterable[Constraint]) -> list[Reading]:
    """Say why each statement on events is not one on the tables' entries."""
    meanings: dict[Source, dict[str, None]] = {}
    for source, chance in _chances(network, statements):
        if meaning := _meaning(network, chance):
            meanings.setdefault(source, {})[meaning] = None
    return [Reading(source, "; ".join(each)) for source, each in meanings.items()]


def _meaning(network: CredalNetwork, chance: Chance) -> str | None:
    if len(chance.event.variables) > 1:
        return f"a joint probability of {list_names(chance.event.variables)}"
    child, given = network.variable(*chance.event.variables), chance.given.variables
    if strangers := [name for name in given if name not in child.parent_names]:
        if all(child.name in network.parents(name) for name in strangers):
            return f"against the arc from {child.name!r} to {list_names(strangers)}"
        return f"given {list_names(strangers)}, on which the table of {child.name!r} is silent"
    omitted = [name for name in child.parent_names if name not in given]
    if isinstance(child, Rule) and not (omitted and given):
        return f"what follows from the rule of {child.name!r}"
    if omitted:
        return f"an average over {list_names(omitted)}, and not a claim about each row"
    first, *others = chance.given.cases(network.variable)
    if others or any(len(states) > 1 for states in first.values()):
        return f"an average over several rows of {child.name!r}"
    return None


def void_sentences(network: CredalNetwork, budget: Budget) -> list[Reading]:
    """List the sentences that seem to hold only because the others rule their condition out."""
    sources: dict[Proposition, dict[Source, None]] = {}
    for source, chance in _chances(network, network.event_statements):
        if chance.given.atoms:
            sources.setdefault(chance.given, {})[source] = None
    found: list[Reading] = []
    for given, seconds in budget.split(list(sources) if budget.left else []):
        from credalnet.inference.statements.checks import quantity_range

        with suppress(LimitError):
            bounds = quantity_range(network, network.p(given), tol=0.5, time_limit=seconds)
            if bounds.attained_upper <= NEGLIGIBLE:
                meaning = f"no network was found in which {given.written(quote)} can happen"
                found += [Reading(source, meaning) for source in sources[given]]
    return found
