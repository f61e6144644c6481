"""Which numbers of a Bayesian network matter to one posterior."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._arrays import Floats
from credalnet._results import Result, View, plain
from credalnet.errors import ModelError
from credalnet.model import CredalNetwork, Event, Findings, Rewrite
from credalnet.model.base import refuse_open_decisions
from credalnet.model.constructs.gates import owner_of
from credalnet.model.network import as_network
from credalnet.model.perturbations import Perturbation
from credalnet.model.variables import Evidence, entry_labels
from credalnet.sensitivity.entries.changes import Changes, smallest_changes
from credalnet.sensitivity.entries.slopes import SensitivityFunction, Slopes
from credalnet.sensitivity.entries.tornado import Tornado, tornado

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class ParameterSensitivity(Result):
    """How one posterior depends on every entry of a network's tables.

    When an entry moves, the others of its row keep their proportions, or share alike if all are 0.
    For a precise network no method runs another query. For a credal one, `value`, the derivatives
    and the functions are those of a central compatible network.
    """

    _slopes: Slopes
    _credal: tuple[CredalNetwork, Event, Evidence] | None = None

    @property
    def value(self) -> float:
        """The posterior in the network itself."""
        return self._slopes.value

    def derivative(self, name: str) -> Floats:
        """Return the posterior's derivative by each entry of a table, in the table's shape."""
        slopes = self._slopes
        return slopes.snapshot.table(slopes.derivative, slopes.table_of(name).name).copy()

    def function(
        self, name: str, state: str, given: Mapping[str, str] | None = None
    ) -> SensitivityFunction:
        """Return the posterior as a function ``(a x + b) / (c x + d)`` of one entry."""
        variable = self._slopes.table_of(name)
        row = self._slopes.snapshot.row_entries((variable.name, variable.row(given)))
        return SensitivityFunction(
            *map(float, self._slopes.coefficients(row.start + variable.index(state)))
        )

    def tornado(
        self,
        epsilon: float | None = None,
        perturbation: Perturbation | None = None,
        *,
        factors: Iterable[str] | None = None,
        keep_zeros: bool = False,
        top: int = 10,
        time_limit: float | None = 1.0,
    ) -> Tornado:
        """Rank the entries by how far each, alone, can swing the posterior.

        Each entry ranges over the interval that `credalnet.perturb` gives it with the same
        arguments, which are 0.1 and "multiplicative" by default. In a credal network it ranges
        over its own interval instead, and `time_limit` holds for the search for the two extreme
        networks. A row of two states is one parameter, and appears once.
        """
        if self._credal is None:
            kind = "multiplicative" if perturbation is None else perturbation
            size = 0.1 if epsilon is None else epsilon
            return tornado(self._slopes, size, kind, factors, keep_zeros, top)
        if epsilon is not None or perturbation is not None or keep_zeros:
            raise ModelError(
                "the entries of a credal network have ranges of their own, so leave out "
                "`epsilon`, `perturbation` and `keep_zeros`"
            )
        from credalnet.sensitivity.entries.ranges import credal_tornado

        return credal_tornado(self._slopes, *self._credal, factors, top, time_limit)

    def smallest_changes(
        self,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        within: str = "entry",
        factors: Iterable[str] | None = None,
        keep_zeros: bool = False,
        top: int = 5,
    ) -> Changes:
        """Find the smallest changes that each bring the posterior to a goal, smallest first.

        Parameters
        ----------
        at_most, at_least : float
            The goal. Give one of them.
        within : {"entry", "table"}
            Whether a change moves one entry, with its row, or all the entries of one table. Its
            size is the largest absolute change of any entry.
        factors : names, optional
            The variables whose tables may change; by default all.
        keep_zeros : bool
            Whether entries that are zero stay so.
        top : int
            How many alternatives to return at most.
        """
        if self._credal:
            raise ModelError(
                "the smallest changes need a precise network, and this one holds sets; "
                "analyse a witness, or a representative of the sets"
            )
        return smallest_changes(self._slopes, at_most, at_least, within, factors, keep_zeros, top)

    def view(self) -> View:
        return self.tornado().view()

    def to_dict(self) -> dict[str, Any]:
        """Return the posterior's name and value, and the rows of `to_frame` as ``entries``."""
        entries = plain(self.to_frame().reset_index().to_dict("records"))
        slopes = self._slopes
        notes = list(slopes.network.notes)
        return {"posterior": slopes.label, "value": self.value, "entries": entries, "notes": notes}

    def to_frame(self) -> pd.DataFrame:
        """Return each entry's value, the derivative by it, and its function's a, b, c and d."""
        import pandas as pd

        slopes = self._slopes
        variables, values = slopes.snapshot.variables.values(), slopes.snapshot.centre
        columns = {
            "variable": np.repeat(list(map(owner_of, variables)), [v.size for v in variables]),
            "value": values,
            "derivative": slopes.derivative,
            **dict(zip("abcd", slopes.coefficients(slice(None)), strict=True)),
        }
        labels = entry_labels(variables)
        return pd.DataFrame(columns, index=pd.Index(labels, name="entry"))[
            slopes.network.stated_entries()
        ]


def parameter_sensitivity(
    network: CredalNetwork, event: Event, evidence: Evidence | None = None
) -> ParameterSensitivity:
    """Differentiate P(event | evidence) by every entry of a network at once.

    Parameters
    ----------
    network : CredalNetwork
        Precise or credal.
    event, evidence
        As in `credalnet.probability`. Likelihoods never move. With a precise network they must be
        numbers.

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["+", "-"]}, {"test": ["ill"]})
    >>> net.set_table("ill", [0.2, 0.8])
    >>> net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    >>> result = parameter_sensitivity(net, {"ill": "yes"}, {"test": "+"})
    >>> result.function("ill", "yes")([0.1, 0.5]).round(3).tolist()
    [0.5, 0.9]
    >>> result.smallest_changes(at_least=0.9)[0].sentence
    'Lower P(test=+ | ill=no) from 0.1 to 0.025'
    """
    refuse_open_decisions(as_network(network), "the sensitivity to an entry")
    if network.has_one_distribution:
        return ParameterSensitivity(Slopes.of(network, event, evidence))
    rewrite = Rewrite(network, evidence)
    back, centre = rewrite.way_back(), rewrite.model.snapshot().centre
    central = back.network(centre)
    central.notes = (*network.notes, "The derivatives are those of a central network.")
    slopes = Slopes.of(central, event, back.evidence(centre))
    named = Findings.of_event(network, event)
    label = f"P({rewrite.findings.given(str(named))})"
    credal = network.copy(), named.by_name(), rewrite.findings.by_name()
    return ParameterSensitivity(replace(slopes, label=label), credal)
