"""The entries of a problem that follow a few parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet.model.constraints.blocks import SharedBlock


class Parameters(NamedTuple):
    """A vector theta, the set in which it lies, and the entries that are affine functions of it.

    Attributes
    ----------
    entries, offset : shape (entries that follow theta,)
    follower, parameter, weight : shape (terms,)
        Each term adds ``weight * theta[parameter]`` to the entry ``entries[follower]``.
    lower, upper : shape (parameters,)
    constraints, at_least, at_most : ``at_least <= constraints @ theta <= at_most``
    """

    entries: Ints
    offset: Floats
    follower: Ints
    parameter: Ints
    weight: Floats
    lower: Floats
    upper: Floats
    constraints: Floats
    at_least: Floats
    at_most: Floats

    @classmethod
    def of(cls, block: SharedBlock, source: Ints) -> Parameters:
        """See a block from the entries that hold the snapshot's entries `source`, which ascend."""
        entries = np.searchsorted(source, block.entries).clip(max=len(source) - 1)
        held, matrix = source[entries] == block.entries, block.matrix
        entry = np.arange(len(held)).repeat(np.diff(matrix.indptr))
        terms = held[entry]
        return cls(
            entries[held],
            block.offset[held],
            (held.cumsum() - 1)[entry[terms]],
            matrix.indices[terms].astype(np.int64),
            matrix.data[terms],
            *block.box,
            *block.limits,
        )

    @classmethod
    def joined(cls, parts: Sequence[Parameters]) -> Parameters:
        """Put independent parameters side by side."""
        followers = starts([len(part.entries) for part in parts])
        columns = starts([len(part.lower) for part in parts])
        shifted = []
        for part, follower, column in zip(parts, followers, columns, strict=False):
            constraints = np.zeros((len(part.at_most), columns[-1]))
            constraints[:, column : column + len(part.lower)] = part.constraints
            shifted.append(
                part._replace(
                    follower=part.follower + follower,
                    parameter=part.parameter + column,
                    constraints=constraints,
                )
            )
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    def values(self, theta: Floats) -> Floats:
        """Return the values of `entries`."""
        return self._sums(self.weight * theta[self.parameter])

    def ranges(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest values of `entries` over a box."""
        ends = self.weight * lower[self.parameter], self.weight * upper[self.parameter]
        return self._sums(np.minimum(*ends)), self._sums(np.maximum(*ends))

    def _sums(self, terms: Floats) -> Floats:
        return self.offset + np.bincount(self.follower, terms, len(self.offset))

    def slopes(self, gradient: Floats) -> Floats:
        """Turn a gradient in all the entries into one in theta."""
        terms = self.weight * gradient[self.entries][self.follower]
        return np.bincount(self.parameter, terms, len(self.lower)).astype(float, copy=False)
