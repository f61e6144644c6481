"""Settle a query at two corners, where every imprecise row pushes the target one way.

A parent *raises* a child if a later state of the parent never makes the child's first k states
more likely, for any k and whatever the other parents are. Draw each variable from its row by one
uniform number of its own. If all paths from a variable to the target then have the same sign, the
target's state is monotone in that variable's state for each draw, and so a monotone gamble is least
with each of the variable's rows at one end. Fault trees without negations are the main case.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.pruning import Problem
from credalnet.model.snapshot import are_equal

# The directions in which one thing can move another, as a set of bits.
_RAISES, _LOWERS = 1, 2
_REVERSED = (0, _LOWERS, _RAISES, _RAISES | _LOWERS)

_FEWEST_TABLES = 12
"""The ordinary search settles a smaller network as quickly."""

_LARGEST_TABLE = 1024


def settle_at_corners(space: Workspace, brackets: Sequence[Bracket]) -> None:
    """Prove what the corners prove. Without shared parameters, that closes a bracket."""
    problem = space.engine.problem
    if problem.is_precise or len(problem.names) < _FEWEST_TABLES:
        return
    if (corners := _corners(problem)) is None:
        return
    for bracket in brackets:
        steps = np.diff(bracket.gamble)
        if bracket.is_settled or ((steps < 0).any() and (steps > 0).any()):
            continue
        best, worst = corners if (steps > 0).any() else corners[::-1]
        if problem.parameters is None:
            bracket.offer(space, best)
            bracket.prove(bracket.attained)
        elif (posterior := space.tape.distribution(best)) is not None:
            bracket.offer(space, _tied(problem, best, worst))
            bracket.prove(float(posterior @ bracket.gamble))


def compatible_corners(problem: Problem) -> tuple[Floats, Floats] | None:
    """Return the networks with the target's earliest and latest state, if the ties allow them."""
    if (corners := _corners(problem)) is None or problem.parameters is None:
        return corners
    tied = _tied(problem, *corners), _tied(problem, *corners[::-1])
    at = problem.parameters.entries
    are_reached = (are_equal(a[at], b[at]) for a, b in zip(corners, tied, strict=True))
    return tied if all(are_reached) else None


def _tied(problem: Problem, corner: Floats, opposite: Floats) -> Floats:
    """Return a compatible network that comes near a corner."""
    parameters = problem.parameters
    assert parameters is not None
    if len(parameters.constraints):
        return problem.with_theta(corner, problem.centre[problem.theta])
    falls = parameters.slopes(corner - opposite) < 0
    return problem.with_theta(corner, np.where(falls, parameters.lower, parameters.upper))


def _corners(problem: Problem) -> tuple[Floats, Floats] | None:
    """Return the entries that make the target's state earliest and latest, if there are such."""
    tables, targets = problem.tables, problem.gamble.scope
    if len(targets) > 1 or problem.has_evidence or problem.ties:
        return None
    is_first = np.zeros(problem.entry_count, bool)
    is_first[problem.rows[0]] = True
    early = np.where(is_first, problem.upper, problem.lower)
    late = np.where(is_first, problem.lower, problem.upper)
    is_reversed = np.zeros(len(tables), bool)
    moves = [0] * len(problem.sizes)
    moves[targets[0]] = _RAISES
    for number, table in reversed(list(enumerate(tables))):
        *parents, child = table.scope
        shape = tuple([problem.sizes[variable] for variable in table.scope])
        own, span = moves[child], problem.span_of(table)
        if table.imprecise and (shape[-1] != 2 or own == _RAISES | _LOWERS):
            return None
        if span.stop - span.start > _LARGEST_TABLE:
            return None
        is_reversed[number] = own == _LOWERS
        for corner in (early, late)[: 1 + table.imprecise] if parents else ():
            for parent, way in zip(parents, _ways(corner[span].tobytes(), shape), strict=True):
                moves[parent] |= (way if own & _RAISES else 0) | (_REVERSED[way] * (own > _RAISES))
    swapped = np.flatnonzero(is_reversed.repeat(np.diff(problem.table_starts)))
    early[swapped], late[swapped] = late[swapped], early[swapped]
    return early, late


@lru_cache(maxsize=256)
def _ways(entries: bytes, shape: tuple[int, ...]) -> list[int]:
    """Return the ways in which each parent moves the child of a precise table."""
    table = np.frombuffer(entries).reshape(shape)
    # Both tails are summed, since either may be too small to show in the other.
    tails = np.stack([table[..., :0:-1].cumsum(axis=-1), -table[..., :-1].cumsum(axis=-1)], -1)
    changes = (np.diff(tails, axis=axis) for axis in range(len(shape) - 1))
    return [_RAISES * bool((c > 0).any()) | _LOWERS * bool((c < 0).any()) for c in changes]
