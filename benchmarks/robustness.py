"""The critical epsilon of the mode on twelve competition models

The models and their evidence come from the UAI 2008 and 2014 inference competitions. Every factor
gets a multiplicative box. *Matches* means that the mode's log value is within 1e-6 of a reference
on which two or three independent exact solvers agree, and epsilon within a relative 1e-6. *Flips*
means that the witness has the mode at 0.999 epsilon and the challenger at 1.001 epsilon; for a tie,
that the two are level at 0 and the challenger leads at 1e-6.

toulbar2 is hidden from the library, except in its own column, which runs the same search with
`solver="toulbar2"` and a limit of 5 s. Bisection halves [0, 1] thirty times, to 1e-9, with the same
default solver, pruning and plans. Times are one run each and include the first mode, not reading.
"""

import csv
import math
from importlib.util import find_spec
from unittest import mock

import numpy as np

import credalnet as cn
from benchmarks._support import DATA, duration, table, timed
from credalnet.inference.map import search as mode_search
from credalnet.inference.map.queries import ModeProblem
from credalnet.io import read_evidence
from credalnet.model.perturbations import Neighbourhood
from credalnet.sensitivity import MapRobustness, map_robustness
from credalnet.sensitivity.modes.challenge import ratio_weights

FOLDER = DATA / "mrf"


def bisect(field: cn.MarkovRandomField, evidence: dict) -> float:
    neighbourhood = Neighbourhood(field, "multiplicative")
    problem = ModeProblem(field, evidence, "auto")
    mode, low, high = problem.proved_mode(math.inf), 0.0, 1.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        weights = ratio_weights(problem, neighbourhood.at(middle), mode)
        best, _ = problem.search.best(weights, math.inf, floor=-1e-12)
        low, high = (middle, high) if np.array_equal(best, mode) else (low, middle)
    return high


def log_value(field: cn.MarkovRandomField, assignment: dict) -> float:
    return cn.mode(field, assignment).log_value


def flips(result: MapRobustness, evidence: dict) -> bool:
    if result.tied:
        level, above = (
            log_value(witness, result.challenger) - log_value(witness, result.mode)
            for witness in (result.witness, result.witness_at(1e-6))
        )
        return abs(level) <= 1e-9 < above
    below, above = (
        cn.mode(result.witness_at(result.epsilon * k), evidence) for k in (0.999, 1.001)
    )
    return below == result.mode and above == result.challenger


def with_toulbar2(field: cn.MarkovRandomField, evidence: dict) -> str:
    if not find_spec("pytoulbar2"):
        return "not installed"
    try:
        result, seconds = timed(
            lambda: map_robustness(field, evidence, solver="toulbar2", time_limit=5)
        )
    except cn.LimitError:
        return "over 5 s"
    return duration(seconds) if result.exact else "over 5 s"


def measure(expected: dict[str, str]) -> tuple[list[object], float, float]:
    field, path = cn.read(FOLDER / expected["file"]), FOLDER / f"{expected['file']}.evid"
    evidence = read_evidence(path, field) if path.exists() else {}
    with mock.patch.object(mode_search, "find_spec", return_value=None):
        result, seconds = timed(lambda: map_robustness(field, evidence, time_limit=600))
        bisected, bisection_seconds = timed(lambda: bisect(field, evidence))
        flipped = flips(result, evidence)
    assert abs(bisected - result.epsilon) < 1e-6, "bisection disagrees"
    matches = (
        result.exact
        and abs(result.log_value - float(expected["map_log_value"])) <= 1e-6
        and math.isclose(result.epsilon, float(expected["critical_epsilon"]), rel_tol=1e-6)
    )
    row = [
        expected["file"].removesuffix(".uai"),
        len(field.variables),
        "tie" if result.tied else f"{result.epsilon:.6g}",
        *("yes" if holds else "**no**" for holds in (matches, flipped)),
        result.solves,
        duration(seconds),
        duration(bisection_seconds),
        f"{bisection_seconds / seconds:.1f}",
        with_toulbar2(field, evidence),
    ]
    return row, seconds, bisection_seconds


def run() -> str:
    warm_up = cn.read(FOLDER / "Segmentation_11.uai")
    map_robustness(warm_up)  # Loads the compiled code.
    with_toulbar2(warm_up, {})  # Starts the solver's process.
    with (FOLDER / "expected.csv").open() as file:
        rows, ours, bisection = zip(*map(measure, csv.DictReader(file)), strict=True)
    header = ["Model", "Variables", "Epsilon", "Matches", "Flips", "Solves"]
    header += ["Time", "Bisection", "Ratio", "toulbar2"]
    return (
        f"{table(header, rows)}\n\nAll twelve take {duration(sum(ours))}, and "
        f"{duration(sum(bisection))} by bisection: {sum(bisection) / sum(ours):.1f} times as long."
    )
