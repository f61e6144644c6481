"""Rules for the MONK problems

Each problem labels the 432 combinations of six features by a rule. The training rows are drawn at
random without replacement, and in the third problem 5% of them get the wrong label. Accuracy is on
all 432 combinations, as is usual for these problems, and also on those that were not drawn. Each
line is the mean of 30 draws, with `RuleClassifier` at its defaults. The published figures are the
means reported for algorithmic inference on the same problems.
"""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks._support import duration, table, timed
from credalnet.stats import RuleClassifier

DRAWS = 30
X = pd.DataFrame(
    product(*(range(1, size + 1) for size in (3, 3, 2, 3, 4, 2))),
    columns=[f"a{number}" for number in range(1, 7)],
)
PROBLEMS = {
    "MONK 1": ((X.a1 == X.a2) | (X.a5 == 1), 124, 0.0, 99.99),
    "MONK 2": ((X == 1).sum(axis=1) == 2, 169, 0.0, 72.6),
    "MONK 3": ((X.a5 == 3) & (X.a4 == 1) | (X.a5 != 4) & (X.a2 != 3), 122, 0.05, 80.5),
}


def trial(problem, seed, **settings):
    """Return the accuracy on all rows and on new ones, the determinacy, the length and the time."""
    truth, size, noise, _ = PROBLEMS[problem]
    rows = np.random.default_rng(seed).permutation(len(X))[:size]
    labels = truth.to_numpy()[rows] ^ (np.arange(size) < round(noise * size))
    rules, seconds = timed(lambda: RuleClassifier(**settings).fit(X.iloc[rows], labels))
    is_right, is_single = rules.predict(X) == truth.to_numpy(), rules.predict_set(X).sum(1) == 1
    length = sum(rule.count(" and ") + 1 for rule in rules.rules_[True])
    shares = is_right, np.delete(is_right, rows), is_single, is_right[is_single]
    return *(100 * share.mean() for share in shares), length, seconds


def run() -> str:
    rows = []
    for name, (*_, published) in PROBLEMS.items():
        *means, seconds = np.mean([trial(name, seed) for seed in range(DRAWS)], axis=0)
        rows.append([name, published, *(f"{mean:.2f}" for mean in means), duration(seconds)])
    header = ["Problem", "Published", "Accuracy", "On new rows", "Determinacy", "Single accuracy"]
    return table([*header, "Conditions of the positive class", "`fit`"], rows)
