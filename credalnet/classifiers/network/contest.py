"""The comparison of classes in any credal network, in closed form or by the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from credalnet import inference
from credalnet._arrays import Bools, Codes, Floats, Ints, log
from credalnet._parallel import run_batch
from credalnet.classifiers.contest import Contest, Decisions, Doubts, PosteriorArrays
from credalnet.classifiers.network.blanket import BlanketContest, Tables
from credalnet.data.cases import MISSING
from credalnet.errors import EvidenceError
from credalnet.inference.statements.checks import some_network
from credalnet.model import CredalNetwork, Evidence

Answer = TypeVar("Answer")


class Classification(NamedTuple):
    """Which states of which variable are the classes, and the means for each query."""

    network: CredalNetwork
    target: str
    classes: list[str]
    time_limit: float | None
    n_jobs: int | None


class _Parts(Contest):
    """Contests that each have some of the rows."""

    def __init__(self, parts: Sequence[tuple[Ints, Contest]]) -> None:
        self._rows, self._parts = zip(*parts, strict=True)
        self._order = np.argsort(np.concatenate(self._rows))
        super().__init__(len(self._order), self._parts[0].shape[1])

    @cached_property
    def scores(self) -> Floats:
        return self._merged(part.scores for part in self._parts)

    def under(self, costs: Floats | None) -> Contest:
        if costs is None:
            return self
        parts = zip(self._rows, self._parts, strict=True)
        return _Parts([(rows, part.under(costs)) for rows, part in parts])

    def maximal(self) -> Bools:
        return self._merged(part.maximal() for part in self._parts)

    def log_ratios_of(self, position: int) -> Floats:
        return self._merged(part.log_ratios_of(position) for part in self._parts)

    def posteriors(self) -> PosteriorArrays:
        arrays = zip(*(part.posteriors() for part in self._parts), strict=True)
        return PosteriorArrays(*map(self._merged, arrays))

    def _merged(self, arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(list(arrays))[self._order]


class NetworkContest(_Parts):
    """Takes the closed forms for the rows that have them, and the engine for the others.

    `counts` has the counts behind each feature's table, if the network was learnt.
    """

    def __init__(
        self,
        task: Classification,
        tables: Tables,
        domains: Mapping[str, Sequence[str]],
        codes: Codes,
        counts: Callable[[], Mapping[str, Floats]],
    ) -> None:
        is_closed = tables.are_closed(codes)
        parts: list[tuple[Ints, Contest]] = []
        if len(rows := np.flatnonzero(is_closed)):
            parts.append((rows, BlanketContest(tables, codes[rows])))
        if len(rows := np.flatnonzero(~is_closed)):
            parts.append((rows, EngineContest(task, domains, codes[rows])))
        super().__init__(parts)
        self._tables, self._codes, self._counts = tables, codes, counts

    def doubts(self) -> Doubts:
        return self._tables.doubts(self._codes, self._counts())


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
        centre = some_network(self._network)

        def posterior(evidence: Evidence) -> list[float]:
            return [bounds.attained_lower for bounds in self._query(centre, evidence)]

        return log(self._over_cases(posterior, 1.0))

    def under(self, costs: Floats | None) -> Contest:
        return self if costs is None else _EngineDecisions(self, costs)

    def maximal(self) -> Bools:
        return self.undominated(None)

    def undominated(self, costs: Floats | None) -> Bools:
        """Mark the classes, or the decisions with these costs, that the engine keeps."""
        options, utility = self._classes, None
        if costs is not None:
            options = list(map(str, range(costs.shape[1])))
            utility = pd.DataFrame(-costs.T, options, self._classes)

        def kept(evidence: Evidence) -> list[bool]:
            decision = inference.decide(
                self._network, self._target, evidence, utility=utility, time_limit=self._time_limit
            )
            return [name in decision.options for name in options]

        return self._over_cases(kept, True, len(options))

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
        self, ask: Callable[[Evidence], list[Answer]], if_impossible: Answer, width: int = 0
    ) -> NDArray[Any]:
        """Gather an answer for each row and class, or else `width` answers for each row."""

        def answer(evidence: Evidence) -> list[Answer]:
            try:
                return ask(evidence)
            except EvidenceError:
                return [if_impossible] * (width or len(self._classes))

        return np.array(run_batch(answer, self._cases, self._n_jobs))[self._case_of_row]


class _EngineDecisions(Decisions):
    _classes: EngineContest

    def maximal(self) -> Bools:
        return self._classes.undominated(self._costs)
