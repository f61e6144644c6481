"""The stream of tokens that every UAI file is, and the preamble that its models share."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from typing import NoReturn

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import FormatError, LimitError, ModelError
from credalnet.io.common.text import MAX_STATES, is_number

_COMMENT = re.compile(r"(?:#|//).*")


def numbered_states(sizes: Sequence[int]) -> dict[str, list[str]]:
    """Name the variables and their states by their numbers, since the files hold no names."""
    return {str(number): list(map(str, range(size))) for number, size in enumerate(sizes)}


def _without_comments(text: str) -> str:
    return _COMMENT.sub("", text) if "#" in text or "/" in text else text


class Tokens:
    """Words separated by white space, read in turn. Comments run from ``#`` or ``//``.

    Each method takes `what`, a phrase for the thing expected, and errors name the line.

    >>> tokens = Tokens("BAYES 2  0.5 0.5")
    >>> tokens.word("the kind"), tokens.numbers(tokens.integer("a count"), "a table").tolist()
    ('BAYES', [0.5, 0.5])
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._words = _without_comments(text).split()
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self._words) - self.position

    def word(self, what: str) -> str:
        if self.position == len(self._words):
            self._fail_at_end(what)
        self.position += 1
        return self._words[self.position - 1]

    def accept(self, keyword: str) -> bool:
        """Skip the next word if it is this one, in any letter case."""
        found = bool(self.remaining) and self._words[self.position].upper() == keyword
        self.position += found
        return found

    def integer(self, what: str, below: int | None = None) -> int:
        """Read a whole number from 0 up."""
        word = self.word(what)
        if not (word.isdecimal() and len(word) < 20):
            self.fail(f"{what} must be a whole number, not {word[:40]!r}")
        if below is not None and int(word) >= below:
            self.fail(f"{what} must be below {below}, not {word}")
        return int(word)

    def integers(self, count: int, what: str, below: int | None = None) -> list[int]:
        """Read so many whole numbers. In `what`, ``{}`` stands for the place of each."""
        words = self._words[self.position : self.position + count]
        if len(words) == count and (digits := "".join(words)).isdecimal() and len(digits) < 1000:
            integers = list(map(int, words))
            if max(integers) < (MAX_STATES if below is None else below):
                self.position += count
                return integers
        return [self.integer(what.format(at), below) for at in range(count)]

    def numbers(self, count: int, what: str) -> Floats:
        """Read so many finite numbers."""
        if count > self.remaining:
            self._fail_at_end(what)
        start, values, sound_until = self._rest_as_numbers
        if self.position + count > sound_until:
            self.position = sound_until
            self.fail(f"{what} holds {self.word('')[:40]!r}, which is not a finite number")
        self.position += count
        return values[self.position - count - start : self.position - start]

    @cached_property
    def _rest_as_numbers(self) -> tuple[int, Floats, int]:
        """The position of the first table, all the numbers from there, and where they end.

        One conversion is much quicker than one for each small table.
        """
        words = self._words[self.position :]
        try:
            values = np.array(words, float)
        except ValueError:
            values = np.array(list(takewhile(is_number, words)), float)
        return (
            self.position,
            values,
            self.position + int(np.append(np.isfinite(values), 0).argmin()),
        )

    def table(self, shape: Sequence[int], what: str, each: int = 1) -> Floats:
        """Read a count of entries, which must fill a shape, and then so many numbers for `each`."""
        if (count := self.integer(f"the size of {what}")) != math.prod(shape):
            self.fail(f"{what} has {math.prod(shape)} entries, not {count}")
        return self.numbers(count * each, what).reshape(shape if each == 1 else (*shape, each))

    def preamble(self) -> tuple[list[int], list[list[int]]]:
        """Read what follows the kind: each variable's number of states, and the scopes."""
        count = self.integer("the number of variables")
        sizes = self.integers(count, "the number of states of variable {}")
        if sum(sizes) > MAX_STATES:
            raise LimitError(
                f"the file declares {sum(sizes):,} states; the limit is {MAX_STATES:,}"
            )
        scopes = []
        for scope in range(self.integer("the number of scopes")):
            length = self.integer(f"the length of scope {scope}")
            scopes.append(self.integers(length, f"a variable of scope {scope}", count))
        return sizes, scopes

    def finish(self) -> None:
        """Refuse anything that is left over."""
        if self.remaining:
            self.fail(f"expected the end of the file, not {self.word('')[:40]!r}")

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Give the line of the last word read to whatever the model refuses."""
        try:
            yield
        except ModelError as error:
            self.fail(str(error))

    def fail(self, message: str) -> NoReturn:
        """Raise an error at the line of the last word read."""
        line, seen = 0, 0
        for text in _without_comments(self.text).split("\n"):
            line, seen = line + 1, seen + len(text.split())
            if seen >= self.position:
                break
        raise FormatError(f"line {line}: {message}") from None

    def _fail_at_end(self, what: str) -> NoReturn:
        self.position = len(self._words)
        self.fail(f"the file ends before {what} is complete; is it cut short?")
