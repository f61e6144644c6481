"""Speed of the credal classifiers

Even rows of a UCI data set train and odd rows test. The first table compares with scikit-learn's
`CategoricalNB` in the same run, on the same array of integer codes; the MDL cuts come from the
training half, and finding them is not timed. Each time is the median of 15 calls, and each ratio is
to `CategoricalNB`. The second table starts from letter's raw measurements, so its times include
discretisation. The third repeats letter's rows to a million; its memory is the peak that the call
allocates, the 26 MB of its answer included. The last gives every mistake on letter a random cost
from 1 to 10, and explains the rows under equal costs.
"""

import tracemalloc
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB

from benchmarks import _uci
from benchmarks._support import DATA, duration, median_seconds, table, timed
from credalnet import classifiers as cc

REPEATS = 15
FAST = [
    cc.NaiveCredalClassifier(),
    cc.NaiveCredalClassifier(prior="local"),
    cc.NaiveCredalClassifier(epsilon=0.5),
    cc.CredalModelAveraging(),
]
OTHERS = [
    cc.NaiveCredalClassifier(conservative_train=True, conservative_test=True),
    cc.LikelihoodCredalClassifier(),
    cc.LikelihoodCredalClassifier(semi_supervised=False),
    cc.SequentialCredalClassifier(),
    cc.LazyCredalClassifier(),
    cc.CredalTAN(),
    cc.CredalTAN(prior="extreme"),
    cc.CredalAODE(),
    cc.CredalAODE("bma"),
    cc.CredalNetworkClassifier(),
    cc.CalibratedCredalClassifier(cc.CredalAODE()),
]


def label(classifier):
    return f"`{' '.join(repr(classifier).split())}`"


def against_categorical_nb(name):
    X, y = _uci.load(DATA, name)
    cases = cc.NaiveCredalClassifier().fit(X.iloc[::2], y.iloc[::2]).to_cases(X)
    codes = np.column_stack([cases[column].cat.codes for column in cases]).astype(np.int64)
    train, test, labels = codes[::2].copy(), codes[1::2].copy(), y.cat.codes.to_numpy()[::2]
    peer = CategoricalNB(min_categories=codes.max(axis=0) + 1)
    peer_fit = median_seconds(partial(peer.fit, train, labels), REPEATS)
    peer_predict = median_seconds(partial(peer.predict, test), REPEATS)
    yield name, "`CategoricalNB`", duration(peer_fit), "", duration(peer_predict), ""
    for classifier in FAST:
        fit = median_seconds(partial(classifier.fit, train, labels), REPEATS)
        predict = median_seconds(partial(classifier.predict_set, test), REPEATS)
        times = duration(fit), f"{fit / peer_fit:.2f}", duration(predict)
        yield "", label(classifier), *times, f"{predict / peer_predict:.2f}"


def on_letter(classifier):
    X, y = _uci.load(DATA, "letter")
    classifier.fit(X.iloc[:500], y.iloc[:500]).predict_set(X.iloc[:20])
    fit = timed(partial(classifier.fit, X.iloc[::2], y.iloc[::2]))[1]
    predict = timed(partial(classifier.predict_set, X.iloc[1::2]))[1]
    return label(classifier), duration(fit), duration(predict)


def on_a_million_rows(classifier):
    X, y = _uci.load(DATA, "letter")
    many = X.iloc[np.arange(1_000_000) % len(X)]
    classifier.fit(X.iloc[::2], y.iloc[::2])
    tracemalloc.start()
    seconds = timed(partial(classifier.predict_set, many))[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return label(classifier), duration(seconds), f"{peak / 1e6:.0f} MB"


def on_decisions(classifier):
    X, y = _uci.load(DATA, "letter")
    train, rows = (X.iloc[::2], y.iloc[::2]), X.iloc[1:400:2]
    costs = np.random.default_rng(0).uniform(1, 10, (26, 26)) * (1 - np.eye(26))
    costly = clone(classifier).set_params(costs=costs).fit(*train)
    calls = costly.predict_set, classifier.fit(*train).explain
    for call in calls:
        call(rows[:20])
    return label(classifier), *(duration(timed(partial(call, rows))[1]) for call in calls)


def run() -> str:
    compared = [row for n in ("letter", "splice", "segment") for row in against_categorical_nb(n)]
    large = [FAST[0], FAST[-1], cc.CredalTAN(), cc.CredalAODE()]
    return "\n\n".join(
        [
            table(["Data", "Classifier", "`fit`", "Ratio", "`predict_set`", "Ratio"], compared),
            table(["On letter", "`fit`", "10,000 test rows"], map(on_letter, FAST + OTHERS)),
            table(["A million rows", "`predict_set`", "Memory"], map(on_a_million_rows, large)),
            table(
                ["200 rows", "`predict_set` with costs", "`explain`"],
                map(on_decisions, FAST + OTHERS[:-1]),
            ),
        ]
    )
