"""UAI files: tables (BAYES), and Crema's vertices (V-CREDAL) and inequalities (H-CREDAL)."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import FormatError, ModelError
from credalnet.io.common.outline import ParentOrder, in_parent_order, note_agrum_order
from credalnet.io.uai.inequalities import set_rounded_inequalities
from credalnet.io.uai.markov import read_markov
from credalnet.io.uai.tokens import Tokens
from credalnet.model import CredalNetwork, MarkovRandomField, Variable

# aGrUM ends the line of sizes with a space, and every scope with three spaces and a comment.
_AGRUM_PREAMBLE = re.compile(r"BAYES\n\d+\n(?:\d+ )++\n\d+\n(?:(?:\d+ )++  # .*\n)++\n")


def read(
    path: PathLike, parent_order: ParentOrder | None = None
) -> CredalNetwork | MarkovRandomField:
    """Read a model of the kind that the file's first word names."""
    with located(path):
        text = read_text(path)
        tokens = Tokens(text)
        kind = tokens.word("the kind of model").upper()
        if kind not in _KINDS:
            tokens.fail(f"the kind must be one of {', '.join(_KINDS)}, not {kind[:40]!r}")
        if parent_order and kind != "BAYES":
            raise FormatError(f"a {kind} file takes no parent order")
        model: CredalNetwork | MarkovRandomField
        if kind == "MARKOV":
            model = read_markov(tokens)
        elif parent_order:
            model = _read_bayes(tokens, parent_order)
        elif _AGRUM_PREAMBLE.match(text):
            model = _read_bayes(tokens, "first-fastest")
            note_agrum_order(model)
        else:
            model = _READERS[kind](tokens)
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
    states = {str(number): list(map(str, range(size))) for number, size in enumerate(sizes)}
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


def _read_bayes(tokens: Tokens, parent_order: ParentOrder = "last-fastest") -> CredalNetwork:
    network, order = _read_graph(tokens)
    for variable in map(network.variable, order):
        what = f"the table of variable {variable.name}"
        if (count := tokens.integer(f"the size of {what}")) != variable.size:
            tokens.fail(f"{what} has {variable.size} entries, not {count}")
        table = tokens.numbers(count, what).reshape(variable.shape)
        try:
            network.set_table(variable.name, in_parent_order(table, parent_order))
        except ModelError as error:
            if np.allclose(table.reshape(len(variable.states), -1).sum(axis=0), 1):
                tokens.fail(f"{error}; the child changes slowest, as pgmpy writes it. Save as BIF")
            tokens.fail(str(error))
    return network


def _read_vertices(tokens: Tokens) -> CredalNetwork:
    network, _ = _read_graph(tokens)
    for variable in map(network.variable, network.variables):
        what, states = f"a set of vertices of variable {variable.name}", len(variable.states)
        for row in crema_rows(variable).tolist():
            count = tokens.integer(f"the size of {what}")
            if count % states or not count:
                tokens.fail(
                    f"{count} numbers do not make vertices of {states} states "
                    f"for {variable.row_label(row)}"
                )
            vertices = tokens.numbers(count, what).reshape(-1, states)
            try:
                network.set_vertices(variable.name, vertices, variable.given(row))
            except ModelError as error:
                tokens.fail(str(error))
    return network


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


_READERS = {"BAYES": _read_bayes, "V-CREDAL": _read_vertices, "H-CREDAL": _read_inequalities}
_KINDS = (*_READERS, "MARKOV")
