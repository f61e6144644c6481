"""Random small networks with statements on events, and a dense search apart from the engine."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

import credalnet as cn

POINTS, STARTS = 4_000, 4


@dataclass
class Statement:
    """A weighted sum of terms in a range. A term is (weight, event, condition, is_odds), on masks.

    Where the condition is None, the event is a table's name and the position of one entry.
    """

    terms: list
    lower: float
    upper: float

    def sides(self, tables, joint):
        """Each side's surplus and size, with all denominators cleared. Arrays have a batch axis."""
        fractions = []
        for _, event, given, is_odds in self.terms:
            if given is None:
                part = tables[event[0]][:, event[1]]
                rest = 1 - part
            else:
                part, rest = joint @ (event & given), joint @ (~event & given)
            fractions.append((part, rest if is_odds else part + rest))
        wholes = [whole for _, whole in fractions]
        terms = [
            term[0] * math.prod([part, *wholes[:at], *wholes[at + 1 :]])
            for at, (term, (part, _)) in enumerate(zip(self.terms, fractions, strict=True))
        ]
        total, size, unit = sum(terms), sum(map(abs, terms)), math.prod(wholes)
        ends = [(1, self.lower), (-1, self.upper)]
        return [(s * (total - e * unit), size + abs(e) * unit) for s, e in ends if math.isfinite(e)]


class Model:
    """A random network of up to four variables, whose statements a hidden network mostly meets."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.net, self.bounds, hidden = cn.CredalNetwork(), {}, {}
        for name in "abcd"[: rng.integers(2, 5)]:
            parents = [each for each in self.net.variables if rng.random() < 0.6][-2:]
            self.net.add_variable(name, list("xyz"[: rng.choice([2, 2, 3])]), parents)
            variable = self.net.variable(name)
            rows = np.array([self._row(variable.row_length) for _ in range(variable.row_count)])
            hidden[name], self.bounds[name] = rows[None, :, 0].reshape(1, -1), rows[:, 1:]
            self.net.set_intervals(name, *(rows[:, i].reshape(variable.shape) for i in (1, 2)))
        self.shape = [len(self.net.states(name)) for name in self.net.variables]
        self.hidden, self.statements, constraints = hidden, [], []
        for _ in range(rng.integers(1, 4)):
            constraints += self._statement(hidden)
        self.net = self.net.with_statements(constraints)

    def _row(self, count):
        centre = self.rng.dirichlet(np.ones(count))
        kind = self.rng.choice(["precise", "vacuous", "zero", "tiny", "wide", "wide", "wide"])
        centre[0] *= {"zero": 0, "tiny": 1e-4}.get(kind, 1)
        centre /= centre.sum()
        if kind in ("precise", "vacuous"):
            return centre, centre * (kind == "precise"), np.maximum(centre, kind == "vacuous")
        room = np.minimum(centre, 1 - centre) if kind == "tiny" else self.rng.uniform(0, 0.3, count)
        return centre, (centre - room / 2).clip(0, 1), (centre + room).clip(0, 1)

    def mask(self, name, states):
        axes = [each == name for each in self.net.variables]
        marks = np.isin(self.net.states(name), states)
        return np.broadcast_to(marks.reshape(np.where(axes, -1, 1)), self.shape).ravel()

    def _event(self, depth):
        kind = self.rng.choice(["is", "is", "is", "and", "or", "not"]) if depth else "is"
        if kind == "is":
            name = str(self.rng.choice(self.net.variables))
            states = list(
                self.rng.permutation(self.net.states(name))[1:][: self.rng.integers(1, 3)]
            )
            return self.net.event(name, states), self.mask(name, states)
        first, second = self._event(depth - 1), self._event(depth - 1)
        both = {"and": lambda a, b: a & b, "or": lambda a, b: a | b, "not": lambda a, b: ~a}[kind]
        return both(first[0], second[0]), both(first[1], second[1])

    def _term(self, is_odds):
        """Return a probability or odds as an expression, and as the rest of a reference's term."""
        net, rng = self.net, self.rng
        if rng.random() < 0.25:
            variable = net.variable(str(rng.choice(net.variables)))
            row, at = divmod(position := int(rng.integers(variable.size)), variable.row_length)
            made = net.odds if is_odds else net.p
            return made(variable.name, variable.states[at], variable.given(row)), (
                (variable.name, position),
                None,
                is_odds,
            )
        while True:
            event, mask = self._event(2)
            given, where = self._event(1) if rng.random() < 0.7 else (None, np.ones_like(mask))
            # Entries in disguise are left out, since they hold even where their row cannot occur.
            if not ((mask & where).any() and (~mask & where).any()):
                continue
            if not any(isinstance(t, cn.model.Entry) for t in net.p(event, given=given).terms):
                return (net.odds if is_odds else net.p)(event, given=given), (mask, where, is_odds)

    def _statement(self, hidden):
        form = self.rng.choice(["range", "range", "equal", "sum", "ratio", "odds", "odds ratio"])
        (a, first), (b, second) = self._term("odds" in form), self._term("odds" in form)
        values = []
        for term in (first, second):
            ((surplus, _),) = Statement([(1, *term)], 0, math.inf).sides(hidden, self.joint(hidden))
            ((unit, _),) = Statement([(0, *term)], -1, math.inf).sides(hidden, self.joint(hidden))
            values.append(surplus.item() / unit.item() if unit.item() else 0.5)
        low, high = 1 - self.rng.uniform(0, 0.3), 1 + self.rng.uniform(0, 0.3)
        if self.rng.random() < 0.1:
            low, high = 1.3, 1.6  # The hidden network breaks it, and perhaps all do.
        if "ratio" in form:
            ratio = min(max(values[0] / (values[1] or 1), 0.01), 100)
            self.statements += [
                Statement([(1, *first), (-low * ratio, *second)], 0, math.inf),
                Statement([(1, *first), (-high * ratio, *second)], -math.inf, 0),
            ]
            return [a >= low * ratio * b, a <= high * ratio * b]
        terms, value = (
            ([(1, *first), (2, *second)], values[0] + 2 * values[1])
            if form == "sum"
            else ([(1, *first)], values[0])
        )
        ends = (value, value) if form == "equal" else (low * value, high * value)
        self.statements.append(Statement(terms, *ends))
        return [(a + 2 * b if form == "sum" else a).between(*ends)]

    def question(self):
        """Return a target, a gamble on it, and evidence."""
        names = list(map(str, self.rng.permutation(self.net.variables)))
        evidence = {
            n: str(self.rng.choice(self.net.states(n))) for n in names[1 : self.rng.integers(1, 4)]
        }
        return (
            names[0],
            self.rng.integers(-1, 3, len(self.net.states(names[0])))
            + np.eye(len(self.net.states(names[0])))[0] / 2,
            evidence,
        )

    def joint(self, tables):
        """The flat joint distribution of each of a batch of networks, given their flat tables."""
        names, operands = self.net.variables, []
        for name, table in tables.items():
            axes = [1 + names.index(each) for each in (*self.net.parents(name), name)]
            operands += [table.reshape(-1, *self.net.variable(name).shape), [0, *axes]]
        return np.einsum(*operands, range(len(names) + 1)).reshape(-1, math.prod(self.shape))

    def judge(self, tables, question):
        """Return each network's expectation, or nan, and each side's surplus as a share."""
        (target, gamble, evidence), joint = question, self.joint(tables)
        seen = np.all(
            [np.ones(joint.shape[1], bool), *(self.mask(*each) for each in evidence.items())], 0
        )
        values = sum(
            g * self.mask(target, s) for g, s in zip(gamble, self.net.states(target), strict=True)
        )
        sides = [side for each in self.statements for side in each.sides(tables, joint)]
        with np.errstate(invalid="ignore"):
            return joint @ (seen * values) / (joint @ seen), np.array(
                [s / (z + 1e-300) for s, z in sides]
            )

    def check_witness(self, witness, question):
        """Return a witness's value, or nan if it leaves a set or breaks a statement."""
        tables = {name: witness.table(name).reshape(1, -1) for name in self.bounds}
        value, surplus = self.judge(tables, question)
        is_within = self._is_within(tables, 1e-9) & (surplus.min() >= -1e-9)
        return value.item() if is_within.item() else math.nan

    def _is_within(self, tables, play):
        marks = []
        for name, bounds in self.bounds.items():
            rows = tables[name].reshape(-1, *bounds[:, 0].shape)
            inside = (rows >= bounds[:, 0] * (1 - play) - 1e-15) & (
                rows <= bounds[:, 1] * (1 + play) + 1e-15
            )
            marks.append(inside.all((1, 2)) & (abs(rows.sum(2) - 1) <= play).all(1))
        return np.all(marks, 0)

    def _tables(self, shares):
        """Map the unit cube onto the sets: each entry takes a share of the range that is left."""
        tables, shares = {}, iter(shares.T)
        for name, bounds in self.bounds.items():
            entries = []
            for lower, upper in bounds:
                left = 1.0
                for at in range(len(lower)):
                    least = np.maximum(lower[at], left - upper[at + 1 :].sum())
                    most = np.minimum(upper[at], left - lower[at + 1 :].sum())
                    entries.append(
                        (least + next(shares) * (most - least)).clip(lower[at], upper[at])
                    )
                    left = left - entries[-1]
            tables[name] = np.array(entries).T
        return tables

    def reached(self, question):
        """The least and the greatest value among the networks found that satisfy all, or None."""
        count = sum(bounds[:, 0].size for bounds in self.bounds.values())
        points = self.rng.uniform(-0.3, 1.3, (POINTS, count)).clip(0, 1)
        values, surplus = self.judge(self._tables(points), question)
        found = [points]
        for sign in (1, -1):
            order = np.argsort(sign * values - 3 * surplus.clip(max=0).sum(0))
            found += [self._polished(points[at], sign, question) for at in order[:STARTS]]
        tables = self._tables(np.vstack(found))
        tables = {name: np.vstack([table, self.hidden[name]]) for name, table in tables.items()}
        values, surplus = self.judge(tables, question)
        # An entry that rounding leaves in the place of 0 could give a posterior any value.
        is_clean = np.all([((t == 0) | (t > 1e-12)).all(1) for t in tables.values()], 0)
        values = values[(surplus.min(0) >= -1e-12) & ~np.isnan(values) & is_clean]
        return (values.min(), values.max()) if len(values) else None

    def _polished(self, start, sign, question):
        last = {}

        def at(point):
            if (key := point.tobytes()) not in last:
                steps = np.where(point > 0.5, -1e-7, 1e-7)
                batch = np.vstack([point, point + np.diag(steps)])
                value, surplus = self.judge(self._tables(batch), question)
                rows = np.vstack([np.nan_to_num(sign * value, nan=10), surplus])
                last[key] = rows[:, 0], (rows[:, 1:] - rows[:, :1]) / steps
            return last[key]

        demands = {"type": "ineq", "fun": lambda x: at(x)[0][1:], "jac": lambda x: at(x)[1][1:]}
        with warnings.catch_warnings(action="ignore"):
            return minimize(
                lambda x: (at(x)[0][0], at(x)[1][0].copy()),
                start,
                jac=True,
                method="SLSQP",
                bounds=[(0, 1)] * len(start),
                constraints=demands,
                options={"ftol": 1e-13, "maxiter": 30},
            ).x.clip(0, 1)


def audit(seed, time_limit):
    """Answer one random question, and say how: exact, open, impossible, undecided, or a fault."""
    model = Model(seed)
    question = model.question()
    reached = model.reached(question)
    try:
        model.net.without_statements().constrain(*model.net.without_event_statements().statements)
        bounds = cn.expectation(model.net, *question, time_limit=time_limit)
    except (cn.ConflictError, cn.EvidenceError):
        return "wrong bound" if reached else "impossible"
    except cn.LimitError:
        return "undecided"
    if reached and not bounds.lower - 1e-8 <= reached[0] <= reached[1] <= bounds.upper + 1e-8:
        return "wrong bound"
    values = [
        model.check_witness(w, question) for w in (bounds.lower_witness, bounds.upper_witness)
    ]
    if not np.allclose(values, [bounds.attained_lower, bounds.attained_upper], rtol=0, atol=1e-8):
        return "broken witness"
    return "exact" if bounds.exact else "open"
