"""Reading UAI files: tables (BAYES), INTERVAL, vertices (V-CREDAL) and inequalities (H-CREDAL)."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import FormatError, ModelError
from credalnet.io.common.table_order import AGRUM_NOTE, ParentOrder, in_parent_order
from credalnet.io.uai import agrum
from credalnet.io.uai.inequalities import set_rounded_inequalities
from credalnet.io.uai.markov import as_field, has_evidence_folded_in, read_markov
from credalnet.io.uai.tokens import Tokens, numbered_states
from credalnet.model import CredalNetwork, MarkovRandomField, Variable


def read(
    path: PathLike, parent_order: ParentOrder | None = None
) -> CredalNetwork | MarkovRandomField:
    """Read a model of the kind that the file's first word names."""
    with located(path):
        tokens = Tokens(read_text(path, errors="replace"))
        kind = tokens.word("the kind of model").upper()
        if kind in _TABLE_READERS:
            model = _TABLE_READERS[kind](tokens, parent_order)
        elif kind not in _SET_READERS:
            kinds = ", ".join([*_TABLE_READERS, *_SET_READERS])
            tokens.fail(f"the kind must be one of {kinds}, not {kind[:40]!r}")
        elif parent_order:
            raise FormatError(f"a file of the kind {kind} takes no parent order")
        else:
            model = _SET_READERS[kind](tokens)
        tokens.finish()
        return model


def crema_rows(variable: Variable) -> Ints:
    """Return the row of the table to which each block of a credal file belongs.

    Crema applies the permutation between row-major and column-major order in the wrong direction,
    so with parents of unequal size its order is neither.

    >>> net = CredalNetwork({"a": ["0", "1"], "b": ["0", "1", "2"], "c": ["0"]}, {"c": ["a", "b"]})
    >>> ["".join(net.variable("c").given(row).values()) for row in crema_rows(net.variable("c"))]
    ['00', '11', '10', '02', '01', '12']
    """
    permutation = np.arange(variable.row_count).reshape(variable.shape[:-1]).ravel(order="F")
    return permutation[permutation]


def _read_graph(tokens: Tokens) -> tuple[CredalNetwork, Sequence[str]]:
    """Return a vacuous network, and its variables in the order of the scopes."""
    sizes, scopes = tokens.preamble()
    states = numbered_states(sizes)
    parents: dict[str, list[str]] = {}
    for number, scope in enumerate(scopes):
        if not scope:
            raise FormatError(f"scope {number} is empty")
        *given, child = map(str, scope)
        if child in parents:
            raise FormatError(f"two scopes end in variable {child}, so it would have two tables")
        parents[child] = given
    if missing := [name for name in states if name not in parents]:
        raise FormatError(f"no scope ends in variable {missing[0]}, so it has no table")
    return CredalNetwork(states, parents), list(parents)


def _read_bayes(
    tokens: Tokens, parent_order: ParentOrder | None
) -> CredalNetwork | MarkovRandomField:
    network, names = _read_graph(tokens)
    order_matters = any(len(network.parents(name)) > 1 for name in names)
    if not parent_order and order_matters and agrum.wrote_bayes(tokens.text, len(names)):
        parent_order, network.notes = "first-fastest", (AGRUM_NOTE,)
    tables, ends = {}, {}
    for name in names:
        table = tokens.table(network.variable(name).shape, f"the table of variable {name}")
        tables[name], ends[name] = in_parent_order(table, parent_order), tokens.position
    refusals = {}
    for name, table in tables.items():
        try:
            network.set_table(name, table)
        except ModelError as error:
            refusals[name] = str(error)
    if refusals:
        name, reason = next(iter(refusals.items()))
        if has_evidence_folded_in([tables[each] for each in refusals]):
            return as_field(network, tables, reason)
        if np.allclose(tables[name].reshape(len(network.states(name)), -1).sum(axis=0), 1):
            reason += "; the child changes slowest, as pgmpy writes it. Save as BIF"
        tokens.position = ends[name]
        tokens.fail(reason)
    return network


def _read_intervals(tokens: Tokens) -> CredalNetwork:
    """Read tables in the order of BAYES, with a lower and an upper bound for each entry."""
    network, names = _read_graph(tokens)
    with tokens.placing_errors():
        for name in names:
            bounds = tokens.table(network.variable(name).shape, f"the table of variable {name}", 2)
            network.set_intervals(name, bounds[..., 0], bounds[..., 1])
    return network


def _read_vertices(tokens: Tokens) -> CredalNetwork:
    network, _ = _read_graph(tokens)
    with tokens.placing_errors():
        for variable in map(network.variable, network.variables):
            for row in crema_rows(variable).tolist():
                vertices = _vertices(tokens, variable, row)
                network.set_vertices(variable.name, vertices, variable.given(row))
    return network


def _vertices(tokens: Tokens, variable: Variable, row: int) -> Floats:
    what, states = f"a set of vertices of variable {variable.name}", len(variable.states)
    count = tokens.integer(f"the size of {what}")
    if count % states or not count:
        label = variable.row_label(row)
        tokens.fail(f"{count} numbers do not make vertices of {states} states for {label}")
    return tokens.numbers(count, what).reshape(-1, states)


def _read_inequalities(tokens: Tokens) -> CredalNetwork:
    network, _ = _read_graph(tokens)
    systems: dict[str, tuple[Floats, Floats]] = {}
    for variable in map(network.variable, network.variables):
        what = f"of variable {variable.name}"
        count = tokens.integer(f"the size of the matrix {what}")
        if count % variable.size:
            tokens.fail(f"the matrix {what} has {variable.size} columns, so not {count} entries")
        blocks = tokens.numbers(count, f"the matrix {what}")
        blocks = blocks.reshape(-1, variable.row_count, len(variable.states))
        if (count := tokens.integer(f"the number of limits {what}")) != len(blocks):
            tokens.fail(f"the {len(blocks)} inequalities {what} have {count} limits")
        matrix = blocks[:, crema_rows(variable).argsort()].reshape(-1, variable.size)
        systems[variable.name] = matrix, tokens.numbers(count, f"the list of limits {what}")
    set_rounded_inequalities(network, systems)
    return network


_TABLE_READERS: dict[str, Callable[..., CredalNetwork | MarkovRandomField]] = {
    "BAYES": _read_bayes,
    "MARKOV": read_markov,
}
_SET_READERS = {
    "INTERVAL": _read_intervals,
    "V-CREDAL": _read_vertices,
    "H-CREDAL": _read_inequalities,
}
