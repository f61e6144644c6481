"""Accuracy of the credal classifiers

Measured on 37 data sets of the UCI Machine Learning Repository by one stratified 5-fold
cross-validation, with discretisation inside each fold and the default parameters unless stated.
Figures are percentages, and means weigh the data sets equally. A mean over indeterminate rows
covers the data sets that have any. The rejection rule makes the precise model abstain on as many
rows as the credal one leaves indeterminate, namely those with the lowest best posterior. In the
learning curves and the comparison at equal output size, even rows train and odd rows test.
"""

import numpy as np
import pandas as pd

from benchmarks import _uci
from benchmarks._support import DATA, table
from credalnet import classifiers as cc

FOLDS = 5
MODELS = {
    "Naive": cc.NaiveCredalClassifier(),
    "Naive, local": cc.NaiveCredalClassifier(prior="local"),
    "Naive, epsilon 0.5": cc.NaiveCredalClassifier(epsilon=0.5),
    "Naive, epsilon 0.25": cc.NaiveCredalClassifier(epsilon=0.25),
    "Likelihood": cc.LikelihoodCredalClassifier(),
    "Sequential": cc.SequentialCredalClassifier(),
    "Lazy": cc.LazyCredalClassifier(),
    "TAN, local": cc.CredalTAN(),
    "TAN, extreme": cc.CredalTAN(prior="extreme"),
    "Model averaging": cc.CredalModelAveraging(),
    "Model averaging, epsilon 1e-5": cc.CredalModelAveraging(1e-5),
    "AODE, compression": cc.CredalAODE(),
    "AODE, BMA": cc.CredalAODE("bma"),
}
SPLIT = {
    "determinacy": "Determinacy",
    "precise_determinate_accuracy": "Precise, on determinate rows",
    "precise_indeterminate_accuracy": "Precise, on indeterminate rows",
    "set_accuracy": "Set accuracy",
    "coverage": "Coverage",
    "accepted_accuracy": "Precise, on accepted rows",
    "rejected_accuracy": "Precise, on rejected rows",
}
UTILITY = {
    "precise_accuracy": "Precise accuracy",
    "discounted_accuracy": "Discounted accuracy",
    "u65": "u65",
    "u80": "u80",
}
TRAINING_ROWS = [25, 50, 100, 200, 400, 800]
DRAWS = 3
MOST_TEST_ROWS = 500


def percent(values):
    return ["-" if np.isnan(value) else f"{100 * value:.1f}" for value in values]


def means(scores, columns):
    rows = [[name, *percent(frame[list(columns)].mean())] for name, frame in scores.items()]
    return ["Classifier", *columns.values()], rows


def utilities(scores):
    header, rows = means(scores, UTILITY)
    naive_bayes = scores["Naive"].precise_accuracy
    for row, frame in zip(rows, scores.values(), strict=True):
        row += [(frame[utility] < naive_bayes - 1e-9).sum() for utility in ("u65", "u80")]
    return table([*header, "Sets with u65 below naive Bayes", "With u80 below"], rows)


def by_data_set(scores):
    naive = scores["Naive"]
    others = ["Naive, epsilon 0.5", "Likelihood", "Model averaging", "AODE, compression"]
    columns = {
        "Naive Bayes": naive.precise_accuracy,
        "Naive: determinacy": naive.determinacy,
        "Naive Bayes, determinate": naive.precise_determinate_accuracy,
        "Naive Bayes, indeterminate": naive.precise_indeterminate_accuracy,
        **{f"u65: {name}": scores[name].u65 for name in ["Naive", *others]},
    }
    frame = pd.DataFrame(columns).loc[(naive.u65 - naive.precise_accuracy).sort_values().index]
    return table(["Data", *columns], ([name, *percent(row)] for name, row in frame.iterrows()))


def halves(X):
    return np.arange(0, len(X), 2), np.arange(1, len(X), 2)[:: 1 + len(X) // (2 * MOST_TEST_ROWS)]


def learning_curves(data):
    large = [(X, y) for X, y in data.values() if len(X) >= 2 * TRAINING_ROWS[-1]]

    def indeterminacy(classifier, X, y, size):
        (train, test), rng = halves(X), np.random.default_rng(0)
        # The cuts come from the whole half: few rows give no cuts, and so nothing to doubt.
        coded = cc.MDLDiscretizer().fit(X.iloc[train], y.iloc[train]).transform(X)
        draws = [(rng.permutation(train)[:size], test) for _ in range(DRAWS)]
        return 1 - cc.evaluate(classifier, coded, y, cv=draws).scores["determinacy"]

    rows = [
        [
            name,
            *percent(
                np.mean([indeterminacy(MODELS[name], *each, size) for each in large])
                for size in TRAINING_ROWS
            ),
        ]
        for name in ("Naive", "Naive, epsilon 0.5", "TAN, local", "Model averaging")
    ]
    return (
        f"The share of indeterminate rows, by the number of training rows, over the {len(large)} "
        f"data sets that are large enough. Each is the mean of {DRAWS} draws from the training "
        f"half, whose cuts all draws share, on up to {MOST_TEST_ROWS} test rows.\n\n"
        + table(["Classifier", *map(str, TRAINING_ROWS)], rows)
    )


def at_equal_size(data):
    pairs = []
    for X, y in data.values():
        split = [halves(X)]
        epsilon = cc.evaluate(MODELS["Naive, epsilon 0.5"], X, y, cv=split).scores
        tuning = cc.tune_output_size(
            MODELS["Likelihood"], X, y, epsilon["output_size"], cv=split, tol=0.01
        )
        if epsilon["determinacy"] < 1 and tuning.reached:
            pairs.append((epsilon, tuning.evaluation.scores))
    epsilon, likelihood = (pd.DataFrame(side) for side in zip(*pairs, strict=True))
    shown = ["determinacy", "single_accuracy", "set_accuracy", "u65", "u80"]
    rows = [
        [
            name,
            f"{own.output_size.mean():.3f}",
            *percent(own[shown].mean()),
            (own.u65 > other.u65 + 1e-9).sum(),
        ]
        for name, own, other in [
            ("Naive, epsilon 0.5", epsilon, likelihood),
            ("Likelihood", likelihood, epsilon),
        ]
    ]
    header = ["Classifier", "Output size", "Determinacy", "Single accuracy", "Set accuracy"]
    return (
        f"On each data set, alpha is tuned until the output size on up to {MOST_TEST_ROWS} test "
        f"rows is within 0.01 of the epsilon variant's, which needs no test labels. The means "
        f"cover the {len(pairs)} sets on which that succeeds and some row is indeterminate.\n\n"
        + table([*header, "u65", "u80", "Sets with the better u65"], rows)
    )


def run() -> str:
    data = {name: _uci.load(DATA, name) for name in _uci.names(DATA)}
    scores = {
        name: pd.DataFrame(
            {key: cc.evaluate(model, X, y, cv=FOLDS).scores for key, (X, y) in data.items()}
        ).T
        for name, model in MODELS.items()
    }
    return "\n\n".join(
        [
            "## Where the precise model fails",
            "The precise counterpart is naive Bayes for the first six rows, and BMA for model "
            "averaging. For model averaging on 31 sets, Corani and Zaffalon (2008) report a "
            "determinacy of 77, BMA accuracies of 86 and 54, and a set accuracy of 90.",
            table(*means(scores, SPLIT)),
            "## Indeterminacy and the size of the training set",
            learning_curves(data),
            "## Likelihood and epsilon at equal output size",
            at_equal_size(data),
            "## Utility",
            utilities(scores),
            "The data sets below run from the naive credal classifier's worst loss against naive "
            "Bayes to its best gain.",
            by_data_set(scores),
        ]
    )
