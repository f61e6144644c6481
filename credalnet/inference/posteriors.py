"""The posteriors of many variables, under one time limit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.errors import LimitError, list_names, suggest
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.queries import best_of, bound_states, posterior_of, rewrite_of
from credalnet.inference.results import (
    Bounds,
    Found,
    Posterior,
    Question,
    UnknownName,
    frame_of,
    view_of,
)
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options, Solver
from credalnet.model import CredalNetwork, Evidence, Rewrite
from credalnet.model.variables import as_names

if TYPE_CHECKING:
    import pandas as pd

_TURN_PER_SETUP = 4
"""A turn lasts at least so many times as long as making a query ready, or it would be wasted."""

_SECONDS_TO_PROVE = 2.5e-3
"""With less than this for each variable, attained values for all come before any proof."""

_NOT_REACHED = "the time ran out"


@dataclass(frozen=True, repr=False, eq=False)
class Marginals(Result, Mapping[str, Posterior]):
    """A mapping from each variable to its `Posterior`.

    Attributes
    ----------
    skipped : mapping from variable to the reason that no work was done on it
        Its bounds are 0 and 1, and its attained values are NaN.
    """

    subject: str
    skipped: Mapping[str, str]
    _posteriors: Mapping[str, Posterior]

    def __getitem__(self, name: str) -> Posterior:
        if str(name) not in self._posteriors:
            raise UnknownName(f"there is no posterior of {name!r}; {suggest(name, self)}")
        return self._posteriors[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._posteriors)

    def __len__(self) -> int:
        return len(self._posteriors)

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
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(name)
        skips = [f"Skipped {list_names(names)}: {reason}." for reason, names in by_reason.items()]
        return view._replace(remarks=[*view.remarks, *skips])

    def _rows(self) -> tuple[list[tuple[str, str]], list[Bounds]]:
        labels = [(name, state) for name, posterior in self.items() for state in posterior]
        return labels, [self[name][state] for name, state in labels]


def marginals(
    network: CredalNetwork,
    evidence: Evidence | None = None,
    *,
    variables: str | Iterable[str] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Marginals:
    """Bound the probability of each state of each variable.

    Arguments that are not described here are as in `probability`.

    Parameters
    ----------
    variables : names, optional
        By default all. One that is observed has probability 1 in its state.
    time_limit : float or None
        Seconds for the whole call. Each variable has a short turn, and then the hard ones share
        the rest evenly. With under 2.5 ms for each, attained values for all come first.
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
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence)
    listed = network.variables if variables is None else as_names(variables)
    names = list(dict.fromkeys(network.variable(name).name for name in listed))
    survey = _Survey(rewrite, options, limits)
    survey.run(names, progress)
    posteriors = {
        name: posterior_of(Question.of(rewrite, [name]), survey.of(name)) for name in names
    }
    subject = f"Marginals given {rewrite.findings}" if rewrite.findings else "Marginals"
    return Marginals(subject, survey.skipped, posteriors)


class _Survey:
    """The best that has been found so far for each variable."""

    def __init__(self, rewrite: Rewrite[CredalNetwork], options: Options, limits: Limits) -> None:
        self._rewrite, self._snapshot, observed = (
            rewrite,
            rewrite.model.snapshot(),
            rewrite.observed,
        )
        self._options, self._limits = options, limits
        self._known = {name: states[0] for name, states in observed.items() if len(states) == 1}
        self._findings: dict[str, list[Found]] = {}
        self._setup_seconds = 0.0
        self.skipped: dict[str, str] = {}

    def run(self, names: list[str], progress: Progress | None) -> None:
        # Parents first, since a query is the cheaper the fewer ancestors it has.
        unknown = sorted(set(names) - set(self._known), key=self._snapshot.number.__getitem__)
        self.skipped = dict.fromkeys(unknown, _NOT_REACHED)
        deadline = self._limits.deadline
        if deadline - clock() < _SECONDS_TO_PROVE * len(unknown):
            for name in unknown:
                self._attempt(name, math.inf, replace(self._options, sketch=True))
        if unknown:
            attempt = partial(self._attempt, options=self._options)
            Budget.until(deadline, progress).take_turns(unknown, attempt)
        elif names:
            # Any other query would have refused impossible evidence.
            Solver(Question.of(self._rewrite, names[:1]), self._options, self._limits)

    def of(self, name: str) -> list[Found]:
        """Return findings in the order of `bound_states`."""
        if name in self._findings:
            return self._findings[name]
        states = range(len(self._snapshot.variables[name].states))
        if name in self.skipped:
            return [Found(least, math.nan, False, None) for least in (0.0, -1.0) for _ in states]
        values = [sign * (state == self._known[name]) for sign in (1.0, -1.0) for state in states]
        return [Found(value, value, True, None) for value in values]

    def _attempt(self, name: str, seconds: float, options: Options) -> bool:
        start, deadline = clock(), self._limits.deadline
        if self._findings and start >= deadline:
            return False
        until = min(start + max(seconds, _TURN_PER_SETUP * self._setup_seconds), deadline)
        limits = self._limits._replace(deadline=until)
        try:
            solver = Solver(Question.of(self._rewrite, [name]), options, limits)
        except LimitError as error:
            if not self._findings:
                raise  # The first query has the fewest ancestors, so the rest would fare no better.
            if name in self.skipped:
                self.skipped[name] = str(error)
            return True
        # The estimate grows slowly, so that loading the kernels does not lengthen a turn.
        self._setup_seconds = min(clock() - start, 2 * self._setup_seconds + 1e-3)
        findings = bound_states(solver)
        if name in self._findings:
            pairs = zip(self._findings[name], findings, strict=True)
            findings = [best_of(old, new, self._options.tol) for old, new in pairs]
        self._findings[name] = findings
        self.skipped.pop(name, None)
        return clock() < until
