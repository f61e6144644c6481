"""Closed forms for the rows that observe all that bears on the class in a network.

Suppose that a row observes the class's parents, and each child of the class together with that
child's other parents, unless nothing is observed at or below the child. All the other tables then
cancel, and P(class | row) is in proportion to one row of the class's table times one entry of each
such child's table. If no constraint links two rows, each class's entries vary on their own, so the
bounds of the entries give those of the likelihood.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from credalnet._arrays import Bools, Codes, Floats, Ints, log
from credalnet.classifiers.contest import Contest, Doubts, Gambles, PosteriorArrays
from credalnet.data.cases import MISSING
from credalnet.model import CredalNetwork, Variable


class Tables:
    """A network's tables, as the rows of a classifier look them up.

    Parameters
    ----------
    classes : shape (classes,)
        The state of the `target` that each class is.
    features
        The variables that the columns of the codes stand for.
    """

    def __init__(
        self, network: CredalNetwork, target: str, classes: Ints, features: Sequence[str]
    ) -> None:
        self.snapshot = snapshot = network.without_event_statements().expanded().snapshot()
        self.target, self.classes = target, classes
        self._columns = {name: at for at, name in enumerate(features)}
        # An entry that must be 0 can make a row impossible, which only the engine can tell.
        self.has_closed_form = (
            network.is_plain
            and not network.event_statements
            and not snapshot.blocks
            and all(name != target for name, _ in snapshot.vertices)
            and bool((snapshot.upper > 0).all())
        )

    def informed(self, codes: Codes) -> dict[Variable, Bools]:
        """Mark the rows that observe something at or below each variable, the class included."""
        variables = self.snapshot.variables
        marks = {name: self.observes(codes, name) for name in variables}
        for name in reversed(list(variables)):
            for parent in variables[name].parent_names:
                marks[parent] |= marks[name]
        return {variables[name]: rows for name, rows in marks.items()}

    def observes(self, codes: Codes, *names: str) -> Bools:
        """Mark the rows that observe all of some variables. The class counts as observed."""
        marks = np.ones(len(codes), bool)
        for name in set(names) - {self.target}:
            marks &= name in self._columns and codes[:, self._columns[name]] != MISSING
        return marks

    def are_closed(self, codes: Codes) -> Bools:
        """Mark the rows for which the closed forms hold."""
        marks = np.full(len(codes), self.has_closed_form)
        for variable, is_informed in self.informed(codes).items():
            if self.target in (family := _family(variable)):
                marks &= ~is_informed | self.observes(codes, *family)
        return marks

    def entries(self, codes: Codes, variable: Variable) -> Ints:
        """Find a table's entry for each row and class. A gap counts as the first state."""
        within = np.zeros((len(codes), len(self.classes)), np.int64)
        for name, size in zip(_family(variable), variable.shape, strict=True):
            within *= size
            if name == self.target:
                within += self.classes
            elif name in self._columns:
                within += np.maximum(codes[:, [self._columns[name]]], 0)
        return within

    def table(self, values: Floats, variable: Variable) -> Floats:
        """Return one table's part of a flat array."""
        return values[self.snapshot.entries(variable.name)]

    def doubts(self, codes: Codes, counts: Mapping[str, Floats]) -> Doubts:
        """Charge a table's doubt to its variable if the row observes that, or else to its parents.

        Where a row does not single out an entry, the table's widest stands in.
        """
        snapshot = self.snapshot
        below, above = np.zeros((2, *codes.shape, len(self.classes)))
        matching, totals = np.full((2, *below.shape), np.nan)
        centre = log(np.maximum(snapshot.centre, np.finfo(float).tiny))
        widths = centre - log(snapshot.lower), log(snapshot.upper) - centre
        widths[0][snapshot.upper == 0] = 0
        for variable, is_informed in self.informed(codes).items():
            family, entries = _family(variable), self.entries(codes, variable)
            is_whole = self.observes(codes, *family)
            matters = is_informed & (self.target in family or ~is_whole)
            is_own = self.observes(codes, variable.name) & (variable.name != self.target)
            for name in filter(self._columns.__contains__, family):
                is_charged = matters & self.observes(codes, name) & (is_own == (name == family[-1]))
                for doubt, width in zip((below, above), widths, strict=True):
                    table = self.table(width, variable)
                    looked_up = np.where(is_whole[:, None], table[entries], table.max())
                    doubt[is_charged, self._columns[name]] += looked_up[is_charged].clip(0)
            if variable.name in counts and self.target in variable.parent_names:
                seen, at = counts[variable.name], entries[is_whole]
                place = is_whole, self._columns[variable.name]
                matching[place] = seen.ravel()[at]
                totals[place] = seen.sum(axis=-1).ravel()[at // seen.shape[-1]]
        return Doubts(below, above, matching, totals)


class BlanketContest(Contest):
    """The classes of rows for which `Tables.are_closed` holds."""

    def __init__(self, tables: Tables, codes: Codes) -> None:
        super().__init__(len(codes), len(tables.classes))
        snapshot = tables.snapshot
        sides = snapshot.lower, snapshot.centre, snapshot.upper
        likelihoods = np.zeros((len(sides), *self.shape))
        for variable, is_informed in tables.informed(codes).items():
            if variable.name == tables.target:
                entries = tables.entries(codes, variable)
                self._lower, self._centre, self._upper = (
                    tables.table(side, variable)[entries] for side in sides
                )
            elif tables.target in variable.parent_names:
                entries = tables.entries(codes, variable)
                for logs, side in zip(likelihoods, sides, strict=True):
                    logs += np.where(
                        is_informed[:, None], log(tables.table(side, variable))[entries], 0
                    )
        self._least, self._precise, self._most = likelihoods

    @cached_property
    def scores(self) -> Floats:
        return log(self._centre) + self._precise

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        """It gives the ratios, since intervals let one class be least while another is greatest."""
        return log(self._lower) + self._least, log(self._upper) + self._most

    def challengers(self) -> bool:
        return False

    def settle(self, gambles: Gambles) -> Bools:
        terms = gambles.terms(self._least, self._most)
        return np.vecdot(self._cheapest(gambles.rows, terms), terms) > 0

    def posteriors(self) -> PosteriorArrays:
        """The worst prior for a class gives it least, and the likeliest of the others most."""
        rows, bounds = np.arange(self.shape[0]), np.empty((2, *self.shape))
        for position in range(self.shape[1]):
            for side, sign in zip(bounds, (1.0, -1.0), strict=True):
                gains = np.full(self.shape, -sign)
                gains[:, position] = sign
                terms = Gambles(rows, gains).terms(self._least, self._most)
                order = terms.copy()
                order[:, position] = sign * np.inf
                joints = self._cheapest(rows, order) * np.abs(terms)
                total = joints.sum(axis=1)
                # If all can be zero, the class has everything or nothing in the other models.
                side[:, position] = sign < 0 or self.shape[1] == 1
                np.divide(joints[:, position], total, out=side[:, position], where=total > 0)
        return PosteriorArrays(bounds[0], bounds[1], np.ones(len(rows), bool))

    def _cheapest(self, rows: Ints, costs: Floats) -> Floats:
        """Return the class probabilities that give the spare mass to the cheapest classes first."""
        prior, order = self._lower[rows], np.argsort(costs, axis=1)
        places = np.arange(len(rows))[:, None], order
        room, spare = (self._upper[rows] - prior)[places], 1 - prior.sum(axis=1, keepdims=True)
        prior[places] += np.clip(spare - (room.cumsum(axis=1) - room), 0, room)
        return prior


def _family(variable: Variable) -> tuple[str, ...]:
    return (*variable.parent_names, variable.name)
