"""How a model shows itself in a notebook: its summary, then its tables and constraints, folded."""

from __future__ import annotations

from html import escape
from itertools import islice, product
from math import isnan

from credalnet._results import NO_MATH, View
from credalnet.model.constraints.system import sentences_of
from credalnet.model.constructs.diagram import Utility
from credalnet.model.constructs.gates import owner_of, table_names
from credalnet.model.overview.summary import Viewable, summarise
from credalnet.model.snapshot import Snapshot
from credalnet.model.variables import Variable

_TABLES_SHOWN = 40
_ROWS_SHOWN = 32
_STATES_SHOWN = 12
_CONSTRAINTS_SHOWN = 200


def model_html(model: Viewable) -> str:
    """Write a model as HTML of a bounded size, in which names and sentences stay text."""
    summary = summarise(model)
    names = [table.name for table in summary.tables]
    view = summary.view()
    rest = [*_left_off(len(names), _TABLES_SHOWN, "tables"), *view.remarks[:_TABLES_SHOWN]]
    rest += _left_off(len(view.remarks), _TABLES_SHOWN, "variables")
    parts = [view._replace(rows=view.rows[:_TABLES_SHOWN], remarks=rest).html()]
    sets, stated = model.without_event_statements().expanded().snapshot(), model.system()
    if sets.is_network:
        names = [name for name in stated.variables if name not in stated.decisions]
        names = [table for name in names for table in table_names(stated.variables[name])]
    parts += [_folded(_table(sets, name)) for name in names[:_TABLES_SHOWN]]
    utilities = islice(getattr(model, "utilities", {}).values(), _TABLES_SHOWN)
    parts += [_folded(_values(sets, utility)) for utility in utilities]
    if model.statements:
        parts.append(_folded(_constraints(model)))
    return f"<div>{''.join(parts)}</div>"


def _table(snapshot: Snapshot, name: str) -> View:
    """Show the range of each entry, with a column for each state of the last axis."""
    heading, entries = snapshot.headings[name], snapshot.entries(name)
    *outer, last = heading.axes or [Variable("", ("",))]
    lower, upper = (
        bound[entries].reshape(-1, heading.row_length) for bound in (snapshot.lower, snapshot.upper)
    )
    labels = islice(product(*(axis.states for axis in outer)), _ROWS_SHOWN)
    rows = [
        [*label, *map(_range, low[:_STATES_SHOWN], high)]
        for label, low, high in zip(labels, lower, upper, strict=False)
    ]
    subject = owner_of(last)
    states = [f"{subject}={state}" if subject else "" for state in last.states[:_STATES_SHOWN]]
    remarks = [
        *_left_off(len(lower), _ROWS_SHOWN, "rows"),
        *_left_off(len(last.states), _STATES_SHOWN, "states"),
    ]
    return View(heading.label, [*(axis.name for axis in outer), *states], rows, remarks)


def _values(snapshot: Snapshot, utility: Utility) -> View:
    labels = product(*(snapshot.variables[name].states for name in utility.parents))
    cells = islice(zip(labels, utility.lower.flat, utility.upper.flat, strict=True), _ROWS_SHOWN)
    rows = [[*label, "?" if isnan(low) else _range(low, high)] for label, low, high in cells]
    remarks = _left_off(utility.lower.size, _ROWS_SHOWN, "rows")
    return View(f"U({utility.name})", [*utility.parents, "value"], rows, remarks)


def _constraints(model: Viewable) -> View:
    sentences = sentences_of(model.statements)
    shown = [sentence[0] for sentence in sentences[:_CONSTRAINTS_SHOWN]]
    rows = [[model.system().describe(each)] for each in shown]
    return View("Constraints", (), rows, _left_off(len(sentences), len(shown), "constraints"))


def _folded(view: View) -> str:
    body = view._replace(title="").html()
    return f'<details class="{NO_MATH}"><summary>{escape(view.title)}</summary>{body}</details>'


def _range(lower: float, upper: float) -> str:
    low, high = f"{lower:.4g}", f"{upper:.4g}"
    return low if lower == upper else f"[{low}, {high}]"


def _left_off(total: int, shown: int, what: str) -> list[str]:
    return [f"... and {total - shown:,} more {what}."] if total > shown else []
