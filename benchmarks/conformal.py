"""Calibrated credal classifiers beside conformal prediction

Every method gets the same five stratified folds of 37 data sets of the UCI Machine Learning
Repository, and aims at a coverage of 90%. Each holds out the same random quarter of a fold's
training rows to calibrate on. The two peers are split conformal prediction with the usual score,
the probability of the true class. Their sets can be empty, which scores 0, so each is also shown
with its likeliest class always in the set, and then with that class taken from a model of all the
training rows, as the credal classifiers take their sets. Naive Bayes has the same discretisation as
the credal classifiers, and the forest has 100 trees on the raw numbers and one-hot categories.
Figures are percentages, apart from the size, and means weigh the data sets equally.
"""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from benchmarks import _uci
from benchmarks._support import DATA, table
from credalnet import classifiers as cc
from credalnet.classifiers.evaluation.cross_validation import split

COVERAGE, HELD_OUT, FOLDS = 0.9, 0.25, 5
NAIVE_BAYES = cc.NaiveCredalClassifier(epsilon=0)
CREDAL = {
    "AODE": cc.CredalAODE(),
    "model averaging": cc.CredalModelAveraging(),
    "naive, epsilon 0.25": cc.NaiveCredalClassifier(epsilon=0.25),
    "naive": cc.NaiveCredalClassifier(),
    "TAN": cc.CredalTAN(),
}
METRICS = {
    "Coverage": cc.coverage,
    "Determinacy": cc.determinacy,
    "u65": cc.u65,
    "u80": cc.u80,
    "Size": cc.output_size,
}


def split_conformal(name, model, X, y, train, test):
    """Return a peer's sets for the test rows, in each of its forms."""

    def posteriors(fitted, rows):
        found = pd.DataFrame(fitted.predict_proba(X.iloc[rows]), columns=fitted.classes_)
        return found.reindex(columns=range(y.max() + 1), fill_value=0).to_numpy()

    held_out, rest = np.split(
        np.random.default_rng(0).permutation(train), [round(HELD_OUT * len(train))]
    )
    part, whole = (clone(model).fit(X.iloc[rows], y[rows]) for rows in (rest, train))
    of_truth = np.sort(posteriors(part, held_out)[np.arange(len(held_out)), y[held_out]])
    misses = int((len(held_out) + 1) * (1 - COVERAGE) + 1e-9)
    seen, one_class = posteriors(part, test), np.eye(y.max() + 1, dtype=bool)
    sets = seen >= (of_truth[misses - 1] if misses else 0)
    likeliest = one_class[posteriors(whole, test).argmax(axis=1)]
    return {
        f"Conformal {name}": sets,
        f"Conformal {name}, never empty": sets | one_class[seen.argmax(axis=1)],
        f"Conformal {name}, with all rows' class": sets | likeliest,
        f"Plain {name}": likeliest,
    }


def scores_on(name):
    X, labels = _uci.load(DATA, name)
    cases, folds = split(NAIVE_BAYES, X, labels, FOLDS, 0)
    X, y, classes = cases.table, cases.labels, np.arange(cases.labels.max() + 1)
    forest = RandomForestClassifier(random_state=0)
    by_fold = [
        split_conformal("naive Bayes", NAIVE_BAYES, X, y, *fold)
        | split_conformal("forest", forest, pd.get_dummies(X).rename(columns=str), y, *fold)
        for fold in folds
    ]
    order = np.argsort(np.concatenate([test for _, test in folds]))
    sets = {key: np.concatenate([each[key] for each in by_fold])[order] for key in by_fold[0]}
    target = pd.Categorical(y, classes)
    for key, classifier in CREDAL.items():
        calibrated = cc.CalibratedCredalClassifier(classifier, COVERAGE, held_out=HELD_OUT)
        sets[f"Calibrated {key}"] = cc.evaluate(calibrated, X, target, cv=folds).sets
    return pd.DataFrame(
        {title: {key: f(y, sets[key], classes) for key in sets} for title, f in METRICS.items()}
    )


def run() -> str:
    scores = pd.concat({name: scores_on(name) for name in _uci.names(DATA)})
    means, u65 = scores.groupby(level=1, sort=False).mean(), scores.u65.unstack()
    wins = u65.gt(u65["Conformal naive Bayes"], axis=0).sum()
    rows = [
        [name, *(f"{100 * value:.1f}" for value in row[:-1]), f"{row.Size:.2f}", wins[name]]
        for name, row in means.iterrows()
    ]
    shown = ["Calibrated AODE", "Conformal naive Bayes", "Conformal forest"]
    by_data = [
        [
            name,
            *(
                f"{100 * scores.loc[(name, key), m]:.1f}"
                for key in shown
                for m in ("Coverage", "u65")
            ),
        ]
        for name in u65.index
    ]
    return "\n\n".join(
        [
            table(["Method", *METRICS, "Sets with u65 above conformal naive Bayes"], rows),
            "The guarantee is for the mean over draws of the data, so the coverage on a single "
            "data set may fall short of it.",
            table(["Data", *(f"{k}: {m}" for k in shown for m in ("coverage", "u65"))], by_data),
        ]
    )
