"""A random query with its true range, and the engine ready to run any one method on it."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Engine, Limits
from credalnet.inference.bounds.linear.credit import sweep_outwards
from credalnet.inference.bounds.linear.proof import Outcome, Proof
from credalnet.inference.bounds.linear.relaxation import sweep_inwards
from credalnet.inference.bounds.workspace import Workspace
from credalnet.model import Findings
from tests.inference.reference import (
    KINDS,
    expert_case,
    joint_of,
    mask_of,
    random_case,
    random_question,
    spread,
)

seeds = st.integers(0, 10**6)
kinds = st.sampled_from([KINDS, ["contaminated"], ["intervals"], ["vertices", "precise"]])


def run(slices, space):
    """Run a task's slices to their end, and return what it returns."""
    try:
        next(slices)
        while True:
            slices.send(space)
    except StopIteration as end:
        return end.value


class Setting:
    """A random query whose evidence is possible, with the engine ready to run."""

    def __init__(self, seed, kinds, diagnostic=False):
        self.case = expert_case(seed) if kinds == ["expert"] else random_case(seed, kinds)
        targets, values, self.evidence = random_question(self.case.net, seed)
        if diagnostic:
            graph, rng = self.case.net.graph(), np.random.default_rng(seed)
            ends = [name for name, arcs in graph.out_degree if not arcs and name not in targets]
            self.evidence = {name: [rng.choice(self.case.net.states(name))] for name in ends}
        self.question = targets, values / 3, self.evidence
        self.truth = self.case.extremes(*self.question)
        assume(self.truth is not None)
        snapshot = self.case.net.snapshot()
        observed = Findings.of(snapshot, self.evidence).observed
        self.engine = Engine(snapshot, targets, observed, Limits(np.inf, 1e9))
        self.engine.prepare()
        self.space, self.gamble = Workspace(self.engine), values.ravel() / 3

    def least_sum(self, level):
        """The least sum of (gamble - level) * joint, if pruning dropped no evidence."""
        net, (targets, values, _) = self.case.net, self.question
        kept = {name: s for name, s in self.evidence.items() if name in self.engine.problem.names}
        assume(kept == self.evidence)
        weights = mask_of(net, kept) * (spread(net, targets, values) - level)
        return (joint_of(net, self.case.tables) @ weights.ravel()).min()

    def bound(self, sets):
        work = self.space.relaxation
        return sweep_inwards(work, sets, False, False) + sweep_outwards(work, sets, True, -1, -1)

    def bracket(self):
        centre = self.engine.centre_posterior(self.space.tape)
        return Bracket(self.engine, self.gamble, centre, 1e-9)

    def close(self, bracket, probing=False):
        """Run branch and bound to its end."""
        outcome = Outcome.REFUTED
        while outcome is Outcome.REFUTED:
            outcome = Proof(bracket, 1e-9, probing).advance(self.space, 1e12)
        assert outcome is Outcome.PROVED
