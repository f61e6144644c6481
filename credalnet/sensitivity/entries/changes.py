"""The smallest change to one entry, or to one table, that brings a posterior to a goal.

``P(event | e) <= goal`` says that ``P(event, e) - goal * P(e) <= 0``, which is linear in any one
table. So an entry's change has a closed form, and a table's is a root.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet import polytopes
from credalnet._arguments import as_count
from credalnet._arrays import Floats
from credalnet._results import Listed, View, figure, plain
from credalnet.errors import ModelError, suggest
from credalnet.model import CredalNetwork
from credalnet.model.constructs.gates import owner_of
from credalnet.model.perturbations import Neighbourhood
from credalnet.sensitivity.entries.slopes import IMPOSSIBLE, Slopes, covary
from credalnet.sensitivity.roots import first_root

if TYPE_CHECKING:
    import pandas as pd

_OVERSHOOT = 1e-12
"""Changes aim this far past the goal, so that rounding does not leave them short of it."""


@dataclass(frozen=True, eq=False)
class TableChange:
    """A new table for one variable.

    Attributes
    ----------
    variable : str
    table : shape (parents..., states)
        For a noisy effect, it holds the strengths of the cause that `sentence` names, or the leak.
    size : float
        The largest absolute change of any entry.
    sentence : str
    """

    variable: str
    table: Floats = field(repr=False)
    size: float
    sentence: str
    _original: CredalNetwork = field(repr=False)
    _heading: str = field(repr=False)

    @cached_property
    def network(self) -> CredalNetwork:
        """The network with this change made."""
        network = self._original.copy()
        network.set_table(self._heading, self.table)
        return network


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Listed[TableChange]):
    """A sequence of changes, smallest first, any one of which meets a goal.

    Each has a `variable`, its new `table`, a `size`, a `sentence` and the changed `network`.

    Attributes
    ----------
    goal : str
    already_met : bool
        If so there are no changes. Otherwise none means that no change of that kind suffices.
    within : {"entry", "table"}
    """

    _items: tuple[TableChange, ...]
    goal: str
    already_met: bool
    within: str

    def view(self) -> View:
        if self.already_met:
            return View(f"{self.goal} holds already.")
        if not self._items:
            return View(f"No change to one {self.within} gives {self.goal}.")
        rows = [(f"{change.size:.4g}", change.sentence) for change in self._items]
        title = f"The smallest changes to one {self.within} that give {self.goal}; any one will do:"
        return View(title, ("size", "change"), rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the goal, and the changes as ``entry_changes`` or ``table_changes``."""
        changes = [plain(change) | {"table": change.table.tolist()} for change in self]
        return {
            "goal": self.goal,
            "already_met": self.already_met,
            f"{self.within}_changes": changes,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return each change's variable, size and sentence."""
        import pandas as pd

        rows = [(change.variable, change.size, change.sentence) for change in self._items]
        return pd.DataFrame(rows, columns=["variable", "size", "sentence"])


def smallest_changes(
    slopes: Slopes,
    at_most: float | None,
    at_least: float | None,
    within: str,
    factors: Iterable[str] | None,
    keep_zeros: bool,
    top: int,
) -> Changes:
    if (at_most is None) == (at_least is None):
        raise ModelError("give the goal as one of `at_most` and `at_least`")
    goal, sign = (at_least, -1) if at_most is None else (at_most, 1)
    if not (isinstance(goal, Real) and 0 <= goal <= 1):
        raise ModelError(f"the goal must be between 0 and 1, not {goal!r}")
    if within not in (searches := {"entry": _to_entries, "table": _to_tables}):
        raise ModelError(f"a change cannot be within {within!r}; {suggest(within, searches)}")
    reach = Neighbourhood(slopes.network, "additive", factors, keep_zeros).at(1.0)
    aim = float(np.clip(goal - sign * _OVERSHOOT * (goal + slopes.value / 100), 0, 1))
    met = sign * (slopes.value - goal) <= 0
    found = () if met else searches[within](slopes, aim, reach.lower, reach.upper)
    statement = f"{slopes.label} {'<=' if sign > 0 else '>='} {figure(goal)}"
    return Changes(tuple(islice(found, as_count(top, "top", 1))), statement, met, within)


def _to_entries(slopes: Slopes, aim: float, lower: Floats, upper: Floats) -> Iterator[TableChange]:
    entries, gap = slopes.distinct(), aim - slopes.value
    old, growth = slopes.snapshot.centre[entries], slopes.growth[entries]
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = gap / (slopes.derivative[entries] - gap * growth)
        new = (old + steps).clip(lower[entries], upper[entries])
        sizes = np.abs(new - old)
        fits = np.abs(new - old - steps) <= 100 * _OVERSHOOT * sizes + np.spacing(old)
        reaches = fits & (1 + growth * steps > IMPOSSIBLE)
    order = np.flatnonzero(reaches)[np.argsort(sizes[reaches], kind="stable")]
    for entry, before, after in zip(entries[order].tolist(), old[order], new[order], strict=True):
        variable, position = slopes.locate(entry)
        table = slopes.network.table(variable.name)
        row, state = divmod(position, len(variable.states))
        rows = table.reshape(-1, len(variable.states))
        rows[row] = covary(rows[row], state, after)
        verb, label = "Raise" if after > before else "Lower", variable.entry_label(position)
        sentence = f"{verb} {label} from {figure(before)} to {figure(after)}"
        size = float(abs(after - before))
        yield TableChange(owner_of(variable), table, size, sentence, slopes.network, variable.name)


def _to_tables(slopes: Slopes, aim: float, lower: Floats, upper: Floats) -> Iterator[TableChange]:
    snapshot, excess = slopes.snapshot, slopes.value - aim
    costs = (slopes.joint - aim * slopes.evidence) / excess  # The change must cost -1.
    matters = np.logical_or.reduceat(slopes.derivative != 0, snapshot.entry_start[:-1])
    changes = []
    for name in np.array(list(snapshot.variables), object)[matters]:
        old, cost, low, high, evidence = (
            flat[snapshot.entries(name)].reshape(-1, len(snapshot.variables[name].states))
            for flat in (snapshot.centre, costs, lower, upper, slopes.evidence)
        )
        new = _nearest_table(old, cost, low, high)
        if new is not None and 1 + np.vdot(evidence, new - old) > IMPOSSIBLE:
            moved = np.abs(new - old)
            count = np.count_nonzero(moved > 1e-9 * moved.max())
            heading, size = snapshot.variables[name], float(moved.max())
            what = f"the table of {name}" if owner_of(heading) == name else heading.label
            sentence = f"Move {count:,} entries of {what} by up to {size:.6g}"
            table = new.reshape(heading.shape)
            changes.append(
                TableChange(owner_of(heading), table, size, sentence, slopes.network, name)
            )
    return iter(sorted(changes, key=lambda change: change.size))


def _nearest_table(old: Floats, cost: Floats, lower: Floats, upper: Floats) -> Floats | None:
    """Return the table, by rows, with the least largest change that costs -1, if there is one."""
    order = np.argsort(cost, axis=1)
    rising = np.take_along_axis(cost, order, axis=1)
    level = 1e-13 * np.abs(cost).max(axis=1, keepdims=True)

    def cheapest(size: float) -> Floats:
        low, high = np.maximum(old - size, lower), np.minimum(old + size, upper)
        # Mass fills the cheapest states first, and runs out at a marginal cost. Entries of that
        # cost move only as far as the row's total needs.
        filled = np.take_along_axis(high - low, order, axis=1).cumsum(axis=1)
        full = (filled[:, :-1] < 1 - low.sum(axis=1, keepdims=True)).sum(axis=1, keepdims=True)
        above = cost - np.take_along_axis(rising, full, axis=1)
        table = np.where(above < -level, high, np.where(above > level, low, old))
        end = np.where(table.sum(axis=1, keepdims=True) < 1, high, low)
        end = np.where(np.abs(above) <= level, end, table)
        return polytopes.interval_centre(np.minimum(table, end), np.maximum(table, end))

    def surplus(size: float) -> float:
        return float(-np.vdot(cost, cheapest(size) - old) - 1 + _OVERSHOOT / 100)

    return cheapest(first_root(surplus, 1.0)) if surplus(1.0) >= 0 else None
