"""The least change of some sentences' numbers under which all of them can hold.

Each number gets a slack, by which its constraints may be missed, and a linear program minimises
the sum of the slacks. That measure moves few numbers, where a sum of squares would move them all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credalnet.elicitation.language.claims import Claim, Dial
from credalnet.elicitation.language.numbers import numeral
from credalnet.elicitation.language.phrases.entries import Vocabulary
from credalnet.elicitation.language.sentences import recover_claims
from credalnet.errors import CredalError
from credalnet.model.constraints.conflicts import find_conflict
from credalnet.model.constraints.system import Group, Sentence, System, flatten
from credalnet.model.expressions import Constraint, Entry, Expression, Source
from credalnet.polytopes.lp import FEASIBILITY

MAX_ALTERNATIVES = 8
"""A conflict of more sentences is not tried with a change of each."""

_RATIO_STEPS = 20
_TIE_BREAK = 1e-6
"""Of equal repairs, this prefers a plain number to a ratio, and a later sentence to an earlier."""


@dataclass(frozen=True)
class Change:
    """A sentence, and what to say in its place. Without a `proposal`, it is to be withdrawn."""

    sentence: Source
    proposal: str | None
    constraints: tuple[Constraint, ...] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.sentence}  ->  {self.proposal or 'withdraw it'}"


def applied(sentences: Group, changes: Sequence[Change]) -> Group:
    """Return sentences with some changes made."""
    changed: dict[Source | None, Sentence] = {
        change.sentence: list(change.constraints) for change in changes
    }
    return [new for old in sentences if (new := changed.get(old[0].source, old))]


@dataclass(eq=False)
class Limit:
    """One end of a range that a repair may move: the low end has the sign 1, and the high -1."""

    claims: list[Claim]
    dial: Dial
    sign: int
    stated: float
    value: float

    def constraints(self, source: Source | None = None) -> list[Constraint]:
        low, high = (self.value, math.inf) if self.sign > 0 else (-math.inf, self.value)
        return flatten(c._replace(low=low, high=high).constraints(source) for c in self.claims)

    @property
    def room(self) -> float:
        return self.value - self.dial.floor if self.sign > 0 else math.inf

    def cases(self) -> list[list[Expression]]:
        """List what it limits, as a subject over a unit, for each state of any wildcards."""
        return [case for c in self.claims for case in c.cases(c.subject, c.unit or {None: 1.0})]

    def fit(self, values: Iterable[float]) -> None:
        """Move as near to the stated number as some values of the `cases` allow."""
        ratios = [self.stated, *values]
        self.value = max(min(ratios), self.dial.floor) if self.sign > 0 else max(ratios)
        self.value = float(numeral(self.value))

    def round(self) -> None:
        """Round outwards, to three digits of the change."""
        if change := abs(self.value - self.stated):
            # A change may be far smaller than its number, of which `numeral` keeps twelve digits.
            scale = 10.0 ** (2 - math.floor(math.log10(max(change, 1e-9 * abs(self.value)))))
            steps = math.floor(round(self.sign * self.value * scale, 8))
            self.value = float(numeral(self.sign * steps / scale))


class Movable(NamedTuple):
    """A sentence as the constraints that no number governs, and the limits that can move."""

    source: Source
    rigid: list[Constraint]
    limits: list[Limit]

    @classmethod
    def of(cls, sentence: Sentence, vocabulary: Vocabulary) -> Movable:
        source = sentence[0].source
        assert source is not None
        by_dial: dict[Dial | None, list[Claim]] = {}
        for claim in recover_claims(sentence, vocabulary):
            by_dial.setdefault(claim.dial, []).append(claim)
        rigid = flatten(claim.constraints(source) for claim in by_dial.get(None, []))
        limits = [
            Limit(claims, dial, sign, end, end)
            for dial, claims in by_dial.items()
            for sign, end in ((1, claims[0].low), (-1, claims[0].high))
            if dial and math.isfinite(end)
        ]
        return cls(source, rigid if limits else sentence, limits)

    def loosest(self) -> list[Constraint]:
        floors = (replace(x, value=x.dial.floor) for x in self.limits if x.room < math.inf)
        return self.rigid + flatten(limit.constraints(self.source) for limit in floors)

    def current(self) -> list[Constraint]:
        return self.rigid + flatten(limit.constraints(self.source) for limit in self.limits)

    @property
    def has_moved(self) -> bool:
        return any(limit.value != limit.stated for limit in self.limits)

    def change(self) -> Change:
        text = self.source.text
        moved = {limit.dial for limit in self.limits if limit.value != limit.stated}
        for dial in sorted(moved, key=lambda dial: -dial.start):
            ends = {limit.sign: limit.value for limit in self.limits if limit.dial is dial}
            wording = dial.reword(ends.get(1, -math.inf), ends.get(-1, math.inf))
            text = text[: dial.start] + wording + text[dial.end :]
        source = replace(self.source, text=text)
        return Change(self.source, text, tuple(c.said(source) for c in self.current()))


def least_change(
    system: System, vocabulary: Vocabulary, movable: Sequence[Sentence], fixed: Sequence[Sentence]
) -> list[Change] | None:
    """Change the movable sentences so that all can hold, or return None if none would do.

    A sentence is withdrawn, the latest first, only where no change of numbers is enough.
    """
    drafts = [Movable.of(sentence, vocabulary) for sentence in movable]
    withdrawn: list[Change] = []

    def conflict(constraints_of: Callable[[Movable], list[Constraint]]) -> list[Constraint]:
        constraints = flatten([*fixed, *map(constraints_of, drafts)])
        return find_conflict(system, constraints) if system.rows_of(constraints) else []

    while True:
        if not (blamed := conflict(Movable.loosest)):
            _move_limits(system, flatten(fixed), drafts)
            # Some conflicts outlast any ratio, as when its lower part has to be 0.
            if not (blamed := conflict(Movable.current)):
                return [draft.change() for draft in drafts if draft.has_moved] + withdrawn
        sources = {constraint.source for constraint in blamed}
        if not (culprits := [draft for draft in drafts if draft.source in sources]):
            return None
        ratios = [d for d in culprits if any(limit.claims[0].unit for limit in d.limits)]
        culprit = (ratios or culprits)[-1]
        withdrawn.append(Change(culprit.source, None))
        drafts = [draft for draft in drafts if draft is not culprit]


def _move_limits(system: System, fixed: list[Constraint], drafts: list[Movable]) -> None:
    rigid = fixed + flatten(draft.rigid for draft in drafts)
    limits = [limit for draft in drafts for limit in draft.limits]
    for limit in limits:
        limit.value = limit.stated
    moved = _relax(system, rigid, limits) if limits else []
    for limit in moved:
        if limit.claims[0].unit:
            others = flatten(other.constraints() for other in limits if other is not limit)
            # The ratio holds as it is, so the solver's failure costs only sharpness.
            with suppress(CredalError):
                _sharpen_ratio(system, rigid + others, limit)
    for limit in moved:
        limit.round()


def _sharpen_ratio(system: System, rigid: list[Constraint], limit: Limit) -> None:
    """Move a ratio back as far as it can go, by Dinkelbach's iteration."""
    for _ in range(_RATIO_STEPS):
        before = limit.value
        _relax(system, rigid, [limit], tightening=True)
        if limit.sign * (limit.value - before) <= FEASIBILITY * abs(before):
            limit.value = before
            return


def _relax(
    system: System, rigid: list[Constraint], limits: list[Limit], tightening: bool = False
) -> list[Limit]:
    """Minimise the sum of the slacks, and move and return the limits that have one.

    When `tightening`, a slack moves its limit back instead, and the sum is maximised.
    """
    soft = [limit.constraints() for limit in limits]
    elastic = flatten(soft)
    rows = system.rows_of(elastic + rigid)
    polytope = system.polytope(rows, elastic + rigid)
    owner = np.repeat(np.arange(len(limits)), list(map(len, soft)))
    # A slack is in its number's own unit, but that of a ratio is a probability.
    is_ratio = np.array([limit.claims[0].unit is not None for limit in limits])
    signs = np.array([limit.sign for limit in limits])[owner]
    largest = [max(map(abs, constraint.terms.values()), default=1.0) for constraint in elastic]
    weights = signs * np.where(is_ratio[owner], largest, 1.0)
    height, width = polytope.matrix.shape
    direction = -1.0 if tightening else 1.0
    slacks = sparse.csr_array(
        (direction * weights, (np.arange(len(owner)), owner)), (height, len(limits))
    )
    # Each slack is a row of its own, with no total.
    widened = replace(
        polytope,
        sizes=np.append(polytope.sizes, np.ones(len(limits), np.int64)),
        matrix=sparse.hstack([polytope.matrix, slacks], format="csr"),
        lower=np.append(polytope.lower, np.zeros(len(limits))),
        upper=np.append(polytope.upper, [1.0 if tightening else x.room for x in limits]),
        totals=np.append(polytope.totals, np.full(len(limits), np.nan)),
    )
    costs = 1 + _TIE_BREAK * (2 * is_ratio + np.linspace(1, 0, len(limits)))
    solution = widened.program().argmin(np.append(np.zeros(width), direction * costs))
    if solution is None:
        return []
    point = dict(zip(system.entries_of(rows), solution.tolist(), strict=False))
    moved = [x for x, slack in zip(limits, solution[width:], strict=True) if slack > 0]
    for limit in moved:
        parts = ([_at(each, point) for each in case] for case in limit.cases())
        limit.fit(above / below for above, below in parts if below > 0)
    return moved


def _at(expression: Expression, point: dict[Entry, float]) -> float:
    terms = (point.get(entry, 0.0) * weight for entry, weight in expression.terms.items())
    return expression.constant + sum(terms)
