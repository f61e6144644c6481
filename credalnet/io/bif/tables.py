"""Lists of states and tables of labelled rows, which BIF and DSC write almost alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import CredalError, FormatError
from credalnet.io.common.braces import MARK, Braced, Piece, Script
from credalnet.io.common.outline import Outline, refuse_node
from credalnet.io.common.table_order import as_table
from credalnet.io.common.text import as_floats
from credalnet.model import Variable

_PROPERTY = re.compile(r"\s*+property\s", re.I)
_CONTINUOUS = re.compile(r"type[\s:=]++continuous", re.I)


class TableReader:
    """Adds the blocks of a BIF file to an outline."""

    def __init__(self, script: Script, outline: Outline) -> None:
        self.script, self.outline = script, outline
        self._rows_by_label: dict[tuple[Sequence[str], ...], dict[str, int]] = {}

    def names(self, text: str, count: int | None = None) -> list[str]:
        """Split a list on its commas, so that bare names may hold spaces, or else on spaces."""
        if MARK in text:
            return list(map(self.script.name, _words(text)))
        if "," in text or count == 1:
            return [name for part in text.split(",") if (name := part.strip())]
        return text.split()

    def add_variable(self, name: str, block: Braced, heading: re.Pattern[str]) -> None:
        """Read the one list inside a block whose `heading` gives the number of states."""
        lists = [(each, n) for each in block.blocks if (n := heading.fullmatch(each.head.text))]
        if len(lists) != 1 or any(each.blocks for each in block.blocks):
            if any(_CONTINUOUS.match(statement.text) for statement in block.statements()):
                refuse_node(
                    name, "a continuous node", "cut it into ranges, and list them as states"
                )
            raise FormatError(f"expected {{ type discrete [ n ] {{ states }}; }} after {name!r}")
        listed, count = lists[0][0].pieces[0].text, int(lists[0][1][1])
        if len(states := self.names(listed, count)) != count:
            raise FormatError(f"{name!r} declares {count:,} states but lists {len(states)}")
        self.outline.add_variable(name, states)

    def add_table(self, family: str, block: Braced) -> None:
        """Take a block of rows, whose `family` is written as ``( child | parent, parent )``."""
        before, bar, after = family.strip().removeprefix("(").removesuffix(")").partition("|")
        children = self._variables(before)
        if not children or (bar and len(children) > 1):
            raise FormatError("a `probability` block must name one variable, then its parents")
        child, *parents = children + self._variables(after)
        if block.blocks:
            raise FormatError(f"the table of {child!r} lacks its closing brace")
        self.outline.add_table(
            child, parents, partial(self.table, block.pieces[0]), block.head.line
        )

    def _variables(self, text: str) -> list[str]:
        return [text.strip()] if text.strip() in self.outline.states else self.names(text)

    def table(self, body: Piece, variable: Variable) -> Floats:
        statements = body.text.rstrip().removesuffix(";").split(";")
        table = self._plain_rows(statements, variable)
        if table is None:
            table = self._any_statements(statements, body.line, variable)
        return table.reshape(variable.shape)

    def labels(self, parent: Variable) -> Sequence[str]:
        """Return what stands for each state of a parent in the label of a row."""
        return parent.states

    def position(self, parent: Variable, label: str) -> int:
        return parent.index(label)

    def unlabelled(self, variable: Variable, words: Sequence[str]) -> Floats:
        """Read a statement without a label, which gives all the rows that have none."""
        keyword = words[0].lower()
        if keyword == "default":
            return _distribution(variable, words[1:])
        if keyword == "table":
            table = as_table(variable, words[1:], child_slowest=True)
            return table.reshape(-1, len(variable.states))
        raise FormatError(
            f"expected `table`, `default` or a row of {variable.name!r}, not {words[0][:40]!r}"
        )

    def _plain_rows(self, statements: Sequence[str], variable: Variable) -> Floats | None:
        """Read the usual table, one labelled row after another, in bulk. Else return None."""
        if len(statements) != variable.row_count or not variable.parents:
            return None
        labels, _, numbers = zip(*(text.rpartition(")") for text in statements), strict=True)
        lines = ";".join(numbers).replace(",", " ").replace("\n", " ").split(";")
        try:
            rows = self._rows(variable, labels)
            values = np.loadtxt(lines, comments=None, ndmin=2) if lines[0].strip() else np.empty(0)
        except ValueError:
            return None
        if values.shape != (len(set(rows)), len(variable.states)) or len(values) != len(rows):
            return None
        table = np.empty_like(values)
        table[rows] = values
        return table

    def _rows(self, variable: Variable, labels: Sequence[str]) -> list[int]:
        """Return the row of each label. Only those with unusual spacing need parsing."""
        states = tuple(map(self.labels, variable.parents))
        # Tables whose parents have the same states have the same labels.
        known = self._rows_by_label.setdefault(states, {})
        if new := set(labels) - known.keys():
            usual = {f"({', '.join(given)}": row for row, given in enumerate(product(*states))}
            for label in new:
                row = usual.get(label.strip())
                known[label] = self._row(variable, label) if row is None else row
        return [known[label] for label in labels]

    def _any_statements(self, statements: Sequence[str], line: int, variable: Variable) -> Floats:
        """Read rows, a `table` and a `default` one by one, and name the line of any fault."""
        rows: dict[int, Floats] = {}
        others = None
        for number, statement in enumerate(statements):
            if _PROPERTY.match(statement):
                continue
            try:
                label, closed, numbers = statement.rpartition(")")
                if closed:
                    row = self._row(variable, label)
                    if row in rows:
                        raise FormatError(f"{variable.row_label(row)} is given twice")
                    rows[row] = _distribution(variable, _words(numbers))
                elif words := _words(numbers):
                    if others is not None:
                        raise FormatError(f"{variable.name!r} has a second `table` or `default`")
                    others = self.unlabelled(variable, words)
            except CredalError as error:
                before = ";".join(statements[: number + 1]).removesuffix(statement.lstrip())
                line += before.count("\n")
                raise FormatError(f"line {line}: {error}") from None
        if others is None and len(rows) < variable.row_count:
            missing = next(row for row in range(variable.row_count) if row not in rows)
            raise FormatError(f"{variable.row_label(missing)} is not given")
        table = np.empty((variable.row_count, len(variable.states)))
        if others is not None:
            table[:] = others
        for row, distribution in rows.items():
            table[row] = distribution
        return table

    def _row(self, variable: Variable, label: str) -> int:
        before, opened, inside = label.partition("(")
        states = self.names(inside, len(variable.parents))
        if before.strip() or not opened:
            raise FormatError(f"a row of {variable.name!r} lacks a `(`, or the `;` before it")
        if "(" in inside.partition(")")[2] and len(inside.splitlines()) > 1:
            raise FormatError(f"a row of {variable.name!r} lacks its closing `;`")
        if len(states) != len(variable.parents):
            raise FormatError(
                f"a row of {variable.name!r} names {len(states)} states "
                f"for {len(variable.parents)} parents"
            )
        row = 0
        for parent, state in zip(variable.parents, states, strict=True):
            row = row * len(parent.states) + self.position(parent, state)
        return row


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _distribution(variable: Variable, words: Sequence[str]) -> Floats:
    if len(words) != len(variable.states):
        raise FormatError(
            f"a row of {variable.name!r} has {len(words)} numbers for {len(variable.states)} states"
        )
    return as_floats(words, f"a row of {variable.name!r}")
