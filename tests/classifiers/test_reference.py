"""The counts of other implementations on the UCI data: even rows train and odd rows test."""

import pandas as pd
import pytest

from benchmarks import _uci
from credalnet import classifiers as cc
from tests.classifiers.problems import as_published

pytestmark = pytest.mark.external

MODELS = {
    "ncc": cc.NaiveCredalClassifier(),
    "ncc_local": cc.NaiveCredalClassifier(prior="local"),
    "ncc_eps0.95": cc.NaiveCredalClassifier(epsilon=0.95),
    "ncc_eps0.5": cc.NaiveCredalClassifier(epsilon=0.5),
    "ncc2_nonmar_train": cc.NaiveCredalClassifier(conservative_train=True),
    "cma_eps0.1": cc.CredalModelAveraging(epsilon=0.1),
    "likelihood_alpha0.5": cc.LikelihoodCredalClassifier(alpha=0.5),
    "bma_aode": cc.CredalAODE("bma"),
    "comp_aode": cc.CredalAODE("compression"),
}
COUNTS = ["determinate", "determinate_correct", "indeterminate_correct", "total_output_size"]


def outcome(classifier, X, y):
    as_published(classifier)
    truth, sets = y.iloc[1::2], classifier.fit(X.iloc[::2], y.iloc[::2]).predict_set(X.iloc[1::2])
    sizes = sets.sum(axis=1)
    hits = (sets & (truth.to_numpy()[:, None] == classifier.classes_)).any(axis=1)
    counts = [(sizes == 1).sum(), hits[sizes == 1].sum(), hits[sizes > 1].sum(), sizes.sum()]
    return counts, [metric(truth, sets, classifier.classes_) for metric in (cc.u65, cc.u80)]


@pytest.mark.parametrize("model", MODELS)
def test_every_reference_count(data, model):
    reference = pd.read_csv(data / "uci" / "reference.csv")
    assert set(reference.model) == set(MODELS)
    classifier, wrong = MODELS[model], []
    for row in reference[reference.model == model].itertuples():
        counts, utilities = outcome(classifier, *_uci.load(data, row.dataset))
        found = [len(classifier.states_), len(classifier.classes_), *counts, *utilities]
        expected = [getattr(row, name) for name in ["features", "classes", *COUNTS, "u65", "u80"]]
        if found != pytest.approx(expected, abs=6e-5, rel=0):
            wrong.append((row.dataset, found, expected))
    assert not wrong


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vote", [193, 179, 24, 241]),
        ("breast.cancer", [110, 84, 33, 176]),
        ("hepatitis", [39, 36, 38, 115]),
        ("colic", [0, 0, 184, 368]),
    ],
)
def test_jncc2_counts_with_all_gaps_conservative(data, name, expected):
    classifier = cc.NaiveCredalClassifier(conservative_train=True, conservative_test=True)
    assert outcome(classifier, *_uci.load(data, name))[0] == expected


@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("soybean", cc.LikelihoodCredalClassifier()),
        ("soybean", cc.SequentialCredalClassifier()),
        ("splice", cc.LazyCredalClassifier()),
    ],
)
def test_a_default_classifier_is_not_confidently_wrong(data, name, classifier):
    scores = cc.evaluate(classifier, *_uci.load(data, name), cv=3).scores
    assert scores["determinacy"] > 0.9 and scores["single_accuracy"] > 0.9
