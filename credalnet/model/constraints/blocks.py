"""Blocks: the groups of rows whose set takes a linear program to describe."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.model.constraints.system import Row, System
from credalnet.model.expressions import Constraint

if TYPE_CHECKING:
    from scipy import sparse

MAX_BLOCK_VERTICES = 600


@dataclass(frozen=True, eq=False)
class Block:
    """Rows that linear constraints tie together, or one row with too many vertices to list.

    Attributes
    ----------
    rows : the rows, in the order in which `polytope` holds them
    entries : shape (entries,)
        Where the snapshot's flat arrays hold each coordinate of `polytope`.
    """

    rows: tuple[Row, ...]
    entries: Ints
    constraints: tuple[Constraint, ...]
    _system: System

    @cached_property
    def polytope(self) -> polytopes.Polytope:
        return self._system.polytope(self.rows, self.constraints)

    @cached_property
    def vertices(self) -> Floats | None:
        """The vertices of `polytope`, if they are few."""
        return polytopes.vertices_of(self.polytope, MAX_BLOCK_VERTICES)

    @cached_property
    def tables(self) -> tuple[str, ...]:
        """The tables whose rows it holds."""
        return tuple(dict.fromkeys(name for name, _ in self.rows))

    @cached_property
    def across(self) -> Bools:
        """Which constraints of `polytope` link tables."""
        tables = ({name for name, _ in constraint.terms} for constraint in self.constraints)
        return np.array([len(names) > 1 for names in tables], bool)

    @cached_property
    def parts(self) -> list[tuple[polytopes.Polytope, Ints]]:
        """The sets left without the constraints `across` tables, each with its coordinates."""
        groups = self._system.blocks(list(compress(self.constraints, ~self.across)))
        parts = [(self._system.rows_of(group), group) for group in groups]
        grouped = {row for rows, _ in parts for row in rows}
        parts += [([row], []) for row in self.rows if row not in grouped]
        cuts = starts(self.polytope.sizes)
        coordinates = dict(zip(self.rows, map(np.arange, cuts, cuts[1:]), strict=True))
        return [
            (self._system.polytope(rows, group), np.concatenate([coordinates[row] for row in rows]))
            for rows, group in parts
        ]

    @property
    def crosses_tables(self) -> bool:
        return len(self.tables) > 1


@dataclass(frozen=True, eq=False)
class SharedBlock(Block):
    """A block whose entries are ``offset + matrix @ theta``, for a few free numbers theta.

    Attributes
    ----------
    parameters : shape (parameters,)
        Where the snapshot holds theta: the named parameters that can move, and the entries of any
        row that is constrained by them without following them.
    offset : shape (entries,)
    matrix : sparse, shape (entries, parameters)
    box : the least and the greatest theta
    limits : A, at_least and at_most, with ``at_least <= A @ theta <= at_most``
        Together with `box` they describe the block exactly. Mostly there are none.
    core : the blocks that the rows of theta form among themselves
    """

    parameters: Ints
    offset: Floats
    matrix: sparse.csr_array
    box: tuple[Floats, Floats]
    limits: tuple[Floats, Floats, Floats]
    core: tuple[Block, ...]

    @cached_property
    def parameter_set(self) -> polytopes.Polytope:
        """The set of theta."""
        from scipy import sparse

        (A, at_least, at_most), count = self.limits, len(self.parameters)
        sizes, totals = np.ones(count, np.int64), np.full(count, np.nan)
        return polytopes.Polytope(
            sizes, sparse.csr_array(A), at_least, at_most, *self.box, totals=totals
        )

    @cached_property
    def vertices(self) -> Floats | None:
        """The vertices of `polytope`, if they are few."""
        corners = polytopes.vertices_of(self.parameter_set, MAX_BLOCK_VERTICES)
        return None if corners is None else (self.offset + corners @ self.matrix.T).clip(0, 1)
