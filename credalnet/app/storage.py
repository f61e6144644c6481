"""Where a document comes from, and saving it there or handing out a copy."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from credalnet.app.documents import Document
from credalnet.data.files import extension, write_text
from credalnet.errors import CredalError
from credalnet.io.loading import example_path
from credalnet.io.registry import format_of
from credalnet.io.saving import save
from credalnet.io.unread import UNREAD

_OWN_FORMATS = ("credal", "json")
"""Another tool's file holds positions and remarks that are not read, so it is never replaced."""


class ChangedOnDisk(CredalError):
    """Saving would replace what another program has written."""


@dataclass(eq=False)
class Origin:
    """What all the versions of one document share.

    Attributes
    ----------
    path : Path or None
        The file that saving replaces. Only the model named on the command line has one.
    kept : Document
        The version that was last opened, saved or downloaded.
    digest : bytes or None
        Of the file as it was then, if there was one.
    """

    name: str
    kept: Document
    path: Path | None = None
    digest: bytes | None = None

    @classmethod
    def blank(cls) -> Origin:
        return cls("untitled.credal", Document.of_text(""))

    @classmethod
    def of_example(cls, name: str) -> Origin:
        """Open an example, with all its numbers in the editor."""
        document = Document.read(example_path(name))
        return cls(f"{name}.credal", document if document.is_all_text else document.spelt_out())

    @classmethod
    def of_file(cls, path: Path) -> Origin:
        """Open the user's chosen model, or begin one that is to be saved under this name."""
        is_own, digest = format_of(path) in _OWN_FORMATS, _digest(path)
        is_new = is_own and digest is None and path.parent.is_dir()
        document = Document.of_text("") if is_new else Document.read(path)
        return cls(path.name, document, path.absolute() if is_own else None, digest)

    @classmethod
    def of_upload(cls, name: str, content: bytes) -> Origin:
        """Open a file that the browser sent. Its name serves only to tell its format."""
        packing = ".gz" if name.lower().endswith(".gz") else ""
        ending = extension(name) if format_of(name) or extension(name) in UNREAD else ""
        with _stand_in(name, ending + packing) as path:
            path.write_bytes(content)
            return cls(name, Document.read(path))

    def has_kept(self, document: Document) -> bool:
        return document.base is self.kept.base and document.text == self.kept.text

    def save(self, document: Document, overwrite: bool) -> Sequence[str]:
        """Replace the file, and return remarks on what it leaves out."""
        if self.path is None:
            raise CredalError("this model has no file of its own; download it instead")
        if not overwrite and _digest(self.path) not in (self.digest, None):
            raise ChangedOnDisk(f"{self.name} has changed on disk since it was opened or saved")
        remarks = _write(document, self.path)
        self.kept, self.digest = document, _digest(self.path)
        return remarks

    def copy(self, document: Document, format: str) -> tuple[str, str, Sequence[str]]:
        """Return a name and a text for a download, and remarks on what it leaves out."""
        if format not in (*_OWN_FORMATS, "bif", "xmlbif", "net", "xdsl"):
            raise CredalError(f"the workbench does not write the format {format!r}")
        name = f"{self.stem}.{format}"
        with _stand_in(name, f".{format}") as path:
            remarks = _write(document, path)
            text = path.read_text(encoding="utf-8")
        if self.path is None and format in _OWN_FORMATS:
            self.kept = document
        return name, text, remarks

    @property
    def stem(self) -> str:
        return Path(self.name.removesuffix(".gz")).stem


@contextmanager
def _stand_in(name: str, suffix: str) -> Iterator[Path]:
    """Give a temporary path for a file that is in the browser. Errors use that file's name."""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"model{suffix}")
        try:
            yield path
        except CredalError as error:
            raise CredalError(str(error).replace(str(path), name)) from None


def _write(document: Document, path: Path) -> Sequence[str]:
    if format_of(path) == "credal":
        write_text(path, (document if document.is_all_text else document.spelt_out()).text)
        unsound = "Some lines still need mending, so only the workbench will open this file."
        noted = "The model's notes are only comments in a .credal file; JSON keeps them."
        return [unsound] * (not document.is_sound) + [noted] * bool(document.base.notes)
    remarks = save(document.sound_network(), path).remarks
    comments = "Only a .credal file keeps the comments among the sentences."
    return [*remarks, comments] if "#" in document.text else remarks


def _digest(path: Path) -> bytes | None:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except FileNotFoundError:
        return None
