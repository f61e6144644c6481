"""One-dependence estimators: in each, one feature joins the class as a parent of all the others."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax

from credalnet._arrays import Codes, Floats, Ints, starts
from credalnet._jit import kernel
from credalnet.data.counts import Labels
from credalnet.data.slots import Slots, joint_groups


class Spodes:
    """The estimators of all the features, under BDeu priors of strength `s`."""

    def __init__(self, codes: Codes, labels: Labels, slots: Slots, s: float) -> None:
        sizes, class_count = slots.sizes, labels.class_count
        self._starts = starts(sizes)
        features = np.repeat(np.arange(len(sizes)), sizes)
        classes = labels.totals() + s / class_count
        states = np.delete(np.arange(len(slots.columns)), slots.gaps)
        # log P(child state | parent state, class). In place of its own probability, a parent state
        # has its log joint with the class.
        self._logs = np.empty((len(features), len(features), class_count))
        for feature, size in enumerate(sizes):
            own, prior = slice(*self._starts[feature : feature + 2]), s / (class_count * size)
            groups = joint_groups(codes[:, feature], labels.positions, class_count)
            counts = slots.count(codes, groups, size * class_count, labels.weights)[states]
            block = self._logs[own]
            block[:] = counts.reshape(-1, size, class_count).swapaxes(0, 1)
            totals = np.add.reduceat(block, self._starts[:-1], axis=1) + prior
            block += prior / sizes[features, None]
            block /= totals[:, features]
            block[:, own] = (classes * totals[:, feature] / totals[:, feature].sum(axis=0))[:, None]
            np.log(block, out=block)

    def log_posteriors(self, codes: Codes, parents: Ints) -> Floats:
        """Return log P(class | row) in the parents' estimators, shape (rows, parents, classes)."""
        return log_softmax(_log_joints(codes, self._starts, parents, self._logs), axis=2)


@kernel
def _log_joints(codes: Codes, offsets: Ints, parents: Ints, logs: Floats) -> Floats:
    """Leave out the children that are gaps, and sum over the states of a parent that is one."""
    class_count = logs.shape[2]
    joints = np.full((len(codes), len(parents), class_count), -np.inf)
    total = np.empty(class_count)
    for at, parent in enumerate(parents):
        for row in range(len(codes)):
            first, stop = offsets[parent], offsets[parent + 1]
            if codes[row, parent] >= 0:
                first += codes[row, parent]
                stop = first + 1
            for given in range(first, stop):
                for label in range(class_count):
                    total[label] = logs[given, given, label]
                for child in range(codes.shape[1]):
                    if child != parent and codes[row, child] >= 0:
                        state = offsets[child] + codes[row, child]
                        for label in range(class_count):
                            total[label] += logs[given, state, label]
                for label in range(class_count):
                    if given > first:
                        total[label] = np.logaddexp(total[label], joints[row, at, label])
                    joints[row, at, label] = total[label]
    return joints
