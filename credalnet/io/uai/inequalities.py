"""Sets from inequalities whose numbers were rounded, and which may be empty by that much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.errors import ConflictError, FormatError
from credalnet.model import Constraint, CredalNetwork, Entry, Variable

MAX_LOOSENING = 1e-5
"""Rounding to five decimals moves each side of an inequality on one row by up to half of this."""

_NOISE = 1e-12
"""Bounds that miss a sum of 1 by less than this do so by rounding, which the model absorbs."""


def set_rounded_inequalities(
    network: CredalNetwork, systems: Mapping[str, tuple[Floats, Floats]]
) -> None:
    """Give each vacuous table its ``A @ table.ravel() <= b``.

    Where rounding has emptied a set, its limits rise by the least amount that restores a point.
    """
    constraints = []
    for name, (matrix, limits) in systems.items():
        constraints += _set_plain_intervals(network, network.variable(name), matrix, limits)
    try:
        network.constrain(*constraints)
    except ConflictError:
        network.constrain(*_loosened(network, constraints))


def _set_plain_intervals(
    network: CredalNetwork, variable: Variable, matrix: Floats, limits: Floats
) -> list[Constraint]:
    """Set the rows that only have bounds, which hold a distribution. Return what remains."""
    states = len(variable.states)
    inequality, entry = np.nonzero(matrix)
    coefficient = matrix[inequality, entry]
    term_count = np.bincount(inequality, minlength=len(limits))
    if (limits[term_count == 0] < 0).any():
        raise FormatError(f"an inequality of variable {variable.name} says that 0 is negative")
    bound = limits[inequality] / coefficient
    lower, upper = np.zeros((variable.row_count, states)), np.ones((variable.row_count, states))
    np.maximum.at(lower.ravel(), entry[coefficient < 0], bound[coefficient < 0])
    np.minimum.at(upper.ravel(), entry[coefficient > 0], bound[coefficient > 0])
    plain = (lower <= upper).all(axis=1)
    plain &= (lower.sum(axis=1) <= 1 + _NOISE) & (upper.sum(axis=1) >= 1 - _NOISE)
    plain[entry[term_count[inequality] > 1] // states] = False
    lower[~plain], upper[~plain] = 0.0, 1.0
    network.set_intervals(
        variable.name, lower.reshape(variable.shape), upper.reshape(variable.shape)
    )

    terms: dict[int, dict[Entry, float]] = {}
    left = ~plain[entry // states]
    for number, position, value in zip(
        inequality[left].tolist(), entry[left].tolist(), coefficient[left].tolist(), strict=True
    ):
        terms.setdefault(number, {})[Entry(variable.name, position)] = value
    return [Constraint(row, upper=float(limits[number])) for number, row in terms.items()]


def _loosened(network: CredalNetwork, constraints: Sequence[Constraint]) -> list[Constraint]:
    """Raise the limits of each empty block just enough, and say so in the network's notes."""
    system = network.system()
    blocks = system.blocks(constraints)
    slacks = _least_slacks(network, blocks)
    for block, slack in zip(blocks, slacks, strict=True):
        rows = system.rows_of(block)
        if slack > MAX_LOOSENING * len(rows):
            labels = " and ".join(network.variable(name).row_label(row) for name, row in rows[:3])
            raise FormatError(
                f"no distribution fits the inequalities on {labels}: the nearest misses one by "
                f"{slack:.3g}, which is more than rounding"
            )
    if slacks.any():
        network.notes += (
            f"Rounding had emptied {np.count_nonzero(slacks)} of the file's sets; "
            f"their inequalities were loosened by at most {slacks.max():.1e}.",
        )
    return [
        replace(constraint, upper=_raised(constraint.upper, slack)) if slack else constraint
        for block, slack in zip(blocks, slacks.tolist(), strict=True)
        for constraint in block
    ]


def _raised(limit: float, slack: float) -> float:
    return limit + slack + polytopes.ROUNDING * (abs(limit) + slack)


def _least_slacks(network: CredalNetwork, blocks: Sequence[Sequence[Constraint]]) -> Floats:
    """Find for every block, in one LP, the least t for which ``A x <= b + t`` has a solution."""
    from scipy import sparse

    system = network.system()
    constraints = [constraint for block in blocks for constraint in block]
    polytope = system.polytope(system.rows_of(constraints), constraints)
    owner = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    slack = sparse.csr_array((-np.ones(len(owner)), (np.arange(len(owner)), owner)))
    entries, zeros = len(polytope.lower), np.zeros(len(blocks))
    elastic = replace(
        polytope,
        sizes=np.append(polytope.sizes, np.ones(len(blocks), np.int64)),
        matrix=sparse.hstack([polytope.matrix, slack], format="csr"),
        lower=np.append(polytope.lower, zeros),
        upper=np.append(polytope.upper, zeros + np.inf),
        totals=np.append(polytope.totals, zeros + np.nan),
    )
    return elastic.program().vertex(np.arange(entries + len(blocks)) >= entries)[entries:]
