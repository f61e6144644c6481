"""Small networks with awkward sets, judged in fractions by code of their own.

The oracle finds a set's vertices by solving every square subsystem of its inequalities. A case is
stated in decimals, as a user would type it, and goes through the public API alone.
"""

import itertools
import math
import random
from dataclasses import dataclass, field
from fractions import Fraction as F

import credalnet as cn

STATES = ["s0", "s1", "s2", "s3", "s4"]


@dataclass
class Case:
    """A row is (variable, parent's state or None), and an entry is (row, state).

    A rule ``(terms, limit, is_equality)`` says that the sum of the terms is at most the limit.
    """

    sizes: dict
    parent: dict = field(default_factory=dict)
    corners: dict = field(default_factory=dict)  # The vertices of the rows that were given so.
    ranges: dict = field(default_factory=dict)  # Intervals, by entry.
    rules: list = field(default_factory=list)
    event: dict = field(default_factory=dict)
    evidence: dict = field(default_factory=dict)
    scale: float = 1.0  # The rules reach the package multiplied by this, and so rounded.
    at_vertex: bool = True  # Whether the bounds are reached at vertices.

    @property
    def rows(self):
        return [
            (name, given)
            for name in self.sizes
            for given in (range(self.sizes[self.parent[name]]) if name in self.parent else [None])
        ]

    @property
    def question(self):
        return [{n: STATES[s] for n, s in part.items()} for part in (self.event, self.evidence)]

    def given(self, row):
        return None if row[1] is None else {self.parent[row[0]]: STATES[row[1]]}

    def all_rules(self, rules):
        bounds = [
            rule
            for entry, (low, high) in self.ranges.items()
            for rule in (({entry: F(-1)}, -low, False), ({entry: F(1)}, high, False))
        ]
        return [*bounds, *rules]


# The oracle


def _solve(equations):
    """Return the only solution of a square system, whose last column is its right side."""
    rows = [list(equation) for equation in equations]
    before = 1
    for at in range(len(rows)):
        pivot = next((i for i in range(at, len(rows)) if rows[i][at]), None)
        if pivot is None:
            return None
        rows[at], rows[pivot] = rows[pivot], rows[at]
        top = rows[at]
        rows = [
            row
            if row is top
            else [(x * top[at] - y * row[at]) // before for x, y in zip(row, top, strict=True)]
            for row in rows
        ]
        before = top[at]
    return [F(row[-1], row[at]) for at, row in enumerate(rows)]


def vertices(case, rules):
    """Return points, as mappings from entry to fraction, among which are all the vertices."""
    corners = {
        row: case.corners.get(row)
        or [[F(i == j) for i in range(case.sizes[row[0]])] for j in range(case.sizes[row[0]])]
        for row in case.rows
    }
    # The unknowns are the weights of all but the last corner of each row.
    unknowns = [(row, j) for row in case.rows for j in range(len(corners[row]) - 1)]
    system = {(*(-int(u == v) for v in unknowns), 0) for u in unknowns}
    system |= {(*(int(v[0] == row) for v in unknowns), 1) for row in case.rows}
    for terms, limit, is_equality in case.all_rules(rules):
        line = [
            sum(
                a * (corners[r][j][s] - corners[r][-1][s])
                for (r, s), a in terms.items()
                if r == row
            )
            for row, j in unknowns
        ]
        line.append(limit - sum(a * corners[r][-1][s] for (r, s), a in terms.items()))
        common = math.lcm(*(F(x).denominator for x in line))
        system |= {
            tuple(int(sign * x * common) for x in line) for sign in (1, -1)[: 1 + is_equality]
        }
    planes = [line for line in system if any(line[:-1])]
    points = []
    for weights in {
        tuple(found)
        for square in itertools.combinations(planes, len(unknowns))
        if (found := _solve(square)) is not None and min(found, default=0) >= 0
    }:
        if all(sum(a * w for a, w in zip(line, weights) if a) <= line[-1] for line in system):  # noqa: B905
            point = {(row, s): x for row in case.rows for s, x in enumerate(corners[row][-1])}
            for (row, j), weight in zip(unknowns, weights, strict=True):
                for s, (x, last) in enumerate(zip(corners[row][j], corners[row][-1], strict=True)):
                    point[row, s] += weight * (x - last)
            points.append(point)
    return points


def posterior(case, point):
    """Return the event's probability in one network, or None if it forbids the evidence."""
    masses = [0, 0]
    for states in itertools.product(*map(range, case.sizes.values())):
        world = dict(zip(case.sizes, states, strict=True))
        if case.evidence.items() <= world.items():
            masses[case.event.items() <= world.items()] += math.prod(
                point[(name, world.get(case.parent.get(name))), state]
                for name, state in world.items()
            )
    return masses[1] / sum(masses) if sum(masses) else None


# The package, and the verdict


def network_of(case):
    net = cn.CredalNetwork(
        {name: STATES[:size] for name, size in case.sizes.items()},
        {name: [parent] for name, parent in case.parent.items()},
    )
    for row in case.rows:
        if row in case.corners:
            points = [list(map(float, corner)) for corner in case.corners[row]]
            net.set_vertices(row[0], points, case.given(row))
        else:
            ends = [case.ranges.get((row, s), (0, 1)) for s in range(case.sizes[row[0]])]
            lower, upper = ([float(pair[side]) for pair in ends] for side in (0, 1))
            net.set_intervals(row[0], lower, upper, case.given(row))
    constraints = []
    for number, (terms, limit, is_equality) in enumerate(case.rules):
        total = sum(
            float(a) * case.scale * net.p(row[0], STATES[s], case.given(row))
            for (row, s), a in terms.items()
        )
        side = float(limit) * case.scale
        constraints.append((total == side if is_equality else total <= side).said(str(number)))
    net.constrain(*constraints)
    return net


def judge(case, time_limit=1.0):
    """Hold the package to the oracle, and return what kind of answer it gave."""
    points = vertices(case, case.rules)
    try:
        net = network_of(case)
    except cn.ConflictError as error:
        blamed = [case.rules[int(constraint.source.text)] for constraint in error.constraints]
        assert not vertices(case, blamed), "the rules that were blamed can all hold"
        for rule in blamed:
            assert _nearly_holds(case, [r for r in blamed if r is not rule]), "a rule is not needed"
        return "conflict"
    if not points:
        assert _nearly_holds(case, case.rules), "a conflict was missed"
        return "empty by rounding"
    for row in case.rows:
        ends = net.intervals(row[0])
        lower, upper = ends if row[1] is None else (end[row[1]] for end in ends)
        for s, found in enumerate(zip(lower, upper, strict=True)):
            values = [point[row, s] for point in points]
            for end, true in zip(found, (min(values), max(values)), strict=True):
                assert _agree(case, end, true, 1e-6), f"{row, s} has {found}, not {float(true)}"
    values = [value for point in points if (value := posterior(case, point)) is not None]
    try:
        bounds = cn.probability(net, *case.question, time_limit=time_limit)
    except cn.EvidenceError:
        assert not values, "possible evidence was refused"
        return "impossible evidence"
    assert values, "impossible evidence was accepted"
    for sign, true, bound, attained, witness in [
        (1, min(values), bounds.lower, bounds.attained_lower, bounds.lower_witness),
        (-1, max(values), bounds.upper, bounds.attained_upper, bounds.upper_witness),
    ]:
        story = f"{bound} with {attained} attained, where the oracle has {float(true)}"
        assert sign * (bound - true) <= 1e-9 * true, f"a wrong bound: {story}"
        if case.at_vertex:
            assert sign * (true - attained) <= 1e-6 * true, f"more than can be attained: {story}"
        if bounds.exact:
            wanted = true if case.at_vertex else attained
            assert abs(bound - wanted) <= min(1.01e-6, 1e-3 * wanted + 1e-100), (
                f"not exact: {story}"
            )
        _check_witness(case, witness, attained)
    return "exact" if bounds.exact else "bracket"


def _agree(case, found, true, share):
    return abs(found - true) <= share * true + (case.scale != 1) * 1e-13


def _nearly_holds(case, rules):
    """Whether rules can hold once each number has the play that docs/limits.md gives it."""

    def play(x):
        is_short = case.scale == 1 and F(f"{float(x):.9g}") == x
        return 0 if is_short else F(1, 10**9) * min(abs(x), abs(1 - abs(x))) + last_bits * abs(x)

    last_bits = F(4, 10**16)
    loose = [
        ({entry: sign * a - play(a) for entry, a in terms.items()}, side, False)
        for terms, limit, is_equality in case.all_rules(rules)
        for sign in (1, -1)[: 1 + is_equality]
        for side in [sign * limit + play(limit) + last_bits * abs(limit)]
    ]
    return bool(vertices(Case(case.sizes, case.parent, case.corners), loose))


def _check_witness(case, witness, attained):
    point = {}
    for row in case.rows:
        table = witness.system().tables[row[0]].lower[row[1] or 0]
        point |= {(row, s): F(x) for s, x in enumerate(table.tolist())}
        assert abs(math.fsum(table) - 1) <= 1e-12 and table.min() >= 0, f"{row} is {table}"
    for terms, limit, is_equality in case.all_rules(case.rules):
        excess = sum(a * point[entry] for entry, a in terms.items()) - limit
        size = sum(abs(a) * point[entry] for entry, a in terms.items()) + abs(limit)
        assert (abs(excess) if is_equality else excess) <= 1e-9 * size, f"a witness breaks {terms}"
    value = posterior(case, point)
    assert abs(value - attained) <= 1e-9 * value, f"a witness gives {float(value)}, not {attained}"


# The cases


def _decimal(rng, depth):
    """Return a number of one or two digits, down to about 10 ** -depth."""
    digits = rng.choice([1, 1, 2])
    exponent = min(rng.choice([1, 1, depth, rng.randint(1, depth)]) + digits - 1, 15)
    return F(rng.randint(1, 10**digits - 1), 10**exponent)


def _distribution(rng, size, depth):
    values = [_decimal(rng, depth) * (rng.random() < 0.9) for _ in range(size - 1)]
    values = [x if x * size < 1 else x / 10 for x in values]
    return [*values, 1 - sum(values)]


def _add_range(rng, case, entry, value, depth):
    low = rng.choice([0, value, value / 10, value / 2])
    high = min(rng.choice([value, 2 * value, value + _decimal(rng, depth)]), 1)
    if value > F(1, 2):
        low, high = rng.choice([(value, 1), (0, value), (max(2 * value - 1, 0), 1)])
    case.ranges[entry] = (F(low), F(high))


def _add_rule(rng, case, hidden, depth):
    """Add a rule that the hidden network satisfies, often with a tie, or now and then breaks."""
    a, b, c = (rng.choice(list(hidden)) for _ in range(3))
    ratio = rng.choice([F(1), F(1), F(2), _decimal(rng, depth)])
    terms = rng.choice([{a: 1}, {a: 1, b: -ratio}, {a: 1, b: -ratio}, {a: 1, b: 1, c: -1}])
    value = sum(weight * hidden[entry] for entry, weight in terms.items())
    sign = rng.choice([1, -1])
    if len(terms) > 1 and rng.random() < 0.6:
        sign, limit = (1 if value <= 0 else -1) * (-1 if rng.random() < 0.2 else 1), F(0)
    else:
        limit = sign * value + rng.choice([0, 0, 1, -1]) * _decimal(rng, depth)
        # Only numbers that a user can type and a float can hold.
        if not any(F(f"{float(x):.8g}") == x for x in (limit, F(f"{float(1 - abs(limit)):.15f}"))):
            limit = F(f"{float(limit):.2g}")
        if abs(1 - abs(limit)) > F(1, 10**7) or F(f"{float(limit):.15g}") != limit:
            limit = F(f"{float(limit):.8g}")
    case.rules.append(({e: sign * F(w) for e, w in terms.items()}, limit, rng.random() < 0.25))


def _fill(rng, case, rows, depth, rules):
    hidden = {}
    for row in rows:
        values = _distribution(rng, case.sizes[row[0]], depth)
        hidden |= {(row, s): x for s, x in enumerate(values)}
        for s, x in enumerate(values):
            if rng.random() < (0.7 if s < len(values) - 1 else 0.15):
                _add_range(rng, case, (row, s), x, depth)
    for _ in range(rules):
        _add_rule(rng, case, hidden, depth)


def _fix(rng, case, rows, depth):
    for row in rows:
        case.corners[row] = [_distribution(rng, case.sizes[row[0]], depth)]


def one_row(rng, depth):
    """A root of three or four states under intervals and rules, seen through a precise child."""
    size = rng.choice([3, 3, 4])
    case = Case({"x": size, "y": 2}, {"y": "x"})
    _fill(rng, case, [("x", None)], depth, rng.randint(0, 3))
    _fix(rng, case, case.rows[1:], depth)
    case.event, case.evidence = {"x": rng.randrange(size)}, rng.choice([{}, {"y": 0}])
    return case


def linked_rows(rng, depth):
    """A table whose rows are tied to each other."""
    parents, size = rng.choice([(2, 2), (2, 2), (3, 2), (2, 3)])
    case = Case({"x": parents, "y": size}, {"y": "x"})
    _fix(rng, case, case.rows[:1], rng.choice([1, depth]))
    _fill(rng, case, case.rows[1:], depth, rng.randint(1, 3 if size == 2 else 2))
    case.event, case.evidence = rng.choice([({"x": 0}, {"y": 0}), ({"y": 0}, {})])
    return case


def ratio_chain(rng, depth):
    """Roots, each a multiple of the last, and sometimes closed to a cycle that holds in decimal."""
    names = "abcd"[: rng.randint(2, 4)]
    case = Case(dict.fromkeys([*names, "y"], 2), {"y": rng.choice(names)})
    entries = [((name, None), 0) for name in names]
    _add_range(rng, case, entries[0], _decimal(rng, rng.choice([1, depth])), depth)
    product = F(1)
    for before, entry in itertools.pairwise(entries):
        ratio, sign = _decimal(rng, max(depth // 2, 1)), rng.choice([1, 1, -1])
        case.rules.append(({entry: F(sign), before: -sign * ratio}, F(0), rng.random() < 0.6))
        product *= ratio
    if rng.random() < 0.4:
        case.rules.append(({entries[-1]: F(1), entries[0]: -product}, F(0), True))
    if rng.random() < 0.3:
        _add_range(rng, case, entries[-1], product * case.ranges[entries[0]][1], depth)
    _fix(rng, case, case.rows[len(names) :], depth)
    case.event, case.evidence = rng.choice([({case.parent["y"]: 0}, {"y": 0}), ({"b": 0}, {})])
    case.at_vertex = rng.random() < 0.7
    if not case.at_vertex:
        case.event = {"a": rng.randrange(2), "b": 0}
    case.scale = rng.choice([1.0, 1.0, math.pi / 7])
    return case


def linked_tables(rng, depth):
    """Rules across a root and its child, under which a bound may lie at no vertex."""
    case = Case({"x": 2, "y": 2}, {"y": "x"}, at_vertex=False)
    _fill(rng, case, case.rows, depth, rng.randint(1, 2))
    case.event, case.evidence = rng.choice([({"x": 0}, {"y": 0}), ({"y": 0}, {})])
    return case


def hull(rng, depth):
    """A row given by vertices that repeat, lie on a line or nearly in a plane, under rules."""
    size = rng.randint(3, 5)
    case = Case({"x": size, "y": 2}, {"y": "x"})
    corners = [_distribution(rng, size, depth) for _ in range(rng.randint(2, 3))]
    for _ in range(rng.randint(1, 3)):
        a, b, c = (rng.choice(corners[:3]) for _ in range(3))
        share = F(rng.randint(0, 10), 10)
        point = [share * x + (1 - share) * y for x, y in zip(a, b, strict=True)]
        if rng.random() < 0.5:
            point = [x + y - z for x, y, z in zip(a, b, c, strict=True)]
        point = [F(f"{float(x):.8g}") for x in point[:-1]]
        point[rng.randrange(size - 1)] += rng.choice([0, F(1, 10 ** rng.randint(8, 13))])
        if min(point) >= 0 and sum(point) <= 1:
            corners.append([*point, 1 - sum(point)])
    case.corners["x", None] = corners
    # Sums with the last entry would ask for more digits than a vertex has in floats.
    hidden = {(("x", None), s): x for s, x in enumerate(rng.choice(corners)[:-1])}
    for _ in range(rng.randint(0, 2)):
        _add_rule(rng, case, hidden, depth)
    _fix(rng, case, case.rows[1:], depth)
    case.event, case.evidence = {"x": rng.randrange(size)}, rng.choice([{}, {"y": 0}])
    return case


FAMILIES = [one_row, linked_rows, ratio_chain, linked_tables, hull]


def random_case(family, seed):
    rng = random.Random(f"{family.__name__} {seed}")
    return family(rng, rng.choice([1, 6, 10, 13, 15]))
