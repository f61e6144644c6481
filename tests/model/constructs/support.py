"""Random networks with gates, noisy causes and parameters, and their meaning by enumeration."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

import credalnet as cn

FIRES = {
    "and": lambda count, of: count == of,
    "or": lambda count, of: count > 0,
    "xor": lambda count, of: count % 2 == 1,
    "not": lambda count, of: count == 0,
}


@dataclass
class Sketch:
    """A network beside a description of it that shares no code with the library.

    An uncertain number is a name in `ranges`. `nodes` maps each variable to its states, its parents
    and a function from the parents' states and the numbers to its distribution.
    """

    network: cn.CredalNetwork
    nodes: dict
    ranges: dict

    def joint(self, numbers):
        """Return the probability of each joint state, given a value for each uncertain number."""
        table = {(): 1.0}
        for states, parents, distribution in self.nodes.values():
            places = [list(self.nodes).index(parent) for parent in parents]
            table = {
                (*known, state): weight * p
                for known, weight in table.items()
                for state, p in zip(
                    states, distribution([known[at] for at in places], numbers), strict=True
                )
                if p
            }
        return table

    def probability(self, numbers, event, evidence):
        def mass(findings):
            wanted = [(list(self.nodes).index(name), state) for name, state in findings.items()]
            return sum(p for k, p in joint.items() if all(k[at] == s for at, s in wanted))

        joint = self.joint(numbers)
        return mass(event | evidence) / below if (below := mass(evidence)) else None

    def points(self):
        """Yield the corners of the pairs, with each parameter at five places in its range."""
        axes = [np.linspace(*ends, 5 if name in "pq" else 2) for name, ends in self.ranges.items()]
        for values in itertools.product(*axes):
            yield dict(zip(self.ranges, values, strict=True))

    def numbers_of(self, witness):
        """Read the value of each uncertain number off a witness."""
        values = {name: low for name, (low, _) in witness.parameters.items()}
        for name, (states, parents, _) in self.nodes.items():
            if not parents:
                values[f"P({name}={states[0]})"] = witness.table(name)[0]
            elif name.startswith("n"):
                values |= {label: low for label, (low, _) in witness.strengths(name).items()}
        return {name: values[name] for name in self.ranges}


def sketch(seed, shared=True, uncertain=True):
    """Draw three roots and three rules over them."""
    random, network = np.random.default_rng(seed), cn.CredalNetwork()
    made = Sketch(network, {}, {})
    for name in "pq" if shared else "":
        made.ranges[name] = tuple(np.sort(random.uniform(0, 0.45, 2)).tolist())
        network.add_parameter(name, *made.ranges[name])

    def number(label):
        """Return a cell of at most 0.45, and a function that gives its value."""
        kind, low = random.integers(4), float(random.choice([0, 1e-9, 0.1, 0.25]))
        if kind == 0 and shared:
            name, weight = str(random.choice(["p", "q"])), float(random.choice([1, 0.5]))
            return weight * network.parameter(name), lambda numbers: weight * numbers[name]
        if kind == 1 and uncertain and len(made.ranges) < 4:
            made.ranges[label] = low, low + 0.2
            return made.ranges[label], lambda numbers: numbers[label]
        return low, lambda numbers: low

    for name, states in {"a": ["x", "y"], "b": ["x", "y"], "c": ["x", "y", "z"]}.items():
        cell, value = number(f"P({name}=x)")
        fixed = [0.25] * (len(states) - 2)
        network.add_variable(name, states)
        network.set_table(name, [cell, *fixed, None])
        made.nodes[name] = states, [], _root(value, fixed)
    for step in range(3):
        parents = random.permutation(list(made.nodes))[: random.integers(1, 5)].tolist()
        inputs = {
            p: random.permutation(made.nodes[p][0])[
                : random.integers(1, len(made.nodes[p][0]))
            ].tolist()
            for p in parents
        }
        if random.random() < 0.5:
            kinds = ["and", "or", "xor", int(random.integers(1, len(inputs) + 1))]
            kind = "not" if len(inputs) == 1 and step else kinds[random.integers(4)]
            network.add_gate(f"g{step}", kind, inputs, ["on", "off"])
            made.nodes[f"g{step}"] = ["on", "off"], parents, _gate(kind, inputs)
            continue
        name, levels = f"n{step}", ["high", "low", "none"][random.integers(2) :]
        cells = {
            (cause, state): [
                number(f"strength({name}={to} | {cause}={state})") for to in levels[:-1]
            ]
            for cause, states in inputs.items()
            for state in states
        }
        cells[None] = [number(f"leak({name}={to})") for to in levels[:-1]]
        rows = {key: [*(cell for cell, _ in row), None] for key, row in cells.items()}
        causes = {cause: {s: rows[cause, s] for s in states} for cause, states in inputs.items()}
        network.add_noisy_max(name, causes, rows[None], states=levels)
        made.nodes[name] = levels, parents, _noisy(parents, cells)
    return made


def _root(value, fixed):
    return lambda _, numbers: [value(numbers), *fixed, 1 - value(numbers) - sum(fixed)]


def _gate(kind, inputs):
    def distribution(states, _):
        count = sum(state in active for state, active in zip(states, inputs.values(), strict=True))
        fires = FIRES[kind](count, len(inputs)) if kind in FIRES else count >= kind
        return [fires, not fires]

    return distribution


def _noisy(parents, cells):
    def distribution(states, numbers):
        acting = [cells[key] for key in [None, *zip(parents, states, strict=True)] if key in cells]
        rows = [[value(numbers) for _, value in row] for row in acting]
        rows = [[*row, 1 - sum(row)] for row in rows]
        result = [0.0] * len(rows[0])
        for levels in itertools.product(range(len(result)), repeat=len(rows)):
            result[min(levels)] += math.prod(row[at] for row, at in zip(rows, levels, strict=True))
        return result

    return distribution


def bounds(network, event, evidence=None):
    found = cn.probability(network, event, evidence)
    return found.attained_lower, found.attained_upper
