"""The formats of model files: what each is called, what it keeps, and where its code is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from credalnet.data.files import PathLike, extension
from credalnet.errors import FormatError, suggest
from credalnet.io.unread import refuse_if_known


@dataclass(frozen=True)
class Format:
    """One format. Its functions go by name, so that using it loads no other format's libraries.

    Attributes
    ----------
    reader : takes a path, and `parent_order` too if the format `has_parent_order`
    writer : takes a model, and returns the file's text
    keeps : which of "names", "sentences", "notes", "rules" and "diagrams" are read back
    caveats : takes a network, and lists what else a user should know of the written file
    outline : takes a path, and returns an `Outline` with the findings that the file stores
    """

    extensions: tuple[str, ...] = ()
    reader: str | None = None
    writer: str | None = None
    keeps: tuple[str, ...] = ()
    caveats: str | None = None
    outline: str | None = None
    has_parent_order: bool = False


FORMATS = {
    "json": Format(
        (".json",),
        "native.reader:read",
        "native.writer:dumps",
        ("names", "sentences", "notes", "rules", "diagrams"),
    ),
    "bif": Format(
        (".bif",),
        "bif.reader:read",
        "bif.writer:dumps",
        ("names",),
        "bif.portability:caveats",
        "bif.reader:outline_of",
    ),
    "xmlbif": Format(
        (".xml", ".bifxml", ".xmlbif"),
        "xmlbif:read",
        "xmlbif:dumps",
        ("names", "diagrams"),
        "xmlbif:caveats",
        "xmlbif:outline_of",
    ),
    "open-psa": Format((".opsa",), "open_psa.reader:read_fault_tree"),
    "net": Format(
        (".net",),
        "hugin.reader:read",
        "hugin.writer:dumps",
        ("names", "diagrams"),
        "hugin.writer:caveats",
    ),
    "xdsl": Format(
        (".xdsl",),
        "genie.reader:read",
        "genie.writer:dumps",
        ("names", "rules", "diagrams"),
        "genie.writer:caveats",
        "genie.reader:outline_of",
        has_parent_order=True,
    ),
    "dne": Format((".dne", ".dnet"), "netica.reader:read", outline="netica.reader:outline_of"),
    "dsc": Format((".dsc",), "bif.dsc:read"),
    "uai": Format((".uai",), "uai.reader:read", "uai.writer:dumps", has_parent_order=True),
    "bayes": Format(writer="uai.writer:dumps_bayes"),
    "v-credal": Format(writer="uai.writer:dumps_vertices"),
    "h-credal": Format(writer="uai.writer:dumps_inequalities"),
    "credal": Format(
        (".credal",),
        "judgements:read_text_file",
        "judgements:dumps",
        ("names", "sentences", "rules", "diagrams"),
    ),
    "sheet": Format((".csv", ".tsv", ".xlsx", ".xlsm"), "judgements:read_sheet"),
    "judgements": Format(reader="judgements:read"),
}


def format_of(path: PathLike) -> str | None:
    """Return the name of the format that a file's extension stands for, if any."""
    ending = extension(path)
    return next((name for name, each in FORMATS.items() if ending in each.extensions), None)


def choose(path: PathLike, format: str | None, role: Literal["reader", "writer"]) -> str:
    """Return the name of the format that was asked for, or else of the file's own."""
    able = {name: each for name, each in FORMATS.items() if getattr(each, role)}
    chosen = str(format).lower() if format else format_of(path)
    if chosen is None:
        if role == "reader":
            refuse_if_known(path)
        endings = ", ".join(ending for each in able.values() for ending in each.extensions)
        raise FormatError(f"the extension tells no format; use {endings}, or name one")
    if chosen not in able:
        verb = "read" if role == "reader" else "written"
        raise FormatError(f"the format {chosen!r} cannot be {verb}; {suggest(chosen, able)}")
    return chosen


def function(name: str | None) -> Callable[..., Any]:
    """Import one of the functions that `FORMATS` names."""
    return resolve_name(f"credalnet.io.{name}")
