"""Diagnosis: a cause, given many findings

The target has at least three descendants, and up to 20 leaves are observed, in the states of one
sampled case. Each network is widened in three ways: by 2% contamination, by a box of ±10% around
each entry, and by learning it from 500 cases with the imprecise Dirichlet model (s = 1). Each query
is `cn.probability` with `tol=1e-3` and `time_limit=10`. *Closed* means that both bounds are proved
to that tolerance. The *excess* is the guaranteed width over the attained width plus 0.002. The
column for one second comes from a second run with `time_limit=1`. A bracket is inconsistent if it
cuts into values that were attained and checked by separate code, or attains values that an earlier
proof ruled out. These queries guided the engine's design, and [the new ones](new_diagnoses.md)
did not.
"""

from functools import cache

import pandas as pd

import credalnet as cn
from benchmarks._diagnoses import TOL, excess, summary, widened
from benchmarks._queries import is_inconsistent, listed_queries, real_network, run_query, warm_up
from benchmarks._support import DATA


@cache
def _network(name: str, sets: str) -> cn.CredalNetwork:
    if sets != "idm":
        return widened(real_network(name), sets)
    cases = pd.read_csv(DATA / "diagnosis" / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    return cn.learn(real_network(name), cases, s=1)


def run() -> str:
    warm_up()
    runs, hurried, inconsistent = [], [], 0
    for case in listed_queries("diagnosis"):
        network, sets = _network(case["network"], case["sets"]), case["sets"]
        query = ("learnt" if sets == "idm" else sets, network, {case["target"]: case["state"]})
        runs.append(full := run_query(*query, case["evidence"], TOL))
        hurried.append(full if full.seconds < 0.5 else run_query(*query, case["evidence"], TOL, 1))
        inconsistent += any(is_inconsistent(case, each[-1].bounds) for each in (runs, hurried))
    loose = [
        f"{case['target']} on {case['network']} ({run.group}, {excess(run):.2f})"
        for case, run in zip(listed_queries("diagnosis"), runs, strict=True)
        if excess(run) > 1.1
    ]
    return (
        f"{summary(runs, hurried)}\n\nInconsistent brackets: {inconsistent}.\n\n"
        f"The targets with an excess above 1.1 are {', '.join(loose)}."
    )
