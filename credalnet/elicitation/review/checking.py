"""A review of judgements: what conflicts, what adds nothing, and what is still unsaid."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet._results import Result, View, plain
from credalnet.elicitation.experts import conjoined
from credalnet.elicitation.language.documents import Judgements, compile_lines
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.scales import Scale
from credalnet.elicitation.review.conflicts import Conflict, Diagnosis, diagnose
from credalnet.elicitation.review.readings import Reading, readings, void_sentences
from credalnet.elicitation.review.redundancy import redundant_sentences
from credalnet.elicitation.review.repair import Change, applied
from credalnet.errors import ConflictError, LimitError
from credalnet.inference.budget import Budget
from credalnet.model.constraints.system import flatten, sentences_of
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.expressions import Constraint, EventConstraint, Source
from credalnet.model.network import CredalNetwork
from credalnet.polytopes.intervals import ROUNDING

if TYPE_CHECKING:
    import pandas as pd

Ranges: TypeAlias = tuple[Floats, Floats]

_ITEMS_SHOWN = 20
_COLUMNS = ("entry", "lower", "upper")


@dataclass(frozen=True, repr=False)
class Review(Result):
    """What `check` found.

    Attributes
    ----------
    network : CredalNetwork
        The network that the judgements give. If they conflict, it is that with `repair` applied,
        and so are `redundant`, `vacuous` and the intervals. If they unroll it, those three are of
        the one step.
    conflicts : tuple of Conflict
        Up to 20, of which no two share a sentence.
    repair : tuple of Change
        The least change of numbers that removes every conflict. Among statements on events, it is
        the least change of one sentence in each conflict, or the least found if one is not enough.
    redundant : tuple of Source
        Sentences that can all be left out together without widening any set.
    vacuous : tuple of str
        Rows that could still be any distribution, as in ``P(lung | smoke=no)``.
    readings : tuple of (Source, str)
        Each sentence that is not about table entries, and how it was read: as an average over a
        parent that it omits, for instance. If there are conflicts, only their sentences are listed.
    void : tuple of (Source, str)
        Sentences that seem to hold only because their condition cannot happen.
    undecided : tuple of Source
        Sentences of which the time was too short to tell whether they add anything.
    consistent : bool or None
        Whether the judgements can all hold as they stand, or None if that is undecided.
    """

    network: CredalNetwork
    conflicts: tuple[Conflict, ...]
    repair: tuple[Change, ...]
    redundant: tuple[Source, ...]
    vacuous: tuple[str, ...]
    readings: tuple[Reading, ...]
    void: tuple[Reading, ...]
    undecided: tuple[Source, ...]
    consistent: bool | None
    _reviewed: CredalNetwork = field(compare=False)
    _ranges: Mapping[str, Ranges] = field(compare=False)

    def intervals(self) -> list[tuple[str, float, float]]:
        """List each entry with the least and the greatest value that the judgements leave it.

        Under statements on events the bounds are guaranteed, but wider if time was short.
        """
        found: list[tuple[str, float, float]] = []
        for heading, rows in self._reviewed.system().stated_rows():
            lower, upper = (each.ravel().tolist() for each in self._ranges[heading.name])
            states = range(1 if isinstance(heading, Parameter) else heading.row_length)
            entries = (row * heading.row_length + state for row in rows for state in states)
            found += [(heading.entry_label(at), lower[at], upper[at]) for at in entries]
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return the conflicts and their repair, or if there is none, the other findings."""
        if self.conflicts:
            parts = ["consistent", "conflicts", "repair", "readings"]
            return {part: plain(getattr(self, part)) for part in parts}
        parts = ["consistent", "redundant", "vacuous", "readings", "void", "undecided"]
        return {
            **{part: plain(getattr(self, part)) for part in parts},
            "intervals": [dict(zip(_COLUMNS, each, strict=True)) for each in self.intervals()],
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the implied intervals, with a row for each entry."""
        import pandas as pd

        return pd.DataFrame(self.intervals(), columns=_COLUMNS).set_index("entry")

    def view(self) -> View:
        read = _listing("Sentences that are not about table entries", self.readings)
        if self.conflicts:
            title = f"The judgements conflict in {_count(len(self.conflicts), 'place')}."
            return View(title, remarks=[*self._conflict_lines(), *read])
        sentences = _count(len(sentences_of(self._reviewed.statements)), "sentence")
        variables = _count(len(self._reviewed.variables), "variable")
        return View(
            f"No conflict among {sentences} on {variables}."
            if self.consistent
            else f"Undecided: time ran out before {sentences} were shown to fit or to conflict.",
            _COLUMNS,
            self.intervals(),
            [
                *read,
                *_listing("Sentences that hold only if their condition cannot happen", self.void),
                *_listing("Sentences that add nothing", self.redundant),
                *_listing("Undecided whether these add anything", self.undecided),
                *_listing("Rows that could still be anything", self.vacuous),
            ],
        )

    def _conflict_lines(self) -> Iterator[str]:
        for number, conflict in enumerate(self.conflicts, 1):
            if conflict.minimal:
                yield f"Conflict {number}: without any one of these, the rest can hold."
            else:
                yield f"Conflict {number}: these cannot all hold. Whether fewer can is undecided."
            proposals = {change.sentence: change.proposal for change in conflict.alternatives}
            for sentence in conflict.sentences:
                yield f"  {sentence}"
                if proposal := proposals.get(sentence):
                    yield f"    would fit as: {proposal}"
            yield from (f"  {stated}" for stated in conflict.stated_sets)
        yield "The least change that repairs it all:"
        yield from (f"  {change}" for change in self.repair)
        listed = {sentence for conflict in self.conflicts for sentence in conflict.sentences}
        if any(change.sentence not in listed for change in self.repair):
            yield "It changes further sentences too, since other conflicts lie behind those above."


def check(
    network: CredalNetwork | Mapping[str, CredalNetwork],
    judgements: Judgements = (),
    *,
    scale: str | Scale = "default",
    expert: str | None = None,
    time_limit: float | None = 10.0,
) -> Review:
    """Review a network's sentences, and any further ones. A conflict is reported, not raised.

    Parameters
    ----------
    network : CredalNetwork, or mapping from expert to network
        Several experts' networks are reviewed as their conjunction.
    judgements, scale, expert
        As for `assess`.
    time_limit : float
        Seconds for the searches that statements on events need. What they leave open is reported
        as undecided. Sentences on table entries alone are always decided.

    Examples
    --------
    >>> net = CredalNetwork({"rain": ["yes", "no"]})
    >>> review = check(net, ["P(rain=yes) is likely", "P(rain=no) >= 40%"])
    >>> [change.proposal for change in review.conflicts[0].alternatives]
    ['P(rain=yes) is between 0.6 and 0.9', 'P(rain=no) >= 34%']
    """
    budget = Budget(time_limit)
    network, constraints = conjoined(network) if isinstance(network, Mapping) else (network, [])
    network, further, unrolling = compile_lines(network, judgements, scale, expert)
    network, (conflicts, repair, is_decided) = _repaired(network, constraints + further, budget)
    consistent = False if conflicts else is_decided or None
    # No search is spent on a network that is not the user's, or that may not exist.
    budget = budget if consistent else Budget(0)
    void = void_sentences(network, Budget(budget.left / 4))
    headings, half = [each for each, _ in network.system().stated_rows()], Budget(budget.left / 2)
    ranges = {heading.name: _ranges(network, heading.name, half) for heading in headings}
    redundant, undecided = redundant_sentences(network, budget)
    blamed = [each for conflict in conflicts for each in conflict.constraints]
    return Review(
        unrolling.applied_to(network) if unrolling else network,
        tuple(conflicts),
        tuple(repair),
        tuple(source for sentence in redundant if (source := sentence[0].source)),
        tuple(each.row_label(row) for each in headings for row in _vacuous(ranges[each.name])),
        tuple(readings(network, blamed or network.event_statements)),
        tuple(void),
        tuple(source for sentence in undecided if (source := sentence[0].source)),
        consistent,
        network,
        ranges,
    )


def _repaired(
    network: CredalNetwork, constraints: list[Constraint], budget: Budget
) -> tuple[CredalNetwork, Diagnosis]:
    """Add constraints to a network, with the changes that any conflicts call for."""
    if not (network.event_statements or EventConstraint in map(type, constraints)):
        with suppress(ConflictError):
            network.constrain(*constraints)
            return network, Diagnosis()
    found = diagnose(network, constraints, budget)
    if not found.repair:
        return network.with_statements(constraints), found
    sentences = sentences_of(worded(network.system(), [*network.statements, *constraints]))
    mended = flatten(applied(sentences, found.repair))
    return network.without_statements().with_statements(mended), found


def _ranges(network: CredalNetwork, name: str, budget: Budget) -> Ranges:
    """Return a table's intervals, which are those of the linear constraints once time is up."""
    if network.event_statements and budget.left:
        with suppress(LimitError):
            return network.intervals(name)
    return network.without_event_statements().intervals(name)


def vacuous_rows(network: CredalNetwork, name: str) -> list[int]:
    """Return the rows of a table in which every state could be certain."""
    rows = _vacuous(network.without_event_statements().intervals(name))
    return _vacuous(_ranges(network, name, Budget(None))) if rows else []


def _vacuous(ranges: Ranges) -> list[int]:
    count = ranges[0].shape[-1]
    lower, upper = (bound.reshape(-1, count) for bound in ranges)
    is_vacuous = ((lower == 0) & (upper >= 1 - ROUNDING)).all(axis=1) & (count > 1)
    return np.flatnonzero(is_vacuous).tolist()


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _listing(heading: str, items: tuple[object, ...]) -> list[str]:
    if not items:
        return []
    more = [f"  ... and {len(items) - _ITEMS_SHOWN:,} more"] if len(items) > _ITEMS_SHOWN else []
    return [f"{heading}:", *(f"  {item}" for item in items[:_ITEMS_SHOWN]), *more]
