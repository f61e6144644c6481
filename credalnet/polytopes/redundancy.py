"""Which sentences, or runs of constraints, a polytope needs.

A *trial* switches a sentence off and pushes against one side of one of its constraints. The
sentence is needed if some point breaks it and keeps the others, and can go once it has passed all
its trials. Many are shown to be needed by a straight way out from the centre. For the rest, one
solve makes many trials, and each has its own proof:

- A trial passes if its constraint holds, and it is alone in a piece that the multipliers tie
  together, as in `ranges_of`.
- The way from a point that keeps every sentence to the new one falls into moves that can each be
  made without the others. A sentence is needed if it is the only one that such a move breaks.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from credalnet._arrays import Bools, Floats, Ints, runs, starts
from credalnet.errors import LimitError
from credalnet.polytopes.certificates import NOISE, dense_if_small
from credalnet.polytopes.lp import FEASIBILITY
from credalnet.polytopes.spacing import Spacing, are_alone

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope
    from credalnet.polytopes.programs import CheckedProgram

_OFF = -np.inf, np.inf
_SIDES = np.array([[-1.0], [1.0]])
_TINY = 1e-300

_STEP = 1e-3
"""A short step meets few constraints, and so falls into many moves."""

_LONGEST = 4.0
"""The longest step along a ray, in widths of the ranges. A longer one would magnify rounding."""

_MAX_CROSSINGS = 2_000_000
_NEARLY = 0.9

_WORTH_A_PROGRAM = 10
"""Rays are shot from a further point as long as the last one settled so many sentences."""


def needed_sentences(
    polytope: Polytope, sizes: Ints, groups: Ints, ranges: tuple[Floats, Floats, Floats]
) -> Bools:
    """Mark sentences that give the polytope without the others. Of two alike, the first is kept.

    Parameters
    ----------
    sizes : how many consecutive constraints each sentence has
    groups : a label for each sentence, such that those of different labels share no row
    ranges : what `ranges_of` returns
    """
    return _Trials(polytope, sizes, groups, ranges).run()


class _Trials:
    """Arrays over constraints have two rows, for the side `at_least` and the side `at_most`."""

    def __init__(
        self, polytope: Polytope, sizes: Ints, groups: Ints, ranges: tuple[Floats, Floats, Floats]
    ) -> None:
        self._polytope, self._matrix = polytope, dense_if_small(polytope.matrix)
        self._magnitudes, self._transposed = abs(self._matrix), self._matrix.T
        self._limits = np.array([-polytope.at_least, polytope.at_most])
        self._sizes, self._first, self._groups = sizes, starts(sizes), groups
        self._sentence = np.arange(len(sizes)).repeat(sizes)
        self._is_needed, self._is_on = np.zeros(len(sizes), bool), np.ones(len(sizes), bool)
        # A limit that no point touches is no boundary, so it needs no trial.
        lower, upper, centre = ranges
        reach = self._magnitudes @ ((upper - lower) / 2 + FEASIBILITY * upper)
        self._is_open = self._excess((upper + lower) / 2) + reach >= 0
        if np.square(np.bincount(polytope.row_of[polytope.matrix.indices])).sum() < _MAX_CROSSINGS:
            self._shoot_rays(centre, widths := upper - lower + _STEP * centre)
            waiting = np.unique(self._sentence[self._is_open.any(axis=0)])
            if Spacing(groups[waiting]).is_large.any():
                with suppress(LimitError):  # The trials need none of it.
                    self._shoot_from_inside(widths)

    @cached_property
    def _program(self) -> CheckedProgram:
        return self._polytope.program()

    def _shoot_rays(self, centre: Floats, widths: Floats) -> None:
        """Mark the sentences that are the first to break on a ray across one of their limits."""
        polytope, sentence = self._polytope, self._sentence
        sizes = self._magnitudes @ centre
        if ((excess := self._excess(centre)) > NOISE * sizes).any():
            return
        if polytope.hulls:
            widths[np.isin(polytope.row_of, list(polytope.hulls))] = 0.0
        # Each term moves by the width of its entry, and the whole row gives way to keep its sum.
        sums = dense_if_small(polytope.row_sums())
        shares = sums * (widths / np.maximum(sums @ widths, _TINY)[polytope.row_of])
        pushes = self._matrix.sign() if sparse.issparse(self._matrix) else np.sign(self._matrix)
        rays = (pushes := pushes * widths) - (pushes @ sums.T) @ shares
        rates = rays @ self._transposed
        steps = np.full((2, len(sentence)), _LONGEST)
        box = np.array([centre - polytope.lower, polytope.upper - centre]) - NOISE * centre
        for moves, room in ((rays, box), (rates, -excess - NOISE * sizes)):
            ray, met = moves.nonzero()
            rate = moves[ray, met] if len(ray) else np.empty(0)
            if moves is rates:
                ray, met, rate = (each[sentence[ray] != sentence[met]] for each in (ray, met, rate))
            for side in (0, 1):
                facing = np.where(rate > 0, side, 1 - side)
                np.minimum.at(steps[side], ray, room[facing, met].clip(min=0) / np.abs(rate))
        least = FEASIBILITY * (sizes + self._magnitudes @ widths)
        is_broken = (excess + steps * rates.diagonal() > least).any(axis=0)
        self._is_needed[sentence[is_broken]] = True
        self._is_open[:, self._is_needed[sentence]] = False

    def _shoot_from_inside(self, widths: Floats) -> None:
        """Shoot again from points that lie off all the limits, and ever nearer to the open ones.

        A mean of vertices lies on many limits where each row bears on many others, and those stop
        its rays at once.
        """
        polytope = self._polytope
        if (inner := polytope.program().inner_point()) is None:
            return
        room = np.maximum(-self._excess(inner), 0.0)
        around = polytope.within((polytope.lower + inner) / 2, (polytope.upper + inner) / 2)
        origin = inner
        while True:
            before = self._is_needed.sum()
            self._shoot_rays(origin, widths)
            if self._is_needed.sum() - before < _WORTH_A_PROGRAM or not self._is_open.any():
                return
            # The limits that are settled keep half of their room.
            limits = self._limits - np.where(self._is_open | np.isinf(room), 0.0, room / 2)
            pull = (_SIDES * self._is_open / np.maximum(room, FEASIBILITY)).sum(axis=0)
            program = replace(around, at_least=-limits[0], at_most=limits[1]).program()
            origin = inner + _NEARLY * (program.vertex(self._transposed @ -pull) - inner)

    def run(self) -> Bools:
        spacing = Spacing(self._groups)
        while self._is_open.any():
            # The last sentences go first, and so are the ones to be dropped.
            constraints, sides = (each[::-1] for each in np.nonzero(self._is_open.T))
            chosen, is_crowded = spacing.choose(self._sentence[constraints])
            trials, tried = (
                (sides[chosen], constraints[chosen]),
                self._sentence[constraints[chosen]],
            )
            self._try(*trials, is_crowded)
            self._is_open[:, self._is_needed[self._sentence]] = False
            if is_crowded.any():
                spacing.learn(tried[is_crowded], ~self._is_open[trials][is_crowded])
        return self._is_needed

    def _try(self, sides: Ints, constraints: Ints, is_crowded: Bools) -> None:
        """Make some trials together. One that is not in a crowd is always settled."""
        tried, signs = self._sentence[constraints], np.zeros(len(self._sentence))
        signs[constraints] = 1 - 2 * sides
        cost = self._transposed @ signs
        is_waiting = np.bincount(self._sentence, self._is_open.any(axis=0)) > 0
        is_kept = is_waiting | self._is_needed
        if is_crowded.any():
            self._switch(is_kept)
            start = self._program.vertex(cost)
        is_kept[tried] = False
        self._switch(is_kept)
        point, _, _, duals = self._program.optimum(cost)
        self._program.prefer_primal()
        excess = self._excess(point)[sides, constraints]
        sizes = (self._magnitudes @ point)[constraints]
        passes = excess <= NOISE * sizes
        self._is_needed[tried[~passes & ~is_crowded]] = True
        if is_crowded.any():
            self._find_needed(start, point, np.isin(self._sentence, tried))
            is_used = duals[: len(signs)] != 0
            pieces = self._polytope.components(is_used | (signs != 0))[1]
            # What only just follows from a later sentence must wait to see if that one stays.
            latest, is_unsure = np.full(len(point), -1), is_used & is_waiting[self._sentence]
            np.maximum.at(latest, pieces[is_unsure], self._sentence[is_unsure])
            is_proved = (excess < -FEASIBILITY * sizes) | (latest[pieces[constraints]] < tried)
            is_proved &= are_alone(pieces[constraints]) & ~self._program.gaps.any()
            passes &= is_proved | ~is_crowded
        self._is_open[sides[passes], constraints[passes]] = False

    def _find_needed(self, start: Floats, end: Floats, is_tried: Bools) -> None:
        """Mark the sentences that one move of a step from `start` towards `end` breaks alone."""
        polytope, first = self._polytope, starts(self._polytope.sizes)[:-1]
        is_moving = np.abs(end - start) > NOISE * np.maximum(start, end)
        is_moving = np.logical_or.reduceat(is_moving, first).repeat(polytope.sizes)
        step, sizes = _STEP * (end - start) * is_moving, self._magnitudes @ np.maximum(start, end)
        moving = polytope.matrix.copy()
        moving.data *= is_moving[moving.indices]
        moving.eliminate_zeros()
        # A constraint with room for all the terms that move against it holds after any move. Any
        # other ties its moving rows into one move, and so is as before the step or as after it.
        change, motion = moving @ step, abs(moving) @ np.abs(step)
        against = np.array([motion - change, motion + change]) / 2
        ties = ((against > 0) & (self._excess(start) + against > -FEASIBILITY * sizes)).any(axis=0)
        moves = replace(polytope, matrix=moving).components(ties)[1]
        excess = self._excess(start + step).max(axis=0)
        broken = np.flatnonzero(is_tried & ties & (excess > NOISE * sizes))
        pairs = [moves[broken], self._sentence[broken]]
        distinct, which = np.unique(pairs, axis=1, return_inverse=True)
        is_shown = are_alone(distinct[0])[which.ravel()] & (excess > FEASIBILITY * sizes)[broken]
        self._is_needed[self._sentence[broken[is_shown]]] = True

    def _excess(self, point: Floats) -> Floats:
        return _SIDES * (self._matrix @ point) - self._limits

    def _switch(self, is_on: Bools) -> None:
        changed = np.flatnonzero(is_on != self._is_on)
        for at in runs(self._first[changed], self._sizes[changed]).tolist():
            sides = self._polytope.at_least[at], self._polytope.at_most[at]
            self._program.set_row_bounds(at, *(sides if is_on[self._sentence[at]] else _OFF))
        self._is_on = is_on.copy()
