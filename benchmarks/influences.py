"""Influences and relative risks: all marginals of an expert's model

The model of pulmonary embolism has 20 variables, and its statements link up to 96 rows of one
table. Each line is one call of `cn.marginals` with `tol=1e-3` and `time_limit=10`, and counts the
variables, the observed ones included. *Closed* means that all their bounds are proved to that
tolerance. The *excess* is the guaranteed width over the attained width plus 0.002, for a variable's
worst state. The first findings guided the engine's design, and the others were drawn afterwards.
"""

import numpy as np

import credalnet as cn
from benchmarks._diagnoses import TOL, excess
from benchmarks._queries import Run, warm_up
from benchmarks._support import DATA, duration, table, timed

FINDINGS = {"dyspnoea": "yes", "ddimer": "positive", "surgery": "yes", "chest_pain": "yes"}


def _drawn(network: cn.CredalNetwork, seed: int) -> dict[str, str]:
    """Draw states for three leaves and a root."""
    rng, graph = np.random.default_rng(seed), network.graph()
    leaves, roots = (
        [name for name, arcs in ends if not arcs] for ends in (graph.out_degree, graph.in_degree)
    )
    names = [*rng.choice(leaves, 3, replace=False), rng.choice(roots)]
    return {str(name): str(rng.choice(network.states(name))) for name in names}


def run() -> str:
    warm_up()
    rows, path = [], DATA / "diagnosis" / "embolism.credal"
    cn.probability(cn.read(path), {"cancer": "yes"}, FINDINGS, time_limit=1)
    for evidence in [FINDINGS, *(_drawn(cn.read(path), seed) for seed in range(4))]:
        network = cn.read(path)
        found, seconds = timed(lambda n=network, e=evidence: cn.marginals(n, e, tol=TOL))
        closed = sum(all(bounds.exact for bounds in each.values()) for each in found.values())
        excesses = [
            max(excess(Run(name, bounds, seconds)) for bounds in each.values())
            for name, each in found.items()
        ]
        given = ", ".join(f"{name}={state}" for name, state in evidence.items())
        within = sum(each <= 1.1 for each in excesses)
        rows.append([given, closed, within, f"{max(excesses):.2f}", duration(seconds)])
    return table(["Findings", "Closed", "Within 1.1", "Worst", "Time"], rows)
