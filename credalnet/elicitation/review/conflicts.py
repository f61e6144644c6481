"""Finding the sentences that cannot hold together, and what would reconcile them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from credalnet.elicitation.language.phrases.entries import Vocabulary
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.relevance import relevant_part
from credalnet.elicitation.review.repair import MAX_ALTERNATIVES, Change, least_change
from credalnet.errors import list_names
from credalnet.inference.budget import Budget
from credalnet.model.constraints.conflicts import find_conflict, stated_sets
from credalnet.model.constraints.system import (
    Group,
    Sentence,
    System,
    batches,
    flatten,
    sentences_of,
)
from credalnet.model.expressions import Constraint, EventConstraint, Source
from credalnet.model.network import CredalNetwork

MAX_CONFLICTS = 20


@dataclass(frozen=True)
class Conflict:
    """Sentences that cannot all hold, though without any one of them the rest can.

    Attributes
    ----------
    sentences : tuple of Source
    stated_sets : tuple of str
        What the network's own tables say of the rows in question. These are never changed.
    alternatives : tuple of Change
        Changes of a single sentence, each as small as can be, any one of which is enough.
    minimal : bool
        False if it is undecided whether fewer of the sentences would conflict too.
    """

    sentences: tuple[Source, ...]
    stated_sets: tuple[str, ...]
    alternatives: tuple[Change, ...]
    constraints: tuple[Constraint, ...] = field(repr=False, compare=False)
    minimal: bool = True

    def __str__(self) -> str:
        parts = [*map(str, self.sentences), *self.stated_sets]
        heading = "these cannot all hold:" if len(parts) > 1 else "this cannot hold:"
        return "\n  ".join([heading, *parts])


class Diagnosis(NamedTuple):
    """Conflicts, their repair, and whether the sentences outside them were shown to fit."""

    conflicts: Sequence[Conflict] = ()
    repair: Sequence[Change] = ()
    is_decided: bool = True


def diagnose(
    network: CredalNetwork, constraints: Sequence[Constraint], budget: Budget
) -> Diagnosis:
    """Return conflicts that share no sentence, and the least change that repairs every conflict.

    The constraints are to be added to the network, whose own sentences take part too. Only
    statements on events are searched within the `budget`. Their conflicts are repaired, but not
    listed, while the linear constraints have some of their own.
    """
    said = worded(network.system(), [*network.statements, *constraints])
    linear = [each for each in said if not isinstance(each, EventConstraint)]
    conflicts, repair = _among_entries(network, sentences_of(linear))
    is_decided = True
    if len(linear) < len(said):
        from credalnet.elicitation.review.searches import Searches

        changed, bare = {change.sentence for change in repair}, network.without_statements()
        base = bare.with_statements([each for change in repair for each in change.constraints])
        rest = sentences_of(each for each in said if each.source not in changed)
        found, more, is_decided = Searches(base, budget).settle(rest)
        conflicts = conflicts or [_among_events(bare, *each) for each in found[:MAX_CONFLICTS]]
        repair += more
    position = {source: at for at, source in enumerate(dict.fromkeys(c.source for c in said))}
    conflicts.sort(key=lambda conflict: position[conflict.sentences[0]])
    repair.sort(key=lambda change: position[change.sentence])
    return Diagnosis(conflicts, repair, is_decided)


def _among_entries(network: CredalNetwork, sentences: Group) -> tuple[list[Conflict], list[Change]]:
    system, vocabulary = network.system(), Vocabulary(network)
    conflicts: list[Conflict] = []
    repair: list[Change] = []
    for batch in batches(system.linked([s for s in sentences if system.rows_of(s)]), len):
        if find_conflict(system, flatten(map(flatten, batch))):
            for group in batch:
                found, rest = _disjoint_conflicts(system, group, MAX_CONFLICTS - len(conflicts))
                conflicts += [_describe(system, vocabulary, conflict, rest) for conflict in found]
                if found or find_conflict(system, flatten(group)):
                    repair += least_change(system, vocabulary, group, []) or []
    return conflicts, repair


def _among_events(
    bare: CredalNetwork, conflict: Group, minimal: bool, alternatives: list[Change]
) -> Conflict:
    constraints = flatten(conflict)
    system = relevant_part(bare.with_statements(constraints), []).system()
    tables = ((heading, system.tables[heading.name]) for heading, _ in system.stated_rows())
    stated = dict.fromkeys(
        getattr(heading, "effect", None) or getattr(heading, "title", heading.name)
        for heading, table in tables
        if table.lower.any() or (table.upper < 1).any()
    )
    return Conflict(
        tuple(source for sentence in conflict if (source := sentence[0].source)),
        (f"the stated sets of {list_names(stated)}",) if stated else (),
        tuple(alternatives),
        tuple(constraints),
        minimal,
    )


def _disjoint_conflicts(system: System, group: Group, most: int) -> tuple[list[Group], Group]:
    """Take conflicts out of a group, and return them and the sentences that are left."""
    found: list[Group] = []
    while len(found) < most and group and (conflict := find_conflict(system, flatten(group))):
        found.append(sentences_of(conflict))
        blamed = {constraint.source for constraint in conflict}
        group = [sentence for sentence in group if sentence[0].source not in blamed]
    return found, group


def _describe(
    system: System, vocabulary: Vocabulary, conflict: list[Sentence], rest: Group
) -> Conflict:
    alternatives: list[Change] = []
    for sentence in conflict if len(conflict) <= MAX_ALTERNATIVES else ():
        others = [other for other in conflict if other is not sentence]
        alternatives += least_change(system, vocabulary, [sentence], others + rest) or []
    constraints = flatten(conflict)
    return Conflict(
        tuple(source for sentence in conflict if (source := sentence[0].source)),
        tuple(stated_sets(system, constraints)),
        tuple(alternatives),
        tuple(constraints),
    )
