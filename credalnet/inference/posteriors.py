"""The posteriors of many variables, under one time limit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import View
from credalnet.errors import LimitError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.plan.pruning import loopless_tables
from credalnet.inference.queries import (
    best_of,
    bound_partition,
    bound_states,
    posterior_of,
    rewrite_of,
)
from credalnet.inference.results import (
    Bounds,
    ByName,
    Entries,
    Found,
    Posterior,
    Question,
    Witness,
    frame_of,
    skip_remarks,
    view_of,
)
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options, Solver, solver_for
from credalnet.inference.tree_posteriors import TreePosteriors
from credalnet.model import CredalNetwork, Evidence, Snapshot
from credalnet.model.variables import as_names

if TYPE_CHECKING:
    import pandas as pd

_TURN_PER_SETUP = 4
"""A turn lasts at least so many times as long as making a query ready, or it would be wasted."""

_SECONDS_TO_SKETCH, _SECONDS_TO_PROVE = 2.5e-3, 1e-2
"""With less than the second for each variable, the first goes to attained values before any proof.

Within a tree a proof takes about as long as a sketch.
"""

_FEWEST_UNTIED = 8

_GROUP_STATES, _GROUP_MEMORY = 64, 100_000
"""Variables with so few joint states are sketched on one plan, while it takes so few bytes."""

_SHORTEST_TURN = 0.02
"""Seconds. A window takes a few milliseconds to build, whatever the size of the network."""

_LONGEST_CONDITION = 1_000
"""Longer evidence is written out once, since a copy for each state would take quadratic room."""

_NOT_REACHED = "the time ran out"


@dataclass(frozen=True, repr=False, eq=False)
class Marginals(ByName[Posterior]):
    """A mapping from each variable to its `Posterior`.

    Attributes
    ----------
    skipped : mapping from variable to the reason that no work was done on it
        Its bounds may be as wide as 0 and 1, and its attained values are NaN.
    """

    _ITEM = "posterior of"

    subject: str
    skipped: Mapping[str, str]
    _items: Mapping[str, Posterior]

    @property
    def exact(self) -> bool:
        return all(posterior.exact for posterior in self.values())

    def to_dict(self) -> dict[str, Any]:
        """Return the bounds by variable and state, as plain data."""
        return {name: posterior.to_dict() for name, posterior in self.items()}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        labels, bounds = self._rows()
        return frame_of(pd.MultiIndex.from_tuples(labels, names=["variable", "state"]), bounds)

    def view(self) -> View:
        view = view_of(self.subject, ["variable", "state"], *self._rows())
        return view._replace(remarks=[*view.remarks, *skip_remarks(self.skipped)])

    def _rows(self) -> tuple[list[tuple[str, str]], list[Bounds]]:
        labels = [(name, state) for name, posterior in self.items() for state in posterior]
        return labels, [self[name][state] for name, state in labels]


class _Posteriors(Mapping[str, Posterior]):
    """Findings that are named when they are read, since naming thousands would overrun a limit."""

    def __init__(
        self, question: Question, findings: dict[str, list[Found]], condition: str
    ) -> None:
        self._question, self._findings, self._condition = question, findings, condition
        self._named: dict[str, Posterior] = {}

    def __getitem__(self, name: str) -> Posterior:
        if name not in self._named:
            question, sides = self._question._replace(targets=[name]), self._findings[name]
            self._named[name] = posterior_of(question, sides, condition=self._condition)
        return self._named[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)


def marginals(
    network: CredalNetwork,
    evidence: Evidence | None = None,
    *,
    variables: str | Iterable[str] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    sketch: bool = False,
    progress: Progress | None = None,
) -> Marginals:
    """Bound the probability of each state of each variable.

    Where the network has no loop, the variables share their work, so that the cost is about
    linear. Arguments that are not described here are as in `probability`.

    Parameters
    ----------
    variables : names, optional
        By default all. If time is short, the earlier ones are served first. One that is observed
        has probability 1 in its state.
    time_limit : float or None
        Seconds for the whole call. Each variable has a short turn, and then the hard ones share
        the rest evenly. With under 2.5 ms for each, attained values for all come first.
    sketch : bool
        Only look for attained values, which is quick, and seek no proof.
    progress : callable, optional
        Called with the number of variables settled and their total.

    Examples
    --------
    >>> net = CredalNetwork({"smoke": ["yes", "no"], "lung": ["yes", "no"]}, {"lung": ["smoke"]})
    >>> net.set_intervals("smoke", [0.4, 0.4], [0.6, 0.6])
    >>> net.set_table("lung", [[0.1, 0.9], [0.01, 0.99]])
    >>> round(marginals(net)["lung"]["yes"].upper, 4)
    0.064
    """
    options = Options(tol, time_limit, memory_limit, sketch=sketch)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    listed = network.variables if variables is None else as_names(variables)
    names = list(dict.fromkeys(network.variable(name).name for name in listed))
    question = Question.of(rewrite, names)
    survey = _Survey(question, options, limits, progress)
    # By default parents come first, since a query is the cheaper the fewer ancestors it has.
    by_depth = sorted(names, key=question.snapshot.number.__getitem__)
    untied = _without_ties(question, options, limits)
    survey.run(by_depth if variables is None else names)
    findings = {name: survey.of(name) for name in names}
    for name, sides in untied.items():
        findings[name] = [
            best_of(own, own._replace(guaranteed=loose.guaranteed), tol)
            for own, loose in zip(findings[name], sides, strict=True)
        ]
    given = str(rewrite.findings)
    subject, condition = (f"Marginals given {given}", f" | {given}") if given else ("Marginals", "")
    if len(given) > _LONGEST_CONDITION:
        condition = " | the evidence"
    return Marginals(subject, survey.skipped, _Posteriors(question, findings, condition))


def _without_ties(question: Question, options: Options, limits: Limits) -> dict[str, list[Found]]:
    """Cut the ties of shared parameters, so that the variables of a tree can share their work.

    The guarantees hold with the ties too, also for variables that the time will not reach.
    """
    snapshot, targets, observed, back = question
    if back.statements or not snapshot.shared or len(targets) < _FEWEST_UNTIED:
        return {}
    ties = set(snapshot.shared)
    snapshot = replace(snapshot, blocks=tuple(b for b in snapshot.blocks if b not in ties))
    tables = set(loopless_tables(snapshot, targets, observed))
    names = [name for name in targets if name in tables]
    part = limits._replace(deadline=clock() + Budget.until(limits.deadline).left / 4)
    survey = _Survey(
        question._replace(snapshot=snapshot), replace(options, sketch=True), part, None
    )
    survey.run(names)
    return {name: survey.of(name) for name in names}


def _groups(snapshot: Snapshot, names: list[str]) -> Iterator[list[str]]:
    """Split variables into runs with few joint states. One that may be precise stands alone."""
    group: list[str] = []
    states = 1.0
    for name in names:
        size = len(snapshot.variables[name].states) if name in snapshot.imprecise else math.inf
        if group and states * size > _GROUP_STATES:
            yield group
            group, states = [], 1.0
        group.append(name)
        states *= size
    yield group


def _whole(question: Question, entries: Entries) -> Floats:
    return Witness(question, entries).flat


class _Survey:
    """The best that has been found so far for each variable."""

    def __init__(
        self, question: Question, options: Options, limits: Limits, progress: Progress | None
    ) -> None:
        self._question, self._options, self._limits = question, options, limits
        observed = question.observed
        self._known = {name: states[0] for name, states in observed.items() if len(states) == 1}
        self._findings: dict[str, list[Found]] = {}
        self._trees: TreePosteriors | None = None
        self._centre: Entries = None
        self._shared: frozenset[str] = frozenset()
        self._refusal: LimitError | None = None
        self._setup_seconds = 0.0
        self._progress, self._settled, self._total = progress, set[str](), 0
        self.skipped: dict[str, str] = {}

    def run(self, names: list[str]) -> None:
        """Work on some variables, with the earlier ones first at every stage."""
        unknown = [name for name in names if name not in self._known]
        self.skipped, self._total = dict.fromkeys(unknown, _NOT_REACHED), len(unknown)
        deadline = self._limits.deadline
        for_each = 0.0 if self._options.sketch else (deadline - clock()) / max(len(unknown), 1)
        if not self._question.back.statements:
            self._trees = TreePosteriors.of(self._question._replace(targets=unknown), self._options)
        elif names:
            self._centre = self._solver(names[0], self._options, self._limits).centre_entries
        # A query refuses impossible evidence, which needs a zero in some table.
        unqueried = self._trees.names if self._trees else [] if unknown else names
        if unqueried and self._question.snapshot.with_zeros:
            self._solver(unqueried[0], self._options, self._limits)
        if self._trees:
            self._shared = frozenset(self._trees.names)
            self._propagate(self._trees, is_short=for_each < _SECONDS_TO_SKETCH)
        if for_each < _SECONDS_TO_PROVE:
            self._sketch([name for name in unknown if name not in self._findings])
        waiting = [name for name in unknown if not self._is_exact(name)]
        if waiting and not self._options.sketch:
            Budget.until(deadline).take_turns(waiting, self._take_turn, self._gap)
        if self._refusal and not self._findings:
            raise self._refusal

    def of(self, name: str) -> list[Found]:
        """Return findings in the order of `bound_states`."""
        if name in self._findings:
            return self._findings[name]
        states = range(len(self._question.snapshot.variables[name].states))
        if name in self.skipped:
            sides = [Found(least, math.nan, False, self._centre) for least in (0.0, -1.0)]
            return [side for side in sides for _ in states]
        values = [sign * (state == self._known[name]) for sign in (1.0, -1.0) for state in states]
        return [Found(value, value, True, self._centre) for value in values]

    def _propagate(self, trees: TreePosteriors, is_short: bool) -> None:
        """Do the work that the variables share."""
        deadline = self._limits.deadline
        for name in trees.names if is_short else ():
            self._keep(name, trees.sketched(name, deadline))
        for name in trees.names:
            self._keep(name, trees.forecasted(name, deadline))
        small = [n for n in trees.names if trees.has_few_states(n) and not self._is_exact(n)]
        for name, findings in trees.propagated(small, self._limits):
            self._keep(name, findings)
        for name in trees.names:
            if not self._is_exact(name):
                self._keep(name, trees.sketched(name, deadline))

    def _sketch(self, names: list[str]) -> None:
        """Find attained values. A small query costs less than its plan, so they share plans."""
        options, is_small = replace(self._options, sketch=True), not self._question.back.statements
        until = math.inf if self._options.sketch else clock() + _SECONDS_TO_SKETCH * self._total
        for group in _groups(self._question.snapshot, names):
            if clock() > until:
                return
            if is_small and len(group) > 1 and clock() < self._limits.deadline:
                is_small = self._sketch_together(group, options)
            for name in group:
                if name not in self._findings:
                    self._attempt(name, math.inf, options)

    def _sketch_together(self, names: list[str], options: Options) -> bool:
        """Sketch some variables on their joint posterior's plan, and return whether it is small."""
        question = self._question._replace(targets=names)
        limits = self._limits._replace(memory=min(self._limits.memory, _GROUP_MEMORY))
        try:
            solver = Solver(question, options, limits)
        except LimitError:
            return False
        if solver.engine.root.relaxed:
            return True  # That gives no sketch, but some of the variables may have one alone.
        sizes = [len(question.snapshot.variables[name].states) for name in names]
        for name, size, states in zip(names, sizes, np.indices(sizes), strict=True):
            findings = bound_partition(solver, np.eye(size)[:, states.ravel()])
            whole = [partial(_whole, question, found.entries) for found in findings]
            self._keep(name, [Found(*f[:3], w) for f, w in zip(findings, whole, strict=True)])
        return True

    def _take_turn(self, name: str, seconds: float) -> bool:
        if is_finished := self._attempt(name, seconds, self._options) or self._is_exact(name):
            self._settle(name)
        elif self._progress and clock() < self._limits.deadline:
            self._progress(len(self._settled), self._total)
        return is_finished

    def _attempt(self, name: str, seconds: float, options: Options) -> bool:
        """Search on one variable, and return whether more time would be of no use."""
        start, deadline = clock(), self._limits.deadline
        if start >= deadline and (self._findings or self._refusal):
            return False
        trees = self._trees if name in self._findings and name in self._shared else None
        shortest = _SHORTEST_TURN if trees else _TURN_PER_SETUP * self._setup_seconds
        until = min(start + max(seconds, shortest), deadline)
        limits = self._limits._replace(deadline=until)
        try:
            if trees:
                for findings in trees.searched(name, limits):
                    self._keep(name, findings)
                    if self._is_exact(name):
                        return True
            else:
                solver = self._solver(name, options, limits)
                # The estimate grows slowly, so that loading the kernels does not lengthen a turn.
                self._setup_seconds = min(clock() - start, 2 * self._setup_seconds + 1e-3)
                self._keep(name, bound_states(solver))
        except LimitError as error:
            self._refusal = self._refusal or error
            if name in self.skipped:
                self.skipped[name] = str(error)
            return True
        return clock() < until

    def _solver(self, name: str, options: Options, limits: Limits) -> Solver:
        return solver_for(self._question._replace(targets=[name]), options, limits)

    def _keep(self, name: str, findings: list[Found] | None) -> None:
        if findings is None:
            return
        if name in self._findings:
            pairs = zip(self._findings[name], findings, strict=True)
            findings = [best_of(old, new, self._options.tol) for old, new in pairs]
        self._findings[name] = findings
        self.skipped.pop(name, None)
        if self._is_exact(name):
            self._settle(name)

    def _gap(self, name: str) -> float:
        return sum(found.attained - found.guaranteed for found in self._findings.get(name, ()))

    def _is_exact(self, name: str) -> bool:
        return name in self._findings and all(found.exact for found in self._findings[name])

    def _settle(self, name: str) -> None:
        """Note that more time would be of no use to a variable."""
        if name not in self._settled:
            self._settled.add(name)
            if self._progress:
                self._progress(len(self._settled), self._total)
