"""An overview of a model: its size, and for each table what is known of it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from credalnet._results import Result, View
from credalnet.model.field import MarkovRandomField
from credalnet.model.network import CredalNetwork

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 6


@dataclass(frozen=True)
class TableSummary:
    """The table of one variable of a network.

    Attributes
    ----------
    sets : {"precise", "vacuous", "intervals", "vertices", "constraints", "linked"}
        The most general kind of set among its rows. "linked" rows share a constraint.
    width : float
        The greatest difference between an entry's upper and lower probability.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    sets: str
    width: float


@dataclass(frozen=True)
class FactorSummary:
    """One factor of a field. Its `width` is that of the stated bounds, before constraints."""

    name: str
    scope: tuple[str, ...]
    sets: str
    width: float


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """What `summarise` found. `counts` go by the names in the title, such as ``"arcs"``."""

    kind: str
    counts: dict[str, int]
    states: dict[str, tuple[str, ...]]
    tables: tuple[TableSummary | FactorSummary, ...]
    notes: tuple[str, ...] = ()

    def view(self) -> View:
        counts = ", ".join(f"{name}: {count:,}" for name, count in self.counts.items())
        records = list(map(asdict, self.tables))
        rows = [[_cell(value) for value in record.values()] for record in records]
        remarks = list(self.notes)
        if self.kind == "Markov random field":
            remarks += [f"{name}: {_cell(states)}" for name, states in self.states.items()]
        return View(f"{self.kind} ({counts})", list(records[0]) if records else (), rows, remarks)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each table or factor."""
        import pandas as pd

        return pd.DataFrame(self.tables)


def summarise(model: CredalNetwork | MarkovRandomField) -> Summary:
    """Describe a model's size and the sets of each of its tables or factors."""
    return _of_network(model) if isinstance(model, CredalNetwork) else _of_field(model)


def _of_network(network: CredalNetwork) -> Summary:
    snapshot, stated = network.snapshot(), network.system()
    kinds = {name: "vertices" for name, table in stated.tables.items() if table.vertices}
    kinds |= {name: "constraints" for name, _ in stated.rows_of(network.statements)}
    kinds |= {name: "linked" for b in snapshot.blocks if len(b.rows) > 1 for name, _ in b.rows}
    tables = []
    for name, variable in stated.variables.items():
        width = np.subtract(*network.intervals(name)[::-1])
        plain = "vacuous" if width.min() == 1 else "intervals"
        sets = kinds.get(name, plain) if width.any() else "precise"
        tables.append(
            TableSummary(name, variable.states, variable.parent_names, sets, float(width.max()))
        )
    counts = {
        "variables": len(tables),
        "arcs": sum(len(table.parents) for table in tables),
        "entries": len(snapshot.lower),
        "constraints": len(network.statements),
    }
    kind = "Bayesian network" if network.is_precise else "Credal network"
    states = {table.name: table.states for table in tables}
    return Summary(kind, counts, states, tuple(tables), network.notes)


def _of_field(field: MarkovRandomField) -> Summary:
    constrained = {name for constraint in field.statements for name, _ in constraint.terms}
    factors = list(map(field.factor, field.factors))
    tables = []
    for factor in factors:
        width = float((factor.upper - factor.lower).max())
        sets = "constraints" if factor.name in constrained else "intervals"
        scope = field.scope(factor.name)
        tables.append(FactorSummary(factor.name, scope, sets if width else "precise", width))
    counts = {
        "variables": len(field.variables),
        "factors": len(factors),
        "entries": sum(factor.lower.size for factor in factors),
        "constraints": len(field.statements),
    }
    states = {name: field.states(name) for name in field.variables}
    return Summary("Markov random field", counts, states, tuple(tables))


def _cell(value: object) -> object:
    if not isinstance(value, tuple):
        return value
    if len(value) <= _NAMES_SHOWN:
        return ", ".join(value) or "-"
    return f"{', '.join(value[: _NAMES_SHOWN - 2])}, ..., {value[-1]} ({len(value)} in all)"
