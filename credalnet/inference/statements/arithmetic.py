"""Building a circuit. A sum or a product that is asked for twice is one node."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from credalnet._arrays import starts
from credalnet.errors import LimitError
from credalnet.inference.milp.boxed import Rows
from credalnet.inference.statements.circuit import (
    LEAF,
    PRODUCT,
    QUOTIENT,
    SUM,
    Circuit,
    NodeBox,
)
from credalnet.model import Entry

_NOISE, _ROUGH = 1e-12, 0.01

RAREST, _UNDERFLOW = 1e-100, 1e-290
"""A circuit does not rescale. These are the least probabilities of a condition, and of any term."""


def too_rare() -> LimitError:
    return LimitError(
        f"a statement on events involves a probability below {RAREST:g}, which is too small to "
        "work with; state it under a shorter condition"
    )


class Value(NamedTuple):
    """A multiple of a node. Precise entries only ever change the `factor`."""

    factor: float
    node: int = 0

    def scaled(self, factor: float) -> Value:
        return Value(self.factor * factor, self.node)


ZERO, ONE = Value(0.0), Value(1.0)


class Definition(NamedTuple):
    """How a node follows from others, and whether no network can make it 0."""

    kind: int
    operands: tuple[int, int] = (0, 0)
    terms: tuple[Value, ...] = ()
    is_positive: bool = False
    is_linear: bool = False  # Whether it is a product of which its `terms` say all.


class Demand(NamedTuple):
    """A sum must lie in a range, unless one of the `guards` is 0."""

    terms: tuple[Value, ...]
    at_least: float
    at_most: float
    guards: tuple[int, ...] = ()


def gathered(values: Iterable[Value], noise: float = 0.0) -> tuple[Value, ...]:
    """Add up the multiples of each node. Leave out what cancels to a share `noise` of its parts."""
    parts: dict[int, list[float]] = {}
    for factor, node in values:
        parts.setdefault(node, []).append(factor)
    sums = (Value(math.fsum(parts[node]), node) for node in sorted(parts))
    return tuple(
        each for each in sums if abs(each.factor) > noise * max(map(abs, parts[each.node]))
    )


class Arithmetic:
    """A circuit in the making, of at most `room` nodes."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.nodes = [Definition(LEAF, is_positive=True)]
        self.ranges = {0: (1.0, 1.0)}
        self.demands: list[Demand] = []
        self.origins: list[Entry | None] = []  # The entry that each leaf stands for, if any.
        self._made: dict[object, int] = {}

    def extension(self, room: int) -> Self:
        """Return a copy, to which so many more nodes can be added."""
        other = copy.copy(self)
        vars(other).update({k: v.copy() for k, v in vars(self).items() if type(v) in (list, dict)})
        other.room = len(self.nodes) + room
        return other

    def _add(self, node: Definition, key: object = None) -> int:
        if key is not None and key in self._made:
            return self._made[key]
        self._check_room(len(self.nodes))
        self._made[key] = len(self.nodes)
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _check_room(self, used: int) -> None:
        if used >= self.room:
            raise LimitError(
                f"the statements on events need over {self.room:,} sums and products of entries; "
                "keep to events that have fewer ancestors with uncertain tables"
            )

    def leaf(self, lower: float, upper: float, origin: Entry | None = None) -> Value:
        self.origins.append(origin)
        return self.bounded(Value(1.0, self._add(Definition(LEAF))), lower, upper)

    def bounded(self, value: Value, lower: float, upper: float) -> Value:
        """Note the range that a value has in every compatible network."""
        if node := value.node:
            least, most = self.ranges.get(node, (0.0, math.inf))
            self.ranges[node] = max(least, lower / value.factor), min(most, upper / value.factor)
            if lower > 0:
                self.nodes[node] = self.nodes[node]._replace(is_positive=True)
        return value

    def is_positive(self, value: Value) -> bool:
        return value.factor > 0 and self.nodes[value.node].is_positive

    def total(self, values: Iterable[Value]) -> Value:
        """Return a sum that is never negative."""
        terms = gathered(values)
        if len(terms) < 2:
            return terms[0] if terms and terms[0].factor > 0 else ZERO
        is_positive = all(term.factor > 0 for term in terms) and any(map(self.is_positive, terms))
        return Value(1.0, self._add(Definition(SUM, (0, 0), terms, is_positive), terms))

    def product(
        self, a: Value, b: Value, terms: Sequence[Value] = (), is_linear: bool = False
    ) -> Value:
        """Multiply two values. If `terms` are given, their sum is the same."""
        factor, x, y = a.factor * b.factor, a.node, b.node
        if a.factor and b.factor and abs(factor) < _UNDERFLOW:
            raise too_rare()
        if not (factor and x and y):
            return Value(factor, x or y) if factor else ZERO
        key = PRODUCT, min(x, y), max(x, y)
        if x == y:  # A row of a linear program cannot hold a node twice.
            y = self._add(Definition(SUM, terms=(Value(1.0, x),)), (SUM, x))
        is_positive = self.is_positive(a) and self.is_positive(b)
        same = gathered(term.scaled(1 / factor) for term in terms)
        return Value(
            factor, self._add(Definition(PRODUCT, (x, y), same, is_positive, is_linear), key)
        )

    def has_product(self, a: Value, b: Value) -> bool:
        return (PRODUCT, min(a.node, b.node), max(a.node, b.node)) in self._made

    def share(self, part: Value, whole: Value) -> Value:
        """Return a part over its whole."""
        if not (part.factor and whole.factor):
            return ZERO
        factor, operands = part.factor / whole.factor, (part.node, whole.node)
        if whole.node in (0, part.node):
            return Value(factor, 0 if whole.node else part.node)
        node = self._add(Definition(QUOTIENT, operands), (QUOTIENT, operands))
        return self.bounded(Value(factor, node), 0.0, 1.0)

    def require(
        self, terms: Iterable[Value], at_least: float, at_most: float, guards: Iterable[int] = ()
    ) -> None:
        self.demands.append(Demand(gathered(terms, _NOISE), at_least, at_most, tuple(guards)))

    def identities(self) -> Iterable[list[Value]]:
        """Yield sums that are 0 in every network."""
        return ()

    def needed(self, wanted: Iterable[int] = ()) -> set[int]:
        """Return the nodes on which the demands, or some `wanted` nodes, depend."""
        needed = {*wanted, *(guard for demand in self.demands for guard in demand.guards)}
        needed |= {term.node for demand in self.demands for term in demand.terms}
        for at, node in reversed(list(enumerate(self.nodes))):
            if at in needed:
                needed.update(node.operands, (term.node for term in node.terms))
        return needed

    def circuit(self, wanted: Iterable[int]) -> tuple[Circuit, NodeBox, dict[int, int]]:
        """Keep the leaves, the `wanted` nodes and what they and the demands need.

        Return also the stated ranges, and the new number of each node that is kept.
        """
        needed = self.needed([*wanted, *(at for at, n in enumerate(self.nodes) if n.kind == LEAF)])
        number = {old: new for new, old in enumerate(sorted(needed))}
        nodes, rows = [self.nodes[old] for old in number], list(self.demands)
        definition = np.full(len(nodes), -1)
        for old, new in number.items():
            if terms := nodes[new].terms:
                definition[new] = len(rows)
                rows.append(Demand((Value(-1.0, old), *terms), 0.0, 0.0))
        rows += [Demand(terms, 0.0, 0.0) for terms in self._new_identities(number)]
        kind = np.array([node.kind for node in nodes])
        operands = np.array([[number[at] for at in node.operands] for node in nodes])
        widest = max((len(demand.guards) for demand in self.demands), default=0)
        guards = np.zeros((len(self.demands), widest), np.int64)
        for padded, demand in zip(guards, self.demands, strict=True):
            padded[: len(demand.guards)] = [number[guard] for guard in demand.guards]
        every = np.column_stack([np.arange(len(nodes)), operands])
        is_open = (kind == PRODUCT) & ~np.array([node.is_linear for node in nodes])
        triples = np.concatenate([every[is_open], every[kind == QUOTIENT][:, [1, 0, 2]]])
        matrix = Rows(
            starts([len(row.terms) for row in rows]),
            np.array([number[term.node] for row in rows for term in row.terms], np.int64),
            np.array([term.factor for row in rows for term in row.terms], float),
            np.array([row.at_least for row in rows], float),
            np.array([row.at_most for row in rows], float),
        )
        leaves = np.flatnonzero(kind == LEAF)[1:].copy()
        circuit = Circuit(kind, operands, definition, matrix, guards, triples.copy("C"), leaves)
        lower, upper = np.array([self.ranges.get(old, (0.0, math.inf)) for old in number]).T.copy()
        is_positive = np.array([node.is_positive for node in nodes])
        return circuit, NodeBox(lower, upper, is_positive), number

    def _new_identities(self, kept: dict[int, int]) -> Iterable[tuple[Value, ...]]:
        """Yield the identities among some nodes that their definitions as sums do not imply."""
        trial = dict(zip(kept, np.random.default_rng(0).random(len(kept)).tolist(), strict=True))
        for at in kept:
            if terms := self.nodes[at].terms:
                trial[at] = sum(factor * trial[node] for factor, node in terms)
        for whole in self.identities():
            terms = gathered(whole, _ROUGH)
            # Where multiples nearly cancel, their rounding would outweigh what is left.
            if {term.node for term in terms} == {term.node for term in whole if term.factor}:
                parts = [factor * trial.get(node, math.nan) for factor, node in terms]
                if abs(sum(parts)) > 1e-9 * sum(map(abs, parts)):
                    yield terms
