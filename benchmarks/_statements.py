"""Two clinics' models, in which statements on events narrow what the tables' intervals allow."""

import itertools
import random

import numpy as np

import credalnet as cn

YES_NO = ["yes", "no"]


def asia() -> cn.CredalNetwork:
    """Return Asia's graph with wide intervals, and five statements that its usual numbers meet."""
    rows = {
        "asia": ([], [(0.005, 0.02)]),
        "smoke": ([], [(0.3, 0.6)]),
        "tub": (["asia"], [(0.02, 0.1), (0.005, 0.02)]),
        "lung": (["smoke"], [(0.05, 0.2), (0.005, 0.03)]),
        "bronc": (["smoke"], [(0.45, 0.75), (0.2, 0.4)]),
        "either": (["lung", "tub"], [1.0, 1.0, 1.0, 0.0]),
        "xray": (["either"], [(0.9, 0.99), (0.02, 0.1)]),
        "dysp": (["bronc", "either"], [(0.8, 0.95), (0.65, 0.9), (0.55, 0.8), (0.05, 0.15)]),
    }
    net = cn.CredalNetwork()
    for name, (parents, cells) in rows.items():
        net.add_variable(name, YES_NO, parents)
        for row, cell in enumerate(cells):
            net.set_table(name, [cell, None], net.variable(name).given(row))
    net.constrain(
        _p(net, "lung").between(0.04, 0.07),
        _p(net, "lung", xray="yes").between(0.4, 0.55),
        _p(net, "dysp", bronc="yes").between(0.76, 0.84),
        *_ratio(net.p, "dysp", "smoke", 1.5, 2.0),
        *_ratio(net.odds, "bronc", "smoke", 2.5, 4.5),
    )
    return net


_CLINIC = {
    "age": ([], [[0.3, 0.4, 0.3]]),
    "smoker": ([], [0.3]),
    "immobile": ([], [0.1]),
    "winter": ([], [0.3]),
    "copd": (["smoker", "age"], [0.03, 0.15, 0.35, 0.005, 0.02, 0.06]),
    "coronary": (["smoker", "age"], [0.02, 0.15, 0.35, 0.01, 0.07, 0.2]),
    "cancer": (["smoker", "age"], [0.005, 0.04, 0.1, 0.001, 0.005, 0.015]),
    "flu": (["winter"], [0.2, 0.03]),
    "pneumonia": (["flu", "copd"], [0.35, 0.15, 0.12, 0.03]),
    "embolism": (["immobile", "cancer"], [0.25, 0.1, 0.08, 0.015]),
    "failure": (["coronary"], [0.3, 0.03]),
    "fever": (["flu", "pneumonia"], [0.92, 0.8, 0.75, 0.04]),
    "cough": (["copd", "pneumonia", "cancer"], [0.97, 0.94, 0.85, 0.7, 0.9, 0.8, 0.55, 0.12]),
    "dyspnoea": (["copd", "failure", "embolism"], [0.98, 0.92, 0.92, 0.65, 0.94, 0.75, 0.8, 0.08]),
    "pain": (["coronary", "embolism"], [0.8, 0.5, 0.6, 0.08]),
    "xray": (
        ["pneumonia", "failure"],
        [[0.05, 0.55, 0.4], [0.15, 0.78, 0.07], [0.35, 0.08, 0.57], [0.92, 0.06, 0.02]],
    ),
    "dimer": (["embolism", "age"], [0.93, 0.95, 0.97, 0.15, 0.3, 0.55]),
    "ecg": (["coronary"], [0.6, 0.1]),
    "oedema": (["failure"], [0.6, 0.08]),
    "crp": (["pneumonia"], [0.9, 0.15]),
}
_STATES = {"age": ["young", "middle", "old"], "xray": ["clear", "shadow", "fluid"]}
_FACTOR = 1.5


def clinic() -> cn.CredalNetwork:
    """Return 20 variables, each entry's odds known within a factor of 1.5, and ten statements."""
    net = cn.CredalNetwork()
    for name, (parents, rows) in _CLINIC.items():
        net.add_variable(name, _STATES.get(name, YES_NO), parents)
        table = np.array([row if name in _STATES else [row, 1 - row] for row in rows])
        odds = (table / (1 - table)).reshape(net.variable(name).shape)
        net.set_intervals(name, odds / (odds + _FACTOR), odds / (odds + 1 / _FACTOR))
    either = net.event("copd", "yes") | net.event("failure", "yes")
    net.constrain(
        _p(net, "copd").between(0.06, 0.08),
        _p(net, "embolism").between(0.022, 0.03),
        _p(net, "embolism", dimer="yes").between(0.06, 0.08),
        _p(net, "pneumonia", xray="shadow").between(0.33, 0.45),
        net.p(either, given={"dyspnoea": "yes"}).between(0.45, 0.55),
        _p(net, "fever", pneumonia="yes").between(0.77, 0.82),
        _p(net, "pain", coronary="yes").between(0.47, 0.55),
        *_ratio(net.p, "cancer", "smoker", 6.0, 9.0),
        *_ratio(net.p, "cough", "smoker", 1.45, 1.75),
        *_ratio(net.odds, "coronary", "smoker", 1.8, 2.5),
    )
    return net


def _p(net: cn.CredalNetwork, name: str, **given: str):
    return net.p(name, "yes", given)


def _ratio(measure, name: str, exposure: str, least: float, most: float) -> list:
    exposed, other = (measure(name, "yes", {exposure: state}) for state in YES_NO)
    text = f"{measure.__name__} ratio of {name} for {exposure}"
    return [(exposed >= least * other).said(text), (exposed <= most * other).said(text)]


def questions(net: cn.CredalNetwork, count: int | None = None) -> list[tuple[str, dict]]:
    """List each variable with each choice of up to two findings on others, or a sample of those."""
    every = [
        (target, dict(zip(names, states, strict=True)))
        for target in net.variables
        for size in range(3)
        for names in itertools.combinations([n for n in net.variables if n != target], size)
        for states in itertools.product(*map(net.states, names))
    ]
    return every if count is None else random.Random(18).sample(every, count)


def vectors() -> list[tuple[cn.CredalNetwork, cn.model.Expression, tuple[float, float]]]:
    """Return four small models, each with a probability and its range as worked out by hand."""
    positives, predictive, odds = (
        cn.CredalNetwork({"d": YES_NO, "t": YES_NO}, {"t": ["d"]}) for _ in range(3)
    )
    for net in (positives, predictive):
        net.set_table("t", [[(0.9, 0.95), None], [(0.05, 0.1), None]])
    positives.constrain(_p(positives, "t").between(0.2, 0.3))
    predictive.constrain(_p(predictive, "d", t="yes").between(0.6, 0.7))
    odds.constrain(_p(odds, "t", d="no").between(0.1, 0.2), *_ratio(odds.odds, "t", "d", 2, 3))
    roots = cn.CredalNetwork({"a": YES_NO, "b": YES_NO})
    a, b = roots.event("a", "yes"), roots.event("b", "yes")
    roots.constrain(roots.p(a & b) == 0.25)
    return [
        (positives, _p(positives, "d"), (2 / 17, 5 / 17)),
        (predictive, _p(predictive, "d"), (3 / 41, 7 / 34)),
        (roots, roots.p(a | b), (0.75, 1.0)),
        (odds, _p(odds, "t", d="yes"), (2 / 11, 3 / 7)),
    ]
