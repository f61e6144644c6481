"""Real networks: 160 queries with contaminated tables

Twenty networks of the bnlearn repository, from 5 to 724 variables, with every row contaminated by
0.01 or 0.05, zeros included, and up to six observations. Each query is `cn.probability` with
`tol=1e-4` and `time_limit=10`. *Closed* means that both bounds are proved to that tolerance.
*Within 1.1* means that the guaranteed width is at most 1.1 times the attained width, and so for 2.
A bracket is inconsistent if it cuts into values that an independent solver attained, or attains
values that the solver ruled out. These queries guided the engine's design, and
[the new ones](new_queries.md) did not.
"""

import resource

import credalnet as cn
from benchmarks._queries import (
    is_inconsistent,
    listed_queries,
    plot_proved,
    real_network,
    run_query,
    summary,
    warm_up,
)


def run() -> str:
    warm_up()
    runs, inconsistent = [], 0
    for case in listed_queries("networks"):
        network = cn.contaminate(real_network(case["network"]), case["epsilon"])
        event = {case["target"]: case["state"]}
        runs.append(run_query(case["network"], network, event, case["evidence"]))
        inconsistent += is_inconsistent(case, runs[-1].bounds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    closed = [run.seconds for run in runs if run.bounds.exact]
    return (
        f"{summary(runs)}\n\nInconsistent brackets: {inconsistent}. "
        f"Peak memory of the whole process: {peak:.2f} GB.\n\n"
        f"{plot_proved('networks', {'closed to 1e-4': closed}, len(runs))}"
    )
