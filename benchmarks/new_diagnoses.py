"""Diagnosis: new queries, larger networks, and fewer or more cases

Queries that played no part in the engine's design, run and counted as in
[the listed ones](diagnosis.md). For each, a case is sampled from the precise network, up to 20 of
its leaves are observed, and the target is drawn from the variables with at least three descendants.
The networks are alarm, hepar2, hailfinder, water, andes and pathfinder, with two queries on each.
The learnt sets rest on 100 or on 5,000 sampled cases. A bracket must hold the posterior of one
compatible network: the precise one, or for learnt sets the estimate with the prior spread evenly.
"""

import networkx as nx
import numpy as np

import credalnet as cn
from benchmarks._diagnoses import TOL, summary, widened
from benchmarks._queries import real_network, run_query, warm_up
from credalnet.learning import sample

NETWORKS = ["alarm", "hepar2", "hailfinder", "water", "andes", "pathfinder"]
QUERIES, FINDINGS = 2, 20


def _draw(network: cn.CredalNetwork, seed: int) -> tuple[dict, dict]:
    graph, rng = network.graph(), np.random.default_rng(seed)
    case = sample(network, 1, seed=seed).iloc[0]
    target = rng.choice([name for name in graph if len(nx.descendants(graph, name)) >= 3])
    leaves = rng.permutation([name for name, arcs in graph.out_degree if not arcs])[:FINDINGS]
    return {target: case[target]}, {name: case[name] for name in leaves}


def _middle(network: cn.CredalNetwork) -> cn.CredalNetwork:
    precise = network.copy()
    for name in network.variables:
        lower, _ = network.intervals(name)
        precise.set_table(name, lower + (1 - lower.sum(-1, keepdims=True)) / lower.shape[-1])
    return precise


def run() -> str:
    warm_up()
    runs, inconsistent, seeds = [], 0, iter(range(5000, 6000))
    for precise in map(real_network, NETWORKS):
        kinds = {sets: (widened(precise, sets), precise) for sets in ("contamination", "box")}
        for count in (100, 5000):
            learnt = cn.learn(precise, sample(precise, count, seed=next(seeds)), s=1)
            kinds[f"learnt from {count:,}"] = learnt, _middle(learnt)
        for query in [_draw(precise, next(seeds)) for _ in range(QUERIES)]:
            for sets, (wide, member) in kinds.items():
                runs.append(run_query(sets, wide, *query, TOL))
                value, found = cn.probability(member, *query).lower, runs[-1].bounds
                inconsistent += not found.lower - 1e-12 <= value <= found.upper + 1e-12
    return f"{summary(runs)}\n\nInconsistent brackets: {inconsistent}."
