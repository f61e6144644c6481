"""Random networks with shared parameters, and their bounds by dense search with polishing."""

import itertools
import string

import numpy as np
from scipy.optimize import minimize

import credalnet as cn


class TiedCase:
    """A network, and beside it each table as a plain function of the parameters."""

    def __init__(self, seed, chain=False):
        rng = self.rng = np.random.default_rng(seed)
        count = int(rng.integers(1, 4))
        scale = rng.choice([1.0, 1.0, 1e-3, 1e-7], count)
        self.lower = scale * rng.uniform(0, 0.2, count) * (rng.random(count) > 0.15)
        self.upper = self.lower + scale * rng.uniform(0.02, 0.3, count)
        self.network = net = cn.CredalNetwork()
        self._theta = [
            net.add_parameter(f"p{j}", self.lower[j], self.upper[j]) for j in range(count)
        ]
        self.weights, self.limit = np.zeros(count), 1.0
        if count > 1 and rng.random() < 0.4:
            self.weights = rng.choice([-1.0, 1.0], count) / self.upper
            self.limit = self.weights @ (self.lower + self.upper) / 2
            net.constrain(
                sum(w * p for w, p in zip(self.weights, self._theta, strict=True)) <= self.limit
            )
        self.sizes = rng.integers(2, 4, 8 if chain else rng.integers(2, 6)).tolist()
        self.parents, self._tables, self._free = [], [], []
        for at in range(len(self.sizes)):
            if chain:  # The even variables are hidden, and each has the next as its child.
                self._add(at, [at - 2 + at % 2] if at else [])
            else:
                self._add(at, rng.permutation(at)[: rng.integers(1, 3)].tolist())
        order = rng.permutation(len(self.sizes)).tolist()
        self.target = 2 * int(rng.integers(4)) if chain else order[0]
        seen = range(1, 8, 2) if chain else order[1 : rng.integers(1, 4)]
        self.observed = {at: int(rng.integers(self.sizes[at])) for at in seen}
        self.evidence = {f"v{at}": str(state) for at, state in self.observed.items()}
        size = self.sizes[self.target]
        self.gamble = np.eye(size)[0] if rng.random() < 0.6 else rng.uniform(-1, 1, size)

    def _add(self, at, parents):
        rng, net, size, name = self.rng, self.network, self.sizes[at], f"v{at}"
        net.add_variable(name, list(map(str, range(size))), [f"v{p}" for p in parents])
        shape = [self.sizes[p] for p in parents]
        table = np.zeros((*shape, size, 1 + len(self._theta)))  # A constant, and then the weights.
        for row in np.ndindex(*shape):
            given = {f"v{p}": str(state) for p, state in zip(parents, row, strict=True)}
            kind, base = rng.random(), rng.dirichlet(np.ones(size)) * (rng.random(size) > 0.15)
            base = base / base.sum() if base.any() else np.eye(size)[0]
            if kind < 0.6:
                rest, *others = rng.permutation(size)
                for state in others:
                    if rng.random() < 0.8:
                        table[row][state, 1 + rng.integers(len(self._theta))] = rng.choice([1, 0.5])
                table[row][rest] = np.eye(table.shape[-1])[0] - table[row].sum(axis=0)
                entries = [
                    sum((w * p for w, p in zip(cell[1:], self._theta, strict=True) if w), cell[0])
                    for cell in table[row]
                ]
                net.set_table(name, entries, given)
            elif kind < 0.75 and len(self._free) < 2:
                corners = 0.8 * base + 0.2 * np.eye(size)
                if rng.random() < 0.3:
                    corners = rng.dirichlet(np.ones(size), 3)
                    net.set_vertices(name, corners, given)
                else:
                    net.set_intervals(name, corners.min(axis=0), corners.max(axis=0), given)
                self._free.append((at, row, corners))
            else:
                table[row][:, 0] = base
                net.set_table(name, base, given)
        self.parents.append(parents)
        self._tables.append(table)

    def value_of(self, tables):
        """Return the expectation for tables with a leading axis of cases; nan if there is none."""
        letters, operands, scripts = string.ascii_lowercase, [], []
        for at, table in enumerate(tables):
            seen = np.eye(self.sizes[at])[self.observed[at]] if at in self.observed else 1.0
            operands.append(table * seen)
            scripts.append("z" + "".join(letters[v] for v in (*self.parents[at], at)))
        formula = f"{','.join(scripts)}->z{letters[self.target]}"
        joint = np.einsum(formula, *operands, optimize="greedy" if len(tables[0]) > 1 else False)
        with np.errstate(invalid="ignore"):
            return joint @ self.gamble / joint.sum(axis=1)

    def _values(self, shares, corners):
        theta = self.lower + shares * (self.upper - self.lower)
        terms = np.column_stack([np.ones(len(theta)), theta])
        tables = [np.einsum("zp,...p->z...", terms, table).clip(min=0) for table in self._tables]
        for (at, row, _), corner in zip(self._free, corners, strict=True):
            tables[at][:, *row] = corner
        return np.where(theta @ self.weights <= self.limit, self.value_of(tables), np.nan)

    def least(self, sign):
        """Return the least value of sign * gamble that a grid and a local solver find."""
        count = len(self.lower)
        grid = np.array(list(itertools.product(np.linspace(0, 1, 30 // count), repeat=count)))
        found = []
        for corners in itertools.product(*(corners for *_, corners in self._free)):
            values = np.nan_to_num(sign * self._values(grid, corners), nan=np.inf)
            found.append((values.min(), grid[values.argmin()], corners))
        _, start, corners = min(found, key=lambda each: each[0])

        def objective(shares):
            return np.nan_to_num(sign * self._values(shares[None], corners)[0], nan=2.0)

        options = {"maxfev": 40 * count}
        bounds = [(0, 1)] * count
        return minimize(objective, start, method="Nelder-Mead", bounds=bounds, options=options).fun

    def value_in(self, witness):
        """Check that a witness is compatible, and return its value."""
        theta = np.array([witness.parameters[f"p{j}"][0] for j in range(len(self.lower))])
        assert ((self.lower <= theta) & (theta <= self.upper)).all()
        assert theta @ self.weights <= self.limit + 1e-8
        tables = [witness.table(f"v{at}") for at in range(len(self.sizes))]
        expected = [table @ [1, *theta] for table in self._tables]
        for at, row, corners in self._free:
            expected[at][row] = tables[at][row].clip(corners.min(axis=0), corners.max(axis=0))
        for table, wanted in zip(tables, expected, strict=True):
            np.testing.assert_allclose(table, wanted, rtol=1e-7, atol=1e-12)
        return self.value_of([table[None] for table in tables])[0]
