"""Why a row got several classes, and how much less caution would give it one."""

from __future__ import annotations

import copy
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet.classifiers.contest import Contest, Pairs, best_among, exchanges
from credalnet.data.cases import MISSING

if TYPE_CHECKING:
    from credalnet.classifiers.base import CredalClassifier

_MOST_FEATURES = 5
_SHARE_OF_THE_DOUBT = 2 / 3
_WHOLE_DOUBT = 50.0
"""In place of the infinite doubt of a zero count, so that several of them can be ranked."""
_HALVINGS = 12
_ENTRIES_AT_ONCE = 2**20


class Caution(NamedTuple):
    """A parameter, its boldest value, and the value that a classifier has."""

    name: str
    boldest: float
    own: float

    def between(self, share: float) -> float:
        """Go a share of the way from the boldest value, on a log scale unless that is 0."""
        if self.boldest == 0:
            return share * self.own
        return self.boldest * (self.own / self.boldest) ** share


def explain(classifier: CredalClassifier, codes: Codes) -> pd.DataFrame:
    """Return the lines of `CredalClassifier.explain` for a batch of rows."""
    contest = classifier._contest(codes)
    decisions = contest.under(classifier._costs)
    sets = decisions.maximal()
    undecided = np.flatnonzero(sets.sum(axis=1) > 1)
    leaders = best_among(decisions.scores, sets)
    features: list[tuple[str, ...]] = [()] * len(codes)
    counts = features.copy()
    step = max(1, _ENTRIES_AT_ONCE // (1 + (codes.shape[1] + sets.shape[1]) * contest.shape[1]))
    for start in range(0, len(undecided) if codes.shape[1] else 0, step):
        rows = undecided[start : start + step]
        reasons = _reasons(classifier, codes[rows], sets[rows], leaders[rows])
        for row, reason in zip(rows, reasons, strict=True):
            features[row], counts[row] = reason
    columns: dict[str, Any] = {
        "classes": classifier._named(sets),
        "features": features,
        "thin_counts": counts,
    }
    if caution := classifier._caution():
        critical = np.full(len(codes), float(caution.own))
        critical[undecided] = _critical(classifier, caution, codes[undecided])
        columns[f"critical_{caution.name}"] = critical
    return pd.DataFrame(columns | classifier._explained(contest))


def _reasons(
    classifier: CredalClassifier, codes: Codes, sets: Bools, leaders: Ints
) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Name the features that carry most of each row's doubt, and the counts behind them."""
    contest, names = classifier._contest(codes), list(classifier._encoding.states)
    doubts = contest.doubts()
    wins, losses = _stakes(contest, classifier._costs, sets, leaders)
    blame = wins[:, None] * doubts.below.clip(0, _WHOLE_DOUBT)
    blame += losses[:, None] * doubts.above.clip(0, _WHOLE_DOUBT)
    reasons = []
    for row, by_feature in enumerate(blame.sum(axis=2)):
        worst_first = np.argsort(-by_feature, kind="stable")[:_MOST_FEATURES]
        before = by_feature[worst_first].cumsum() - by_feature[worst_first]
        chosen = worst_first[before < _SHARE_OF_THE_DOUBT * by_feature.sum()]
        cells = [(row, feature, blame[row, feature].argmax()) for feature in chosen]
        counts = tuple(
            _count_text(classifier, codes[row], *at[1:], doubts.matching[at], doubts.totals[at])
            for at in cells
            if codes[at[:2]] != MISSING and not math.isnan(doubts.matching[at])
        )
        reasons.append((tuple(names[feature] for feature in chosen), counts))
    return reasons


def _stakes(
    contest: Contest, costs: Floats | None, sets: Bools, leaders: Ints
) -> tuple[Floats, Floats]:
    """Return each class's share of what the leader may win against its rivals, and may lose."""
    rows, rivals = np.nonzero(sets & (np.arange(sets.shape[1]) != leaders[:, None]))
    costs = 1 - np.eye(sets.shape[1]) if costs is None else costs
    gambles = exchanges(Pairs(rows, leaders[rows], rivals), costs)
    stakes = np.zeros((2, *contest.shape))
    for side, sign in zip(stakes, (1, -1), strict=True):
        one_side = gambles._replace(gains=np.maximum(sign * gambles.gains, 0))
        terms = one_side.terms(contest.scores, contest.scores)
        np.add.at(side, rows, terms / np.maximum(terms.sum(axis=1, keepdims=True), 1e-300))
    return stakes[0], stakes[1]


def _count_text(
    classifier: CredalClassifier,
    codes: Codes,
    feature: int,
    label: int,
    matching: float,
    total: float,
) -> str:
    states = classifier._encoding.states
    names = list(states)

    def cell(name: str) -> str:
        return f"{name} = {states[name][codes[names.index(name)]]}"

    group = f"{classifier.classes_[classifier._modelled[label]]} rows"
    if conditions := classifier._conditions(names[feature]):
        group += f" with {' and '.join(map(cell, conditions))}"
    return f"{cell(names[feature])} in {matching:g} of {total:g} {group}"


def _critical(classifier: CredalClassifier, caution: Caution, codes: Codes) -> Floats:
    """Halve the range of each undecided row. Rows whose ranges agree are classified together."""

    def are_decided(share: float, rows: Ints) -> Bools:
        bolder = copy.copy(classifier)
        setattr(bolder, caution.name, caution.between(share))
        bolder._form_set()
        return bolder._contest(codes[rows]).under(bolder._costs).maximal().sum(axis=1) == 1

    shares = np.full(len(codes), np.nan)
    if len(codes):
        shares[are_decided(0.0, np.arange(len(codes)))] = 0
    for halving in range(1, _HALVINGS + 1):
        for share, rows in pd.Series(shares).groupby(shares).indices.items():
            shares[rows[are_decided(share + 0.5**halving, rows)]] += 0.5**halving
    return np.array([math.nan if math.isnan(share) else caution.between(share) for share in shares])
