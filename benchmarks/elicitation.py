"""Expert judgements

**Asia** is the installed `asia-judgements`. Its three ties are those of the test suite; the
queries are each variable's probability under four sets of evidence, with a tolerance of 1e-4 and a
limit of 1 s.

**The grid** has 61 values for each of the three free numbers of a two-variable network. Random
sets of 2 to 6 sentences (ranges, ratios, sums, ties and influences, within and across tables) are
judged at every point by plain arithmetic, with no parser and no linear program.

**Sentences on events** are ranges for the three entries of the same network, and for up to three
marginals, predictive values, joint probabilities, ratios and odds ratios. The same grid could
refute a conflict or a redundant sentence. A repair is written into the text, which is checked anew.

**Large files** hold random ranges, words, ratios, sums and influences that a hidden network
satisfies. "Read" is `cn.read`. "Read and check" is `check` on the file, with the implied
intervals, redundant sentences and vacuous rows. "Conflict" is `cn.read` on the file with one
contradicting line planted, up to the error that names it and its repair. "Command" is `credalnet
check` in a new process. Times in Python are medians of three. No peer reads such sentences.

**Hulls** join three experts on one variable with six parents. Each gives ranges for the first and
the last row, and says of each parent, with a chance of 80%, that it raises the variable. "Fewer
arcs" means that an expert leaves out the arcs of the others. The time includes resolving each one.

**Garbage** is sound lines with tokens dropped, doubled or replaced at random.
"""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import credalnet as cn
from benchmarks._judgements import LEVELS, large_file, panel_member, plant_conflict
from benchmarks._support import duration, median_seconds, table, timed
from credalnet.elicitation import JudgementError, check, combine, what_to_ask
from credalnet.elicitation.editing import repaired
from credalnet.io import read_judgements
from credalnet.io.loading import EXAMPLES
from tests.elicitation import support

COMPARISON = "P(lung=yes | smoke=yes) >= P(lung=yes | smoke=no)"
EVIDENCE = [{}, {"xray": "yes"}, {"xray": "yes", "dysp": "yes"}, {"dysp": "no", "smoke": "yes"}]
GRID_SETS, EVENT_SETS, GARBAGE_TEXTS = 300, 100, 5_000


def run() -> str:
    parts = {"Asia": _asia, "The grid": _grid, "Sentences on events": _events}
    parts |= {"Large files": _large_files, "Hulls": _hulls, "Garbage": _garbage}
    return "\n\n".join(f"## {title}\n\n{part()}" for title, part in parts.items())


def _asia() -> str:
    lines = read_judgements(EXAMPLES / "asia-judgements.credal")
    asia = cn.assess(cn.CredalNetwork(), lines)
    without = cn.assess(cn.CredalNetwork(), [line for line in lines if line.text != COMPARISON])
    before, after = (cn.probability(n, {"smoke": "yes"}, {"lung": "yes"}) for n in (without, asia))
    tied = cn.assess(asia, support.ASIA_TIES)
    query = partial(cn.probability, tied, tol=1e-4, time_limit=1)
    query({"xray": "yes"})
    results = [
        timed(partial(query, {name: "yes"}, evidence))
        for evidence in EVIDENCE
        for name in asia.variables
        if name not in evidence
    ]
    seconds = [taken for _, taken in results]
    ranking = partial(what_to_ask, asia, {"lung": "yes"}, EVIDENCE[2])
    rows = [
        ["Lower P(smoke given lung), ranges alone", f"{before.lower:.3f}"],
        ["The same with the comparison", f"{after.lower:.3f}"],
        [
            "Queries closed, with three ties",
            f"{sum(b.exact for b, _ in results)} of {len(results)}",
        ],
        ["Their median time", duration(statistics.median(seconds))],
        ["Their longest time", duration(max(seconds))],
        ["What to ask next about lung, without ties", duration(median_seconds(ranking, 1))],
    ]
    return table(["Measure", "Result"], rows)


def _grid() -> str:
    chain, points = cn.assess(cn.CredalNetwork(), support.CHAIN), support.grid()
    a, b_if_a, b_if_not = points
    b = a * b_if_a + (1 - a) * b_if_not
    tally, widest = Counter(), 0.0
    for seed in range(1000, 1000 + GRID_SETS):
        rng = np.random.default_rng(seed)
        sentences, holds = support.random_judgements(rng, 2 + seed % 5, points)
        review, inside = check(chain, sentences), holds.all(axis=0)
        tally["verdicts"] += review.consistent == inside.any()
        if not inside.any():
            blamed = holds[[sentence.line - 1 for sentence in review.conflicts[0].sentences]]
            tally["conflicts"] += 1
            tally["irreducible"] += support.is_irreducible(blamed)
            continue
        bounds = cn.probability(review.network, {"b": "yes"}, tol=1e-4, time_limit=1)
        slack = (b[inside].min() - bounds.lower, bounds.upper - b[inside].max())
        tally["enclosed"] += min(slack) >= -1e-9
        widest = max(widest, *slack)
    consistent = GRID_SETS - tally["conflicts"]
    rows = [
        ["Same verdict on consistency", f"{tally['verdicts']} of {GRID_SETS}"],
        ["Conflicts that are irreducible", f"{tally['irreducible']} of {tally['conflicts']}"],
        ["Bounds that enclose the grid's", f"{tally['enclosed']} of {consistent}"],
        ["Most that a bound lies beyond the grid's, whose step is 0.017", f"{widest:.4f}"],
    ]
    return table(["Measure", "Result"], rows)


def _events() -> str:
    chain, points = (
        cn.assess(cn.CredalNetwork(), support.CHAIN),
        support.grid().clip(1e-9, 1 - 1e-9),
    )
    tally, seconds = Counter(), []
    for seed in range(1000, 1000 + EVENT_SETS):
        sentences, holds = support.event_judgements(np.random.default_rng(seed), points)
        review, taken = timed(partial(check, chain, sentences))
        seconds.append(taken)
        tally["undecided"] += review.consistent is None
        for conflict in review.conflicts:
            tally["conflicts"] += 1
            tally["minimal"] += conflict.minimal
            tally["refuted"] += holds[[s.line - 1 for s in conflict.sentences]].all(axis=0).any()
        if review.conflicts:
            tally["repairs"] += 1
            mended = repaired("\n".join(sentences), review.repair)
            tally["mended"] += bool(check(chain, mended, time_limit=0).consistent)
            continue
        kept = np.delete(holds, [each.line - 1 for each in review.redundant], axis=0)
        tally["refuted"] += (kept.all(axis=0) != holds.all(axis=0)).any()
        tally["sentences"] += len(sentences)
        tally["open"] += len(review.undecided)
    rows = [
        ["Sets whose consistency is undecided", f"{tally['undecided']} of {EVENT_SETS}"],
        ["Findings that the grid refutes", f"{tally['refuted']}"],
        ["Conflicts shown to be irreducible", f"{tally['minimal']} of {tally['conflicts']}"],
        ["Repairs after which a network is found", f"{tally['mended']} of {tally['repairs']}"],
        ["Sentences whose redundancy is undecided", f"{tally['open']} of {tally['sentences']}"],
        ["Median time of `check`", duration(statistics.median(seconds))],
    ]
    return table(["Measure", "Result"], rows)


def _large_files() -> str:
    cases = [
        (5_000, "up to 2 parents", large_file(5_000, 2, seed=7)),
        (5_000, "up to 3 parents", large_file(5_000, 3, seed=8)),
        (5_000, "up to 5 parents", large_file(5_000, 5, seed=9)),
        *(
            (5_000, f"up to 2 parents, each tied to {words}", large_file(5_000, 2, 7, tied=tied))
            for tied, words in [("last", "the last"), ("any", "any other"), ("first", "the first")]
        ),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.credal")
        rows = [[f"{count:,}", shape, *_time_file(path, lines)] for count, shape, lines in cases]
    return table(["Sentences", "Tables", "Read", "Read and check", "Command", "Conflict"], rows)


def _time_file(path: Path, lines: list[str]) -> list[str]:
    def median(call):
        return statistics.median(timed(call)[1] for _ in range(3))

    def find_conflict():
        try:
            cn.read(path)
        except cn.ConflictError as error:
            if line in {constraint.source.line for constraint in error.constraints}:
                return
        raise AssertionError("the planted line was not found")

    path.write_text("\n".join(lines), encoding="utf-8")
    command = [sys.executable, "-m", "credalnet", "check", path]
    seconds = [
        median(lambda: cn.read(path)),
        median(lambda: check(cn.CredalNetwork(), read_judgements(path))),
        timed(lambda: subprocess.run(command, check=True, capture_output=True))[1],
    ]
    planted, line = plant_conflict(lines, seed=0)
    path.write_text("\n".join(planted), encoding="utf-8")
    return [duration(taken) for taken in [*seconds, median(find_conflict)]]


def _hulls() -> str:
    rows = []
    for states, fewer_arcs in itertools.product([["no", "yes"], LEVELS], [False, True]):
        lines = [panel_member(6, states, seed, fewer_arcs=fewer_arcs) for seed in range(3)]
        experts = {str(at): cn.assess(cn.CredalNetwork(), each) for at, each in enumerate(lines)}
        seconds = timed(partial(combine, experts, "hull", time_limit=None))[1]
        rows.append([len(states), "Fewer arcs" if fewer_arcs else "The same", duration(seconds)])
    return table(["States", "Graphs", "Time"], rows)


def _garbage() -> str:
    network, outcomes = cn.assess(cn.CredalNetwork(), support.GRAPH), Counter()
    for seed in range(GARBAGE_TEXTS):
        try:
            check(network, support.garbage(random.Random(seed)), time_limit=0)
            outcomes["Read and checked"] += 1
        except JudgementError:
            outcomes["Refused with a line and column"] += 1
        except Exception:
            outcomes["Any other error"] += 1
    names = ["Read and checked", "Refused with a line and column", "Any other error"]
    return table(["Outcome", "Texts"], [[name, f"{outcomes[name]:,}"] for name in names])
