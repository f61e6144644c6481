"""Fix many choices at once, from one pass outwards over the bucket tree.

With F the sum of (gamble - level) * joint, the slope of F in an entry is the weight that all the
other tables give to its cell, times the expectation given that cell less the level. The pass
bounds that expectation, and the ratios of the weights within a row. Where this shows that one
state is never worse than another, the mass goes there first. Every network with F < 0 can be moved
so, one choice after another, without raising F. So for each of the levels tested, the narrowed
sets hold a network below the level if the wide ones do.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import inner_kernel, lean_kernel
from credalnet.inference.bounds.choices import Sets, settle, spare_mass
from credalnet.inference.bounds.ratios.fibres import TINY
from credalnet.inference.bounds.ratios.links import Links
from credalnet.inference.bounds.ratios.messages import Algebra, RatioMessage, Scope, joined
from credalnet.inference.bounds.ratios.parts import Part
from credalnet.inference.bounds.ratios.tree import Bucket, Inward, RatioTree
from credalnet.polytopes.intervals import ROUNDING


def narrow(
    tree: RatioTree, inward: Inward, part: Part, levels: tuple[float, float], loosely: bool = False
) -> None:
    """Narrow a part in place, for all levels in a range.

    `inward` is a pass over it, for a gamble and its negative in that order. With `loosely`, the
    constraints that the part leaves out are forgotten. Its least value is then still a bound, but
    it may no longer hold the best compatible network.
    """
    algebra, problem, (sets, links) = inward.algebra, tree.problem, part
    is_open = sets.lower[: problem.gamble.start] < sets.upper[: problem.gamble.start]
    has_work: dict[Bucket, bool] = {}
    for bucket in tree.buckets:
        own = [*bucket.inputs, *filter(None, [bucket.table])]
        has_work[bucket] = any(map(has_work.__getitem__, bucket.children)) or any(
            is_open[problem.span_of(operand)].any() for operand in own
        )
    from_above: dict[Bucket, list[RatioMessage]] = {inward.root: []}
    for bucket in reversed(tree.buckets):
        if (above := from_above.pop(bucket, None)) is None:
            continue
        factors, around = inward.factors[bucket], above
        if table := bucket.table:
            around = [*above, inward.tables[bucket].as_message(bucket.variable)]
            if is_open[span := problem.span_of(table)].any() and bucket.variable in algebra.tracked:
                is_no_worse = _order_states(algebra, table.scope, above, factors, levels)
                if (linked := links.get(table)) and (loosely or linked.is_whole):
                    _order_clusters(algebra, linked, above, factors, levels, is_no_worse)
                    part.link(linked.narrowed(*linked.directions(is_no_worse)))
                else:
                    is_no_worse[problem.is_tied[span][:: is_no_worse.shape[1]]] &= loosely
                    _pin_rows(sets, table.start, is_no_worse, is_no_worse.sum(axis=2))
        means: dict[tuple[int, ...], RatioMessage] = {}
        for operand in bucket.inputs:
            if operand.child < 0 and is_open[span := problem.span_of(operand)].any():
                if operand.scope not in means:
                    means[operand.scope] = algebra.marginal(around + factors, operand.scope, False)
                _narrow_entries(means[operand.scope], span.start, sets, levels)
        count = len(bucket.inputs)
        others = _all_but_one(algebra, around + factors[:count], factors[count:])
        for child, rest in zip(bucket.children, others, strict=True):
            if has_work[child]:
                from_above[child] = [algebra.marginal(rest, child.scope, True)]


def _all_but_one(
    algebra: Algebra, shared: list[RatioMessage], messages: Sequence[RatioMessage]
) -> Iterator[list[RatioMessage]]:
    """Yield the shared messages with all the others but each in turn, in about n log n products."""
    if len(messages) <= 4:
        for at in range(len(messages)):
            yield [*shared, *messages[:at], *messages[at + 1 :]]
        return
    halves = messages[: len(messages) // 2], messages[len(messages) // 2 :]
    for half, other in (halves, halves[::-1]):
        yield from _all_but_one(algebra, [algebra.multiply([*shared, *other])], half)


def _narrow_entries(
    given: RatioMessage, first: int, sets: Sets, levels: tuple[float, float]
) -> None:
    """Fix an observed entry low if its cell is never below the level, and high if never above."""
    assert given.means is not None
    goes_low = (given.high == 0) | (-given.means[:, 0] >= levels[1])
    fixed = np.flatnonzero(goes_low | (given.means[:, 1] <= levels[0]))
    fixed = fixed[sets.lower[first + fixed] < sets.upper[first + fixed]]
    entries = first + fixed
    values = np.where(goes_low[fixed], sets.lower[entries], sets.upper[entries])
    lists = sets.choices.records["points"][sets.choices.owner[entries]]
    sets.lower[entries] = sets.upper[entries] = sets.points[lists + 1] = values
    sets.points[lists] = 1


def _order_clusters(
    algebra: Algebra,
    links: Links,
    above: list[RatioMessage],
    factors: list[RatioMessage],
    levels: tuple[float, float],
    is_no_worse: Bools,
) -> None:
    """Order the states for each cluster of rows that move in proportion, unless its rows agree.

    A cluster's slope is that of one row whose weight is the sum of theirs, in those proportions.
    """
    cluster, (*parents, variable) = links.clusters(), links.table.scope
    members = cluster == np.unique(cluster[cluster >= 0])[:, None]
    agree = (members[:, None] <= links.directions(is_no_worse)).all(axis=2).any(axis=1)
    members = members[~agree & (members.sum(axis=1) > 1)]
    if not len(members):
        return
    algebra, shares = algebra.extended(len(members)), (members * links.ranges()[1]).ravel()
    which = len(algebra.sizes) - 1
    shared = {each for factor in factors for each in factor.scope if each != variable}
    kept = (which, *(each for each in joined(above, parents) if each in shared))
    weights = [*above, RatioMessage.between((which, *parents), shares, shares)]
    above = [algebra.marginal(weights, kept, True)]
    number, rows = np.nonzero(members)
    is_no_worse[rows] = _order_states(algebra, (which, variable), above, factors, levels)[number]


def _order_states(
    algebra: Algebra,
    family: Scope,
    above: list[RatioMessage],
    factors: list[RatioMessage],
    levels: tuple[float, float],
) -> Bools:
    """Mark, for each row, the states a whose slope is never above that of b: shape (rows, a, b).

    Each two states are compared in every context, and the mean is taken over the contexts.
    """
    variable, states = family[-1], algebra.sizes[family[-1]]
    scope = (*(each for each in joined([*factors, *above], family) if each != variable), variable)
    weights = algebra.multiply([*above, *factors], scope)
    assert weights.means is not None
    excess = np.empty((len(weights.high), states))
    is_refuted = np.zeros((math.prod(algebra.sizes[each] for each in family), states), bool)
    _compare_states(
        weights.high,
        weights.ratios[variable],
        weights.means,
        any(each.means is not None for each in above),
        levels,
        algebra.cells_in(family, scope),
        excess,
        is_refuted,
    )
    mean_excess = algebra.marginal([weights._replace(means=excess)], family, False).means
    assert mean_excess is not None
    return ((mean_excess <= 0) & ~is_refuted).reshape(-1, states, states)


@lean_kernel
def _compare_states(
    weights: Floats,
    ratios: Floats,
    means: Floats,
    is_shared: bool,
    levels: tuple[float, float],
    entry_of: Ints,
    excess: Floats,
    is_refuted: Bools,
) -> None:
    """Bound how far the slope in state a exceeds that in state b, per unit of a's weight.

    With r the weight of b over that of a, and e the expectation less the level, the excess is
    e(a) - r * e(b). It is linear in each of these, so their ends suffice. If the expectation
    `is_shared`, that is if it does not depend on the state, this is (1 - r) * e. Where a has no
    weight the mean will not see the context, so one in which b could gain refutes the pair.
    """
    states = ratios.shape[1]
    for cell in range(len(weights)):
        first = cell - cell % states
        for b in range(states):
            excess[cell, b] = -1 / TINY
            least, most = -means[first + b, 0], means[cell, 1]
            if weights[cell] == 0:
                is_refuted[entry_of[cell], b] |= weights[first + b] > 0 and least < levels[1]
                continue
            ends = 1 / ratios[cell, b], ratios[first + b, cell - first]
            for ratio in ends if weights[first + b] > 0 else (0.0, 0.0):
                if is_shared:
                    own = -means[cell, 0] - levels[1] if ratio > 1 else most - levels[0]
                    found = _times(1 - ratio, own)
                else:
                    level = levels[1] if ratio > 1 else levels[0]
                    found = most - level - _times(ratio, least - level)
                excess[cell, b] = max(excess[cell, b], found)


@inner_kernel
def _times(factor: float, value: float) -> float:
    """Multiply by a factor that may be unbounded."""
    return factor * value if value else 0.0


@lean_kernel
def _pin_rows(sets: Sets, start: int, is_no_worse: Bools, rank: Ints) -> None:
    """Empty a state if those before it have room for all the spare mass, and the other way round.

    Some cheapest point of a row fills its states in the order of their slopes. Ties may be broken
    in any fixed way, here by `rank`, so that two states are never each put before the other.
    """
    lower, upper, states = sets.lower, sets.upper, rank.shape[1]
    for row in range(len(rank)):
        first = start + row * states
        choice = sets.choices.owner[first]
        if choice < 0 or sets.choices.records[choice].points >= 0:
            continue
        for b in range(states):
            room_before = room_after = 0.0
            for a in range(states):
                room = upper[first + a] - lower[first + a]
                if (rank[row, a], b) > (rank[row, b], a):
                    room_before += room * is_no_worse[row, a, b]
                elif a != b:
                    room_after += room * is_no_worse[row, b, a]
            if room_before and room_before >= spare_mass(lower, first, states) - ROUNDING:
                upper[first + b] = lower[first + b]
            elif room_after and room_after >= -spare_mass(upper, first, states) - ROUNDING:
                lower[first + b] = upper[first + b]
        settle(sets, choice)
