"""Statements on any probability

The four small models have answers that were worked out by hand. Each random model has up to four
variables, with rows that are precise, vacuous, wide, tiny or hold a zero, and up to three
statements: ranges, equalities, sums, ratios, odds and odds ratios on random events. One
expectation in each is held to 4,000 random networks and eight local searches by SciPy's SLSQP, and
both witnesses are checked on the full joint distribution.

Asia has wide intervals, a prevalence, a predictive value, a sensitivity that omits a parent, a
relative risk in the population and an odds ratio. The clinic has 20 variables, each entry's odds
known within a factor of 1.5, and ten such statements. A query is `cn.query` of one variable, given
up to two findings. Asia gets all of them, and the clinic a random sample. A query is *narrowed* if
the statements take at least 1% off a range. Its *ratio* is the greatest guaranteed width over the
attained width among its states. A query of the clinic gets 1 s, and 10 s if that leaves its ratio
above 1.1.

Likewise a query of Asia gets 0.5 s, and 10 s if that leaves a gap above its `tol` of 0.001.
"""

from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np

import credalnet as cn
from benchmarks._statements import asia, clinic, questions, vectors
from benchmarks._support import duration, table, timed
from credalnet.inference.statements.checks import quantity_range
from tests.inference.statement_reference import audit

MODELS, SAMPLE, WANTED, TOL = 300, 40, 1.1, 1e-3
OUTCOMES = ["exact", "open", "impossible", "undecided", "wrong bound", "broken witness"]


def widths(posterior) -> np.ndarray:
    """Return the guaranteed and the attained width of each state's range."""
    each = posterior.values()
    return np.array([[b.upper - b.lower, b.attained_upper - b.attained_lower] for b in each]).T


def ratio(posterior) -> float:
    guaranteed, attained = widths(posterior) + 1e-9
    return (guaranteed / attained).max()


def narrowed(net, answers) -> str:
    wider = net.without_statements()
    marks = [
        (
            widths(posterior)[0]
            < 0.99 * widths(cn.query(wider, *question, tol=1e-4, time_limit=0.2))[0]
        ).any()
        for question, posterior in answers
    ]
    return f"{np.mean(marks):.0%}"


def small_models() -> str:
    rows = []
    for net, subject, (least, most) in vectors():
        bounds = quantity_range(net, subject)
        ranges = (f"[{a:.6f}, {b:.6f}]" for a, b in [(least, most), (bounds.lower, bounds.upper)])
        rows.append([bounds.subject.replace("|", "given"), *ranges])
    counts = Counter(audit(seed, 1.0) for seed in range(MODELS))
    tally = table(["Random models", *OUTCOMES], [[MODELS, *(counts[each] for each in OUTCOMES)]])
    return f"{table(['Probability', 'By hand', 'Guaranteed'], rows)}\n\n{tally}"


def gap(posterior) -> float:
    return max(
        max(b.attained_lower - b.lower, b.upper - b.attained_upper) for b in posterior.values()
    )


def on_asia() -> str:
    net, answers, seconds, at_once = asia(), [], [], 0
    for question in questions(net):
        with suppress(cn.EvidenceError):
            posterior, taken = timed(partial(cn.query, net, *question, tol=TOL, time_limit=0.5))
            at_once += gap(posterior) <= TOL
            if gap(posterior) > TOL:
                posterior, taken = timed(partial(cn.query, net, *question, tol=TOL))
            answers.append((question, posterior))
            seconds.append(taken)
    gaps = np.array([gap(posterior) for _, posterior in answers])
    header = ["Asia's queries", "Narrowed", "Proved to 0.001 in 0.5 s", "In 10 s", "Widest gap"]
    row = [len(answers), narrowed(net, answers), at_once, (gaps <= TOL).sum(), f"{gaps.max():.4f}"]
    return table([*header, "Median time"], [[*row, duration(np.median(seconds))]])


def on_clinic() -> str:
    net, answers, at_once = clinic(), [], 0
    _, first = timed(lambda: cn.query(net, "age", tol=1e-3))
    for question in questions(net, SAMPLE):
        posterior = cn.query(net, *question, time_limit=1)
        at_once += ratio(posterior) <= WANTED
        if ratio(posterior) > WANTED:
            posterior = cn.query(net, *question)
        answers.append((question, posterior))
    ratios = np.array([ratio(posterior) for _, posterior in answers])
    header = ["The clinic's queries", "Narrowed", "Within 1.1 in 1 s", "In 10 s", "Median ratio"]
    row = [SAMPLE, narrowed(net, answers), at_once, (ratios <= WANTED).sum()]
    return table(
        [*header, "Worst ratio", "The first query"],
        [[*row, f"{np.median(ratios):.3f}", f"{ratios.max():.3f}", duration(first)]],
    )


def run() -> str:
    return "\n\n".join([small_models(), on_asia(), on_clinic()])
