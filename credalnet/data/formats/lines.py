"""The lines of a text file, with quick questions about all of them at once."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Ints
from credalnet.data.files import read_bytes
from credalnet.errors import FormatError, LimitError

MAX_LINE_LENGTH = 2**22

_BYTES_AT_A_TIME = 2**18


class Lines:
    """A file's text.

    Attributes
    ----------
    content : bytes
        The text as UTF-8, in which every line ends in a line feed.
    starts : shape (lines + 1,)
        Where each line starts in `content`, and where the last ends.
    plain_path : Path or None
        The file, if pandas finds the same lines in it without being told anything.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        saved = read_bytes(path)
        content = _as_utf8(saved, encoding)
        is_plain = content == saved and path.is_file() and path.suffix.lower() != ".gz"
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n")
        if b"\r" in content:
            content, is_plain = content.replace(b"\r", b"\n"), False
        self.content = content if content.endswith(b"\n") else content + b"\n"
        self.plain_path = path.resolve() if is_plain else None
        self._bytes = np.frombuffer(self.content, np.uint8)
        self.starts = np.append(0, np.flatnonzero(self._bytes == ord("\n")) + 1)
        if np.diff(self.starts).max() > MAX_LINE_LENGTH:
            raise LimitError(f"a line is past the limit of {MAX_LINE_LENGTH:,} bytes")

    def __len__(self) -> int:
        return len(self.starts) - 1

    def at(self, positions: Ints) -> Iterator[str]:
        spans = map(slice, self.starts[positions].tolist(), self.starts[positions + 1].tolist())
        return (self.content[span].decode() for span in spans)

    def between(self, start: int, stop: int) -> Iterator[str]:
        return self.at(np.arange(start, min(stop, len(self))))

    def count(self, character: str) -> Ints:
        """Count a character in each line."""
        return np.concatenate(
            [
                np.add.reduceat(part == ord(character), at, dtype=np.int32)
                for at, part in self._parts()
            ]
        )

    def has_leading_zero(self, separator: str) -> bool:
        """Tell whether a cell may begin as 01 does."""
        for _, part in self._parts():
            is_digit = part - np.uint8(ord("0")) < 10
            is_leading = (part[:-1] == ord("0")) & is_digit[1:]
            is_leading[1:] &= ~is_digit[:-2]
            before = part[np.flatnonzero(is_leading) - 1]  # A part ends in a line's end.
            if np.isin(before, list(f'{separator}\n\t "+'.encode())).any():
                return True
        return False

    def _parts(self) -> Iterator[tuple[Ints, NDArray[np.uint8]]]:
        """Yield runs of lines that fit the processor's cache, and where each line starts there."""
        step = 1 + _BYTES_AT_A_TIME * len(self) // len(self.content)
        for first in range(0, len(self), step):
            starts = self.starts[first : first + step + 1]
            yield starts[:-1] - starts[0], self._bytes[starts[0] : starts[-1]]


def _as_utf8(content: bytes, encoding: str) -> bytes:
    advice = "save it as UTF-8, or give its `encoding`"
    if not (encoding == "utf-8-sig" and content.isascii()):
        try:
            content = content.decode(encoding).removeprefix("\ufeff").encode()
        except (UnicodeError, LookupError) as error:
            raise FormatError(f"{advice} ({error})") from None
    if b"\0" in content:  # pandas would end the cell there.
        raise FormatError(f"it holds a null character, which text does not; {advice}")
    return content
