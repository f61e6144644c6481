"""The lines of a text file, with quick questions about all of them at once."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Ints
from credalnet.data.files import is_stored_as_it_is, read_bytes
from credalnet.errors import FormatError, LimitError

MAX_LINE_LENGTH = 2**22

_BYTES_AT_A_TIME = 2**18
_LINE_FEED, _RETURN = b"\n\r"


class Lines:
    """A file's text, as UTF-8 whose lines end in a line feed, with or without a return.

    Most files are saved so. They stay on the disk, since passing over one in parts is several
    times quicker than holding it in memory.

    Attributes
    ----------
    plain_path : Path or None
        The file, if it is such a one.
    starts : shape (lines + 1,)
        Where each line starts, and where the last ends.
    has_spaces, has_quotes : bool
    """

    def __init__(self, path: Path, encoding: str) -> None:
        self.plain_path = path.resolve() if is_stored_as_it_is(path) else None
        self._content = b"" if self.plain_path else read_bytes(path)
        if encoding != "utf-8-sig" or not self._survey():
            saved = read_bytes(path) if self.plain_path else self._content
            self.plain_path, self._content = None, _as_plain(saved, encoding)
            self._survey()
        if np.diff(self.starts).max() > MAX_LINE_LENGTH:
            raise LimitError(f"a line is past the limit of {MAX_LINE_LENGTH:,} bytes")

    def __len__(self) -> int:
        return len(self.starts) - 1

    def opened(self, line: int = 0) -> IO[bytes]:
        """Return a stream from the start of a line on."""
        stream = self._stream()
        stream.seek(self.starts[line])
        return stream

    def at(self, positions: Ints) -> Iterator[str]:
        return self._read(self.starts[positions], self.starts[positions + 1])

    def between(self, start: int, stop: int) -> Iterator[str]:
        return self._read(self.starts[[start]], self.starts[[min(stop, len(self))]])

    def count(self, character: str) -> Ints:
        """Count a character in each line."""
        counts = []
        for at, part in self._parts():
            marks = (part == ord(character)).view(np.uint8)
            # Sums in one byte are twice as quick, and the total shows whether any overflowed.
            sums = np.add.reduceat(marks, at, dtype=np.uint8)
            if sums.sum() != np.count_nonzero(marks):
                sums = np.add.reduceat(marks, at, dtype=np.int32)
            counts.append(sums)
        return np.concatenate(counts, dtype=np.int64)

    def has_leading_zero(self, separator: str) -> bool:
        """Tell whether a cell may begin as 01 does."""
        for _, part in self._parts():
            is_digit = part - np.uint8(ord("0")) < 10
            is_leading = (part[:-1] == ord("0")) & is_digit[1:]
            is_leading[1:] &= ~is_digit[:-2]
            before = part[np.flatnonzero(is_leading[1:])]
            if is_leading[:1].any() or np.isin(before, list(f'{separator}\n\t "+'.encode())).any():
                return True
        return False

    def _stream(self) -> IO[bytes]:
        return self.plain_path.open("rb") if self.plain_path else BytesIO(self._content)

    def _survey(self) -> bool:
        """Find the lines, or return False if the text has to be converted first."""
        starts: list[Ints] = []
        self.has_spaces = self.has_quotes = False
        with self._stream() as stream:
            while part := stream.read(_BYTES_AT_A_TIME) + stream.readline():
                feeds = np.flatnonzero(np.frombuffer(part, np.uint8) == _LINE_FEED)
                if not _is_plain(part, feeds):
                    return False
                starts.append(feeds + (stream.tell() - len(part) + 1))
                self.has_spaces |= b" " in part
                self.has_quotes |= b'"' in part
            size = stream.tell()
            stream.seek(0)
            first = 0
            while stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
                first = stream.tell()
        self.starts = np.concatenate([[first], *starts])
        if self.starts[-1] < size:
            self.starts = np.append(self.starts, size)
        return len(self) > 0

    def _read(self, starts: Ints, stops: Ints) -> Iterator[str]:
        spans = []
        with self._stream() as stream:
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
                stream.seek(start)
                spans.append(stream.read(stop - start))
        return TextIOWrapper(BytesIO(b"".join(spans)), "utf-8")

    def _parts(self) -> Iterator[tuple[Ints, NDArray[np.uint8]]]:
        """Yield runs of lines that fit the processor's cache, and where each line starts there."""
        step = 1 + _BYTES_AT_A_TIME * len(self) // self.starts[-1]
        with self.opened() as stream:
            for first in range(0, len(self), step):
                starts = self.starts[first : first + step + 1] - self.starts[first]
                yield starts[:-1], np.frombuffer(stream.read(starts[-1]), np.uint8)


def _is_plain(part: bytes, feeds: Ints) -> bool:
    """Tell whether whole lines are UTF-8, with no null and no return but before a line feed."""
    if b"\r" in part:
        is_return = np.frombuffer(part, np.uint8) == _RETURN
        if np.count_nonzero(is_return) != np.count_nonzero(is_return[feeds[feeds > 0] - 1]):
            return False
    return b"\0" not in part and (part.isascii() or part.decode(errors="ignore").encode() == part)


def _as_plain(content: bytes, encoding: str) -> bytes:
    advice = "save it as UTF-8, or give its `encoding`"
    try:
        text = content.decode(encoding).lstrip("\ufeff")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        content = text.encode()
    except (UnicodeError, LookupError) as error:
        raise FormatError(f"{advice} ({error})") from None
    if b"\0" in content:  # pandas would end the cell there.
        raise FormatError(f"it holds a null character, which text does not; {advice}")
    return content or b"\n"
