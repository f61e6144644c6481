"""Carrying variables, tables and statements over to a changed graph."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.errors import LimitError, ModelError
from credalnet.model.constraints.system import Sentence
from credalnet.model.constructs.gates import NoisyMax, Rule
from credalnet.model.events import Chance
from credalnet.model.expressions import Constraint, Entry, EventConstraint, key_of
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable

if TYPE_CHECKING:
    from credalnet.model.network import CredalNetwork

_MAX_HULL_POINTS = 5_000
_EXACT = 1e-11


@dataclass(frozen=True)
class Renaming:
    """New names by the old: of variables, of parameters, and of each variable's states."""

    variables: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    states: Mapping[tuple[str, str], str] = field(default_factory=dict)


class Reworder(Protocol):
    """Gives the constraints of one statement, which an edit has moved, a sentence that fits."""

    def __call__(
        self, old: Sentence, new: Sentence, renaming: Renaming, is_whole: bool = True
    ) -> Sentence | None:
        """Return `new` with its sentence.

        Unless `is_whole`, some constraints were lost. Then return None, except where the sentence
        itself says no more in the new network, as one with a wildcard may.
        """


def rewording(before: CredalNetwork, after: CredalNetwork) -> Reworder:
    """Return what rewrites a network's sentences. Only their language can, and they know it."""
    for statement in before.statements:
        if statement.source and statement.source.reworder:
            return statement.source.reworder(before, after)
    return lambda old, new, renaming, is_whole=True: new if is_whole else None


def relinked(
    variables: Iterable[Variable], names: Mapping[str, str], known: Mapping[str, Variable]
) -> dict[str, Variable]:
    """Remake variables, parents first, by their old names. Those `known` are made already."""
    made = dict(known)
    for old in variables:
        if old.name not in made:
            parents = tuple([made[name] for name in old.parent_names])
            made[old.name] = replace(old, name=names.get(old.name, old.name), parents=parents)
    return made


def new_headings(
    variables: Iterable[Variable], made: Mapping[str, Variable], names: Mapping[str, str]
) -> dict[str, Variable]:
    """Return the new heading of each table of some old variables, by the table's old name."""
    headings: dict[str, Variable] = {}
    for old in variables:
        new = made.get(old.name)
        if isinstance(old, NoisyMax) and isinstance(new, NoisyMax):
            for cause, heading in old.mechanisms.items():
                if (key := None if cause is None else names.get(cause, cause)) in new.mechanisms:
                    headings[heading.name] = new.mechanisms[key]
        elif new and not isinstance(old, Rule) and not isinstance(new, Rule):
            headings[old.name] = new
    return headings


def moved(statement: Constraint, tables: Mapping[str, str]) -> Constraint:
    """Return a statement on other tables of the same shapes."""
    terms = {Entry(tables.get(name, name), at): w for (name, at), w in statement.terms.items()}
    return replace(statement, terms=terms)


class Reshaping(NamedTuple):
    """Where the rows and the states of a new table come from in an old one.

    Attributes
    ----------
    rows : shape (new rows, sources)
        The old rows whose hull each new row is, perhaps with repeats. -1 makes it vacuous.
    states : for each new state, the old states whose probabilities it adds up
        A state with none may take whatever the others leave.
    """

    rows: Ints
    states: Sequence[Sequence[int]]

    @classmethod
    def between(
        cls, old: Variable, new: Variable, origins: Mapping[str, Sequence[Sequence[int]]], own: str
    ) -> Reshaping:
        """Match two headings by their parents' names. Any new parent comes last.

        `origins` lists the old states of each new one, for the variables whose states changed.
        `own` is the variable that the table's states belong to.
        """
        rows = np.arange(old.row_count).reshape(*old.shape[:-1], 1)
        for axis, name in reversed(list(enumerate(old.parent_names))):
            if name not in new.parent_names:
                rows = np.concatenate(list(np.moveaxis(rows, axis, 0)), axis=-1)
            elif name in origins:
                vacuous = np.full_like(rows.take([0], axis), -1)
                padded = np.concatenate([rows, vacuous], axis)
                ends = ([each[end] if each else -1 for each in origins[name]] for end in (0, -1))
                rows = np.concatenate([padded.take(end, axis) for end in ends], axis=-1)
        rows = rows.reshape(-1, rows.shape[-1])
        states = origins.get(own, [[state] for state in range(old.row_length)])
        return cls(rows.repeat(new.row_count // len(rows), axis=0), states)

    def table(self, old: StatedTable, heading: Variable) -> StatedTable:
        """Carry the stated sets over."""
        lower, upper = (self._added(bounds) for bounds in (old.lower, old.upper))
        upper[:, [not sources for sources in self.states]] = 1.0
        hulls = {row: self._points(old, row) for row in old.vertices}
        is_short = old.lower[:, self._gone(old)].any(axis=1) | (upper.sum(axis=1) < 1 - _EXACT)
        for row in np.intersect1d(np.flatnonzero(is_short), self.rows)[:1].tolist():
            self._refuse(old, row)
        is_vacuous, first = self.rows[:, :1] < 0, self.rows[:, 0]
        new = StatedTable(
            heading, np.where(is_vacuous, 0.0, lower[first]), np.where(is_vacuous, 1, upper[first])
        )
        unlike = (lower[self.rows] != lower[first, None]) | (upper[self.rows] != upper[first, None])
        for row in np.flatnonzero(unlike.any(axis=(1, 2)) | np.isin(self.rows, [*hulls]).any(1)):
            points = np.vstack(
                [
                    hulls[source] if source in hulls else _corners(lower[source], upper[source])
                    for source in np.unique(self.rows[row]).tolist()
                ]
            )
            new.set_vertices(np.array([row]), points[polytopes.extreme_points(points)])
        return new

    def _added(self, values: Floats) -> Floats:
        sums = [values[:, list(sources)].sum(axis=1) for sources in self.states]
        return np.stack(sums, axis=1).clip(max=1.0)

    def _points(self, old: StatedTable, row: int) -> Floats:
        """Return the vertices of an old row that give no probability to a state that is gone."""
        points = old.vertices[row]
        points = points[~points[:, self._gone(old)].any(axis=1)]
        if not len(points):
            self._refuse(old, row)
        return self._added(points)

    def _gone(self, old: StatedTable) -> list[int]:
        kept = {state for sources in self.states for state in sources}
        return [state for state in range(old.heading.row_length) if state not in kept]

    def _refuse(self, old: StatedTable, row: int) -> None:
        label = old.heading.entry_label(row * old.heading.row_length + self._gone(old)[0])
        raise ModelError(
            f"{label} cannot be 0, so the state cannot just go; set that row first, or give the "
            "state that takes its probability as `into`"
        )


def _corners(lower: Floats, upper: Floats) -> Floats:
    points = polytopes.interval_vertices(*polytopes.tighten(lower, upper), _MAX_HULL_POINTS)
    if points is None:
        raise LimitError(f"a row to be merged has over {_MAX_HULL_POINTS:,} vertices; set it first")
    return points


class Carrier:
    """Moves constraints to the new tables, where that keeps their meaning.

    A constraint on a row that is copied holds for each copy. One on a row that is merged with
    others follows only if the same was said of all of them. One on events follows unless it names
    a state that is `lost`, or an entry of a table that changes its shape.
    """

    def __init__(
        self,
        headings: Mapping[str, tuple[Variable, Variable]],
        reshapings: Mapping[str, Reshaping],
        statements: Iterable[Constraint],
        lost: Collection[tuple[str, str]],
    ) -> None:
        self._headings, self._lost = headings, lost
        self._states = {
            name: {sources[0]: at for at, sources in enumerate(each.states) if len(sources) == 1}
            for name, each in reshapings.items()
        }
        # For each old row: its new rows, and which of how many merged rows it is.
        self._rows: dict[tuple[str, int], list[tuple[int, int, int]]] = {}
        for name, each in reshapings.items():
            for row, sources in enumerate(each.rows.tolist()):
                distinct = list(dict.fromkeys(sources))
                for place, source in enumerate(distinct):
                    self._rows.setdefault((name, source), []).append((row, place, len(distinct)))
        self._said_of: dict[object, set[int]] = {}
        for statement in statements:
            for new, merged in self._cases(statement) or ():
                self._said_of.setdefault(key_of(new), set()).update(at for at, _ in merged)

    def carried(self, statement: Constraint, renaming: Renaming) -> list[Constraint] | None:
        """Return what a constraint becomes, or None if it cannot follow."""
        if isinstance(statement, EventConstraint):
            return self._on_events(statement, renaming)
        if (cases := self._cases(statement)) is None:
            return None
        for new, merged in cases:
            if any(len(self._said_of[key_of(new)]) < count for _, count in merged):
                return None
        return [new for new, _ in cases]

    def _on_events(self, statement: EventConstraint, renaming: Renaming) -> list[Constraint] | None:
        weights: dict[Entry | Chance, float] = {}
        for term, weight in statement.weights.items():
            if isinstance(term, Chance):
                if any((a.variable, s) in self._lost for a in term.atoms for s in a.states):
                    return None
                weights[term.renamed(renaming.variables, renaming.states)] = weight
            elif term[0] in self._headings and term[0] not in self._states:
                weights[Entry(self._headings[term[0]][1].name, term[1])] = weight
            else:
                return None
        return [replace(statement, weights=weights)]

    def _cases(self, statement: Constraint) -> list[tuple[Constraint, set[tuple[int, int]]]] | None:
        images, merged = [], set()
        for name, position in statement.terms:
            if name not in self._headings:
                return None
            old, new = self._headings[name]
            if name not in self._states:
                images.append([Entry(new.name, position)])
                continue
            row, state = divmod(position, old.row_length)
            if state not in self._states[name] or (name, row) not in self._rows:
                return None
            state, rows = self._states[name][state], self._rows[name, row]
            images.append([Entry(new.name, at * new.row_length + state) for at, _, _ in rows])
            merged |= {(place, count) for _, place, count in rows if count > 1}
        if len(merged) > 1:
            return None
        cases = []
        for case in range(max(map(len, images), default=1)):
            entries = (each[case % len(each)] for each in images)
            terms = dict(zip(entries, statement.terms.values(), strict=True))
            cases.append((replace(statement, terms=terms), merged))
        return cases
