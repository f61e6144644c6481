"""Reading Microsoft's DSC, as bnlearn writes it. Its rows are labelled by the states' numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.bif.tables import TableReader
from credalnet.io.common.braces import C_COMMENT, STRING, Piece, Script
from credalnet.io.common.outline import Outline, refuse_node
from credalnet.io.common.text import is_number
from credalnet.model import CredalNetwork, Variable

_STRING_OR_COMMENT = re.compile(f"{STRING}|{C_COMMENT}")
_TITLE = re.compile(r"\s*+(?:belief\s++)?network\b[ \t]*+(?:[^\s{;]++)?+(?!\s*+\{)", re.I)
_HEAD = re.compile(r"(node|probability|properties|(?:belief\s++)?network)\b(.*)", re.I | re.S)
_DISCRETE = re.compile(r"type[\s:=]++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+(?:=|choice of)?", re.I)
_FUNCTION = re.compile(r"\s*+(?:function|type)[\s:=]++(\w++)", re.I)


def read(path: PathLike) -> CredalNetwork:
    """Read a precise network."""
    with located(path):
        script, outline = Script(path, _STRING_OR_COMMENT), Outline()
        if title := _TITLE.match(script.text):
            script.text = "\n" * title[0].count("\n") + script.text[title.end() :]
        root, tables = script.parse(), _NumberedTables(script, outline)
        script.refuse_statements(root)
        for block in root.blocks:
            with located(f"line {block.head.line}"):
                if not (head := _HEAD.fullmatch(block.head.text)):
                    heading = script.written(block.head.text[:60])
                    raise FormatError(f"expected `node` or `probability`, not {heading!r}")
                if head[1].lower() == "node":
                    tables.add_variable(" ".join(tables.names(head[2], 1)), block, _DISCRETE)
                elif head[1].lower() == "probability":
                    tables.add_table(head[2], block)
        return outline.network()


class _NumberedTables(TableReader):
    """Rows are written as ``(0, 2) : 0.9, 0.1;``, and that of a root as its numbers alone."""

    def table(self, body: Piece, variable: Variable) -> Floats:
        if function := _FUNCTION.match(body.text):
            advice = "give it a full table in the tool that wrote the file"
            refuse_node(variable.name, f"given by the function {function[1]!r}", advice)
        if variable.parents and f"({'0, ' * len(variable.parents)}0)" in body.text:
            raise FormatError(
                f"the rows of {variable.name!r} have one number too many in their labels, so their "
                "order is unknown; save the network in another format, such as XDSL or NET"
            )
        return super().table(Piece(body.text.replace(":", " "), body.line), variable)

    def labels(self, parent: Variable) -> Sequence[str]:
        return tuple(map(str, range(len(parent.states))))

    def position(self, parent: Variable, label: str) -> int:
        if not (label.isdecimal() and len(label) < 10 and int(label) < len(parent.states)):
            raise FormatError(
                f"the states of {parent.name!r} are numbered from 0 to {len(parent.states) - 1}, "
                f"and a row has {label[:40]!r}"
            )
        return int(label)

    def unlabelled(self, variable: Variable, words: Sequence[str]) -> Floats:
        is_bare_row = not variable.parents and is_number(words[0])
        return super().unlabelled(variable, ["default", *words] if is_bare_row else words)
