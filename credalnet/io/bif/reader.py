"""Reading the Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import CredalError, FormatError, ModelError, list_names
from credalnet.io.common.outline import Outline
from credalnet.io.common.table_order import as_table
from credalnet.io.common.text import as_floats, blocks, unescaped
from credalnet.model import CredalNetwork, Variable

# The // of an address such as http://... in a property begins no comment.
_STRING_OR_COMMENT = re.compile(r'"(?<!\\")((?:[^"\\\n]|\\.)*+)"|/(?<!:/)/.*|/\*(?s:.*?)(?:\*/|\Z)')
_PROPERTIES = re.compile(r"[{;](?:\s*+(?i:property)\s++(?![,}])[^;]*+;?)++")
_BLOCK = re.compile(
    r"""(?:
      (?P<network> network\b [^{};]*+ \{ )
    | (?P<end> \} )
    | variable\b (?P<variable> [^{};]++ ) \{ \s*+ type \s++ discrete \s*+
        \[ \s*+ (?P<count> \d{1,9} ) \s*+ \] \s*+ \{ (?P<states> [^{}]*+ ) \} [\s;]*+ \}
    | probability \s*+ \( (?P<family> [^{};]++ ) \{ (?P<body> [^}]*+ ) \}
    ) [\s;]*+""",
    re.VERBOSE | re.IGNORECASE,
)
_MARK = "\0"


def read(path: PathLike) -> CredalNetwork:
    """Read a precise network."""
    with located(path):
        try:
            return _Parser(read_text(path)).outline.network()
        except ModelError as error:
            if "sums to" in str(error) and re.search(r"(?i)(min|max)\.bif", str(path)):
                hint = "a min/max pair is read together, with its max file given as `upper`"
                raise ModelError(f"{error}; {hint}") from None
            raise


def read_pair(lower_path: PathLike, upper_path: PathLike) -> CredalNetwork:
    """Read pyAgrum's pair of files, which hold the lower and the upper bound of each entry."""
    network, lower = _unnormalised(lower_path)
    twin, upper = _unnormalised(upper_path)
    with located(f"{lower_path} and {upper_path}"):
        if unmatched := set(network.variables) ^ set(twin.variables):
            raise FormatError(f"only one of the files has {list_names(sorted(unmatched))}")
        for name in network.variables:
            parents = network.parents(name)
            if network.states(name) != twin.states(name) or set(parents) != set(twin.parents(name)):
                raise FormatError(f"the files differ in the states or the parents of {name!r}")
        for name in network.variables:
            axes = [*map(twin.parents(name).index, network.parents(name)), -1]
            network.set_intervals(name, lower[name], upper[name].transpose(axes))
    return network


def _unnormalised(path: PathLike) -> tuple[CredalNetwork, dict[str, Floats]]:
    with located(path):
        outline = _Parser(read_text(path)).outline
        graph = outline.graph()
        return graph, {name: outline.table(graph.variable(name)) for name in graph.variables}


class _Parser:
    """Splits a file into blocks. The numbers are read when `outline` asks for them.

    Quoted names are first swapped for numbered marks, and comments and properties for their line
    ends. After that every brace and semicolon is syntax, so plain string methods do the rest.
    """

    def __init__(self, text: str) -> None:
        self.outline = Outline()
        self._quoted: dict[str, str] = {}
        self._marks: dict[str, str] = {}
        self._rows_by_label: dict[tuple[tuple[str, ...], ...], dict[str, int]] = {}
        if '"' in text or "/" in text:
            text = _STRING_OR_COMMENT.sub(self._set_aside, text)
        if "roperty" in text or "ROPERTY" in text:
            text = _PROPERTIES.sub(lambda found: found[0][0] + "\n" * found[0].count("\n"), text)
        self._read_blocks(text)

    def _set_aside(self, found: re.Match[str]) -> str:
        if found[1] is None:
            return " " + "\n" * found[0].count("\n")
        if found[1] not in self._marks:
            mark = self._marks[found[1]] = f"{_MARK}{len(self._marks)}"
            self._quoted[mark] = unescaped(found[1])
        return f" {self._marks[found[1]]} "

    def _read_blocks(self, text: str) -> None:
        depth = 0
        for line, block in blocks(text, _BLOCK, self._diagnose):
            with located(f"line {line}"):
                if (block["end"] and not depth) or "{" in (block["body"] or ""):
                    raise FormatError(self._diagnose(text[block.start() :]))
                if block["variable"]:
                    self._add_variable(block)
                elif block["family"]:
                    self._add_table(block, line)
                else:
                    depth += 1 if block["network"] else -1
        if depth:
            raise FormatError("the 'network' block is never closed; is the file cut short?")

    def _diagnose(self, rest: str) -> str:
        words = re.split(r"[{\n]", rest[:80])[0].split()
        heading = " ".join(self._quoted.get(word, word) for word in words) or rest[0]
        if not heading.lower().startswith(("network", "variable", "probability")):
            return f"expected 'network', 'variable' or 'probability', not {heading!r}"
        if rest.count("{") > rest.count("}") or "{" not in rest:
            return f"the block {heading!r} is never closed; is the file cut short?"
        if heading.lower().startswith("variable"):
            return f"expected {{ type discrete [ n ] {{ states }}; }} after {heading!r}"
        return f"cannot read the block {heading!r}"

    def _names(self, text: str, count: int | None = None) -> list[str]:
        """Split a list on its commas, so that bare names may hold spaces, or else on spaces."""
        if _MARK in text:
            return [self._quoted.get(word, word) for word in _words(text)]
        if "," in text or count == 1:
            return [name for part in text.split(",") if (name := part.strip())]
        return text.split()

    def _add_variable(self, block: re.Match[str]) -> None:
        name, count = " ".join(self._names(block["variable"], 1)), int(block["count"])
        states = self._names(block["states"], count)
        if len(states) != count:
            raise FormatError(f"{name!r} declares {count:,} states but lists {len(states)}")
        self.outline.add_variable(name, states)

    def _add_table(self, block: re.Match[str], line: int) -> None:
        before, bar, after = block["family"].rstrip().removesuffix(")").partition("|")
        children = self._variables(before)
        if not children or (bar and len(children) > 1):
            raise FormatError("a `probability` block must name one variable, then its parents")
        child, *parents = children + self._variables(after)
        body_line = line + block.string.count("\n", block.start(), block.start("body"))
        self.outline.add_table(child, parents, partial(self._table, block["body"], body_line), line)

    def _variables(self, text: str) -> list[str]:
        return [text.strip()] if text.strip() in self.outline.states else self._names(text)

    def _table(self, body: str, line: int, variable: Variable) -> Floats:
        statements = body.rstrip().removesuffix(";").split(";")
        table = self._plain_rows(statements, variable)
        if table is None:
            table = self._any_statements(statements, line, variable)
        return table.reshape(variable.shape)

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
        return values[np.argsort(rows)]

    def _rows(self, variable: Variable, labels: Sequence[str]) -> list[int]:
        """Return the row of each label. Only those with unusual spacing need parsing."""
        states = tuple(parent.states for parent in variable.parents)
        # Tables whose parents have the same states have the same labels.
        known = self._rows_by_label.setdefault(states, {})
        if new := set(labels) - known.keys():
            usual = {f"({', '.join(given)}": row for row, given in enumerate(product(*states))}
            for label in new:
                row = None if self._quoted else usual.get(label.strip())
                known[label] = self._row(variable, label) if row is None else row
        return [known[label] for label in labels]

    def _any_statements(self, statements: Sequence[str], line: int, variable: Variable) -> Floats:
        """Read rows, a `table` and a `default` one by one, and name the line of any fault."""
        rows: dict[int, Floats] = {}
        others = None
        for number, statement in enumerate(statements):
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
                    others = _unlabelled(variable, words)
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
        states = self._names(inside, len(variable.parents))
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
            row = row * len(parent.states) + parent.index(state)
        return row


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _unlabelled(variable: Variable, words: Sequence[str]) -> Floats:
    keyword = words[0].lower()
    if keyword == "default":
        return _distribution(variable, words[1:])
    if keyword == "table":
        return as_table(variable, words[1:], child_slowest=True).reshape(-1, len(variable.states))
    raise FormatError(
        f"expected `table`, `default` or a row of {variable.name!r}, not {words[0][:40]!r}"
    )


def _distribution(variable: Variable, words: Sequence[str]) -> Floats:
    if len(words) != len(variable.states):
        raise FormatError(
            f"a row of {variable.name!r} has {len(words)} numbers for {len(variable.states)} states"
        )
    return as_floats(words, f"a row of {variable.name!r}")
