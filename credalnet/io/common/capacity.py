"""Whether a format can hold a network. One that cannot is refused, never approximated."""

from __future__ import annotations

import re
from typing import NoReturn

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.errors import FormatError, LimitError
from credalnet.model import CredalNetwork
from credalnet.model.constraints.system import Row
from credalnet.model.network_parts.sets import MAX_LISTED_VERTICES
from credalnet.polytopes.intervals import ROUNDING

_SAME = 1e-12
"""The ends of an interval count as one number if they differ by this share of it."""

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def require_chance_alone(network: CredalNetwork, target: str) -> None:
    """Refuse an influence diagram."""
    for kind, names in (("decision", network.decisions), ("utility", network.utilities)):
        for name in names:
            _refuse(target, f"{name!r} is a {kind}, and it has chance variables alone")


def require_linear(network: CredalNetwork, target: str) -> None:
    """Refuse a statement on a probability that no table holds."""
    for statement in network.event_statements:
        _refuse(target, f"{network.system().describe(statement)} is no statement on a table")


def require_precise(network: CredalNetwork, target: str) -> None:
    """Refuse a network in which any set or utility is more than a point. Decisions have no set."""
    for name, utility in network.utilities.items():
        if not utility.is_precise:
            _refuse(target, f"the utility {name!r} is not one number in every case")
    snapshot = network.snapshot()
    is_wide = snapshot.upper - snapshot.lower > _SAME * snapshot.upper
    for name in network.decisions:
        is_wide[snapshot.entries(name)] = False
    wide = np.flatnonzero(is_wide)
    if len(wide):
        table = int(np.searchsorted(snapshot.entry_start, wide[0], "right")) - 1
        variable = list(snapshot.variables.values())[table]
        label = variable.entry_label(wide[0] - snapshot.entry_start[table])
        _refuse(
            target,
            f"{label} ranges from {snapshot.lower[wide[0]]:g} to {snapshot.upper[wide[0]]:g}, "
            "and its tables are precise",
        )


def require_separate_rows(network: CredalNetwork, target: str) -> None:
    """Refuse a network in which the choice in one row restricts that in another."""
    snapshot = network.snapshot()
    for block in snapshot.blocks:
        free = [row for row in block.rows if is_free(network, row)]
        if len(free) > 1:
            first, second = (_label(network, row) for row in free[:2])
            _refuse(target, f"constraints link {first} and {second}, and its rows are separate")


def require_intervals(network: CredalNetwork, target: str) -> None:
    """Refuse a network that the bounds on its entries do not describe in full."""
    require_separate_rows(network, target)
    snapshot = network.snapshot()
    for row in [*snapshot.vertices, *snapshot.block_of]:
        points, entries = row_vertices(network, row), snapshot.row_entries(row)
        # The set lies within its intervals, so it fills them if it has each of their vertices.
        corners = polytopes.interval_vertices(
            snapshot.lower[entries], snapshot.upper[entries], MAX_LISTED_VERTICES
        )
        if corners is None or any(
            np.abs(points - corner).max(axis=1).min() > ROUNDING for corner in corners
        ):
            _refuse(target, f"intervals would widen the set of {_label(network, row)}")


def require_names(network: CredalNetwork, target: str, *, strips: bool = False) -> None:
    """Refuse a name that would not be read back. Some formats strip the spaces around one."""
    for names in (network.variables, network.utilities, *map(network.states, network.variables)):
        for name in names:
            if _UNPRINTABLE.search(name) or (strips and name != name.strip()):
                _refuse(target, f"the name {name!r} would not survive")


def row_vertices(network: CredalNetwork, row: Row) -> Floats:
    """Return points whose hull is a row's set."""
    points = network.snapshot().row_vertices(row, MAX_LISTED_VERTICES)
    if points is None:
        raise LimitError(
            f"{_label(network, row)} has over {MAX_LISTED_VERTICES:,} vertices; "
            "JSON and H-CREDAL hold it without listing them"
        )
    return points


def is_free(network: CredalNetwork, row: Row) -> bool:
    """Whether a row's set is more than a point."""
    snapshot = network.snapshot()
    entries = snapshot.row_entries(row)
    return bool((snapshot.upper[entries] > snapshot.lower[entries]).any())


def _label(network: CredalNetwork, row: Row) -> str:
    return network.variable(row[0]).row_label(row[1])


def _refuse(target: str, reason: str) -> NoReturn:
    raise FormatError(f"{target} cannot hold this network: {reason}; JSON holds any model")
