"""Stand one root in for each module of a fault tree.

A *module* is a gate whose ancestors reach the rest of a query only through it, and share no
parameter or constraint with that rest. It acts through its own probability alone, which can be
anything in a range, whatever is chosen elsewhere. If it is monotone, two corners give that range.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.context import Engine, Limits
from credalnet.inference.bounds.gates.monotone import compatible_corners
from credalnet.inference.plan.contraction import Tape
from credalnet.inference.plan.pruning import Problem, relevant_tables
from credalnet.model import Snapshot
from credalnet.model.evidence import Observed
from credalnet.model.variables import Variable

_FEWEST_GATES = 8
_EFFORT = 3
"""Modules are tried until their tables add up to so many times those of the query."""

_RANGES: WeakKeyDictionary[Snapshot, dict[str, Floats | None]] = WeakKeyDictionary()
"""For each gate that was tried: the lower bounds, the centre and the upper bounds of its row."""


class _WithRoots(Snapshot):
    """A snapshot in which some gates have become roots, each in the first row of its old table."""

    def entries(self, name: str) -> slice:
        start = int(self.entry_start[self.number[name]])
        return slice(start, start + self.headings[name].size)


class Collapsed(NamedTuple):
    """A network in which some `modules` of the `whole` are roots. Entries keep their places."""

    snapshot: Snapshot
    whole: Snapshot
    modules: Sequence[str]
    memory: float

    @classmethod
    def of(
        cls, whole: Snapshot, targets: Sequence[str], observed: Observed, limits: Limits
    ) -> Collapsed | None:
        """Collapse the largest monotone modules of a query, if it has any."""
        # A precise network gains only if much of it collapses.
        fewest = max(_FEWEST_GATES, 0 if whole.imprecise else len(whole.variables) // 10)
        if not (observed or len(targets) > 1) or len(whole.gates) < fewest:
            return None
        kept, _ = relevant_tables(whole, targets, observed)
        rows = dict(_largest_modules(whole, kept, {*targets, *observed}, limits))
        if not rows:
            return None
        variables = {**whole.variables, **{n: Variable(n, whole.variables[n].states) for n in rows}}
        arrays = np.array([whole.lower, whole.centre, whole.upper])
        for name, row in rows.items():
            arrays[:, whole.entries(name)][:, :2] = row
        parts = {field.name: getattr(whole, field.name) for field in fields(whole)}
        parts |= dict(zip(("lower", "centre", "upper"), arrays, strict=True))
        parts |= {"variables": variables, "headings": variables}
        return cls(_WithRoots(**parts), whole, list(rows), limits.memory)

    def lift(self, flat: Floats) -> Floats:
        """Turn the entries of the collapsed network into entries of the whole that act alike."""
        lifted, centre = flat.copy(), self.whole.centre
        for name in self.modules:
            at = self.snapshot.entries(name)
            lifted[at] = centre[at]
            if (flat[at] != self.snapshot.centre[at]).any():
                inside = self._entries_giving(name, flat[at])
                lifted = np.where(inside != centre, inside, lifted)
        return lifted

    def _entries_giving(self, name: str, row: Floats) -> Floats:
        """Find where, between a module's two corners, its gate has a given distribution."""
        from scipy.optimize import brentq

        engine = Engine(self.whole, [name], {}, Limits(np.inf, self.memory))
        corners = compatible_corners(engine.problem)
        tape, rare = Tape.of(engine.joint), row.argmin()
        assert corners is not None
        low, high = corners[::-1] if rare == 0 else corners

        def excess(share: float) -> float:
            return _distribution(tape, (1 - share) * low + share * high)[rare] - row[rare]

        share = float(excess(0) < 0)
        if share and excess(1) > 0:
            share = brentq(excess, 0, 1, xtol=1e-300, disp=False)
        return engine.problem.lift((1 - share) * low + share * high)


def _distribution(tape: Tape, entries: Floats) -> Floats:
    distribution = tape.distribution(entries)
    assert distribution is not None, "a module holds no evidence"
    return distribution


def _largest_modules(
    snapshot: Snapshot, kept: Sequence[str], asked: set[str], limits: Limits
) -> Iterator[tuple[str, Floats]]:
    """Yield the monotone modules that lie in no other, each with the bounds on its row."""
    known, effort = _RANGES.setdefault(snapshot, {}), _EFFORT * len(kept)
    modules = (_modules(snapshot, kept, asked) & snapshot.gates) - snapshot.linked
    inside: set[str] = set()
    for name in reversed(kept):
        if name not in inside and name in modules:
            if name not in known and effort > 0:
                tables, _ = relevant_tables(snapshot, [name], {})
                effort -= len(tables)
                known[name] = _row_of(Problem(snapshot, tables, [name], {}), limits)
            if (row := known.get(name)) is not None:
                inside.add(name)
                yield name, row
        if name in inside:
            inside.update(snapshot.variables[name].parent_names)


def _row_of(problem: Problem, limits: Limits) -> Floats | None:
    if (corners := compatible_corners(problem)) is None:
        return None
    tape = Tape.of(Engine(problem.snapshot, problem.names[-1:], {}, limits).joint)
    early, late, centre = (_distribution(tape, entries) for entries in (*corners, problem.centre))
    lower, upper = np.minimum(early, late), np.maximum(early, late)
    return np.array([lower, centre.clip(lower, upper), upper])


def _modules(snapshot: Snapshot, kept: Sequence[str], asked: Iterable[str]) -> set[str]:
    """Return the variables through which alone all their ancestors bear on a query.

    A variable's *gateway* is the first one on all its paths to the query, which is numbered last.
    A module has no ancestor, and no block on itself or an ancestor, whose gateway comes after it.
    """
    number, end = {name: at for at, name in enumerate(kept)}, len(kept)
    parents = [[number.get(p, end) for p in snapshot.variables[name].parent_names] for name in kept]
    gateway = [0] * end + [end]  # No gateway is the first variable, so 0 stands for none yet.
    for name in asked:
        gateway[number.get(name, end)] = end

    def meeting(first: int, second: int) -> int:
        while first != second:
            first, second = gateway[min(first, second)] or end, max(first, second)
        return first

    for child in reversed(range(end)):
        for parent in parents[child]:
            gateway[parent] = meeting(gateway[parent] or child, child)
    furthest = list(range(end + 1))
    for block in snapshot.blocks:
        if tables := [number[name] for name in block.tables if name in number]:
            common = reduce(meeting, tables)
            for table in tables:
                furthest[table] = max(furthest[table], common)
    for child in range(end):
        for parent in parents[child]:
            furthest[child] = max(furthest[child], furthest[parent], gateway[parent] or end)
    return {name for name, at in number.items() if furthest[at] == at}
