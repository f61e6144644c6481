"""The entries that can swing a posterior most, ranked as for a tornado chart."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from credalnet._arguments import as_count
from credalnet._results import Listed, View, figure, plain
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.sensitivity.entries.slopes import Slopes

if TYPE_CHECKING:
    import pandas as pd


class Bar(NamedTuple):
    """One entry, its value and range, and the posterior at each end of that range."""

    entry: str
    value: float
    low: float
    high: float
    at_low: float
    at_high: float
    derivative: float


@dataclass(frozen=True, eq=False, repr=False)
class Tornado(Listed[Bar]):
    """A sequence of bars, widest first: (entry, value, low, high, at_low, at_high, derivative).

    Attributes
    ----------
    label : str
        The posterior's name.
    value : float
        The posterior in the network itself, or in the central one of a credal network.
    epsilon : float or None
    perturbation : str or None
        Both are None for a credal network, whose entries have ranges of their own.
    notes : tuple of str
    """

    _items: tuple[Bar, ...]
    label: str
    value: float
    epsilon: float | None
    perturbation: str | None
    notes: tuple[str, ...]

    def view(self) -> View:
        opening = f"{self.label} is {figure(self.value)}"
        if self.perturbation is None:
            opening += " in a central network.\nWithin the model's own ranges, "
        else:
            opening += f".\nUnder {kind_of(self.perturbation)} with epsilon {self.epsilon:g}, "
        if not self._items:
            return View(f"{opening}no single entry moves it.", remarks=self.notes)
        rows = [
            (
                bar.entry,
                bar.value,
                f"{figure(bar.low, 4)} to {figure(bar.high, 4)}",
                f"{figure(bar.at_low, 4)} to {figure(bar.at_high, 4)}",
                f"{bar.derivative:.4g}",
            )
            for bar in self._items
        ]
        title = f"{opening}the entry that moves it most is {self._items[0].entry}."
        return View(title, ("entry", "value", "range", "posterior", "derivative"), rows, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the bars as ``entries`` and the label as ``posterior``, with the other fields."""
        fields = super().to_dict()
        return {"posterior": fields.pop("label"), **fields, "entries": plain(self._items)}

    def to_frame(self) -> pd.DataFrame:
        """Return the bars as rows."""
        import pandas as pd

        return pd.DataFrame(list(self._items), columns=Bar._fields).set_index("entry")


def tornado(
    slopes: Slopes,
    epsilon: float,
    perturbation: Perturbation,
    factors: Iterable[str] | None,
    keep_zeros: bool,
    top: int,
) -> Tornado:
    values, entries = slopes.snapshot.centre, slopes.distinct()
    neighbourhood = Neighbourhood(slopes.network, perturbation, factors, keep_zeros)
    sets = neighbourhood.at(neighbourhood.checked(epsilon), entries)
    ends = sets.lower[entries], sets.upper[entries]
    at_low, at_high = (slopes.posterior_after(entries, end - values[entries]) for end in ends)
    swings = np.abs(at_high - at_low)
    widest = np.argsort(-swings, kind="stable")[
        : min(as_count(top, "top", 1), np.count_nonzero(swings))
    ]
    numbers = np.array([values[entries], *ends, at_low, at_high, slopes.derivative[entries]])
    bars = map(Bar, map(slopes.entry_label, entries[widest].tolist()), *numbers[:, widest].tolist())
    return Tornado(
        tuple(bars), slopes.label, slopes.value, epsilon, perturbation, neighbourhood.notes
    )
