"""Cut a network down to the factors that bear on one query, and map a solution back."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.inference.plan.parameters import Parameters
from credalnet.model import Block, Snapshot
from credalnet.model.constraints.blocks import SharedBlock
from credalnet.model.evidence import Observed


class Operand(NamedTuple):
    """An array among a problem's entries, with an axis for each variable of `scope`.

    If it holds whole rows of a table then `child` is that table's variable, and else -1.
    """

    scope: tuple[int, ...]
    start: int
    child: int = -1
    imprecise: bool = False


class Tie(NamedTuple):
    """The part of a block that a problem holds: its coordinates `positions` are the `entries`.

    It `crosses` if they lie in several tables.
    """

    block: Block
    positions: Ints
    entries: Ints
    crosses: bool


def relevant_tables(
    snapshot: Snapshot, targets: Sequence[str], observed: Observed
) -> tuple[list[str], list[str]]:
    """Split the ancestors of a query into those that bear on the target and those that do not.

    Arcs that leave a variable with one observed state are cut. The second group can change the
    answer only by making the evidence impossible.
    """
    fixed = _fixed_states(targets, observed)
    linked: dict[str, list[str]] = {name: [] for name in (*targets, *observed)}
    pending = list(linked)
    while pending:
        name = pending.pop()
        for parent in snapshot.variables[name].parent_names:
            if parent not in linked:
                linked[parent] = []
                pending.append(parent)
            if parent not in fixed:
                linked[name].append(parent)
                linked[parent].append(name)
    for block in snapshot.blocks:
        first, *others = [name for name in block.tables if name in linked] or [""]
        for name in others:
            linked[first].append(name)
            linked[name].append(first)
    reached, pending = set(targets), list(targets)
    while pending:
        for name in linked[pending.pop()]:
            if name not in reached:
                reached.add(name)
                pending.append(name)
    ancestors = sorted(linked, key=snapshot.number.__getitem__)
    return [n for n in ancestors if n in reached], [n for n in ancestors if n not in reached]


def loopless_tables(snapshot: Snapshot, targets: Sequence[str], observed: Observed) -> list[str]:
    """Return the ancestors of some queries, less each connected part that has a loop or a block.

    Arcs that leave a variable with one observed state are cut.
    """
    fixed, ancestors = _fixed_states((), observed), {*targets, *observed}
    for name, variable in reversed([*snapshot.variables.items()]):
        if name in ancestors:
            ancestors.update(variable.parent_names)
    joined = {name: name for name in snapshot.variables if name in ancestors}

    def part_of(name: str) -> str:
        while joined[name] != name:
            joined[name] = name = joined[joined[name]]
        return name

    spoilt = [*snapshot.linked & ancestors]
    for name in joined:
        for parent in snapshot.variables[name].parent_names:
            if parent not in fixed:
                if part_of(parent) == part_of(name):
                    spoilt.append(name)
                joined[part_of(name)] = part_of(parent)
    left_out = set(map(part_of, spoilt))
    return [name for name in joined if part_of(name) not in left_out]


def _fixed_states(targets: Sequence[str], observed: Observed) -> dict[str, int]:
    return {n: states[0] for n, states in observed.items() if len(states) == 1 and n not in targets}


class Problem:
    """Some tables, sliced at the evidence, as factors over variables numbered from 0.

    The factors lie in one flat array of *entries*: first the tables' entries, then a 0/1 factor
    for each observation that is not sliced away, then the values of any shared parameters, then
    `one`, `ones` and `gamble`.

    Attributes
    ----------
    sizes : the number of states of each variable
    fixed : the position of the state of each variable that is sliced at one
    factors : the tables, parents first, and then the 0/1 factors
    one, ones : factors equal to 1, over no variable and over the targets
    gamble : room for the function of the targets whose expectation is wanted
    source : shape (table entries,)
        Where the snapshot holds each of the first entries.
    lower, upper, centre : shape (entries,)
    parameters : Parameters, or None if no table follows one
    theta : where the entries hold the parameters' values
    """

    def __init__(
        self, snapshot: Snapshot, names: Sequence[str], targets: Sequence[str], observed: Observed
    ) -> None:
        self.snapshot = snapshot
        self.names = names
        self.sizes = [len(snapshot.variables[name].states) for name in names]
        self.factors: list[Operand] = []
        self.entry_count = 0
        self._number = {name: number for number, name in enumerate(names)}
        self.fixed = _fixed_states(targets, observed)
        self._columns: dict[str, Ints] = {}
        self.source = np.concatenate([self._add_table(name) for name in names])
        constants: list[Floats | Ints] = []
        for name, states in observed.items():
            if name in self._number and name not in self._columns:
                self.factors.append(self._allot((self._number[name],)))
                constants.append(np.bincount(states, minlength=self.sizes[self._number[name]]))
        self.has_evidence = bool(self._columns or constants)
        self._shared = [b for b in snapshot.shared if not self._number.keys().isdisjoint(b.tables)]
        constants += [snapshot.centre[block.parameters] for block in self._shared]
        count = sum(len(block.parameters) for block in self._shared)
        self.theta = slice(self.entry_count, self.entry_count + count)
        self.entry_count += count
        self.one = self._allot(())
        self.ones = self._allot(tuple(self._number[name] for name in targets))
        self.gamble = self._allot(self.ones.scope)
        constants.append(np.ones(self.entry_count - self.one.start))
        self._constants = np.concatenate(constants)
        self.centre = self.gather(snapshot.centre)
        self.is_precise = snapshot.imprecise.isdisjoint(names)

    def _allot(self, scope: tuple[int, ...]) -> Operand:
        factor = Operand(scope, self.entry_count)
        self.entry_count += self.size_of(scope)
        return factor

    def _add_table(self, name: str) -> Ints:
        """Add a table's factor, and return the snapshot's entries that it holds."""
        snapshot, fixed = self.snapshot, self.fixed
        variable, first = snapshot.variables[name], snapshot.entry_start.item(snapshot.number[name])
        entries = np.arange(first, first + variable.size)
        scope = tuple([self._number[p] for p in variable.parent_names if p not in fixed])
        # Of an observed row only one entry counts, unless a constraint links it to other rows.
        is_column = name in fixed and name not in snapshot.linked_by_constraints
        if is_column or len(scope) < len(variable.parents):
            cut = [fixed.get(parent, slice(None)) for parent in variable.parent_names]
            entries = entries.reshape(variable.shape)[
                *cut, fixed[name] if is_column else slice(None)
            ].ravel()
        child = -1 if is_column else self._number[name]
        if is_column:
            self._columns[name] = entries
        scope = scope if is_column else (*scope, child)
        self.factors.append(Operand(scope, self.entry_count, child, name in snapshot.imprecise))
        self.entry_count += len(entries)
        return entries

    def size_of(self, scope: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, scope))

    def span_of(self, operand: Operand) -> slice:
        return slice(operand.start, operand.start + self.size_of(operand.scope))

    def gather(self, flat: Floats) -> Floats:
        """Return the entries for a flat array of the snapshot."""
        return np.concatenate([flat[self.source], self._constants])

    def entries_of(self, flat: Floats) -> Floats:
        """Return the entries of a whole compatible network, with its parameters' values."""
        entries = self.gather(flat)
        entries[self.theta] = [flat[at] for block in self._shared for at in block.parameters]
        return entries

    @cached_property
    def lower(self) -> Floats:
        return self.gather(self.snapshot.lower)

    @cached_property
    def upper(self) -> Floats:
        return self.gather(self.snapshot.upper)

    def nearest_first(self) -> list[int]:
        """List the variables by the number of tables between them and the targets."""
        around: dict[int, list[int]] = {}
        for factor in self.factors:
            for variable in factor.scope:
                around.setdefault(variable, []).extend(factor.scope)
        listed = list(self.gamble.scope)
        seen = set(listed)
        for variable in listed:
            listed += (fresh := sorted(set(around[variable]) - seen))
            seen.update(fresh)
        return listed

    @property
    def tables(self) -> list[Operand]:
        return self.factors[: len(self.names)]

    @cached_property
    def table_starts(self) -> Ints:
        """Where each table's entries begin, and last where they end."""
        return np.array([*(table.start for table in self.tables), len(self.source)])

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Where each row of the tables begins, and its length. An observed entry stands alone."""
        widths = np.array([self.sizes[t.child] if t.child >= 0 else 1 for t in self.tables])
        width = np.repeat(widths, np.diff(self.table_starts) // widths)
        return starts(width)[:-1], width

    @cached_property
    def ties(self) -> list[Tie]:
        """The blocks of the snapshot that reach into this problem, apart from `parameters`."""
        ties = []
        for block in self.snapshot.blocks:
            if isinstance(block, SharedBlock):
                continue
            # The tables come in the snapshot's order, so `source` is sorted.
            entries = np.searchsorted(self.source, block.entries).clip(max=len(self.source) - 1)
            positions = np.flatnonzero(self.source[entries] == block.entries)
            if len(positions):
                positions = positions[np.argsort(entries[positions])]
                first, last = np.searchsorted(
                    self.table_starts, entries[positions[[0, -1]]], "right"
                )
                ties.append(Tie(block, positions, entries[positions], bool(first != last)))
        return ties

    @cached_property
    def is_tied(self) -> Bools:
        """Mark the entries that some tie holds."""
        is_tied = np.zeros(self.entry_count, bool)
        for tie in self.ties:
            is_tied[tie.entries] = True
        return is_tied

    @cached_property
    def parameters(self) -> Parameters | None:
        parts = [Parameters.of(block, self.source) for block in self._shared]
        return Parameters.joined(parts) if parts else None

    def entry_ranges(self, parameters: Parameters, lower: Floats, upper: Floats) -> Floats:
        """Return the least and the greatest entries, shape (2, entries), for theta within a box."""
        ranges, at = np.array([self.lower, self.upper]), parameters.entries
        ends = np.array(parameters.ranges(lower, upper))
        ranges[:, at] = np.minimum(np.maximum(ends, self.lower[at]), self.upper[at])
        return ranges

    def with_theta(self, entries: Floats, theta: Floats) -> Floats:
        """Return a copy of some entries, in which the parameters have the given values."""
        assert self.parameters is not None
        entries, at = entries.copy(), self.parameters.entries
        entries[at] = self.parameters.values(theta).clip(self.lower[at], self.upper[at])
        entries[self.theta] = theta
        return entries

    def untied(self, lower: Floats, upper: Floats, theta: Floats) -> Problem:
        """Let each row range on its own as far as a box of the parameters lets it.

        The new centre is at `theta`, which must be a compatible point of the box.
        """
        assert self.parameters is not None
        problem = copy.copy(self)
        problem.lower, problem.upper = self.entry_ranges(self.parameters, lower, upper)
        problem.centre = self.with_theta(self.centre, theta).clip(problem.lower, problem.upper)
        problem.is_precise = bool((problem.lower == problem.upper).all())
        problem.parameters = None
        return problem

    def repaired(self, entries: Floats) -> Floats:
        """Make entries follow their parameters, and take back the play given to tiny ranges."""
        if self.parameters:
            return self.with_theta(self._without_play(entries), entries[self.theta])
        return self._without_play(entries)

    def _without_play(self, entries: Floats) -> Floats:
        count = len(self.source)
        (outside,) = ((entries < self.lower) | (entries > self.upper))[:count].nonzero()
        if not len(outside):
            return entries
        entries = entries.clip(self.lower, self.upper)
        for entry in outside:
            table = self.factors[np.searchsorted(self.table_starts, entry, "right") - 1]
            if table.child >= 0:
                width = self.sizes[table.child]
                row = entry - (entry - table.start) % width + np.arange(width)
                entries[row] = polytopes.rebalanced(entries[row], self.lower[row], self.upper[row])
        return entries

    def lift(self, entries: Floats) -> Floats:
        """Complete a choice of the entries to a whole compatible network, as a flat array."""
        flat = self.snapshot.centre.copy()
        flat[self.source] = entries[: len(self.source)]
        for name, column in self._columns.items():
            if name in self.snapshot.imprecise:
                self._complete_rows(flat, name, column)
        for tie in self.ties:
            if len(tie.positions) < len(tie.block.entries):
                flat[tie.block.entries] = tie.block.polytope.completion(
                    tie.positions, entries[tie.entries]
                )
        cuts = self.theta.start + starts([len(block.parameters) for block in self._shared])
        for block, start, end in zip(self._shared, cuts, cuts[1:], strict=False):
            at, values = block.entries, block.offset + block.matrix @ entries[start:end]
            flat[at] = values.clip(self.snapshot.lower[at], self.snapshot.upper[at])
        return flat

    def _complete_rows(self, flat: Floats, name: str, entries: Ints) -> None:
        """Fill in the rows of an observed variable around the entries that were chosen."""
        snapshot, state = self.snapshot, self.fixed[name]
        rows = entries[:, None] - state + np.arange(len(snapshot.variables[name].states))
        lower, upper = snapshot.lower[rows], snapshot.upper[rows]
        chosen = lower[:, state] = upper[:, state] = flat[entries]
        flat[rows] = polytopes.interval_centre(lower, upper)
        for row, value in zip(rows, chosen, strict=True) if snapshot.vertices else ():
            if (points := snapshot.vertices_at.get(row[0])) is not None:
                least, most = points[points[:, state].argmin()], points[points[:, state].argmax()]
                share = np.interp(value, [least[state], most[state]], [0, 1])
                flat[row] = (1 - share) * least + share * most
