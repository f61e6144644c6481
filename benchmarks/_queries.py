"""What the engine's benchmarks share: reading queries, timing them, and summing them up."""

import json
import statistics
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from io import BytesIO
from typing import NamedTuple

import numpy as np

import credalnet as cn
from benchmarks._support import DATA, PICTURES, ROOT, duration, table, timed
from credalnet.learning import sample

TOL, TIME_LIMIT = 1e-4, 10.0
REFERENCE_ERROR = 1e-9


class Run(NamedTuple):
    """One query's bounds and seconds, under the name of its group."""

    group: str
    bounds: cn.Bounds
    seconds: float

    def is_within(self, factor: float) -> bool:
        found = self.bounds
        return found.upper - found.lower <= factor * (found.attained_upper - found.attained_lower)


def listed_queries(folder: str) -> list[dict]:
    lines = (DATA / folder / "queries.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@cache
def real_network(name: str) -> cn.CredalNetwork:
    return cn.read(DATA / "networks" / f"{name}.bif.gz")


def draw_query(network: cn.CredalNetwork, observations: int, seed: int) -> tuple[dict, dict]:
    """Sample a case, and return an event and evidence from it on variables drawn at random."""
    case = sample(network, 1, seed=seed).iloc[0]
    target, *seen = np.random.default_rng(seed).permutation(network.variables)[: observations + 1]
    return {target: case[target]}, {name: case[name] for name in seen}


def warm_up() -> None:
    """Load every kernel."""
    network = cn.contaminate(real_network("child"), 0.2)
    cn.marginals(network, time_limit=0.01)
    for seed in range(4):
        cn.probability(network, *draw_query(real_network("child"), 6, seed), time_limit=0.3)
    hepar = real_network("hepar2")
    cn.probability(cn.perturb(hepar, 0.2), *draw_query(hepar, 12, 0), time_limit=1)


def run_query(
    group: str,
    network: cn.CredalNetwork,
    event: dict,
    evidence: dict,
    tol: float = TOL,
    time_limit: float = TIME_LIMIT,
) -> Run:
    return Run(
        group,
        *timed(lambda: cn.probability(network, event, evidence, tol=tol, time_limit=time_limit)),
    )


def is_inconsistent(case: dict, found: cn.Bounds) -> bool:
    if not found.lower <= found.attained_lower <= found.attained_upper <= found.upper:
        return True
    if case["attained"] is None:
        return False
    (low, high), (least, most) = case["attained"], case["guaranteed"]
    misses = [found.lower - low, high - found.upper]
    misses += [least - found.attained_lower, found.attained_upper - most]
    return max(misses) > REFERENCE_ERROR


def summary(runs: Sequence[Run]) -> str:
    """Tabulate runs by group, and then all together."""
    groups: dict[str, Sequence[Run]] = {run.group: [] for run in runs}
    groups = {name: [run for run in runs if run.group == name] for name in groups}
    return table(
        ["Network", "Queries", "Closed", "Within 1.1", "Within 2", "Median time", "Longest"],
        (
            [
                name,
                len(group),
                sum(run.bounds.exact for run in group),
                *(sum(run.is_within(factor) for run in group) for factor in (1.1, 2)),
                duration(statistics.median(run.seconds for run in group)),
                duration(max(run.seconds for run in group)),
            ]
            for name, group in {**groups, "**All**": runs}.items()
        ),
    )


def plot_proved(name: str, curves: Mapping[str, Iterable[float]], total: int) -> str:
    """Draw how many queries are answered within each time, and return the picture's Markdown."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, seconds in curves.items():
        ordered = sorted(seconds)
        axes.step(ordered, range(1, len(ordered) + 1), where="post", label=label)
    axes.axhline(total, color="grey", linestyle=":", label=f"all {total}")
    axes.set(xscale="log", xlabel="seconds for one query", ylabel="queries", ylim=(0, 1.05 * total))
    axes.legend(loc="best", frameon=False)
    figure.savefig(picture := BytesIO(), format="png", dpi=110)
    PICTURES[ROOT / "docs" / "images" / f"{name}.png"] = picture.getvalue()
    return f"![Queries against time](../images/{name}.png)"
