"""Blocks, quoted names and numbers in the text of a model file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import FormatError


def blocks(
    text: str, pattern: re.Pattern[str], diagnose: Callable[[str], str]
) -> Iterator[tuple[int, re.Match[str]]]:
    """Split a whole text into matches of a pattern, and yield each with its first line.

    Where nothing matches, `diagnose` is given the rest of the text and says what is wrong.
    """
    position = len(text) - len(text.lstrip())
    line = 1 + text.count("\n", 0, position)
    while position < len(text):
        if (block := pattern.match(text, position)) is None:
            raise FormatError(f"line {line}: {diagnose(text[position:])}")
        yield line, block
        line += text.count("\n", position, block.end())
        position = block.end()


def unescaped(quoted: str) -> str:
    """Return the name that stood between two quotes, where a backslash protects a quote."""
    return re.sub(r'\\(["\\])', r"\1", quoted)


def as_floats(words: Sequence[str], what: str) -> Floats:
    """Read numbers, or name the first word that is not one."""
    try:
        return np.array(words, float)
    except ValueError:
        word = next(word for word in words if not is_number(word))
        raise FormatError(f"{what} holds {word[:40]!r}, which is not a number") from None


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
