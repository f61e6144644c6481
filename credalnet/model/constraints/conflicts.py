"""Finding constraints that cannot hold together, and saying which they are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from credalnet.errors import ConflictError
from credalnet.model.constraints.system import System
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.expressions import Constraint
from credalnet.model.variables import Factor


def refuse_conflict(system: System, constraints: Sequence[Constraint]) -> None:
    """Raise a `ConflictError` if the constraints leave the stated tables no values."""
    absurd = [
        c for c in constraints if c.lower > c.upper or not (c.terms or c.lower <= 0 <= c.upper)
    ]
    linear = [constraint for constraint in constraints if constraint.terms]
    if conflict := absurd[:1] or (linear and find_conflict(system, linear)):
        raise ConflictError(explain(system, conflict), conflict)


def find_conflict(system: System, constraints: Sequence[Constraint]) -> list[Constraint]:
    """Return constraints that cannot hold together, or none if they all can.

    The result is irreducible: without any one of its sentences the rest can hold, given the
    stated tables.
    """
    program = system.polytope(system.rows_of(constraints), constraints).program()
    if program.argmin() is not None:
        return []
    blamed = {constraints[row].sentence_key for row in program.conflict}
    suspects = [constraint for constraint in constraints if constraint.sentence_key in blamed]
    return _irreducible(system, suspects) or _irreducible(system, constraints)


def _irreducible(system: System, constraints: Sequence[Constraint]) -> list[Constraint]:
    """Switch off each sentence in turn, and keep it off if the conflict stays."""
    if not constraints:
        return []
    polytope = system.polytope(system.rows_of(constraints), constraints)
    program = polytope.program()
    if program.argmin() is not None:
        return []
    sentences: dict[object, list[int]] = {}
    for row, constraint in enumerate(constraints):
        sentences.setdefault(constraint.sentence_key, []).append(row)
    needed = []
    for rows in sentences.values():
        for row in rows:
            program.set_row_bounds(row, -np.inf, np.inf)
        if program.argmin() is not None:
            needed += rows
            for row in rows:
                program.set_row_bounds(row, polytope.at_least[row], polytope.at_most[row])
    return [constraints[row] for row in sorted(needed)]


def explain(system: System, conflict: Sequence[Constraint]) -> str:
    """Write the message for a conflict, with the stated sets that take part in it."""
    lines = [*dict.fromkeys(map(system.describe, conflict)), *stated_sets(system, conflict)]
    is_field = any(isinstance(table.heading, Factor) for table in system.tables.values())
    subject = "table of weights" if is_field else "distribution"
    heading = "these cannot all hold:" if len(lines) > 1 else f"no {subject} satisfies:"
    return "\n  ".join([heading, *lines])


def stated_sets(system: System, constraints: Sequence[Constraint]) -> list[str]:
    """Describe the sets that were stated for the rows of some constraints, unless vacuous."""
    lines = []
    for name, row in system.rows_of(constraints):
        table = system.tables[name]
        heading, lower, upper = table.heading, table.lower[row], table.upper[row]
        if lower.any() or not (upper >= np.nan_to_num(heading.row_total, nan=np.inf)).all():
            names = heading.axes[-1].states if heading.axes else ("its value",)
            states = zip(names, lower, upper, strict=True)
            ranges = ", ".join(f"{state} in [{low:.4g}, {high:.4g}]" for state, low, high in states)
            if isinstance(heading, Parameter):
                lines.append(f"the range of {heading.title}: [{lower[0]:.4g}, {upper[0]:.4g}]")
                continue
            lines.append(f"the set of {heading.row_label(row)}: {ranges}")
    return lines
