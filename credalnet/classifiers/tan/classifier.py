"""The credal tree-augmented naive classifier."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from credalnet._arguments import check_between, check_choice
from credalnet._arrays import Bools, Codes, Floats, log
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import (
    Contest,
    Doubts,
    Gambles,
    Pairs,
    PosteriorArrays,
    over_others,
    separate_gains,
    separate_posteriors,
)
from credalnet.classifiers.export import class_network
from credalnet.classifiers.tan.messages import (
    FeatureTree,
    LogTables,
    least_with_mass,
    log_likelihoods,
)
from credalnet.data.counts import Labels, count_complete
from credalnet.errors import ModelError
from credalnet.learning.trees import tree_parents
from credalnet.model import CredalNetwork
from credalnet.model.variables import MAX_TABLE_ENTRIES


@dataclass(eq=False, repr=False)
class CredalTAN(CredalClassifier):
    """Tree-augmented naive Bayes under a set of priors.

    Besides the class, each feature but the first has one other as a parent, in the tree of greatest
    conditional mutual information. The precise counterpart is TAN under a uniform prior of the
    same strength. A complete row costs O(classes x features).

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    s : float
        The strength of the prior, in rows.
    prior : {"local", "extreme"}
        An imprecise Dirichlet model for each distribution in the tables (Zaffalon and Fagiuoli
        2003), or all the mass on any one configuration of the class and the features (Corani and
        de Campos 2010), which is more decisive. With "extreme", a row with a gap above an observed
        feature is judged by lower bounds of the ratios, so it may keep a dominated class.

    Attributes
    ----------
    parents_ : dict
        The parent of each feature in use, or None for the root.
    """

    s: float = 1.0
    prior: Literal["local", "extreme"] = "local"

    def to_network(self) -> CredalNetwork:
        """Return the credal network of a classifier with the local prior.

        Its first variable is the class, and `to_cases` turns rows into its evidence.
        """
        states, models = self.states_, self._models
        if not models.is_local:
            raise ModelError(
                "the extreme prior ties all the tables to one configuration, "
                "so only a classifier fitted with prior='local' is a credal network"
            )
        network, target = class_network(
            self._target_name, states, self.classes_[self._modelled], models.classes, models.s
        )
        names, tree = list(states), models.tree
        for node in tree.leaves_first[::-1]:
            name, parent = names[node], self.parents_[names[node]]
            network.add_variable(
                name, states[name], [target] if parent is None else [target, parent]
            )
            entries = slice(*tree.entry_starts[node : node + 2])
            shape = network.variable(name).shape
            lower, upper = (np.exp(logs[entries]).T.reshape(shape) for logs in models.local[:2])
            network.set_intervals(name, lower, upper)
        return network

    def _check_parameters(self) -> None:
        check_between(self.s, "s", *STRENGTHS)
        check_choice(self.prior, "prior", ("local", "extreme"))

    def _learn(self, codes: Codes, labels: Labels) -> None:
        sizes, class_count = self._encoding.sizes, len(self._modelled)
        self._encoding.check_size(class_count * np.sort(sizes)[-2:].prod(), MAX_TABLE_ENTRIES)
        parents = tree_parents(codes, sizes, labels.positions, weights=labels.weights)
        self._tree = FeatureTree.of(parents, sizes)
        self._tally = _count(self._tree, codes, labels)
        names = list(self._encoding.states)
        self.parents_ = {
            name: None if parent < 0 else names[parent]
            for name, parent in zip(names, parents, strict=True)
        }

    def _form_set(self) -> None:
        self._models = _TreeSet(self._tree, *self._tally, self.s, self.prior == "local")

    def _conditions(self, feature: str) -> list[str]:
        return [] if (parent := self.parents_[feature]) is None else [parent]

    def _entries_of_a_row(self) -> int:
        return (len(self.parents_) + 1) * len(self._modelled)

    def _contest(self, codes: Codes) -> Contest:
        contest = _LocalTreeContest if self._models.is_local else _ExtremeContest
        return contest(self._models, codes)


def _count(tree: FeatureTree, codes: Codes, labels: Labels) -> tuple[Floats, Floats, Floats]:
    """Count, by class, all the cases, those of each entry of the tables, and those of each row."""
    sizes, class_count = np.diff(tree.state_starts).tolist(), labels.class_count
    matching = np.empty((tree.entry_starts[-1], class_count))
    totals = np.empty((tree.row_starts[-1], class_count))
    for node, parent in enumerate(tree.parents):
        given = codes[:, parent] if parent < codes.shape[1] else np.zeros(len(codes), codes.dtype)
        shape = (sizes[parent], sizes[node], class_count)
        family = count_complete([given, codes[:, node], labels.positions], shape, labels.weights)
        matching[slice(*tree.entry_starts[node : node + 2])] = family.reshape(-1, class_count)
        totals[slice(*tree.row_starts[node : node + 2])] = family.sum(axis=1)
    return labels.totals(), matching, totals


class _TreeSet:
    """The tables that the counts of a tree give, under priors of strength `s`."""

    def __init__(
        self,
        tree: FeatureTree,
        classes: Floats,
        matching: Floats,
        totals: Floats,
        s: float,
        is_local: bool,
    ) -> None:
        self.tree, self.s, self.is_local = tree, float(s), is_local
        self.classes, self.matching, self.totals = classes, matching, totals
        self.sizes = np.diff(tree.state_starts)
        self._row_sizes = np.repeat(self.sizes[:-1], self.sizes[tree.parents])
        self._rows = np.repeat(np.arange(len(self.totals)), self._row_sizes)

    def doubts(self, codes: Codes) -> Doubts:
        """Look up the local bounds. Below a gap, the widest of the table's entries stands in."""
        precise, firsts = self.uniform.lower, self.tree.entry_starts
        given = np.pad(codes, ((0, 0), (0, 1)))[:, self.tree.parents]
        entries = firsts[:-1] + np.maximum(given, 0) * self.sizes[:-1] + np.maximum(codes, 0)
        is_seen = ((given >= 0) & (codes >= 0))[..., None]
        below, above = (
            np.where(is_seen, widths[entries], np.maximum.reduceat(widths, firsts[:-1]))
            for widths in (precise - self.local.lower, self.local.upper - precise)
        )
        below[codes < 0] = above[codes < 0] = 0
        matching = np.where(is_seen, self.matching[entries], np.nan)
        return Doubts(below, above, matching, self.totals[self._rows[entries]])

    @cached_property
    def local(self) -> LogTables:
        totals = self.totals + self.s
        return LogTables.of(self.matching / totals[self._rows], self.s / totals, self._rows)

    @cached_property
    def without_prior(self) -> LogTables:
        """Relative frequencies. A row that has no counts is vacuous."""
        frequencies = self.matching / np.where(self.totals > 0, self.totals, 1)[self._rows]
        return LogTables.of(frequencies, (self.totals == 0).astype(float), self._rows)

    @cached_property
    def uniform(self) -> LogTables:
        """The mean of the priors: the mass s in each row, or spread evenly over the whole table."""
        parent_sizes = self.sizes[self.tree.parents]
        row_count = len(self.classes) * np.repeat(parent_sizes, parent_sizes)
        mass = self.s / (np.ones(len(row_count)) if self.is_local else row_count)[:, None]
        table = self.matching + (mass / self._row_sizes[:, None])[self._rows]
        table /= (self.totals + mass)[self._rows]
        return LogTables.of(table, np.zeros(self.totals.shape), self._rows)


class _TreeContest(Contest):
    def __init__(self, models: _TreeSet, codes: Codes) -> None:
        super().__init__(len(codes), len(models.classes))
        self._models, self._codes = models, codes

    @cached_property
    def scores(self) -> Floats:
        models = self._models
        classes = np.log(models.classes + models.s / len(models.classes))
        return classes + log_likelihoods(models.tree, models.uniform, self._codes, False)

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        classes, (least, most) = self._models.classes, self._local_likelihoods
        return log(classes) + least, np.log(classes + self._models.s) + most

    def doubts(self) -> Doubts:
        return self._models.doubts(self._codes)

    @cached_property
    def _local_likelihoods(self) -> tuple[Floats, Floats]:
        return self._likelihoods(self._models.local)

    def _likelihoods(self, tables: LogTables) -> tuple[Floats, Floats]:
        bound = partial(log_likelihoods, self._models.tree, tables, self._codes)
        return bound(False), bound(True)


class _LocalTreeContest(_TreeContest):
    def challengers(self) -> bool:
        return False

    def settle(self, gambles: Gambles) -> Bools:
        models = self._models
        return separate_gains(gambles, models.classes, models.s, *self._local_likelihoods)

    def posteriors(self) -> PosteriorArrays:
        return separate_posteriors(self._models.classes, self._models.s, *self._local_likelihoods)


class _ExtremeContest(_TreeContest):
    """The worst prior puts its mass in the rival, to help it, or in the class, to harm it.

    The local set contains this one, so its envelope serves.
    """

    def log_ratio(self, pairs: Pairs) -> Floats:
        own, rival = (pairs.rows, pairs.classes), (pairs.rows, pairs.rivals)
        least, most = self._without_prior
        # Where the second is 0 / 0 the first is 0, and fmin takes that.
        with np.errstate(invalid="ignore"):
            return np.fmin(least[own] - self.envelope[1][rival], self._harmed[own] - most[rival])

    def settle(self, gambles: Gambles) -> Bools:
        """Give the mass to each class in turn."""
        least, most = self._without_prior
        both = Gambles(gambles.rows, np.tile(gambles.gains, 2))
        terms = both.terms(np.hstack([least, self._harmed]), np.hstack([most, self.envelope[1]]))
        without, with_mass = np.split(terms, 2, axis=1)
        others = over_others(np.add, without, 0.0)
        return (others + with_mass).min(axis=1) > 0

    def challengers(self) -> Bools:
        return self.envelope[0] > -np.inf

    def posteriors(self) -> PosteriorArrays:
        lower, upper, exact = super().posteriors()
        return PosteriorArrays(lower, upper, exact & ~self._has_inner_gap)

    @cached_property
    def _without_prior(self) -> tuple[Floats, Floats]:
        classes = log(self._models.classes)
        least, most = self._likelihoods(self._models.without_prior)
        return classes + least, classes + most

    @cached_property
    def _has_inner_gap(self) -> Bools:
        """Mark the rows in which a gap is the parent of an observed feature."""
        is_gap = np.pad(self._codes < 0, ((0, 0), (0, 1)))
        return np.logical_or.reduce(is_gap[:, self._models.tree.parents] & ~is_gap[:, :-1], axis=1)

    @cached_property
    def _harmed(self) -> Floats:
        """Each class's least log joint when it has the mass, over all the configurations."""
        models = self._models
        least = least_with_mass(models.tree, models.without_prior, models.local, self._codes)
        least = np.where(self._has_inner_gap[:, None], self._local_likelihoods[0], least)
        return np.log(models.classes + models.s) + least
