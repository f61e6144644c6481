"""Growth with the number of variables

Random tables with 2% contamination. The chain's query is the last variable given the first. In the
hidden chain each variable has an observed child, and the query is the first. The tree is binary,
with all leaves observed, and the query is the root. Naive Bayes has all features observed. A time
covers `cn.probability` on a new network at the default tolerance; a star marks a bracket that is
not exact. The last line is for a chain of three variables with 50 states, each entry an interval.

The second table is for `cn.marginals` on the same kinds of network, and on a chain with no evidence
or with its last variable observed. With intervals, each entry may differ by 10% from its value. The
time limit is 10 s, and 3 ms more for each variable. After the count of posteriors that are not
exact comes the sum of their guaranteed widths over that of their attained ones.
"""

from collections.abc import Callable

import numpy as np

import credalnet as cn
from benchmarks._queries import warm_up
from benchmarks._support import duration, table, timed

SIZES = [100, 1_000, 10_000]
Shape = tuple[Callable[[int], int], Callable[[int, int], bool]]
SHAPES: dict[str, Shape] = {
    # The parent of each variable, and whether it is observed in a network of a given size.
    "chain": (lambda at: at - 1, lambda at, size: at == 0),
    "hidden chain": (lambda at: at - 2 + at % 2, lambda at, size: at % 2 == 1),
    "tree": (lambda at: (at - 1) // 2, lambda at, size: 2 * at + 1 >= size),
    "naive Bayes": (lambda at: 0, lambda at, size: at > 0),
}
CHAINS: dict[str, Shape] = {
    "chain, no evidence": (lambda at: at - 1, lambda at, size: False),
    "chain, last observed": (lambda at: at - 1, lambda at, size: at == size - 1),
    "hidden chain": SHAPES["hidden chain"],
    "tree": SHAPES["tree"],
}


def _time(network: cn.CredalNetwork, event: dict, evidence: dict) -> str:
    bounds, seconds = timed(lambda: cn.probability(network, event, evidence))
    return duration(seconds) + ("" if bounds.exact else " \\*")


def _build(shape: Shape, states: int, size: int, sets: str) -> tuple[cn.CredalNetwork, dict]:
    parent_of, is_observed = shape
    rng, network = np.random.default_rng(size), cn.CredalNetwork()
    for at in range(size):
        network.add_variable(str(at), range(states), [str(parent_of(at))] if at else [])
        rows = rng.dirichlet([3.0] * states, states if at else None)
        if sets == "intervals":
            network.set_intervals(str(at), 0.9 * rows, np.minimum(1.1 * rows, 1))
        else:
            network.set_table(str(at), rows)
    evidence = {str(at): str(rng.integers(states)) for at in range(size) if is_observed(at, size)}
    return network if sets == "intervals" else cn.contaminate(network, 0.02), evidence


def _time_shape(shape: str, states: int, size: int) -> str:
    network, evidence = _build(SHAPES[shape], states, size, "contamination")
    return _time(network, {str(size - 1 if shape == "chain" else 0): "0"}, evidence)


def _time_marginals(shape: str, states: int, size: int, sets: str) -> str:
    network, evidence = _build(CHAINS[shape], states, size, sets)
    found, seconds = timed(lambda: cn.marginals(network, evidence, time_limit=10 + 0.003 * size))
    inexact = [posterior for posterior in found.values() if not posterior.exact]
    if not inexact:
        return duration(seconds)
    states = [bounds for posterior in inexact for bounds in posterior.values()]
    guaranteed = sum(bounds.upper - bounds.lower for bounds in states)
    attained = np.nansum([bounds.attained_upper - bounds.attained_lower for bounds in states])
    return f"{duration(seconds)} ({len(inexact):,} not exact, {guaranteed / attained:.2f})"


def _time_fifty_states() -> str:
    rng = np.random.default_rng(0)
    network = cn.CredalNetwork(dict.fromkeys("abc", range(50)), {"b": ["a"], "c": ["b"]})
    for name in "abc":
        centre = rng.dirichlet(np.ones(50), None if name == "a" else 50)
        network.set_intervals(name, 0.9 * centre, 1.1 * centre)
    return _time(network, {"c": "0"}, {})


def run() -> str:
    warm_up()
    for shape in CHAINS:
        for states in (3, 4):
            cn.marginals(*_build(CHAINS[shape], states, 20, "intervals"), time_limit=0.5)
    rows = [
        [f"{shape}, {states} states", *(_time_shape(shape, states, size) for size in SIZES)]
        for shape in SHAPES
        for states in (2, 3)
    ]
    header = ["Graph", *(f"{size:,} variables" for size in SIZES)]
    all_marginals = [
        [
            f"{shape}, {states} states, {sets}",
            *(_time_marginals(shape, states, n, sets) for n in SIZES),
        ]
        for shape in CHAINS
        for states, sets in [
            (2, "contamination"),
            (3, "contamination"),
            (3, "intervals"),
            (5, "intervals"),
        ]
    ]
    fifty = f"Three variables of 50 states: {_time_fifty_states()}."
    return "\n\n".join([table(header, rows), fifty, table(header, all_marginals)])
