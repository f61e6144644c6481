"""How a model shows itself in a notebook: its summary, then its tables and constraints, folded."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from itertools import islice, product

from credalnet._results import NO_MATH, View
from credalnet.model.constraints.system import sentences_of
from credalnet.model.field import MarkovRandomField
from credalnet.model.network import CredalNetwork
from credalnet.model.overview.summary import summarise
from credalnet.model.variables import Variable

_TABLES_SHOWN = 40
_ROWS_SHOWN = 32
_STATES_SHOWN = 12
_CONSTRAINTS_SHOWN = 200


def model_html(model: CredalNetwork | MarkovRandomField) -> str:
    """Write a model as HTML of a bounded size, in which names and sentences stay text."""
    summary = summarise(model)
    names = [table.name for table in summary.tables]
    view = summary.view()
    rest = [*_left_off(len(names), _TABLES_SHOWN, "tables"), *view.remarks[:_TABLES_SHOWN]]
    rest += _left_off(len(view.remarks), _TABLES_SHOWN, "variables")
    parts = [view._replace(rows=view.rows[:_TABLES_SHOWN], remarks=rest).html()]
    parts += [_folded(_table(model, name)) for name in names[:_TABLES_SHOWN]]
    if model.statements:
        parts.append(_folded(_constraints(model)))
    return f"<div>{''.join(parts)}</div>"


def _table(model: CredalNetwork | MarkovRandomField, name: str) -> View:
    """Show the range of each entry, with a column for each state of the last axis."""
    axes: Sequence[Variable]
    if isinstance(model, CredalNetwork):
        variable = model.variable(name)
        axes = [*variable.parents, variable]
        title = (
            f"P({name} | {', '.join(variable.parent_names)})" if variable.parents else f"P({name})"
        )
    else:
        axes = model.factor(name).scope or [Variable("", ("",))]
        title = f"{name}({', '.join(model.scope(name))})"
    *outer, last = axes
    lower, upper = (bound.reshape(-1, len(last.states)) for bound in model.intervals(name))
    labels = islice(product(*(axis.states for axis in outer)), _ROWS_SHOWN)
    rows = [
        [*label, *map(_range, low[:_STATES_SHOWN], high)]
        for label, low, high in zip(labels, lower, upper, strict=False)
    ]
    states = [f"{last.name}={state}" if last.name else "" for state in last.states[:_STATES_SHOWN]]
    remarks = [
        *_left_off(len(lower), _ROWS_SHOWN, "rows"),
        *_left_off(len(last.states), _STATES_SHOWN, "states"),
    ]
    return View(title, [*(axis.name for axis in outer), *states], rows, remarks)


def _constraints(model: CredalNetwork | MarkovRandomField) -> View:
    holder = model.variable if isinstance(model, CredalNetwork) else model.factor
    sentences = sentences_of(model.statements)
    shown = [sentence[0] for sentence in sentences[:_CONSTRAINTS_SHOWN]]
    rows = [[each.describe(lambda name, at: holder(name).entry_label(at))] for each in shown]
    return View("Constraints", (), rows, _left_off(len(sentences), len(shown), "constraints"))


def _folded(view: View) -> str:
    body = view._replace(title="").html()
    return f'<details class="{NO_MATH}"><summary>{escape(view.title)}</summary>{body}</details>'


def _range(lower: float, upper: float) -> str:
    low, high = f"{lower:.4g}", f"{upper:.4g}"
    return low if lower == upper else f"[{low}, {high}]"


def _left_off(total: int, shown: int, what: str) -> list[str]:
    return [f"... and {total - shown:,} more {what}."] if total > shown else []
