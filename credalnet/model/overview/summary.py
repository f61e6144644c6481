"""An overview of a model: its size, and for each table what is known of it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Protocol

from credalnet._results import Result, View
from credalnet.model.constraints.system import System
from credalnet.model.constructs.diagram import Diagram
from credalnet.model.constructs.gates import Rule, table_names
from credalnet.model.expressions import Constraint
from credalnet.model.snapshot import Snapshot

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 6

UNNARROWED = "Statements on events may narrow these sets further; queries honour them."


class Viewable(Protocol):
    """What an overview reads of a network or a field."""

    notes: tuple[str, ...]

    @property
    def statements(self) -> tuple[Constraint, ...]: ...

    def system(self) -> System: ...

    def snapshot(self) -> Snapshot: ...

    def expanded(self) -> Viewable: ...

    def without_event_statements(self) -> Viewable: ...


@dataclass(frozen=True)
class TableSummary:
    """The table of one variable of a network.

    Attributes
    ----------
    sets : {"precise", "vacuous", "intervals", "vertices", "constraints", "linked", "parameters"}
        The most general kind of set among its rows. "linked" rows share a constraint. For a gate or
        a noisy effect it is the rule, such as "at least 2" or "noisy-or". A "decision" and a
        "utility" are called so.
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
    """One factor of a field. Its `sets` and `width` are as in `TableSummary`."""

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
    parameters: dict[str, tuple[float, ...]] = field(default_factory=dict)

    def view(self) -> View:
        counts = ", ".join(f"{name}: {count:,}" for name, count in self.counts.items())
        records = list(map(asdict, self.tables))
        rows = [[_cell(value) for value in record.values()] for record in records]
        remarks = list(self.notes)
        remarks += [
            f"Parameter {name}: {low:g} to {high:g}"
            for name, (low, high) in self.parameters.items()
        ]
        if self.kind == "Markov random field":
            remarks += [f"{name}: {_cell(states)}" for name, states in self.states.items()]
        return View(f"{self.kind} ({counts})", list(records[0]) if records else (), rows, remarks)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each table or factor."""
        import pandas as pd

        return pd.DataFrame(self.tables)


def summarise(model: Viewable) -> Summary:
    """Describe a model's size and the sets of each of its tables or factors."""
    linear = model.without_event_statements()
    snapshot, stated, statements = linear.expanded().snapshot(), model.system(), linear.statements
    kinds = {name: "vertices" for name, table in stated.tables.items() if table.vertices}
    kinds |= {name: "constraints" for name, _ in stated.rows_of(statements)}
    kinds |= {name: "linked" for b in snapshot.blocks if len(b.rows) > 1 for name, _ in b.rows}
    kinds |= {name: "parameters" for block in snapshot.shared for name in block.tables}
    widths = snapshot.upper - snapshot.lower

    def sets_and_width(name: str) -> tuple[str, float]:
        if name in stated.decisions:
            return "decision", 0.0
        if isinstance(rule := stated.variables.get(name), Rule) and snapshot.is_network:
            own = [widths[snapshot.entries(table)].max() for table in table_names(rule)]
            return rule.wording, float(max(own, default=0.0))
        width = widths[snapshot.entries(name)]
        plain = "vacuous" if snapshot.is_network and width.min() == 1 else "intervals"
        return kinds.get(name, plain) if width.any() else "precise", float(width.max())

    variables, diagram = stated.variables, getattr(model, "diagram", Diagram())
    tables: list[TableSummary | FactorSummary]
    if snapshot.is_network:
        kind = "Credal network" if widths.any() else "Bayesian network"
        links = {"arcs": sum(len(variable.parents) for variable in variables.values())}
        tables = [
            TableSummary(name, variable.states, variable.parent_names, *sets_and_width(name))
            for name, variable in variables.items()
        ]
        if diagram:
            kind = "Influence diagram"
            links |= {"decisions": len(diagram.decisions), "utilities": len(diagram.utilities)}
            tables += [
                TableSummary(name, (), u.parents, "utility", float((u.upper - u.lower).max()))
                for name, u in diagram.utilities.items()
            ]
    else:
        kind, links = "Markov random field", {"factors": len(snapshot.headings)}
        tables = [
            FactorSummary(name, tuple(axis.name for axis in factor.axes), *sets_and_width(name))
            for name, factor in snapshot.headings.items()
        ]
    ranges = {
        each.title: tuple(
            bounds.item(snapshot.entries(each.name).start)
            for bounds in (snapshot.lower, snapshot.upper)
        )
        for each in stated.parameters()
    }
    links |= {"parameters": len(ranges)} if ranges else {}
    entries = sum(table.heading.size for table in stated.tables.values()) - 2 * len(ranges)
    sizes = {"entries": entries, "constraints": len(model.statements)}
    notes = model.notes if linear is model else (*model.notes, UNNARROWED)
    counts = {"variables": len(variables), **links, **sizes}
    states = {name: variable.states for name, variable in variables.items()}
    return Summary(kind, counts, states, tuple(tables), notes, ranges)


def _cell(value: object) -> object:
    if not isinstance(value, tuple):
        return value
    if len(value) <= _NAMES_SHOWN:
        return ", ".join(value) or "-"
    return f"{', '.join(value[: _NAMES_SHOWN - 2])}, ..., {value[-1]} ({len(value)} in all)"
