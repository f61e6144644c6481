"""The syntax that BIF, DSC, NET and DNE share: blocks in braces, and statements that end in `;`.

Quoted names are first swapped for numbered marks, and comments for their line ends. After that
every brace and semicolon is syntax, so plain string methods do the rest, even on a large table.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from credalnet.data.files import NOT_UTF8, PathLike, read_text
from credalnet.errors import FormatError, LimitError

MAX_NESTING = 100
MAX_BLOCKS = 4_000_000

MARK = "\0"

STRING = r'"(?<!\\")((?:[^"\\]++|\\(?s:.))*+)"'
C_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"

_UNDECODED = re.compile("[\udc80-\udcff]")


def quoted(name: str) -> str:
    """Write a name as a string, in which a backslash protects a quote."""
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


class Piece(NamedTuple):
    """Some text, and the line on which it begins."""

    text: str
    line: int

    def stripped(self) -> Piece:
        text = self.text.lstrip()
        return Piece(text.rstrip(), self.line_at(len(self.text) - len(text)))

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n", 0, position)

    def fail(self, message: str) -> NoReturn:
        raise FormatError(f"line {self.line}: {message}")


@dataclass
class Braced:
    """What stands before a pair of braces, the blocks inside, and the text around those."""

    head: Piece
    blocks: list[Braced] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)

    def statements(self) -> Iterator[Piece]:
        for text, line in self.pieces:
            for statement in text.split(";"):
                if statement.strip():
                    yield Piece(statement, line).stripped()
                line += statement.count("\n")

    def fields(self, owner: str) -> dict[str, Piece]:
        """Return the value of each statement ``key = value``, by its key in lower case."""
        fields: dict[str, Piece] = {}
        for statement in self.statements():
            key, equals, value = statement.text.partition("=")
            if not equals or len(key.split()) != 1:
                statement.fail(f"expected `name = value;` in {owner!r}, not {key.strip()[:40]!r}")
            key = key.strip().lower()
            if "=" in value and key != "model_data":  # Hugin does not quote its expressions.
                statement.fail(f"the `{key}` of {owner!r} lacks its closing `;`")
            if fields.setdefault(key, Piece(value, statement.line)).text != value:
                statement.fail(f"{owner!r} has a second `{key}`")
        return fields


def _up_to_braces(text: str) -> Iterator[tuple[str, str]]:
    """Yield each run of text with the brace that ends it. A pattern would be much slower."""
    for part in text.split("{"):
        *closed, rest = part.split("}")
        yield from ((each, "}") for each in closed)
        yield rest, "{"


class Script:
    """A file's text without its strings and comments.

    `pattern` matches either, and its first group is what a string holds. Older tools write titles
    and comments in any encoding, so only the parts that are read have to be UTF-8.
    """

    def __init__(self, path: PathLike, pattern: re.Pattern[str]) -> None:
        self._strings: dict[str, str] = {}
        self._marks: dict[str, str] = {}
        self.text = read_text(path, errors="surrogateescape")
        if any(sign in self.text for sign in '"/%'):
            self.text = pattern.sub(self._set_aside, self.text)

    def _set_aside(self, found: re.Match[str]) -> str:
        line_ends = "\n" * found[0].count("\n")
        if found[1] is None:
            return " " + line_ends
        if found[1] not in self._marks:
            mark = self._marks[found[1]] = f"{MARK}{len(self._marks)}"
            self._strings[mark] = found[1]
        return f" {self._marks[found[1]]} {line_ends}"

    def name(self, word: str) -> str:
        """Return a bare word as it is, or the quoted name that a mark stands for."""
        name = self._strings.get(word, word)
        if not name.isascii() and _UNDECODED.search(name):
            raise FormatError(NOT_UTF8)
        return re.sub(r'\\(["\\])', r"\1", name) if "\\" in name and word != name else name

    def written(self, text: str) -> str:
        """Return some of the text with its strings put back, for a note or a message."""
        return " ".join(self._strings.get(word, word) for word in text.split())

    def parse(self) -> Braced:
        """Return the whole file as one block."""
        whole = Piece(self.text, 1)
        if not self.text.isascii() and (stray := _UNDECODED.search(self.text)):
            raise FormatError(f"line {whole.line_at(stray.start())}: {NOT_UTF8}")
        if (quote := self.text.find('"')) >= 0:
            raise FormatError(f"line {whole.line_at(quote)}: a quote is never closed")
        if self.text.count("}") + self.text.count("{") > 2 * MAX_BLOCKS:
            raise LimitError(f"the file has over {MAX_BLOCKS:,} blocks in braces")
        *parts, (last, _) = _up_to_braces(self.text)
        line, unclosed = 1, [Braced(Piece("", 1))]
        for text, brace in parts:
            block, piece = unclosed[-1], Piece(text, line)
            line += text.count("\n")
            if brace == "{":
                start = text.rfind(";") + 1
                block.pieces.append(Piece(text[:start], piece.line))
                unclosed.append(Braced(Piece(text[start:], piece.line_at(start)).stripped()))
                block.blocks.append(unclosed[-1])
                if len(unclosed) > MAX_NESTING:
                    raise LimitError(f"line {line}: this is nested over {MAX_NESTING} deep")
            elif len(unclosed) > 1:
                unclosed.pop().pieces.append(piece)
            else:
                raise FormatError(f"line {line}: this `}}` closes no block")
        *outer, root = reversed(unclosed)
        for head in (block.head for block in outer):
            head.fail(f"{self.written(head.text[:60])!r} is never closed; is the file cut short?")
        if rest := last.strip("; \t\n\x1a"):
            Piece(last, line).stripped().fail(
                f"{self.written(rest[:60])!r} has no block in braces; is the file cut short?"
            )
        return root

    def refuse_statements(self, block: Braced) -> None:
        """Refuse any text between the blocks inside a block."""
        for statement in block.statements():
            statement.fail(f"{self.written(statement.text[:60])!r} stands outside any block")
