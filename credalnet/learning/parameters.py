"""The sets of a network's rows, from a table of cases and what an expert has said."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from credalnet._arrays import Floats
from credalnet.data.counts import EntryCounts
from credalnet.data.weights import Weights
from credalnet.errors import list_names
from credalnet.learning.estimators import Estimator
from credalnet.learning.inputs import CodedCases, Structure, known_network
from credalnet.learning.measurements import Binning
from credalnet.model import Constraint, CredalNetwork, Entry, Source, Variable

_ROUNDING = 1e-13
_GAPS_NAMED = 5
_NEARLY_VACUOUS, _WIDENED = 0.5, 0.25
"""Gaps have swamped a table if its mean width is at least the first, and they added the second."""


def learn(
    structure: Structure,
    frame: pd.DataFrame,
    s: float = 1.0,
    *,
    variables: Iterable[str] | None = None,
    weights: Weights = None,
    missing_at_random: bool | Iterable[str] = (),
    confidence: float | None = None,
    likelihood: float | None = None,
    discretize: Binning = False,
    letter_case: str | None = None,
) -> CredalNetwork:
    """Learn an interval for every entry of a network's tables.

    A state seen k times in a row's n cases gets [k / (n + s), (k + s) / (n + s)], the imprecise
    Dirichlet model. With missing cells, each entry's bounds are the least and greatest over all
    ways to fill them. The time is linear in the number of cases.

    Parameters
    ----------
    structure : CredalNetwork or networkx.DiGraph
        A network's constraints are kept, and the data narrow them; but of a Bayesian network,
        in which every row is precise, only the graph is used. Decisions and utilities stay as
        they are. A graph's node takes its states from its attribute ``states``, or else from its
        column.
    frame : DataFrame
        A column for each variable that is learnt, and for its parents. Other columns are ignored.
    s : float, at least 0
        The strength of the prior. With 0 the bounds are frequencies.
    variables : names, optional
        Learn only the tables of these variables, and keep the others as they are.
    weights : a column's name, or shape (cases,), optional
        How many cases each row stands for. By default 1, or the weight in an ARFF file.
    missing_at_random : names, or True for all
        Variables whose gaps are ignored. A table then skips the cases that lack one of them, which
        is sound if being skipped says nothing about the child, given the parents.
    confidence : float in (0, 1), optional
        Instead of `s`: intervals that hold each row's true distribution with this probability.
    likelihood : float in (0, 1), optional
        Instead of `s`: each entry's range over the distributions whose likelihood is at least
        this share of the greatest.
    discretize : bool, int or mapping
        Cut columns of numbers into intervals, which become the states. True cuts each that has
        over 10 values, and no declared states, into three with equally many cases. A number gives
        that many intervals. A mapping such as ``{"age": [18, 65], "dose": 4}`` gives some columns
        their cuts or their numbers of intervals.
    letter_case : "ignore" or "keep", optional
        Whether values such as Yes and yes, or AA and aa, are one state or several. It is needed
        only if states are taken from a column that has such values.

    Returns
    -------
    CredalNetwork
        A new one. Its ``notes``, which every result repeats, say if it is an outer approximation,
        and which columns' gaps have left tables nearly vacuous.

    Raises
    ------
    DataError
        For a cell that is no state of its variable, naming its column and row.
    ConflictError
        If the data's intervals and the structure's constraints cannot all hold.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"smoker": ["yes"] * 4 + ["no"] * 2 + [None] * 4})
    >>> learn(CredalNetwork({"smoker": ["yes", "no"]}), frame, s=0).intervals("smoker")
    (array([0.4, 0.2]), array([0.8, 0.6]))
    """
    estimator = Estimator(s, confidence, likelihood)
    known, tables = known_network(structure, frame, letter_case, discretize, weights, variables)
    cases = CodedCases.checked(known, tables, frame, weights, missing_at_random)
    gaps, intervals, swamped = cases.open_gaps(), {}, []
    for variable in tables:
        counts = cases.count(variable)
        intervals[variable.name] = estimator.intervals(counts)
        if gaps and _is_swamped(intervals[variable.name], counts, estimator):
            swamped.append(variable)
    network = narrowed(known.without_event_statements(), intervals)
    if known.event_statements:
        network.constrain(*known.event_statements)
    notes = [*known.notes, *cases.notes]
    if likelihood and any(len(variable.states) > 2 for variable in tables):
        notes.append("Outer approximation: intervals enclose the likelihood region of each row.")
    # A variable on its own has a single row, whose intervals are then the exact hull.
    linked = {name for v in tables if v.parents for name in (v.name, *v.parent_names)}
    if gaps and (linked.intersection(gaps) or confidence or likelihood):
        where = list_names(gaps) if len(gaps) <= _GAPS_NAMED else f"{len(gaps)} variables"
        notes.append(
            f"Outer approximation: each row fills the gaps in {where} in its own way, "
            "so bounds may be wider than those over whole completions of the data."
        )
    if swamped:
        notes.append(_blame(swamped, cases))
    network.notes = tuple(dict.fromkeys(notes))
    return network


def _is_swamped(bounds: tuple[Floats, Floats], counts: EntryCounts, estimator: Estimator) -> bool:
    if (width := (bounds[1] - bounds[0]).mean()) < _NEARLY_VACUOUS:
        return False
    lower, upper = estimator.intervals(EntryCounts.complete(counts.fewest_hits))
    return bool(width - (upper - lower).mean() >= _WIDENED)


def _blame(swamped: list[Variable], cases: CodedCases) -> str:
    """Name the columns that have at least half as many gaps as the worst of a swamped table."""
    suspects = {name for v in swamped for name in (v.name, *v.parent_names)} - cases.at_random
    shares = {name: cases.share_missing(name) for name in suspects}
    culprits: set[str] = set()
    for variable in swamped:
        family = shares.keys() & {variable.name, *variable.parent_names}
        worst = max(shares[name] for name in family)
        culprits |= {name for name in family if shares[name] >= worst / 2}
    ranked = sorted(culprits, key=lambda name: (-shares[name], name))
    named = [f"{name!r} ({shares[name]:.0%} missing)" for name in ranked[:_GAPS_NAMED]]
    more = f" and {len(ranked) - len(named)} more columns" if len(ranked) > len(named) else ""
    tables = list_names(variable.name for variable in swamped)
    return (
        f"Gaps in {', '.join(named)}{more} leave the {'tables' if swamped[1:] else 'table'} of "
        f"{tables} nearly vacuous. Declaring those columns missing at random would learn each "
        "table from its complete cases. That assumes that whether a cell is missing says nothing "
        "about the table's variable, given its parents."
    )


def learnt_tables(network: CredalNetwork, learnt: list[Variable]) -> dict[str, dict[str, Any]]:
    """Return the states, the parents and the intervals of each variable."""
    tables = {}
    for family in learnt:
        lower, upper = network.intervals(family.name)
        tables[family.name] = {
            "states": family.states,
            "parents": family.parent_names,
            "lower": lower,
            "upper": upper,
        }
    return tables


def narrowed(known: CredalNetwork, intervals: Mapping[str, tuple[Floats, Floats]]) -> CredalNetwork:
    """Return the network whose rows also lie in the intervals, of shape (rows, states).

    Rows that are plain intervals are narrowed as arrays. For the others, and for those that the
    data would leave empty, the data become constraints, which a conflict can then name.
    """
    network, system = known.copy(), known.system()
    constrained = {name: list(table.vertices) for name, table in system.tables.items()}
    for name, row in system.rows_of(known.statements):
        constrained[name].append(row)
    from_data = []
    for name, (lower, upper) in intervals.items():
        variable, stated = known.variable(name), system.tables[name]
        low, high = np.maximum(lower, stated.lower), np.minimum(upper, stated.upper)
        empty = (low > high + _ROUNDING).any(axis=1)
        empty |= (low.sum(axis=1) > 1 + _ROUNDING) | (high.sum(axis=1) < 1 - _ROUNDING)
        rows = sorted({*constrained[name], *np.flatnonzero(empty).tolist()})
        low[rows], high[rows] = stated.lower[rows], stated.upper[rows]
        network.set_intervals(name, low.reshape(variable.shape), high.reshape(variable.shape))
        for row, vertices in stated.vertices.items():
            network.set_vertices(name, vertices, variable.given(row))
        for row in rows:
            constraints = _row_constraints(variable, row, lower[row], upper[row])
            if empty[row]:
                network.constrain(*constraints)  # Raises, unless the miss is within rounding.
            else:
                from_data += constraints
    # Setting a table drops the statements that mention it.
    dropped = [c for c in known.statements if any(name in intervals for name, _ in c.terms)]
    if dropped or from_data:
        network.constrain(*dropped, *from_data)
    return network


def _row_constraints(
    variable: Variable, row: int, lower: Floats, upper: Floats
) -> list[Constraint]:
    constraints = []
    for state, (low, high) in enumerate(zip(lower.tolist(), upper.tolist(), strict=True)):
        if low > 0 or high < 1:
            position = row * len(lower) + state
            text = f"the data put {variable.entry_label(position)} in [{low:.4g}, {high:.4g}]"
            terms = {Entry(variable.name, position): 1.0}
            constraints.append(Constraint(terms, low, max(low, high), Source(text)))
    return constraints
