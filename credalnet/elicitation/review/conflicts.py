"""Finding the sentences that cannot hold together, and what would reconcile them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from credalnet.elicitation.language.phrases.entries import Vocabulary
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.review.repair import Change, least_change
from credalnet.model.constraints.conflicts import find_conflict, stated_sets
from credalnet.model.constraints.system import (
    Group,
    Sentence,
    System,
    batches,
    flatten,
    sentences_of,
)
from credalnet.model.expressions import Constraint, Source
from credalnet.model.network import CredalNetwork

MAX_CONFLICTS = 20
_MAX_ALTERNATIVES = 8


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
    """

    sentences: tuple[Source, ...]
    stated_sets: tuple[str, ...]
    alternatives: tuple[Change, ...]
    constraints: tuple[Constraint, ...] = field(repr=False, compare=False)

    def __str__(self) -> str:
        parts = [*map(str, self.sentences), *self.stated_sets]
        heading = "these cannot all hold:" if len(parts) > 1 else "this cannot hold:"
        return "\n  ".join([heading, *parts])


def diagnose(
    network: CredalNetwork, constraints: Sequence[Constraint]
) -> tuple[list[Conflict], list[Change]]:
    """Return conflicts that share no sentence, and the least change that repairs every conflict.

    The constraints are to be added to the network, whose own sentences take part too.
    """
    system, vocabulary = network.system(), Vocabulary(network)
    sentences = sentences_of(worded(system, [*network.statements, *constraints]))
    conflicts: list[Conflict] = []
    repair: list[Change] = []
    for batch in batches(system.linked([s for s in sentences if system.rows_of(s)]), len):
        if find_conflict(system, flatten(map(flatten, batch))):
            for group in batch:
                found, rest = _disjoint_conflicts(system, group, MAX_CONFLICTS - len(conflicts))
                conflicts += [_describe(system, vocabulary, conflict, rest) for conflict in found]
                if found or find_conflict(system, flatten(group)):
                    repair += least_change(system, vocabulary, group, []) or []
    position = {sentence[0].source: number for number, sentence in enumerate(sentences)}
    conflicts.sort(key=lambda conflict: position[conflict.sentences[0]])
    return conflicts, sorted(repair, key=lambda change: position[change.sentence])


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
    for sentence in conflict if len(conflict) <= _MAX_ALTERNATIVES else ():
        others = [other for other in conflict if other is not sentence]
        alternatives += least_change(system, vocabulary, [sentence], others + rest) or []
    constraints = flatten(conflict)
    return Conflict(
        tuple(source for sentence in conflict if (source := sentence[0].source)),
        tuple(stated_sets(system, constraints)),
        tuple(alternatives),
        tuple(constraints),
    )
