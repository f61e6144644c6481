"""Influence diagrams, beside pyAgrum

The first table has precise diagrams, which pyAgrum solves with `ShaferShenoyLIMIDInference`. Each
time is the median of five runs. The second has diagrams with sets, which pyAgrum cannot hold, under
the default time limit of 10 s: first the maximin policy with its bounds alone, and then with up to
ten unbeaten policies. A machine is maintained over some steps, at each of which its wear is either
seen or only heard. In `alarm`, a treatment is chosen after some findings.
"""

import numpy as np
import pyagrum

import credalnet as cn
from benchmarks._queries import real_network
from benchmarks._risk_models import maintenance
from benchmarks._support import DATA, duration, median_seconds, table, timed
from credalnet.io import to_pyagrum
from tests.diagrams import oil, vague_oil

try:
    from pyagrum import influence_diagram as peer
except ImportError:  # Before version 3, it is all in one module.
    peer = pyagrum

FILES = ["netica_cost_of_testing.dne", "genie_pinball.xdsl", "diagram_mikailo.bifxml"]


def pyagrum_solved(diagram, order):
    """Solve a diagram. Given their `order`, the decisions forget nothing."""
    engine = peer.ShaferShenoyLIMIDInference(diagram)
    if order:
        engine.addNoForgettingAssumption(list(order))
    engine.makeInference()
    return engine


def _treatment(findings: int) -> cn.CredalNetwork:
    network = real_network("alarm").copy()
    seen = ["CVP", "PCWP", "BP", "HISTORY", "HRBP", "EXPCO2"][:findings]
    network.add_decision("treat", ["fluids", "inotrope", "wait"], seen)
    gains = [[[20, 90], [-40, 70]], [[40, 10], [85, 75]], [[0, 20], [15, 100]]]
    network.add_utility("outcome", ["treat", "HYPOVOLEMIA", "LVFAILURE"], np.array(gains))
    return network


def _precise_row(label: str, network: cn.CredalNetwork, remember: bool = True) -> list[str]:
    diagram = to_pyagrum(network)
    order = [v.name for v in network.parents_first() if remember and v.name in network.decisions]

    def ours() -> float:
        return cn.best_policy(network, remember=remember, top=1).utility.lower

    def theirs() -> float:
        return pyagrum_solved(diagram, order).MEU()["mean"]

    own, other, gap = median_seconds(ours), median_seconds(theirs), abs(ours() - theirs())
    return [
        label,
        f"{ours():.6g}",
        f"{gap:.0e}",
        *map(duration, (own, other)),
        f"{other / own:.2g}",
    ]


def _credal_row(label: str, network: cn.CredalNetwork) -> list[str]:
    alone, first = timed(lambda: cn.best_policy(network, top=1))
    best, second = timed(lambda: cn.best_policy(network))
    utility = f"[{alone.utility.lower:.6g}, {alone.utility.upper:.6g}]"
    proof = "yes" if alone.optimal else f"none over {alone.ceiling:.6g}"
    count = f"{len(best.unbeaten)}{'' if best.complete else ', not complete'}"
    return [label, utility, proof, duration(first), count, duration(second)]


def run() -> str:
    files = {name: cn.read(DATA / "formats" / name) for name in FILES}
    precise = [
        _precise_row("oil", oil()),
        *(_precise_row(f"`{name}`", network) for name, network in files.items()),
        _precise_row("alarm, 6 findings", _treatment(6)),
        *(_precise_row(f"machine, seen, {n} steps", maintenance(n), False) for n in (10, 50, 200)),
        *(_precise_row(f"machine, heard, {n} steps", maintenance(n, sensor=True)) for n in (5, 8)),
    ]
    cn.best_policy(vague_oil())
    credal = {
        "oil, ±0.05": vague_oil(),
        **{f"`{k}`, 2%": cn.contaminate(net, 0.02, keep_zeros=True) for k, net in files.items()},
        **{f"alarm, {n} findings, 2%": cn.contaminate(_treatment(n), 0.02) for n in (2, 4)},
        **{f"machine, seen, {n} steps, 5%": maintenance(n, 0.05) for n in (3, 20, 200)},
        "machine, seen, 20 stationary steps, 5%": maintenance(20, 0.05, stationary=True),
        "machine, heard, 4 steps, 5%": maintenance(4, 0.05, sensor=True),
    }
    header = ["diagram", "expected utility", "difference", "credalnet", "pyAgrum", "speed-up"]
    columns = ["diagram, contamination", "bounds", "proved best", "time", "unbeaten", "time"]
    rows = [_credal_row(*pair) for pair in credal.items()]
    return f"{table(header, precise)}\n\n{table(columns, rows)}"
