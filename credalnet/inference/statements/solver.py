"""A query on a network with statements on events."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import EvidenceError, LimitError
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.plan.pruning import relevant_tables
from credalnet.inference.results import Entries, Found, Question, Witness
from credalnet.inference.solver import TOL, ModularSolver, Options, Solver, impossible_evidence
from credalnet.inference.statements.admissible import MAX_NODES, Admissible, undecided
from credalnet.inference.statements.arithmetic import ONE, RAREST, Value
from credalnet.inference.statements.branching import CircuitSearch, settle
from credalnet.inference.statements.formulation import Formulation
from credalnet.model import Snapshot

_NODES_PER_SECOND, _FEWEST_NODES = 1_000, 2_000
"""A query may add more nodes the more time it has, since a step on a large circuit is slow."""

_OUTER_SHARE = 0.05
"""The least part of the time for a first bound, by the usual engine, from the entries' ranges.

It grows with the circuit, whose own search may then prove nothing in the time.
"""


class StatementSolver(Solver):
    """A solver over the networks that also satisfy the statements. Its `engine` ignores them.

    The query joins the statements' circuit, where branch and bound closes its bracket. If it is too
    large for that, or no statement bears on it, then the usual engine bounds it within the ranges
    that the statements leave each entry, and finds witnesses with the statements' entries pinned.
    """

    def __init__(self, question: Question, options: Options, limits: Limits) -> None:
        assert question.back.statements
        admissible = Admissible.of(question.back.statements)
        start = admissible.start(limits)
        self._outer = question._replace(back=question.back._replace(statements=None))
        super().__init__(self._outer, options, limits)
        self.question, self.is_precise = question, False
        self._joint: list[Value] = []
        kept, dropped = relevant_tables(*question[:3])
        varying = {
            name for (name, _), row in admissible.builder.rows.items() if any(e.node for e in row)
        }
        self._is_apart = varying.isdisjoint([*kept, *dropped])
        formulation = None if self._is_apart else self._joined(admissible)
        self._formulation = formulation or admissible.formulation.forked()
        first = self._formulation.any_network(start, limits)
        if first.best is None and first.guaranteed == np.inf:
            raise impossible_evidence(question)
        values = first.best if formulation else self._allowing_evidence(first.best)
        if values is None:
            raise undecided("satisfies the statements on events and allows the evidence")
        self._met = [values]
        self.centre_entries = self._formulation.flat(question.snapshot, values).copy
        self.centre = self.posterior_at(self.centre_entries)
        self._outer = self._outer._replace(snapshot=self._formulation.narrowed(question.snapshot))

    def _joined(self, admissible: Admissible) -> Formulation | None:
        """Add the joint probability of each state of the targets to the circuit, if they fit."""
        snapshot, targets, observed, back = self.question
        room = max(_NODES_PER_SECOND * Budget.until(self.limits.deadline).left, _FEWEST_NODES)
        if len(admissible.builder.nodes) > room:
            return None
        builder = admissible.builder.extension(int(min(room, MAX_NODES)))
        builder.move_to(snapshot, has_new_arcs=back.reordered is not None)
        kept, fixed = builder.bearing(targets, observed)
        states = ([(at,) for at in range(len(snapshot.variables[n].states))] for n in targets)
        cases = (dict(zip(targets, each, strict=True)) for each in itertools.product(*states))
        needed = builder.implied_guards(observed)
        try:
            joint = [builder.within(case, kept, fixed) for case in cases]
            whole = builder.total(joint) if kept else ONE
            evidence = builder.probability(observed, {}) if len(kept) < len(observed) else whole
        except LimitError:
            return None
        needed += [] if builder.is_positive(evidence) else [evidence.node]
        formulation = Formulation(
            builder, whole, joint, needed, admissible.formulation, is_multilinear=True
        )
        # The centre allows the evidence. The circuit does not rescale, and must not underflow.
        if formulation.weight_at(snapshot, snapshot.centre) * min(evidence.factor, 1.0) < RAREST:
            return None
        self._joint = joint
        return formulation

    def _allowing_evidence(self, values: Floats | None) -> Floats | None:
        """Replace a network that rules the evidence out, which the circuit knows nothing of."""
        if values is None or self._pinned(values, self.limits):
            return values
        values = self._formulation.network_without_zeros(self.limits)
        return values if values is not None and self._pinned(values, self.limits) else None

    def _pinned(self, values: Floats, limits: Limits) -> Solver | None:
        """Return a solver in which the circuit's entries are fixed, if they allow the evidence."""
        sets: Snapshot = self._formulation.pinned(self.question.snapshot, values)
        with suppress(EvidenceError):
            return ModularSolver(self._outer._replace(snapshot=sets), self.options, limits)
        return None

    def posterior_at(self, entries: Entries) -> Floats:
        assert callable(entries)
        return super().posterior_at(self.engine.problem.gather(entries()))

    def nearby(self, flat: Floats) -> Entries:
        """Move a network to where it satisfies the statements, or else return the centre."""
        sets, near = self._outer.snapshot, self._formulation.search_for_any()
        if self._joint or self._is_apart:  # Else the move might rule the evidence out.
            near.descend_from(self._formulation.point(sets, flat), self.limits.deadline)
        if near.best is None:
            return self.centre_entries
        return self._formulation.flat(sets, near.best, flat).copy

    def search(
        self,
        gambles: Sequence[Floats],
        *,
        threshold: float | None = None,
        progress: Progress | None = None,
    ) -> list[Found]:
        """Bound the least expectation of each flat gamble."""
        progress, seconds = progress or self.options.watch, Budget.until(self.limits.deadline).left
        share = 0.9 if self._is_apart else 0.5
        if self._joint:
            nodes = len(self._formulation.relaxation.circuit.kind)
            share = min(_OUTER_SHARE + nodes / (4 * _NODES_PER_SECOND * seconds + 1), share)
        limits = self.limits._replace(deadline=clock() + share * seconds)
        # Its gap must leave room for ours, in which the attained value may be a little worse.
        options = replace(self.options, tol=min(self.options.tol, TOL) / 2, watch=progress)
        outer = ModularSolver(self._outer, options, limits)
        pairs = list(zip(gambles, outer.search(gambles, threshold=threshold), strict=True))
        if not self._joint:
            turns = Budget.until(self.limits.deadline).split(pairs)
            return [self._attain(*pair, threshold, clock() + seconds) for pair, seconds in turns]
        searches = [self._begin(gamble, loose, threshold) for gamble, loose in pairs]
        settle([] if self.options.sketch else searches, self.limits, progress)
        self._met = [search.witness for search in searches] + self._met[-1:]
        return [
            self._found(
                gamble,
                search.guaranteed,
                self._formulation.flat(self._outer.snapshot, search.witness),
            )
            for gamble, search in zip(gambles, searches, strict=True)
        ]

    def _found(self, gamble: Floats, guaranteed: float, flat: Floats) -> Found:
        return self._judged(gamble, guaranteed, self.posterior_at(flat.copy), flat.copy)

    def _judged(
        self, gamble: Floats, guaranteed: float, posterior: Floats, entries: Entries
    ) -> Found:
        scale = float(np.abs(gamble).max()) or 1.0
        attained, size = float(posterior @ gamble), float(posterior @ np.abs(gamble)) / scale
        is_exact = attained - guaranteed <= scale * exact_gap(size, self.options.tol / scale)
        return Found(min(guaranteed, attained), attained, is_exact, entries)

    def _begin(self, gamble: Floats, loose: Found, threshold: float | None) -> CircuitSearch:
        """Start a search from what the usual engine found."""
        formulation, scale = self._formulation, float(np.abs(gamble).max()) or 1.0
        objective = formulation.objective(map(Value.scaled, self._joint, gamble.tolist()))
        tol = self.options.tol * min(scale, 1.0)
        search = CircuitSearch(
            formulation.relaxation, objective, loose.guaranteed, tol, scale, threshold
        )
        for values in self._met:
            search.offer(values)
        if not search.is_over and clock() < self.limits.deadline:
            flat = Witness(self._outer, loose.entries).flat
            search.descend_from(formulation.point(self._outer.snapshot, flat), self.limits.deadline)
        return search

    def _attain(self, gamble: Floats, loose: Found, threshold: float | None, until: float) -> Found:
        """Move a witness of the usual engine to where it satisfies the statements, and go on."""
        if clock() >= self.limits.deadline:
            return self._judged(gamble, loose.guaranteed, self.centre, self.centre_entries)
        formulation, sets = self._formulation, self._outer.snapshot
        flat = Witness(self._outer, loose.entries).flat
        if self._is_apart:
            return self._found(gamble, loose.guaranteed, formulation.flat(sets, self._met[0], flat))
        near, limits = formulation.search_for_any(), self.limits._replace(deadline=until)
        near.descend_from(formulation.point(sets, flat), self.limits.deadline)
        solver = None if near.best is None else self._pinned(near.best, limits)
        solver = solver or self._pinned(self._met[0], limits)
        assert solver is not None
        (found,) = solver.search([gamble], threshold=threshold)
        return self._found(gamble, loose.guaranteed, Witness(solver.question, found.entries).flat)
