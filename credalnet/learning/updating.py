"""Conservative updating (de Cooman and Zaffalon 2004), as an ordinary query on a larger network.

A variable R that is unobserved for unknown reasons gets two helpers: a vacuous root with the same
states, which *picks* one, and a child of both, observed to be true, that is false unless R has the
state picked. A bound is reached where each root is certain of one state, so it is the least or
greatest of P(event | evidence, r) over the states r that are possible. The engine searches those
choices together with the network's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from credalnet import inference
from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet.errors import EvidenceError
from credalnet.inference.plan.pruning import relevant_tables
from credalnet.inference.queries import bound_event, bound_states, posterior_of
from credalnet.inference.results import Bounds, Posterior, Question, Witness
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options, Solver, solver_for
from credalnet.model import CredalNetwork, Event, Evidence, Findings, Rewrite, Snapshot
from credalnet.model.evidence import Observed
from credalnet.model.network import as_network
from credalnet.model.variables import as_names

_SMALLEST_SCALE = 1e-6


@dataclass(frozen=True, repr=False)
class ConservativeBounds(Bounds):
    """`Bounds` over the compatible networks and over the states of the missing variables.

    A witness gives its attained value once its completion is added to the evidence. A completion
    leaves out the missing variables that cannot matter.
    """

    _picks: _Picks = field(compare=False)
    _event: Event = field(compare=False)

    @cached_property
    def lower_completion(self) -> dict[str, str]:
        """The states of the missing variables that go with `lower_witness`."""
        return self._picks.completion(self._witnesses[0], self._event, 1)

    @cached_property
    def upper_completion(self) -> dict[str, str]:
        """The states of the missing variables that go with `upper_witness`."""
        return self._picks.completion(self._witnesses[1], self._event, -1)


def conservative_probability(
    network: CredalNetwork,
    event: Event,
    evidence: Evidence | None = None,
    *,
    missing: str | Iterable[str],
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> ConservativeBounds:
    """Bound a probability when some variables are unobserved for unknown reasons.

    The bounds range over every joint state of the `missing` variables that has a positive
    probability together with the evidence. Other unobserved variables are summed out as usual.

    Parameters
    ----------
    network, event, evidence, tol, time_limit, memory_limit, progress
        As in `credalnet.probability`. Evidence that gives a missing variable several states says
        that it has one of those, and leaves open which.
    missing : a name, or several

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["pos", "neg"]}, {"test": ["ill"]})
    >>> net.set_table("ill", [0.5, 0.5])
    >>> net.set_table("test", [[0.9, 0.1], [0.3, 0.7]])
    >>> bounds = conservative_probability(net, {"ill": "yes"}, missing="test")
    >>> round(bounds.lower, 4), round(bounds.upper, 4), bounds.lower_completion
    (0.125, 0.75, {'test': 'neg'})
    """
    options = Options(tol, time_limit, memory_limit)
    limits, wanted = options.start(), Findings.of_event(as_network(network), event)
    picks = _Picks(network, list(wanted.variables), evidence, missing)
    return picks.bounds(bound_event(picks, wanted, options, limits, progress), wanted)


def conservative_query(
    network: CredalNetwork,
    target: str,
    evidence: Evidence | None = None,
    *,
    missing: str | Iterable[str],
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Posterior:
    """Do what `conservative_probability` does for each state of a variable."""
    options = Options(tol, time_limit, memory_limit)
    limits, name = options.start(), as_network(network).variable(target).name
    picks = _Picks(network, [name], evidence, missing)
    question = Question.of(picks, [name])
    solver = solver_for(question, options, limits, Solver)
    found = posterior_of(question, bound_states(solver, progress))
    bounds = {
        state: picks.bounds(each, Findings.of_event(network, {name: state}))
        for state, each in found.items()
    }
    return Posterior(name, picks.subject(name), bounds)


class _Picks(Rewrite[CredalNetwork]):
    """The network with a picker for each missing variable that bears on the targets."""

    def __init__(
        self,
        network: CredalNetwork,
        targets: Sequence[str],
        evidence: Evidence | None,
        missing: str | Iterable[str],
    ) -> None:
        super().__init__(network, evidence, with_statements=True)
        snapshot = self.model.snapshot()
        self._missing = list(dict.fromkeys(network.variable(n).name for n in as_names(missing)))
        # Whatever is picked, a missing variable cuts the graph as an observed one does.
        kept, idle = relevant_tables(
            snapshot, targets, {**self.observed, **dict.fromkeys(self._missing, (0,))}
        )
        bearing = {*kept, *(parent for name in kept for parent in self.model.parents(name))}
        picked = [name for name in self._missing if name in bearing]
        tied = {name for block in snapshot.blocks if block.crosses_tables for name in block.tables}
        stated = network.system().tables
        # An idle table only decides which states are possible, so only its zeros need stay.
        for name in idle if picked and not self.statements else ():
            if name in stated and name not in tied:
                possible = snapshot.table(snapshot.centre, name) > 0
                self.replace_table(name, possible / possible.sum(axis=-1, keepdims=True))
        marginals = _rough_marginals(self.model.snapshot(), self.observed)
        self._pickers = {name: self._add_picker(name, marginals[name]) for name in picked}

    def _add_picker(self, name: str, marginal: Floats) -> str:
        # Any positive numbers give the same ratios. These make all picks about equally likely to
        # agree, without which the engine's bounds would stay loose.
        scale = np.maximum(marginal, _SMALLEST_SCALE)
        agrees, picker = np.diag(scale.min() / scale), self.add_helper(self.model.states(name))
        self.add_likelihood([name, picker], agrees, agrees)
        return picker

    def subject(self, event: str) -> str:
        given = [str(self.findings), *(f"{name}=?" for name in self._missing)]
        condition = ", ".join(filter(None, given))
        return f"P({event} | {condition})" if condition else f"P({event})"

    def bounds(self, found: Bounds, event: Findings) -> ConservativeBounds:
        renamed = replace(found, subject=self.subject(str(event)))
        return ConservativeBounds(**vars(renamed), _picks=self, _event=event.by_name())

    def completion(self, witness: Witness, event: Event, sign: int) -> dict[str, str]:
        """Read off the picks. Where one is a mixture, its best state does at least as well."""
        network = CredalNetwork.from_arrays(witness.question.snapshot, witness.flat, witness.flat)
        chosen: dict[str, str] = {}
        for name, picker in self._pickers.items():
            states = [network.states(name)[at] for at in np.flatnonzero(network.table(picker))]
            values = {}
            for state in states if len(states) > 1 else ():
                with suppress(EvidenceError):
                    picks = {self._pickers[n]: pick for n, pick in {**chosen, name: state}.items()}
                    bounds = inference.probability(network, event, {**self.evidence, **picks})
                    values[state] = sign * bounds.attained_lower
            chosen[name] = min(values, key=values.__getitem__, default=states[0])
        return chosen


def _rough_marginals(snapshot: Snapshot, observed: Observed) -> dict[str, Floats]:
    """Pass the central network's probabilities down the arcs, as if parents were independent."""
    marginals: dict[str, Floats] = {}
    for name, variable in snapshot.variables.items():
        table = snapshot.table(snapshot.centre, name)
        for parent in variable.parent_names:
            table = np.tensordot(marginals[parent], table, 1)
        if len(observed.get(name, ())) == 1:
            table = np.bincount(observed[name], minlength=len(table)).astype(float)
        marginals[name] = table
    return marginals
