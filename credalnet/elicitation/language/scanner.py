"""The words and names of the judgement language, and errors that say where they are."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from credalnet.errors import FormatError, ModelError
from credalnet.model.expressions import Source

MAX_LINE_LENGTH = 100_000
MAX_NESTING = 20
QUOTE_HINT = " (a name with spaces needs quotes)"

_QUOTED = r""""(?:[^"]|"")*+"|[“„][^“”„]*+[“”]|(?<!\w)'[^']*+'|‘[^‘’]*+’"""
_BARE = r"""(?!['‘*?])(?:[^\s,|()=:"“”„#!≠→-]|!(?!=)|-(?!>))++"""
_WORD = r"[^\W\d]\w*+"
_RESERVED = {"and", "or"}
_KEYWORDS = {
    *("p", "pr", "odds", "strength", "leak", "percent", "expert", "scale", "word"),
    *("raises", "increases", "lowers", "decreases", "reduces"),
    *_RESERVED,
}
_INNERMOST = re.compile(r"\([^()]*+\)")


def token(pattern: str) -> re.Pattern[str]:
    """Compile a token, in which a space is any run of blanks. Letter case does not count."""
    return re.compile("(?:" + pattern.replace(" ", r"\s+") + r")\s*", re.IGNORECASE)


COMMA = token(",")
OPEN = token(r"\(")
CLOSE = token(r"\)")
COLON = token(":")
OR = token(r"or\b")
GIVEN = token(r"\||given\b")
EQUALS = token("==?")
STAR = token(r"\*")
NAME = re.compile(rf"(?:({_QUOTED})|({_BARE}))\s*")
WORD = re.compile(rf"(?:({_QUOTED})|({_WORD}))\s*")


class Fault(NamedTuple):
    """Why a line cannot be read, and where."""

    line: int | None
    column: int
    reason: str


class JudgementError(FormatError):
    """A sentence cannot be read, or does not fit the network.

    Attributes
    ----------
    line, column : int or None
        Where the first fault lies, counted from 1.
    faults : tuple of (line, column, reason)
        Each fault that the message lists.
    """

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = tuple(faults)
        self.line = faults[0][0] if faults else None
        self.column = faults[0][1] if faults else None


def masked(text: str) -> str:
    """Blank out quoted names and cut off any comment, leaving each column where it was.

    >>> masked('P("a#b"=x) is likely  # says who')
    'P(_____=x) is likely'
    """
    if re.search("[\"'“„‘]", text):
        text = re.sub(_QUOTED, lambda match: "_" * len(match[0]), text)
    return text.partition("#")[0].rstrip()


def outside_brackets(outline: str) -> str:
    """Leave out all round brackets, with what they hold.

    >>> outside_brackets("P(not (a=x, b=y)) is likely")
    'P is likely'
    """
    if "(" not in (outline := _INNERMOST.sub("", outline)):  # Few sentences nest them.
        return outline
    depth, kept = 0, []
    for piece in re.split("([()])", outline):
        depth += piece == "("
        if depth <= 0:
            kept.append(piece)
        depth -= piece == ")"
    return "".join(kept)


def quote(name: str) -> str:
    """Write a name as the language reads it.

    >>> print(quote("<5"), quote("very old"))
    <5 "very old"
    """
    if re.search("[\r\n]", name):
        raise FormatError(f"a sentence cannot hold the name {name!r}, which has a line break")
    if re.fullmatch(_BARE, name) and "'" not in name and name.lower() not in _RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def quote_parameter(name: str) -> str:
    """Write a parameter's name, which needs quotes unless it is one plain word."""
    if re.fullmatch(_WORD, name) and name.lower() not in _KEYWORDS:
        return name
    return quoted if (quoted := quote(name)) != name else f'"{name}"'


def _unquoted(quoted: str) -> str:
    return quoted[1:-1].replace('""', '"') if quoted[0] == '"' else quoted[1:-1]


class Scanner:
    """A place in one line, always at a token or at the end. Any comment is left out."""

    def __init__(self, source: Source) -> None:
        self.source = source
        if len(source.text) > MAX_LINE_LENGTH:
            self.text = ""
            self.fail(f"a line may have at most {MAX_LINE_LENGTH:,} characters", 0)
        self.outline = masked(source.text)
        self.text = source.text[: len(self.outline)]
        self.at = len(self.text) - len(self.text.lstrip())

    @property
    def finished(self) -> bool:
        return self.at == len(self.text)

    def drop_final_stop(self) -> None:
        """Leave out the full stop that ends the line, unless it is all that is left."""
        end = len(self.text[:-1].rstrip())
        if end > self.at:
            self.text, self.outline = self.text[:end], self.outline[:end]

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.at) is not None

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass a token if it comes next."""
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        """Pass a token that must come next."""
        return self.take(pattern) or self.unexpected(what)

    def name(self, what: str) -> str:
        """Pass a bare or quoted name."""
        match = NAME.match(self.text, self.at) or self.unexpected(what)
        self.at = match.end()
        return match[2] or _unquoted(match[1])

    def placed_name(self, what: str) -> tuple[str, int]:
        """Pass a name, and return it with its place."""
        start = self.at
        return self.name(what), start

    def word(self) -> str | None:
        """Pass a name that can stand among signs of arithmetic, if one comes next."""
        match = self.take(WORD)
        return match and (match[2] or _unquoted(match[1]))

    def names(self, what: str) -> list[tuple[str, int]]:
        """Pass names between commas, and return each with its place."""
        found: list[tuple[str, int]] = []
        while not found or self.take(COMMA):
            found.append(self.placed_name(what))
        return found

    @property
    def last(self) -> int:
        """Where the last token ended, before the blanks that follow it."""
        end = self.at
        while end and self.text[end - 1].isspace():
            end -= 1
        return end

    def check_depth(self, depth: int) -> None:
        """Refuse the bracket that was just passed if it lies too deep."""
        if depth > MAX_NESTING:
            self.fail(f"brackets may be nested at most {MAX_NESTING} deep", self.last - 1)

    def end(self, what: str = "the end of the line") -> None:
        """Check that nothing is left."""
        if not self.finished:
            self.unexpected(what)

    def unexpected(self, what: str) -> NoReturn:
        rest = self.text[self.at :]
        found = repr(rest if len(rest) <= 24 else f"{rest[:20]}...") if rest else "nothing more"
        if self.outline.startswith(tuple("\"'“„‘"), self.at):
            found += ", whose quote is never closed"
        self.fail(f"expected {what}, but found {found}")

    def fail(self, reason: str, at: int | None = None) -> NoReturn:
        """Raise an error about a place in the line, by default the current one."""
        line, column = self.source.line, (self.at if at is None else at) + 1
        place = [self.source.file, line and f"line {line}", f"column {column}"]
        message = f"{', '.join(part for part in place if part)}: {reason}"
        raise JudgementError(message, [Fault(line, column, reason)]) from None

    @contextmanager
    def blaming(self, at: int) -> Iterator[None]:
        """Give a place in the line to any complaint that the model makes."""
        try:
            yield
        except ModelError as error:
            self.fail(str(error), at)
