"""The comparison of classes in any credal network, by the inference engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from credalnet import inference
from credalnet._arrays import Bools, Floats
from credalnet._parallel import run_batch
from credalnet.classifiers.contest import Contest, PosteriorArrays, log
from credalnet.data.cases import MISSING, Codes
from credalnet.errors import EvidenceError
from credalnet.model import CredalNetwork, Evidence

Answer = TypeVar("Answer")


class Classification(NamedTuple):
    """Which states of which variable are the classes, and the means for each query."""

    network: CredalNetwork
    target: str
    classes: list[str]
    time_limit: float | None
    n_jobs: int | None


class EngineContest(Contest):
    """Asks the engine about each distinct row once."""

    def __init__(
        self, task: Classification, domains: Mapping[str, Sequence[str]], codes: Codes
    ) -> None:
        super().__init__(len(codes), len(task.classes))
        self._network, self._target, self._classes, self._time_limit, self._n_jobs = task
        distinct, self._case_of_row = np.unique(codes, axis=0, return_inverse=True)
        self._cases = [
            {
                name: domains[name][at]
                for name, at in zip(domains, row, strict=True)
                if at != MISSING
            }
            for row in distinct.tolist()
        ]

    @cached_property
    def scores(self) -> Floats:
        centre = self._network.with_entries(self._network.expanded().snapshot().centre)

        def posterior(evidence: Evidence) -> list[float]:
            return [bounds.attained_lower for bounds in self._query(centre, evidence)]

        return log(self._over_cases(posterior, 1.0))

    def maximal(self, among: Bools | None = None) -> Bools:
        def kept(evidence: Evidence) -> list[bool]:
            decision = inference.decide(
                self._network, self._target, evidence, time_limit=self._time_limit
            )
            return [name in decision.options for name in self._classes]

        return self._over_cases(kept, True)

    def posteriors(self) -> PosteriorArrays:
        def bounds(evidence: Evidence) -> list[tuple[float, float, bool]]:
            return [(b.lower, b.upper, b.exact) for b in self._query(self._network, evidence)]

        lower, upper, exact = np.moveaxis(self._over_cases(bounds, (0.0, 1.0, False)), 2, 0)
        return PosteriorArrays(lower, upper, exact.all(axis=1))

    def log_ratios_of(self, position: int) -> Floats:
        """Take the least odds of the class, given that it is that one or the rival."""
        own = self._classes[position]

        def share(evidence: Evidence, rival: str) -> float:
            either = {**evidence, self._target: [own, rival]}
            try:
                return inference.probability(
                    self._network, {self._target: own}, either, time_limit=self._time_limit
                ).lower
            except EvidenceError:
                return 0.0

        def shares(evidence: Evidence) -> list[float]:
            return [0.5 if rival == own else share(evidence, rival) for rival in self._classes]

        return logit(self._over_cases(shares, 0.0))

    def _query(self, network: CredalNetwork, evidence: Evidence) -> list[inference.Bounds]:
        posterior = inference.query(network, self._target, evidence, time_limit=self._time_limit)
        return [posterior[name] for name in self._classes]

    def _over_cases(
        self, ask: Callable[[Evidence], list[Answer]], if_impossible: Answer
    ) -> NDArray[Any]:
        """Gather an answer for each row and class."""

        def answer(evidence: Evidence) -> list[Answer]:
            try:
                return ask(evidence)
            except EvidenceError:
                return [if_impossible] * len(self._classes)

        return np.array(run_batch(answer, self._cases, self._n_jobs))[self._case_of_row]
