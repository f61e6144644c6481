"""Random small networks without loops, and their posteriors by enumeration in logarithms."""

from itertools import permutations, product

import numpy as np

import credalnet as cn

KINDS = ["precise", "certain", "vacuous", "contaminated", "intervals", "vertices", "tiny"]


class Forest:
    """A network, evidence, and the log weight of each joint state in each extreme network."""

    def __init__(self, seed, states=(1, 2, 2, 3, 3, 3, 4), room=1500):
        self.rng = rng = np.random.default_rng(seed)
        self.net, self.evidence, self._is_coarse = cn.CredalNetwork(), {}, rng.random() < 0.4
        parts = []
        for at in range(rng.integers(3, 7)):
            rng.shuffle(parts)
            count = rng.choice(3, p=[0.2, 0.65, 0.15])
            joined, parts = parts[:count], parts[count:]
            parents = [part[-1] if rng.random() < 0.6 else rng.choice(part) for part in joined]
            self.net.add_variable(f"x{at}", list("abcd"[: rng.choice(states)]), parents)
            parts.append([*(name for part in joined for name in part), f"x{at}"])
        self.names = list(self.net.variables)
        self.sizes = [len(self.net.states(name)) for name in self.names]
        self.rows, self._logs = {}, np.zeros((1, *self.sizes))
        for name in self.names:
            self._observe(name)
        rows = [(n, row) for n in self.names for row in range(self.net.variable(n).row_count)]
        for name, row in (rows[at] for at in rng.permutation(len(rows))):
            kind = rng.choice(KINDS if len(self._logs) < room / 4 else KINDS[:2])
            self.rows[name, row] = self._set_row(name, row, kind)
            self._weigh(name, self.rows[name, row], self.net.variable(name).given(row))

    def _draw(self, size, count=None):
        if self._is_coarse:
            return self.rng.multinomial(4, np.ones(size) / size, count) / 4
        return self.rng.dirichlet(np.ones(size), count)

    def _observe(self, name):
        states, chance = self.net.states(name), self.rng.random()
        if chance < 0.3:
            self.evidence[name] = list(self.rng.permutation(states)[: self.rng.choice([1, 1, 2])])
            self._weigh(name, np.isin(states, self.evidence[name])[None].astype(float), {})
        elif chance < 0.5:
            lower = self._draw(len(states)) * 10.0 ** self.rng.choice([0, 0, -90], len(states))
            upper = lower.copy()
            upper[self.rng.integers(len(states))] += self.rng.choice([0, 0.25])
            self.evidence[name] = dict(zip(states, zip(lower, upper, strict=True), strict=True))
            self._weigh(name, np.array([lower, upper]), {})

    def _set_row(self, name, row, kind):
        """Give a row a set, and return its vertices."""
        size, given = len(self.net.states(name)), self.net.variable(name).given(row)
        point = self._draw(size)
        if kind in ("vacuous", "contaminated"):
            epsilon = 1.0 if kind == "vacuous" else 0.125
            self.net.set_intervals(name, lower := (1 - epsilon) * point, lower + epsilon, given)
            return lower + epsilon * np.eye(size)
        if kind == "intervals":
            lower, upper = 0.75 * point, np.minimum(1.5 * point, 1)
            self.net.set_intervals(name, lower, upper, given)
            return np.unique([_filled(lower, upper, o) for o in permutations(range(size))], axis=0)
        if kind == "vertices":
            self.net.set_vertices(name, points := self._draw(size, 3), given)
            return points
        if kind == "certain":
            point = np.eye(size)[self.rng.integers(size)]
        if kind == "tiny":
            point[point.argmin()] *= 1e-30
            point /= point.sum()
        self.net.set_table(name, point, given)
        return point[None]

    def _weigh(self, name, options, given):
        """Multiply by each option for one row, in the joint states where that row applies."""
        weights = np.zeros((len(options), *self.sizes))
        where = [
            [self.net.states(n).index(given[n])] if n in given else range(size)
            for n, size in zip(self.names, self.sizes, strict=True)
        ]
        with np.errstate(divide="ignore"):
            logs = np.log(options)
        for joint in product(*where):
            weights[:, *joint] = logs[:, joint[self.names.index(name)]]
        self._logs = (self._logs[:, None] + weights).reshape(-1, *self.sizes)

    @property
    def is_possible(self):
        return self._logs.max() > -np.inf

    def ranges(self, name):
        """The least and the greatest probability of each state."""
        posteriors = self._posteriors(self._logs, name)
        return posteriors.min(axis=0), posteriors.max(axis=0)

    def value_in(self, witness, evidence, name):
        """The posterior in a precise network, which must be compatible."""
        every, self._logs = self._logs, np.zeros((1, *self.sizes))
        for (each, row), vertices in self.rows.items():
            point = witness.table(each).reshape(-1, vertices.shape[1])[row]
            assert abs(point.sum() - 1) < 1e-9
            assert (point >= vertices.min(axis=0) - 1e-9).all()
            assert (point <= vertices.max(axis=0) + 1e-9).all()
            self._weigh(each, point[None], self.net.variable(each).given(row))
        for each, finding in evidence.items():
            states = self.net.states(each)
            values = [*finding.values()] if isinstance(finding, dict) else np.isin(states, finding)
            self._weigh(each, np.array([values], float), {})
        single, self._logs = self._logs, every
        return self._posteriors(single, name)[0]

    def _posteriors(self, logs, name):
        logs = np.moveaxis(logs, self.names.index(name) + 1, 1)
        logs = logs.reshape(*logs.shape[:2], -1)
        tops = logs.max(axis=(1, 2), keepdims=True)
        alive = tops.ravel() > -np.inf
        sums = np.exp(logs[alive] - tops[alive]).sum(axis=2)
        return sums / sums.sum(axis=1, keepdims=True)


def _filled(lower, upper, order):
    point = lower.copy()
    for state in order:
        point[state] += max(min(upper[state] - lower[state], 1 - point.sum()), 0)
    return point
