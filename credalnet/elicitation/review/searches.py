"""Conflicts, repairs and redundancy where some sentences are about events other than entries.

No linear program decides these. Each finding rests on a proof or on a witness from the engine's
search, and what a search leaves open in its time is reported as undecided.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from credalnet.elicitation.language.phrases.entries import Vocabulary
from credalnet.elicitation.relevance import relevant_part
from credalnet.elicitation.review.readings import NEGLIGIBLE
from credalnet.elicitation.review.repair import MAX_ALTERNATIVES, Change, Limit, Movable, applied
from credalnet.errors import EvidenceError, LimitError
from credalnet.inference.budget import Budget
from credalnet.inference.statements.checks import nearest, quantity_range, satisfiable
from credalnet.model.constraints.system import Group, Sentence, flatten
from credalnet.model.expressions import Constraint, EventConstraint, Expression
from credalnet.model.network import CredalNetwork

_TRIAL = 0.15
"""The share of the time left that one of many searches may take."""

_MARGIN = 1e-6
"""A witness must break a limit by so much of it, and a repaired limit clears its witness by it."""


class EventConflict(NamedTuple):
    """Sentences that were proved to conflict, and whether each was shown to be needed for that."""

    sentences: Group
    minimal: bool
    alternatives: list[Change]


def is_on_events(sentence: Sequence[Constraint]) -> bool:
    return any(isinstance(constraint, EventConstraint) for constraint in sentence)


class Searches:
    """Searches among the networks of some stated tables, within one time limit.

    The linear constraints among the sentences must be able to hold together.
    """

    def __init__(self, base: CredalNetwork, budget: Budget) -> None:
        self._base, self._budget, self._vocabulary = base, budget, Vocabulary(base)

    @property
    def _seconds(self) -> float:
        return _TRIAL * self._budget.left

    def _network(self, sentences: Group) -> CredalNetwork:
        return self._base.with_statements(flatten(sentences))

    def hold(self, sentences: Group, share: float = _TRIAL) -> bool | None:
        """Whether sentences can all hold, if a share of the time left is enough to tell."""
        if not any(map(is_on_events, sentences)):
            return True
        return satisfiable(self._network(sentences), share * self._budget.left).holds

    def _relevant(self, sentences: Group) -> Group:
        """Keep the sentences that the statements on events depend on, and put those first."""
        sources = {each.source for each in relevant_part(self._network(sentences), []).statements}
        kept = [sentence for sentence in sentences if sentence[0].source in sources]
        return sorted(kept, key=lambda sentence: not is_on_events(sentence))

    # Conflicts and their repair

    def settle(self, sentences: Group) -> tuple[list[EventConflict], list[Change], bool]:
        """Return conflicts that share no sentence, and changes under which none is left.

        The last result says whether a network was found for the sentences that are in no conflict.
        """
        position = {id(sentence): number for number, sentence in enumerate(sentences)}
        found: list[tuple[Group, bool]] = []
        while (holds := self.hold(sentences, 0.5)) is False:
            blamed, minimal = self._narrowed(self._relevant(sentences))
            found.append((sorted(blamed, key=lambda each: position[id(each)]), minimal))
            sentences = _without(sentences, blamed)
        conflicts, repair = [], []
        for blamed, minimal in found:
            drafts = [
                draft
                for each in (blamed if len(blamed) <= MAX_ALTERNATIVES else ())
                for draft in self._loosened([each], [*sentences, *_without(blamed, [each])], blamed)
            ]
            conflicts.append(EventConflict(blamed, minimal, [draft.change() for draft in drafts]))
            if drafts:
                changes = [min(reversed(drafts), key=_distance).change()]
            else:
                # Other conflicts may share its sentences, so any sentence may have to give way.
                movable = [each for each in [*blamed, *sentences] if id(each) in position]
                drafts = self._loosened(movable, _without(sentences, movable), blamed)
                changes = [draft.change() for draft in drafts]
                changes = changes or list(self._one_by_one(blamed, sentences))
            repair += changes
            sentences = applied([*sentences, *blamed], changes)
        return conflicts, repair, bool(holds)

    def _narrowed(self, suspects: Group) -> tuple[Group, bool]:
        """Leave out ever smaller runs of sentences, for as long as the conflict is still proved."""
        size = len(suspects)
        while True:
            size, at, minimal = (size + 1) // 2, 0, True
            while at < len(suspects):
                rest = suspects[:at] + suspects[at + size :]
                if (holds := self.hold(rest) if self._budget.left else None) is False:
                    suspects = rest
                else:
                    at, minimal = at + size, minimal and bool(holds)
            if size == 1:
                return suspects, minimal

    def _one_by_one(self, blamed: Group, others: Group) -> Iterator[Change]:
        """Take sentences back in turn, and change or else withdraw each one that does not fit."""
        for sentence in blamed:
            changes = []
            holds = self.hold([*others, sentence])
            if holds is False or (holds is None and is_on_events(sentence)):
                changes = [draft.change() for draft in self._loosened([sentence], others, blamed)]
                changes = changes or [Change(Movable.of(sentence, self._vocabulary).source, None)]
            others = [*others, *applied([sentence], changes)]
            yield from changes

    def _loosened(self, sentences: Group, others: Group, blamed: Group) -> list[Movable]:
        """Move some sentences' numbers to a network that the others allow, if one is found.

        Return those that moved. A network that just rules out a condition of the `blamed`
        sentences settles nothing.
        """
        drafts = [Movable.of(sentence, self._vocabulary) for sentence in sentences]
        limits = [limit for draft in drafts for limit in draft.limits]
        if not (limits and self._budget.left):
            return []
        network = self._network([*others, *(draft.loosest() for draft in drafts)])
        witness = nearest(network, flatten(draft.current() for draft in drafts), self._seconds)
        if witness is None or _is_void(witness, blamed):
            return []
        for limit in limits:
            limit.fit(value for case in limit.cases() for value in _values(witness, *case))
        if not all(math.isfinite(limit.value) for limit in limits):
            return []
        if len(sentences) > 1:
            # A witness misses many limits by its rounding, so search again with those in force.
            pairs = zip(sentences, drafts, strict=True)
            needed = [sentence for sentence, draft in pairs if _distance(draft) > _MARGIN]
            if len(needed) < len(sentences):
                return self._loosened(needed, [*others, *_without(sentences, needed)], blamed)
        for limit in _moved(limits):
            rest = flatten(other.constraints() for other in limits if other is not limit)
            self._sharpen(network.with_statements(rest), limit, blamed)
        for limit in _moved(limits):
            # A limit that just touches would leave the queries a single point to find.
            is_probability = -_MARGIN <= limit.value <= 1 + _MARGIN and 0 <= limit.stated <= 1
            limit.fit([limit.value - limit.sign * _MARGIN * abs(limit.value)])
            limit.round()
            limit.value = min(max(limit.value, 0.0), 1.0) if is_probability else limit.value
        return [draft for draft in drafts if draft.has_moved]

    def _sharpen(self, network: CredalNetwork, limit: Limit, blamed: Group) -> None:
        """Move a limit back as far as some network allows, unless it has several cases."""
        if len(cases := limit.cases()) == 1:
            tol = 0.02 * abs(limit.value - limit.stated)
            with suppress(EvidenceError, LimitError):
                found = quantity_range(network, *cases[0], tol=tol, time_limit=self._seconds)
                best = found.attained_upper if limit.sign > 0 else found.attained_lower
                witness = found.upper_witness if limit.sign > 0 else found.lower_witness
                is_nearer = limit.sign * limit.value < limit.sign * best < limit.sign * limit.stated
                if is_nearer and not _is_void(witness, blamed):
                    limit.fit([best])

    # Redundancy

    def redundant(self, sentences: Group) -> tuple[Group, Group]:
        """Return sentences that can all be left out together, and those that are undecided."""
        idle: Group = []
        undecided: Group = []
        sentences = self._relevant(sentences[::-1])
        for sentence, seconds in self._budget.split(sentences, at_most=1 / _TRIAL):
            others = _without(sentences, [sentence, *idle])
            follows = self._follows(sentence, others, Budget(seconds)) if seconds else None
            if follows is not False:
                (idle if follows else undecided).append(sentence)
        return idle, undecided

    def _follows(self, sentence: Sentence, others: Group, budget: Budget) -> bool | None:
        network, verdict = self._network(others), True
        for constraint, seconds in budget.split(sentence):
            if not any(_implies(other, constraint) for other in network.statements):
                if (follows := _is_implied(network, constraint, seconds)) is False:
                    return False
                verdict = verdict and bool(follows)
        return verdict or None


def _implies(one: Constraint, other: Constraint) -> bool:
    is_within = other.lower <= one.lower and one.upper <= other.upper
    return is_within and one.quantity.terms == other.quantity.terms


def _is_implied(network: CredalNetwork, constraint: Constraint, seconds: float) -> bool | None:
    """Compare a constraint with the range that a network leaves its quantity, ever more finely."""
    budget, low, high = Budget(seconds), constraint.lower, constraint.upper
    for tol in (0.1, 1e-3, _MARGIN):
        try:
            found = quantity_range(network, constraint.quantity, tol=tol, time_limit=budget.left)
        except EvidenceError:
            return True  # Its condition cannot happen.
        except LimitError:
            break
        if low <= found.lower and found.upper <= high:
            return True
        slack = _MARGIN * max(abs(end) for end in (low, high, _MARGIN) if math.isfinite(end))
        if found.attained_lower < low - slack or found.attained_upper > high + slack:
            return False
        if not budget.left:
            break
    return None


def _values(witness: CredalNetwork, subject: Expression, unit: Expression) -> list[float]:
    """Return the value of a ratio in a precise network, unless that rules out its condition."""
    try:
        return [quantity_range(witness, subject, unit).attained_lower]
    except (EvidenceError, LimitError):
        return []


def _is_void(witness: CredalNetwork, sentences: Group) -> bool:
    """Whether a precise network rules out a condition of some sentences."""
    statements = (each for each in flatten(sentences) if isinstance(each, EventConstraint))
    conditions = {chance.given for each in statements for chance in each.chances}
    chances = (witness.p(given) for given in conditions if given.atoms)
    return any(quantity_range(witness, each).attained_upper <= NEGLIGIBLE for each in chances)


def _moved(limits: Sequence[Limit]) -> list[Limit]:
    return [limit for limit in limits if limit.value != limit.stated]


def _distance(draft: Movable) -> float:
    """Measure a change. A number above 1, such as a ratio, counts by its share."""
    return sum(abs(x.value - x.stated) / max(x.value, x.stated, 1.0) for x in draft.limits)


def _without(sentences: Group, gone: Group) -> Group:
    numbers = set(map(id, gone))
    return [sentence for sentence in sentences if id(sentence) not in numbers]
