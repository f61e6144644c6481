"""Random small networks, and answers by enumeration that share no code with the engine."""

import math
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

import credalnet as cn

KINDS = ["precise", "intervals", "contaminated", "vertices", "inequalities", "linked"]


def corners(matrix, limits, sizes):
    """The vertices of rows of some sizes under matrix @ x <= limits, from square subsystems."""
    count = sum(sizes)
    sums = np.repeat(np.eye(len(sizes)), sizes, axis=1)
    matrix, limits = np.vstack([matrix, -np.eye(count)]), np.append(limits, np.zeros(count))
    chosen = np.array(list(combinations(range(len(limits)), count - len(sizes))), int)
    chosen = np.hstack([chosen, np.tile(len(limits) + np.arange(len(sizes)), (len(chosen), 1))])
    squares, sides = np.vstack([matrix, sums])[chosen], np.append(limits, [1] * len(sizes))[chosen]
    regular = abs(np.linalg.det(squares)) > 1e-9
    points = np.linalg.solve(squares[regular], sides[regular, :, None])[..., 0]
    found = {
        tuple(point.round(9) + 0.0): np.where(point < 1e-11, 0, point)
        for point in points[(points @ matrix.T <= limits + 1e-10).all(axis=1)]
    }
    return np.array(list(found.values()))


@dataclass
class Case:
    """A network, and for each variable all its extreme tables."""

    net: cn.CredalNetwork
    tables: dict

    def extremes(self, variables, values, evidence):
        """The least and greatest expectation, or None if the evidence is impossible."""
        joints = joint_of(self.net, self.tables)
        weight = mask_of(self.net, evidence)
        totals = joints @ weight.ravel()
        sums = joints @ (weight * spread(self.net, variables, values)).ravel()
        ratios = sums[totals > 0] / totals[totals > 0]
        return (ratios.min(), ratios.max()) if len(ratios) else None


def joint_posteriors(case, targets, evidence):
    """The flat posterior of some targets in each extreme network that allows the evidence."""
    names, weight = case.net.variables, mask_of(case.net, evidence)
    joints = joint_of(case.net, case.tables).reshape(-1, *weight.shape) * weight
    every, kept = range(len(names) + 1), [0, *(names.index(name) + 1 for name in targets)]
    sums = np.einsum(joints, every, kept).reshape(len(joints), -1)
    sums = sums[sums.any(axis=1)]
    return sums / sums.sum(axis=1, keepdims=True)


def spread(net, variables, values):
    """Broadcast a function of some variables to all of them."""
    names = net.variables
    ones = np.ones([len(net.states(name)) for name in names])
    everything = list(range(len(names)))
    return np.einsum(values, list(map(names.index, variables)), ones, everything, everything)


def mask_of(net, event):
    mask = spread(net, [], 1.0)
    for name, states in event.items():
        mask = mask * spread(net, [name], np.isin(net.states(name), states).astype(float))
    return mask


def joint_of(net, tables):
    """The flat joint for each combination of one table for each variable."""
    joints = np.ones((1, 1))
    for name, options in tables.items():
        full = np.array([spread(net, [*net.parents(name), name], t).ravel() for t in options])
        joints = (joints[:, None] * full).reshape(-1, full.shape[1])
    return joints


def value_in(witness, variables, values, evidence):
    tables = {name: [witness.table(name)] for name in witness.variables}
    return Case(witness, tables).extremes(variables, values, evidence)[0]


def assert_compatible(witness, net):
    system = net.constraints()
    flat = np.concatenate([witness.table(name).ravel() for name in net.variables])
    assert (system.A @ flat <= system.b + 1e-8).all()
    assert flat.min() >= 0
    for name in net.variables:
        np.testing.assert_allclose(witness.table(name).sum(axis=-1), 1, atol=1e-8)


def random_case(seed, kinds=KINDS, variables=5, combinations_allowed=4000):
    """Coarse numbers make zeros, ties and flat sets common."""
    rng = np.random.default_rng(seed)
    net, coarse = cn.CredalNetwork(), rng.random() < 0.5
    for number in range(rng.integers(2, variables + 1)):
        parents = rng.permutation(net.variables)[: rng.choice(3, p=[0.15, 0.45, 0.4])]
        states = list("abcd"[: rng.choice([1, 2, 3, 4], p=[0.05, 0.5, 0.35, 0.1])])
        net.add_variable(f"x{number}", states, list(parents))

    def draw(size, count=None):
        if coarse:
            return rng.multinomial(4, np.ones(size) / size, count) / 4
        return rng.dirichlet(np.ones(size), count)

    rows = [(name, row) for name in net.variables for row in range(net.variable(name).row_count)]
    options, done, room = {name: [] for name in net.variables}, set(), combinations_allowed
    for name, row in (rows[at] for at in rng.permutation(len(rows))):
        if (name, row) not in done:
            free = [r for n, r in rows if n == name and r != row and (n, r) not in done]
            kind = rng.choice(kinds) if room > 8 else "precise"
            held, points = _set_rows(net, name, row, free, kind, draw, rng)
            done.update((name, each) for each in held)
            options[name].append((held, points))
            room /= len(points)
    return Case(net, {name: _tables(net, name, options[name]) for name in net.variables})


def _set_rows(net, name, row, free, kind, draw, rng):
    variable = net.variable(name)
    size, given, point = len(variable.states), variable.given(row), draw(len(variable.states))
    if kind == "linked" and free and size <= 3:
        other = rng.choice(free)
        first, second = (net.p(name, "a", variable.given(r)) for r in (row, other))
        net.constrain(first >= 2 * second, first <= 0.75) if size > 1 else None
        matrix = np.zeros((2, 2 * size))
        matrix[0, 0], matrix[0, size], matrix[1, 0] = -1, 2, 1
        return [row, other], corners(matrix * (size > 1), [0, 0.75], [size, size])
    if kind == "intervals":
        lower, upper = point * rng.integers(0, 3, size) / 2, np.minimum(point + draw(size), 1)
        net.set_intervals(name, lower, upper, given)
        return [row], corners(np.vstack([np.eye(size), -np.eye(size)]), [*upper, *-lower], [size])
    if kind == "tiny":
        lower, upper = np.sort(rng.choice([0, 1e-70, 1e-25, 1e-14, 1e-9, 0.3], (2, size)), axis=0)
        rest = rng.integers(size)
        lower[rest] = upper[rest] = 0
        points = np.unique(list(product(*zip(lower, upper, strict=True))), axis=0)
        points[:, rest], upper[rest] = 1 - points.sum(axis=1), 1
        net.set_intervals(name, lower, upper, given)
        return [row], points
    if kind == "contaminated":
        net.set_intervals(name, 0.9 * point, 0.9 * point + 0.1, given)
        return [row], 0.9 * point + 0.1 * np.eye(size)
    if kind == "vertices":
        net.set_vertices(name, points := draw(size, rng.integers(2, 5)), given)
        return [row], points
    if kind == "inequalities":
        matrix = rng.integers(-1, 2, (2, size)).astype(float)
        net.set_constraints(name, matrix, matrix @ point, given)
        return [row], corners(matrix, matrix @ point, [size])
    net.set_table(name, point, given)
    return [row], point[None]


def _tables(net, name, options):
    shape = net.variable(name).shape
    tables = []
    for choice in product(*(points for _, points in options)):
        table = np.empty((math.prod(shape[:-1]), shape[-1]))
        for (rows, _), point in zip(options, choice, strict=True):
            table[rows] = point.reshape(len(rows), -1)
        tables.append(table.reshape(shape))
    return tables


def expert_case(seed, combinations_allowed=3000):
    """Tables whose rows are linked by influences, relative risks, ties and margins."""
    rng, net, tables, room = (
        np.random.default_rng(seed),
        cn.CredalNetwork(),
        {},
        combinations_allowed,
    )
    for number in range(rng.integers(3, 6)):
        parents = list(rng.permutation(net.variables)[: rng.choice([1, 2, 2])])
        has_three = rng.random() < 0.2
        net.add_variable(f"x{number}", list("abc"[: 2 + has_three]), parents)
    for name in map(str, rng.permutation(net.variables)):
        variable = net.variable(name)
        point = (
            rng.multinomial(
                5, np.ones(variable.row_length) / variable.row_length, variable.row_count
            )
            / 5
        )
        if room < 8 or variable.size > 8:
            net.set_table(name, point.reshape(variable.shape))
            tables[name] = [point.reshape(variable.shape)]
            continue
        count, width = variable.row_count, variable.row_length
        state = rng.integers(width)
        x, unit = point[:, state], np.eye(variable.size)[state::width]
        matrix, limits = (
            [*unit, *-unit],
            [*(x + rng.choice([0, 0.1, 1], count)), *(-x * rng.choice([0, 0.5, 1], count))],
        )
        for _ in range(2 * count - 2):
            i, j = rng.permutation(count)[:2]
            ratio = rng.choice(
                [r for r in (0.25, 0.5, 1, 1, 1, 2, 3, 6) if x[i] <= r * x[j]] or [0]
            )
            if ratio:
                matrix.append(unit[i] - ratio * unit[j])
                limits.append(rng.choice([0, 0.1, (x[i] - ratio * x[j]) / 2], p=[0.8, 0.05, 0.15]))
        net.set_constraints(name, np.array(matrix), limits)
        tables[name] = corners(np.array(matrix), limits, [width] * count).reshape(
            -1, *variable.shape
        )
        room /= len(tables[name])
    return Case(net, {name: tables[name] for name in net.variables})


def random_question(net, seed):
    """Targets, a function of them, and evidence that may be sets of states or include a target."""
    rng = np.random.default_rng(seed + 1)
    targets = [str(name) for name in rng.permutation(net.variables)[: rng.choice([1, 1, 2])]]
    values = rng.integers(-3, 4, [len(net.states(name)) for name in targets]).astype(float)
    evidence = {
        name: [str(state) for state in rng.permutation(net.states(name))[: rng.choice([1, 1, 2])]]
        for name in net.variables
        if rng.random() < (0.1 if name in targets else 0.45)
    }
    return targets, values, evidence
