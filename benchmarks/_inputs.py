"""Seeded inputs of a chosen size for every part of the library, in memory and in files."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import credalnet as cn
from benchmarks._judgements import large_file
from benchmarks._risk_models import maintenance, open_psa_tree, wear
from credalnet import classifiers, io, learning, sensitivity, stats


class Inputs:
    """A model of `size` variables, and tables and samples that grow with it."""

    def __init__(self, size: int, folder: Path) -> None:
        self.size, self.folder = size, folder
        self.rng = np.random.default_rng(size)
        self.precise = self._random_network()
        self.network = cn.contaminate(self.precise, 0.02)
        names = self.precise.variables
        self.target, self.observed = names[size // 2], [names[1], names[-2], names[-1]]
        self.event = {self.target: "a"}
        self.evidence = dict.fromkeys(self.observed, "b")
        self.frame = learning.sample(self.precise, 100 * size, missing=0.02, seed=size)
        self.cases = self.frame[self.observed]
        self.lines = large_file(10 * size, 2, seed=size)

        rows = 30 * size
        self.y = pd.Series(self.rng.choice(["u", "v", "w"], rows), name="kind")
        shifts = np.outer(self.y.factorize()[0], self.rng.uniform(0, 1, 10))
        self.X = pd.DataFrame(self.rng.normal(shifts).round(2)).add_prefix("f")
        self.times = self.rng.exponential([[1.0], [1.2]], (2, 10 * size))
        self.deaths = self.rng.random((2, 10 * size)) < 0.7

    def _random_network(self) -> cn.CredalNetwork:
        """Give each variable two or three states, and one or two parents among the last ten."""
        network = cn.CredalNetwork()
        for at in range(self.size):
            near = network.variables[-10:]
            parents = self.rng.permutation(near)[: self.rng.integers(1, 3)].tolist()
            network.add_variable(f"v{at}", list("abc"[: self.rng.integers(2, 4)]), parents)
            *rows, states = network.variable(f"v{at}").shape
            network.set_table(f"v{at}", self.rng.dirichlet(np.full(states, 2.0), rows))
        return network

    def write_files(self) -> None:
        """Write what the readers and the commands read."""
        folder = self.folder
        cn.write(self.precise, folder / "precise.bif")
        cn.write(self.network, folder / "network.json")
        cn.write(maintenance(self.size, 0.05), folder / "maintenance.json")
        cn.write(wear(self.size), folder / "wear.json")
        (folder / "tree.xml").write_text(open_psa_tree(self.size))
        io.write_table(self.frame, folder / "cases.csv")
        io.write_table(self.X.assign(kind=self.y), folder / "labelled.csv")
        arms = np.repeat(["x", "y"], self.times.shape[1])
        trial = {"arm": arms, "days": self.times.ravel(), "died": self.deaths.ravel().astype(int)}
        io.write_table(pd.DataFrame(trial), folder / "trial.csv")
        (folder / "expert.credal").write_text("\n".join(self.lines))
        pairs = " ".join(f"{at} 0" for at in range(self.size))
        (folder / "all.evid").write_text(f"{self.size} {pairs}")

    def with_statements(self) -> cn.CredalNetwork:
        """State that a tenth of the marginals are within 1% of the precise ones."""
        network = self.network.copy()
        network.constrain(*self._statements)
        return network

    @cached_property
    def _statements(self) -> list:
        values = {
            v: cn.probability(self.precise, {v: "a"}).lower
            for v in self.precise.variables[4 : 4 + self.size // 10]
        }
        return [self.network.p(v, "a").between(0.99 * p, 1.01 * p) for v, p in values.items()]

    @cached_property
    def stated(self) -> cn.CredalNetwork:
        return self.with_statements()

    @cached_property
    def likelihoods(self) -> dict[str, dict]:
        return {
            name: dict.fromkeys(self.network.states(name), (0.1, 0.2)) | {"b": 0.8}
            for name in self.observed
        }

    @cached_property
    def elicited(self) -> cn.CredalNetwork:
        return cn.assess(cn.CredalNetwork(), self.lines)

    @cached_property
    def few_gaps(self) -> pd.DataFrame:
        frame = learning.sample(self.precise, 100 * self.size, seed=0)
        frame.loc[:3, self.target] = None
        return frame

    @cached_property
    def pgmpy(self) -> object:
        return io.to_pgmpy(self.precise)

    @cached_property
    def pyagrum(self) -> object:
        return io.to_pyagrum(self.precise)

    @cached_property
    def naive(self) -> classifiers.NaiveCredalClassifier:
        return classifiers.NaiveCredalClassifier().fit(self.X, self.y)

    @cached_property
    def evaluation(self) -> classifiers.Evaluation:
        return classifiers.evaluate(self.naive, self.X, self.y)

    @cached_property
    def learning_curve(self) -> classifiers.LearningCurve:
        return classifiers.learning_curve(self.naive, self.X, self.y, cv=2)

    @cached_property
    def posterior(self) -> cn.Posterior:
        return cn.query(self.network, self.target, self.evidence, time_limit=0.05)

    @cached_property
    def curve(self) -> sensitivity.PosteriorCurve:
        return sensitivity.posterior_curve(self.precise, self.target, time_limit=0.05)

    @cached_property
    def tornado(self) -> sensitivity.Tornado:
        return sensitivity.parameter_sensitivity(self.precise, self.event, self.evidence).tornado()

    @cached_property
    def curves(self) -> stats.SurvivalCurves:
        return stats.survival_curves(self.times[0], self.deaths[0])

    @cached_property
    def svm(self) -> object:
        from sklearn.svm import SVC

        return SVC(gamma=0.1).fit(self.X[:1000], self.y[:1000] == "u")
