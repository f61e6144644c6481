"""Combine once the inputs that several AND gates, or several OR gates, have in common.

If 20 gates all read the same 15 events, any query has to carry 15 variables at once. With one
helper gate over those events, it carries one.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from credalnet.model.constructs.gates import Gate
from credalnet.model.variables import HELPER, Variable


def factored(variables: Mapping[str, Variable]) -> dict[str, Variable]:
    """Return an equivalent set of variables, in no order, in which gates share helper gates."""
    result = dict(variables)
    for kind in ("or", "and"):
        gates = [v for v in variables.values() if isinstance(v, Gate) and v.kind == kind]
        result |= {gate.name: gate for gate in _Factoring(gates, kind).changed_gates()}
    return result


class _Factoring:
    """Numbered gates of one kind, and numbered *wires*: variables with their active states."""

    def __init__(self, gates: list[Gate], kind: str) -> None:
        self._gates, self._kind = gates, kind
        numbers: dict[tuple[Variable, tuple[int, ...]], int] = {}
        self._inputs = [
            {
                numbers.setdefault(wire, len(numbers))
                for wire in zip(g.parents, g.active, strict=True)
            }
            for g in gates
        ]
        self._wires = list(numbers)
        self._readers: list[set[int]] = [set() for _ in numbers]
        for gate, wires in enumerate(self._inputs):
            for wire in wires:
                self._readers[wire].add(gate)

    def changed_gates(self) -> list[Gate]:
        """Factor out, each time, the wires that most gates share. Return the new gates."""
        queue = [(-len(gates), wire) for wire, gates in enumerate(self._readers) if len(gates) > 1]
        heapq.heapify(queue)
        helpers, changed = [], set()
        while queue:
            promise, wire = heapq.heappop(queue)
            readers = self._most_shared(wire)
            if len(readers) < 2:
                continue
            heapq.heappush(queue, (-len(readers), wire))
            if len(readers) >= -promise:
                helpers.append(self._factor_out(readers))
                heapq.heappush(queue, (-len(readers), len(self._wires) - 1))
                changed |= readers
        return [*helpers, *(self._wired(self._gates[at], self._inputs[at]) for at in changed)]

    def _most_shared(self, wire: int) -> set[int]:
        """Return the most gates that read a wire together with one and the same other wire."""
        if len(readers := self._readers[wire]) < 2:
            return set()
        # A partner is read by two of the gates, so it is met without scanning the widest.
        widest = max(readers, key=lambda gate: len(self._inputs[gate]))
        met = Counter(other for gate in readers - {widest} for other in self._inputs[gate])
        del met[wire]

        def merit(other: int) -> tuple[int, int]:
            return met[other] + (other in self._inputs[widest]), -len(self._readers[other])

        return readers & self._readers[max(met, key=merit)] if met else set()

    def _factor_out(self, readers: set[int]) -> Gate:
        common = set.intersection(*(self._inputs[gate] for gate in readers))
        name = f"{HELPER}{self._kind} {len(self._wires)}"
        helper = self._wired(Gate(name, ("true", "false"), kind=self._kind), common)
        for wire in common:
            self._readers[wire] -= readers
        for gate in readers:
            self._inputs[gate] -= common
            self._inputs[gate].add(len(self._wires))
        self._wires.append((helper, (0,)))
        self._readers.append(set(readers))
        return helper

    def _wired(self, gate: Gate, wires: set[int]) -> Gate:
        parents, active = zip(*(self._wires[wire] for wire in sorted(wires)), strict=True)
        return replace(gate, parents=parents, active=active)
