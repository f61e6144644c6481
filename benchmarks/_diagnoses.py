"""What the benchmarks of diagnostic queries share."""

import statistics
from collections.abc import Sequence

import credalnet as cn
from benchmarks._queries import Run
from benchmarks._support import duration, table

TOL = 1e-3


def widened(network: cn.CredalNetwork, sets: str) -> cn.CredalNetwork:
    return cn.contaminate(network, 0.02) if sets == "contamination" else cn.perturb(network, 0.1)


def excess(run: Run) -> float:
    found = run.bounds
    return (found.upper - found.lower) / (found.attained_upper - found.attained_lower + 2 * TOL)


def summary(runs: Sequence[Run], hurried: Sequence[Run] = ()) -> str:
    """Tabulate runs by their kind of sets, beside the same queries with less time."""
    header = ["Sets", "Queries", "Closed", "Within 1.1", "Above 3", "Worst", "Median time"]
    rows = []
    for name in dict.fromkeys(run.group for run in runs):
        group = [run for run in runs if run.group == name]
        excesses = list(map(excess, group))
        quick = [sum(excess(run) <= 1.1 for run in hurried if run.group == name)]
        rows.append(
            [
                name,
                len(group),
                sum(run.bounds.exact for run in group),
                sum(each <= 1.1 for each in excesses),
                sum(each > 3 for each in excesses),
                f"{max(excesses):.2f}",
                duration(statistics.median(run.seconds for run in group)),
                *quick[: len(hurried)],
            ]
        )
    return table([*header, "Within 1.1 after 1 s"] if hurried else header, rows)
