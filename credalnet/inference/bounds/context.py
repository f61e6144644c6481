"""What the searches of one query share: the pruned problem, its plans and its limits."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.errors import LimitError
from credalnet.inference.bounds.choices import Sets, sets_within
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.bounds.regions import Region
from credalnet.inference.plan.buckets import (
    Draft,
    Plan,
    draft_joint,
    draft_relaxation,
)
from credalnet.inference.plan.contraction import Tape
from credalnet.inference.plan.planner import SECONDS_PER_ENTRY
from credalnet.inference.plan.pruning import Observed, Problem, relevant_tables
from credalnet.model import Snapshot

_TAPE_BUFFERS, _RELAXATION_BUFFERS = 2, 5
_ALLOTTED_SHARE, _SPARE_SHARE, _UNCOUNTED = 0.15, 0.1, 5_000
_LIGHT_PASSES, _LIGHT_SHARE, _LIGHT_MEMORY = 300, 0.05, 1e9

_DRAFTS: WeakKeyDictionary[Snapshot, dict[Hashable, Draft]] = WeakKeyDictionary()
_SHARED_PLANS, _SHARED_WORK, _SHARING_MEMORY = 128, 200_000, 1e8


class Limits(NamedTuple):
    """When a call must end, by `clock`, and the bytes that it may allocate."""

    deadline: float
    memory: float


def checked_draft(draft: Draft | None, limits: Limits, buffers: int = _TAPE_BUFFERS) -> Draft:
    """Refuse a plan for one precise network that does not fit."""
    needed = np.inf if draft is None else draft.memory(buffers)
    if draft is None or needed > limits.memory or draft.length >= 2**31:
        amount = f"about {needed / 1e6:,.1f} MB" if needed < 1e15 else "over a million GB"
        raise LimitError(
            f"the query is too wide: even one precise network needs {amount}, "
            f"and the memory limit is {limits.memory / 1e6:,.1f} MB"
        )
    return draft


class Cell(NamedTuple):
    """A part of the compatible networks: one region of each block, and the choices within them.

    The entries outside the regions lie within `ranges`.
    """

    regions: Sequence[Region]
    ranges: tuple[Floats, Floats]
    sets: Sets

    @property
    def relaxed(self) -> list[Region]:
        """The regions of which `sets` holds more than the compatible points."""
        return [region for region in self.regions if region.relaxed]

    @property
    def node_size(self) -> int:
        """The numbers in which a search saves these sets."""
        return 2 * len(self.sets.lower) + len(self.sets.points)


class Engine:
    """One query's problem and plans."""

    def __init__(
        self, snapshot: Snapshot, targets: Sequence[str], observed: Observed, limits: Limits
    ) -> None:
        self.limits = limits
        self.targets, self.observed = targets, observed
        kept, self._dropped = relevant_tables(snapshot, targets, observed)
        self.problem = Problem(snapshot, kept, targets, observed)
        # Plans depend on which variables are observed, and not on their states.
        self._pattern = (*targets, *((name, len(states) == 1) for name, states in observed.items()))
        self._joint_draft = checked_draft(self._shared("joint", draft_joint), limits)
        self.joint = self._joint_draft.plan
        # Copies of the engine share these. An array leaves its list when its search ends.
        self._allotted: WeakValueDictionary[int, Floats] = WeakValueDictionary()
        self._meters: WeakValueDictionary[int, Ints] = WeakValueDictionary()
        self._listing, self._stopped = threading.Lock(), threading.Event()

    def _shared(self, kind: str, make: Callable[[Problem, float], Draft | None]) -> Draft | None:
        """Draft a plan, or reuse that of a like query. Small plans owe nothing to the limits."""
        kept = _DRAFTS.setdefault(self.problem.snapshot, {})
        draft = kept.get((kind, self._pattern))
        if draft is None or self.limits.memory < _SHARING_MEMORY:
            draft = make(self.problem, self.limits.deadline)
            if draft and draft.work <= _SHARED_WORK and self.limits.memory >= _SHARING_MEMORY:
                if len(kept) >= _SHARED_PLANS:
                    kept.clear()
                kept[kind, self._pattern] = draft
        return draft

    def centre_posterior(self, tape: Tape) -> Floats | None:
        """Return the posterior at the centre, or None if no network allows the evidence."""
        posterior = tape.distribution(self.problem.centre)
        return posterior if self._dropped_evidence_is_possible() else None

    def _dropped_evidence_is_possible(self) -> bool:
        snapshot = self.problem.snapshot
        if snapshot.with_zeros.isdisjoint(self._dropped):
            return True
        rest = Problem(snapshot, self._dropped, (), self.observed)
        if rest.centre[: len(rest.source)].all():
            return True
        plan = checked_draft(draft_joint(rest, self.limits.deadline), self.limits).plan
        return Tape.of(plan).distribution(rest.centre) is not None

    @cached_property
    def root(self) -> Cell:
        return self.cell([Region.whole(self.problem.snapshot, tie) for tie in self.problem.ties])

    def cell(self, regions: Sequence[Region], ranges: tuple[Floats, Floats] | None = None) -> Cell:
        ranges = ranges or (self.problem.lower, self.problem.upper)
        return Cell(regions, ranges, sets_within(self.problem, regions, *ranges))

    def untied(self, lower: Floats, upper: Floats, theta: Floats) -> Engine:
        """Return an engine with the same plans and limits for `Problem.untied`."""
        engine = copy.copy(self)
        engine.problem = self.problem.untied(lower, upper, theta)
        engine.root = engine.cell(self.root.regions)
        return engine

    def is_light(self, draft: Draft) -> bool:
        """Whether a plan takes so little of the limits that it can run beside the others."""
        if self._memory(draft, 1) > min(_LIGHT_SHARE * self.limits.memory, _LIGHT_MEMORY):
            return False
        return _LIGHT_PASSES * SECONDS_PER_ENTRY * draft.work <= self.limits.deadline - clock()

    def reordered(self, order: list[int]) -> Engine | None:
        """Return an engine whose bounds use another order, if that plan is light."""
        draft = Draft(self.problem, order, signed=True)
        if not self.is_light(draft):
            return None
        engine = copy.copy(self)
        engine.relaxation_draft, engine.relaxation = draft, draft.plan
        return engine

    @cached_property
    def relaxation_draft(self) -> Draft | None:
        seconds = max(self.limits.deadline - clock(), 1.0)

        def fits(draft: Draft, passes: float) -> bool:
            affordable = max(seconds / passes / SECONDS_PER_ENTRY, 3 * self._joint_draft.work)
            has_room = draft.length < 2**30 and self._memory(draft, 1) <= self._plan_memory
            return has_room and draft.work <= affordable

        return self._shared("relaxation", partial(draft_relaxation, fits=fits))

    def _memory(self, relaxation: Draft | None, workspaces: int) -> int:
        memory = self._joint_draft.memory(_TAPE_BUFFERS * workspaces)
        return memory + (relaxation.memory(_RELAXATION_BUFFERS * workspaces) if relaxation else 0)

    def has_room_for(self, workspaces: int) -> bool:
        return self._memory(self.relaxation_draft, workspaces) <= self._plan_memory

    @property
    def _plan_memory(self) -> float:
        return (1 - _ALLOTTED_SHARE) * self.limits.memory

    def allot(self, rows: int, size: int, spare: bool = False) -> Floats | None:
        """Return an array for a search to keep, unless such arrays have used up their share.

        One that the query can `spare` leaves some of it, since a proof with no room gives up.
        """
        if rows * size <= _UNCOUNTED:
            return np.empty((rows, size))
        with self._listing:
            taken = sum(array.nbytes for array in self._allotted.values())
            share = _SPARE_SHARE if spare else _ALLOTTED_SHARE
            if taken + 8 * rows * size > share * self.limits.memory:
                return None
            array = np.empty((rows, size))
            self._allotted[id(array)] = array
        return array

    @cached_property
    def relaxation(self) -> Plan | None:
        return self.relaxation_draft.plan if self.relaxation_draft else None

    @property
    def work(self) -> int:
        """The multiplications of one pass over each plan."""
        return self._joint_draft.work + (self.relaxation_draft.work if self.relaxation_draft else 0)

    def prepare(self) -> None:
        """Build all that threads will share, and let kernels run again after a `stop`."""
        _ = self.root, self.relaxation
        self._signal(False)

    def new_meter(self) -> Ints:
        meter = np.zeros(2, np.int64)
        with self._listing:
            self._meters[id(meter)] = meter
            meter[STOP] = self._stopped.is_set()
        return meter

    def stop(self) -> None:
        """Make every running kernel return soon. Any thread may call this."""
        self._signal(True)

    def _signal(self, stopped: bool) -> None:
        with self._listing:
            (self._stopped.set if stopped else self._stopped.clear)()
            for meter in self._meters.values():
                meter[STOP] = stopped
