"""The sensitivity of one posterior

Each network of the bnlearn repository gets five seeded questions: a random target with children,
and up to ten random leaves observed as in one sample of the network. The event is the target's most
probable state.

The first table sets `parameter_sensitivity`, which gives the derivative and the one-way function
of every entry, against one precise `cn.probability`; times are medians over the questions. The ten
steepest entries and ten random ones of each question are checked against finite differences of
precise queries (central, or one-sided at 0 and 1; relative error where the derivative is above 1),
and their functions against a query with the entry set to 0.5.

The second table runs `diagnosis_robustness` with multiplicative boxes and a limit of 2 s.
"""

import statistics

import networkx as nx
import numpy as np

import credalnet as cn
from benchmarks._support import DATA, duration, median_seconds, table, timed
from credalnet.sensitivity import diagnosis_robustness, parameter_sensitivity
from credalnet.sensitivity.entries.slopes import covary

Question = tuple[dict[str, str], dict[str, str]]


def questions(network: cn.CredalNetwork, count: int = 5) -> list[Question]:
    rng, graph, drawn = np.random.default_rng(0), network.graph(), []
    leaves = [name for name in graph if not graph.out_degree[name]]
    for _ in range(count):
        sample: dict[str, int] = {}
        for name in nx.topological_sort(graph):
            row = network.table(name)[tuple(sample[parent] for parent in network.parents(name))]
            sample[name] = rng.choice(len(row), p=row)
        seen = {str(n): network.states(n)[sample[n]] for n in rng.permutation(leaves)[:10]}
        target = str(rng.choice(sorted(set().union(*(nx.ancestors(graph, n) for n in seen)))))
        posterior = cn.query(network, target, seen)
        drawn.append(({target: max(posterior, key=lambda state: posterior[state].lower)}, seen))
    return drawn


def errors(network: cn.CredalNetwork, question: Question) -> tuple[float, float]:
    """Return the largest errors of the derivatives and of the functions."""
    result, rng = parameter_sensitivity(network, *question), np.random.default_rng(0)
    entries = [(v, at) for v in map(network.variable, network.variables) for at in range(v.size)]
    slopes = np.concatenate([result.derivative(name).ravel() for name in network.variables])
    found = []
    for index in [*np.argsort(-np.abs(slopes))[:10], *rng.choice(len(entries), 10)]:
        variable, at = entries[index]
        row, state = divmod(at, len(variable.states))
        given, edited = variable.given(row), network.copy()
        values = network.table(variable.name).reshape(-1, len(variable.states))[row]
        step = 1e-6 / max(1.0, abs(slopes[index]))
        points = [*np.clip([values[state] - step, values[state] + step], 0, 1), 0.5]
        posteriors = []
        for point in points:
            edited.set_table(variable.name, covary(values, state, point), given)
            posteriors.append(cn.probability(edited, *question).attained_lower)
        difference = (posteriors[1] - posteriors[0]) / (points[1] - points[0])
        function = result.function(variable.name, variable.states[state], given)
        slope_error = abs(difference - slopes[index]) / max(1.0, abs(difference))
        found.append((slope_error, abs(function(0.5) - posteriors[2])))
    return tuple(np.max(found, axis=0))


def parameter_row(name: str) -> list[object]:
    network = cn.read(DATA / "networks" / f"{name}.bif.gz")
    asked = questions(network)
    query, analysis = (
        np.array([median_seconds(lambda f=call, q=each: f(network, *q)) for each in asked])
        for call in (cn.probability, parameter_sensitivity)
    )
    worst = np.max([errors(network, question) for question in asked], axis=0)
    return [
        name,
        f"{len(network.snapshot().centre):,}",
        *(duration(np.median(seconds)) for seconds in (query, analysis)),
        f"{np.median(analysis / query):.1f}",
        f"{(analysis / query).max():.1f}",
        *(f"{error:.0e}" for error in worst),
    ]


def diagnosis_row(name: str) -> list[object]:
    network = cn.read(DATA / "networks" / f"{name}.bif.gz")
    runs = [
        timed(lambda e=event, s=seen: diagnosis_robustness(network, *e, s, time_limit=2))
        for event, seen in questions(network)
    ]
    shares = [result.lower / result.upper if result.upper else 1.0 for result, _ in runs]
    return [
        name,
        f"{sum(result.exact for result, _ in runs)} of {len(runs)}",
        f"{min(shares):.3f}",
        duration(statistics.median(seconds for _, seconds in runs)),
        duration(max(seconds for _, seconds in runs)),
    ]


def run() -> str:
    header = ["Network", "Entries", "Query", "All entries", "Ratio", "Worst ratio"]
    parameters = table(
        [*header, "Derivative error", "Function error"],
        map(parameter_row, ["alarm", "hepar2", "munin"]),
    )
    diagnosis_robustness(cn.read(DATA / "networks" / "asia.bif.gz"), "bronc", {"dysp": "yes"})
    diagnoses = table(
        ["Network", "Exact", "Least lower / upper", "Median time", "Longest"],
        map(diagnosis_row, ["asia", "child", "alarm", "insurance", "hepar2", "munin"]),
    )
    return f"{parameters}\n\n{diagnoses}"
