"""Reading a file within limits, replacing one safely, and saying where a fault lies."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

from credalnet.errors import CredalError, FormatError, LimitError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 2**28
NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"

_LINE = re.compile(r"line \d+")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Begin the message of any error raised inside with a place: a file, or ``line 3``."""
    try:
        yield
    except CredalError as error:
        if not _LINE.match(str(error)):
            error.args = (f"{place}: {error}",)
        elif not _LINE.fullmatch(str(place)):  # Of two lines, the inner one is the more precise.
            error.args = (f"{place}, {error}",)
        raise


def extension(path: PathLike) -> str:
    """Return the extension that tells a file's format.

    >>> extension("Alarm.BIF.gz")
    '.bif'
    """
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_stored_as_it_is(path: Path) -> bool:
    """Tell whether `read_bytes` would give just what a regular file holds."""
    return path.is_file() and not _is_packed(path) and path.stat().st_size <= MAX_BYTES


def read_bytes(path: PathLike) -> bytes:
    """Return a file's contents, unpacked if its name ends in ``.gz``."""
    try:
        with gzip.open(path) if _is_packed(path) else Path(path).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"the gzip file is damaged or cut short ({error})") from None
    if len(content) > MAX_BYTES:
        raise LimitError(f"the file holds over {MAX_BYTES // 2**20} MiB")
    return content


def read_text(path: PathLike, errors: str = "strict") -> str:
    """Return the text of a UTF-8 file, without a byte-order mark and with ``\\n`` for line ends."""
    content = read_bytes(path)
    try:
        text = content.decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line}: {NOT_UTF8}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a path to write to, with the same extension, which replaces `path` on success.

    If the block fails, any old file stays as it was. A replaced file keeps its permissions,
    and a symbolic link keeps pointing at it.
    """
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device cannot be replaced, and has nothing to lose.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}{''.join(Path(path).suffixes[-2:])}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename is not None and str(error.filename) == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write a UTF-8 file whole, or not at all. A name that ends in ``.gz`` is packed."""
    write_texts({path: text})


def write_texts(texts: Mapping[PathLike, str]) -> None:
    """Write files that belong together. None is replaced until all are written."""
    with ExitStack() as drafts:
        for path, text in texts.items():
            content = text.encode(errors="backslashreplace")
            if len(content) > MAX_BYTES:
                raise LimitError(
                    f"the file would pass {MAX_BYTES // 2**20} MiB, the most that is read"
                )
            if _is_packed(path):
                content = gzip.compress(content, compresslevel=6, mtime=0)
            drafts.enter_context(replacing(path)).write_bytes(content)


def _is_packed(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"
