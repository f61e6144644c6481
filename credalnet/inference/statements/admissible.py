"""The networks that satisfy some statements on events. All questions about them share this work."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.errors import ConflictError, LimitError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.statements.formulation import Formulation
from credalnet.inference.statements.quantities import Quantities
from credalnet.model import Constraint
from credalnet.model.constraints.chances import EventSystem

MAX_NODES = 20_000

_PROBINGS, _PROBING_SHARE = 2, 0.2

_KNOWN: WeakKeyDictionary[EventSystem, Admissible] = WeakKeyDictionary()


class Admissible:
    """What is known of a network's statements: their circuit, one witness, and narrowed ranges.

    Attributes
    ----------
    witness : the value of each node of `formulation` in one such network, or None if none is known
    tables : the ranges of the entries of each table that has been asked for
    """

    def __init__(self, system: EventSystem) -> None:
        self.builder = Quantities(system, MAX_NODES)
        self.formulation, self._lock = Formulation(self.builder), threading.Lock()
        self.witness: Floats | None = None
        self.tables: dict[str, tuple[Floats, Floats]] = {}
        self._statements = system.statements
        self._lines = [*map(system.describe, system.statements)]
        self._is_empty, self._probings = False, 0

    @classmethod
    def of(cls, system: EventSystem) -> Admissible:
        return _KNOWN.get(system) or _KNOWN.setdefault(system, cls(system))

    def holds(self, limits: Limits) -> bool | None:
        """Return whether some network satisfies the statements, or None if time runs out."""
        with self._lock:
            if self.witness is None and not self._is_empty:
                search = self.formulation.any_network(np.empty(0), limits)
                self.witness, self._is_empty = search.best, search.guaranteed == np.inf
        return False if self._is_empty else None if self.witness is None else True

    def start(self, limits: Limits, is_probing: bool = True) -> Floats:
        """Return the leaves of the witness. Spend a part of the time on narrowing the ranges."""
        if self.holds(limits) is False:
            raise conflict(self._lines, self._statements)
        if self.witness is None:
            raise undecided("satisfies the statements on events")
        relaxation, seconds = self.formulation.relaxation, Budget.until(limits.deadline).left
        with self._lock:
            deadline = clock() + _PROBING_SHARE * seconds
            while is_probing and self._probings < _PROBINGS and clock() < deadline:
                box = relaxation.root.copy()
                if relaxation.probe(box, deadline):
                    relaxation.root = box
                self._probings += 1
        return self.witness[relaxation.circuit.leaves]


def conflict(lines: Iterable[str], statements: Iterable[Constraint]) -> ConflictError:
    heading = "no network with these tables satisfies all of:"
    return ConflictError("\n  ".join([heading, *dict.fromkeys(lines)]), list(statements))


def undecided(what: str) -> LimitError:
    return LimitError(
        f"the search found no network that {what}, and no proof that there is none; "
        "a longer `time_limit` may tell"
    )
