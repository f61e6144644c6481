"""The probability of any event, as a node of a circuit over the entries of a network's tables.

The probability of a case is a sum over the parents' states of one of its last variables: an entry
times the probability of a case that lies further up the graph. Each case is one node, whichever
statement or query needs it, and that sharing is what ties a query to the statements.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.inference.statements.arithmetic import ONE, ZERO, Arithmetic, Value, gathered
from credalnet.inference.statements.circuit import LEAF
from credalnet.model import Entry, Snapshot
from credalnet.model.constraints.blocks import SharedBlock
from credalnet.model.constraints.sharing import moving_states
from credalnet.model.constraints.system import Row
from credalnet.model.evidence import Observed

_CASES_PER_NODE = 4
"""Cases over precise tables take time but no node, so they are limited too."""

_PAIRS_PER_NODE = 1_000
"""The work on a case grows with the square of its length, so that is limited as well."""

_ROUNDING = 1e-14

Fixed: TypeAlias = tuple[tuple[str, int], ...]


class CaseKey(NamedTuple):
    """A case, in the network in which some variables are made to have `fixed` states."""

    case: tuple[tuple[str, tuple[int, ...]], ...]
    fixed: Fixed


class CaseStep(NamedTuple):
    """The entry of a row and a state, times the probability of a case."""

    row: Row
    state: int
    rest: CaseKey


class Probabilities(Arithmetic):
    """A circuit of probabilities in one network.

    Attributes
    ----------
    rows : the entries of each row that the circuit has met. It holds a block whole or not at all.
    """

    def __init__(self, snapshot: Snapshot, room: int) -> None:
        super().__init__(room)
        self.rows: dict[Row, list[Value]] = {}
        self._known: dict[CaseKey, Value] = {}
        self._ancestors: dict[Fixed, dict[str, int]] = {}
        self.snapshot, self._pairs = snapshot, 0

    def move_to(self, snapshot: Snapshot, has_new_arcs: bool) -> None:
        """Go on in a network with the same tables, and further ones."""
        self.snapshot, self._ancestors = snapshot, {}
        if has_new_arcs:
            self._known = {}

    # Entries

    def row(self, row: Row) -> list[Value]:
        """Return the entries of a row."""
        if row not in self.rows:
            if isinstance(block := self.snapshot.block_of.get(row), SharedBlock):
                self._add_shared(block)
            elif block:
                self.rows |= {member: self._free_row(member) for member in block.rows}
                entries = [entry for member in block.rows for entry in self.rows[member]]
                linear = block.polytope.with_facets()
                self._limit(entries, linear.matrix, linear.at_least, linear.at_most)
            else:
                self.rows[row] = entries = self._free_row(row)
                if len(entries) > 2 and row in self.snapshot.vertices:
                    self._limit(entries, *polytopes.constraints_of(self.snapshot.vertices[row]))
        return self.rows[row]

    def _free_row(self, row: Row) -> list[Value]:
        """Make leaves of a row's entries, but for the largest, which is what they leave."""
        sets, span = self.snapshot, self.snapshot.row_entries(row)
        lower, upper, centre = (
            each[span].tolist() for each in (sets.lower, sets.upper, sets.centre)
        )
        entries = list(map(Value, centre))
        if len(moving := moving_states(sets, row)) > 1:
            *free, last = moving
            entries[last], first = ZERO, row[1] * len(entries)
            for at in free:
                entries[at] = self.leaf(lower[at], upper[at], Entry(row[0], first + at))
            rest = [ONE, *(entry.scaled(-1.0) for entry in entries)]
            entries[last] = self.bounded(self.total(rest), lower[last], upper[last])
            if len(free) > 1:  # The sum's own node stops at 0, and would hide an excess.
                self.require(rest, lower[last], upper[last])
        return entries

    def _add_shared(self, block: SharedBlock) -> None:
        sets = self.snapshot
        names = (Entry(n, at) for n, row in block.rows for at in _positions(sets, n, row))
        origins = dict(zip(block.entries.tolist(), names, strict=True))
        columns = zip(*block.box, block.parameters.tolist(), strict=True)
        theta = [self.leaf(float(low), float(high), origins[at]) for low, high, at in columns]
        self._limit(theta, *block.limits)
        entries = (
            self.bounded(self.total([Value(offset), *terms]), sets.lower[at], sets.upper[at])
            for at, offset, terms in zip(
                block.entries, block.offset.tolist(), _sums(block.matrix, theta), strict=True
            )
        )
        for row in block.rows:
            self.rows[row] = list(itertools.islice(entries, sets.headings[row[0]].row_length))

    def _limit(self, values: list[Value], matrix: object, least: Floats, most: Floats) -> None:
        """Demand linear constraints, written in leaves: there, a tiny entry keeps its digits."""
        for row, *ends in zip(_sums(matrix, values), least.tolist(), most.tolist(), strict=True):
            parts = (self.nodes[node].terms or [Value(1.0, node)] for _, node in row)
            terms = [t.scaled(w) for (w, _), part in zip(row, parts, strict=True) for t in part]
            constants = [factor for factor, node in terms if not node]
            lower, upper = (
                _less(end, constants, side) for end, side in zip(ends, (-1, 1), strict=True)
            )
            self.require((term for term in terms if term.node), lower, upper)

    def unbound_leaves(self) -> list[int]:
        """Return the leaves that are each all the freedom of one row, on which no demand bears."""
        bound, blocks = self.needed(), self.snapshot.block_of
        nodes = (
            entry.node for row, each in self.rows.items() if row not in blocks for entry in each
        )
        return [
            node for node in nodes if node and node not in bound and self.nodes[node].kind == LEAF
        ]

    def _entry_times(self, row: Row, state: int, rest: Value) -> Value:
        """Multiply an entry by a node, and use that the products of a whole row add up to it."""
        entries = self.row(row)
        entry, others = entries[state], entries[:state] + entries[state + 1 :]
        varying = [other for other in others if other.node]
        if not (entry.node and rest.node and varying):
            return self.product(entry, rest)
        is_twin = len(varying) == 1 and varying[0].node < entry.node
        if not (is_twin or all(self.has_product(other, rest) for other in varying)):
            return self.product(entry, rest)
        left = gathered([ONE, *(other.scaled(-1.0) for other in others)])
        return self.product(entry, rest, [self.product(each, rest) for each in left], is_twin)

    # Cases

    def probability(self, case: Observed, fixed: Mapping[str, int]) -> Value:
        """Return the probability of a case, with some other variables made to have a state."""
        wanted = self._key(case, tuple(sorted(fixed.items())))
        pending, known = [wanted], self._known
        plans: dict[CaseKey, tuple[list[CaseKey], list[CaseStep]]] = {}
        while pending:
            if (key := pending[-1]) in known:
                pending.pop()
            elif key not in plans:
                self._pairs += len(key.case) ** 2
                self._check_room((len(known) + len(pending)) // _CASES_PER_NODE)
                self._check_room(self._pairs // _PAIRS_PER_NODE)
                parts, steps = plans[key] = self._plan(key)
                pending += [*parts, *(step.rest for step in steps)]
            else:
                parts, steps = plans[key]
                if parts or not key.case:
                    value = reduce(self._times_case, parts, ONE)
                else:
                    value = self.total([self._entry_times(r, s, known[k]) for r, s, k in steps])
                known[key] = self.bounded(value, 0.0, 1.0)
        return known[wanted]

    def _times_case(self, value: Value, key: CaseKey) -> Value:
        """Multiply by the probability of an independent case. That of a root is just an entry."""
        if len(key.case) == 1 and len(key.case[0][1]) == 1:
            name, (state,) = key.case[0]
            if not self.snapshot.variables[name].parents:
                return self._entry_times((name, 0), state, value)
        return self.product(self._known[key], value)

    def _key(self, case: Observed, fixed: Fixed) -> CaseKey:
        """Leave out of a case, and of what is fixed, whatever has no bearing."""
        variables, number = self.snapshot.variables, self.snapshot.number
        kept = [
            (n, tuple(each)) for n, each in case.items() if len(each) < len(variables[n].states)
        ]
        if fixed:
            above = reduce(or_, (self._above(name, ()) for name, _ in kept), 0)
            fixed = tuple(each for each in fixed if above >> number[each[0]] & 1)
        return CaseKey(tuple(sorted(kept)), fixed)

    def _above(self, name: str, fixed: Fixed) -> int:
        """Return a variable and its ancestors, as bits. The fixed variables shield theirs."""
        if fixed not in self._ancestors:
            bits = self._ancestors[fixed] = dict.fromkeys((each for each, _ in fixed), 0)
            for at, (each, variable) in enumerate(self.snapshot.variables.items()):
                bits.setdefault(each, reduce(or_, map(bits.get, variable.parent_names), 1 << at))
        return self._ancestors[fixed][name]

    def _plan(self, key: CaseKey) -> tuple[list[CaseKey], list[CaseStep]]:
        """Return independent cases to multiply, or else steps to add."""
        case, groups = dict(key.case), dict[int, list[str]]()
        for name, states in key.case:
            # A statement may be about the rest of the case given a root, and this ties it in.
            if len(states) == 1 and not self.snapshot.variables[name].parents:
                rest = {other: each for other, each in key.case if other != name}
                given = self._key(rest, tuple(sorted([*key.fixed, (name, states[0])])))
                if rest and given in self._known:
                    return [], [CaseStep((name, 0), states[0], given)]
        for name in case:
            bits, names = self._above(name, key.fixed), [name]
            for other in [other for other in groups if other & bits]:
                bits, names = bits | other, names + groups.pop(other)
            groups[bits] = names
        if len(groups) != 1:
            order = sorted(groups, key=lambda bits: (-bits.bit_count(), bits))
            parts = ({name: case[name] for name in groups[bits]} for bits in order)
            return [self._key(part, key.fixed) for part in parts], []
        return [], list(self._steps(case, key.fixed))

    def _steps(self, case: dict[str, tuple[int, ...]], fixed: Fixed) -> Iterator[CaseStep]:
        """Take off a variable that is no ancestor of the others, with the fewest rows to meet."""
        sets, given = self.snapshot, {name: (state,) for name, state in fixed}
        inner = reduce(or_, (self._above(name, fixed) ^ 1 << sets.number[name] for name in case))

        def choices(name: str) -> list[Sequence[int]]:
            parents = sets.variables[name].parents
            return [case.get(p.name) or given.get(p.name) or range(len(p.states)) for p in parents]

        def cost(name: str) -> tuple[int, int]:
            return math.prod(map(len, choices(name))), -sets.number[name]

        name = min((name for name in case if not inner >> sets.number[name] & 1), key=cost)
        variable, rest = sets.variables[name], {n: each for n, each in case.items() if n != name}
        upper = sets.upper[sets.entries(name)].reshape(-1, variable.row_length)
        self._check_room(cost(name)[0] // _CASES_PER_NODE)
        for states in itertools.product(*choices(name)):
            row = 0
            for parent, state in zip(variable.parents, states, strict=True):
                row = row * len(parent.states) + state
                if parent.name not in given:
                    rest[parent.name] = (state,)
            key = self._key(rest, fixed)
            yield from (
                CaseStep((name, row), state, key) for state in case[name] if upper[row, state]
            )

    def identities(self) -> Iterator[list[Value]]:
        """Yield that a case is the sum of its parts, wherever all of them are known."""
        for (case, fixed), value in self._known.items():
            for at, (name, states) in enumerate(case):
                if states != (0,):
                    continue
                others = range(1, len(self.snapshot.variables[name].states))
                keys = [CaseKey((*case[:at], (name, (s,)), *case[at + 1 :]), fixed) for s in others]
                if all(key in self._known for key in keys):
                    wider = self._key(dict(case[:at] + case[at + 1 :]), fixed)
                    if whole := self._known.get(wider, None if wider.case else ONE):
                        yield [value, *(self._known[k] for k in keys), whole.scaled(-1.0)]


def _positions(sets: Snapshot, name: str, row: int) -> range:
    length = sets.headings[name].row_length
    return range(row * length, (row + 1) * length)


def _less(limit: float, constants: list[float], side: int) -> float:
    """Subtract fixed entries from a limit, so that their rounding cannot make a conflict."""
    rest, rounding = limit - math.fsum(constants), _ROUNDING * sum(map(abs, constants))
    return 0.0 if abs(rest) <= rounding else rest + side * rounding


def _sums(matrix: object, values: list[Value]) -> Iterable[list[Value]]:
    """Yield the terms of each element of a matrix times some values."""
    from scipy import sparse

    rows = sparse.csr_array(matrix)
    terms = [values[at].scaled(w) for at, w in zip(rows.indices, rows.data.tolist(), strict=True)]
    return (terms[first:end] for first, end in itertools.pairwise(rows.indptr))
