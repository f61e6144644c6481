"""Saving a model, and saying what its new format leaves out."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from credalnet._results import Result, View
from credalnet.data.files import PathLike, located, write_texts
from credalnet.errors import FormatError, FormatWarning, LimitError, ModelError
from credalnet.io.common.capacity import require_chance_alone, require_linear
from credalnet.io.registry import FORMATS, Format, choose, function
from credalnet.model import CredalNetwork, MarkovRandomField
from credalnet.model.network import as_network


@dataclass(frozen=True, repr=False)
class Saved(Result):
    """The files that were written. The `remarks` say what their format leaves out."""

    written: tuple[str, ...]
    format: str
    remarks: tuple[str, ...]

    def view(self) -> View:
        return View(f"Wrote {' and '.join(self.written)}.", remarks=self.remarks)


def write(
    model: CredalNetwork | MarkovRandomField,
    path: PathLike,
    *,
    format: str | None = None,
    upper: PathLike | None = None,
) -> None:
    """Save a model. Any old file stays as it was if this fails.

    Parameters
    ----------
    model : CredalNetwork or MarkovRandomField
    path : path
        A name that ends in ``.gz`` is packed with gzip.
    format : str, optional
        "json", "bif", "xmlbif", "net", "xdsl", "credal", "uai", "bayes", "v-credal" or "h-credal".
        By default the extension tells. Only JSON holds every model, with its notes and sentences.
        "uai" is BAYES for a precise network and V-CREDAL for any other.
    upper : path, optional
        Write a min/max pair of BIF files: the lower bounds to `path` and the upper bounds here.

    Raises
    ------
    FormatError
        If the format cannot hold the model's sets exactly.

    Warns
    -----
    FormatWarning
        If the format leaves out the model's names, sentences or notes, if a name has to change, or
        if another tool would not read the file in the same way.
    """
    for remark in save(model, path, format=format, upper=upper).remarks:
        warnings.warn(f"{path}: {remark}", FormatWarning, stacklevel=2)


def save(
    model: CredalNetwork | MarkovRandomField,
    path: PathLike,
    *,
    format: str | None = None,
    upper: PathLike | None = None,
) -> Saved:
    """Do what `write` does, and return the remarks for the caller to show."""
    if not isinstance(model, CredalNetwork | MarkovRandomField):
        raise ModelError(f"expected a model and then a path, not a {type(model).__name__} first")
    with located(path):
        format = choose(path, format, "writer")
        if isinstance(model, MarkovRandomField) and format != "json":
            raise FormatError("only JSON holds a Markov random field")
        if format != "json" and not model.variables:
            raise FormatError("the network has no variables")
        if isinstance(model, CredalNetwork) and "diagrams" not in FORMATS[format].keeps:
            require_chance_alone(model, f"the format {format!r}")
        if isinstance(model, CredalNetwork) and "sentences" not in FORMATS[format].keeps:
            require_linear(model, f"the format {format!r}")
        held = model if "rules" in FORMATS[format].keeps else _in_tables(as_network(model))
        if upper is None:
            texts = {path: function(FORMATS[format].writer)(held)}
        elif format != "bif" or Path(path).resolve() == Path(upper).resolve():
            raise FormatError("a min/max pair is two BIF files with different names")
        else:
            texts = dict(zip((path, upper), function("bif.writer:dumps_pair")(held), strict=True))
        write_texts(texts)
    remarks = _losses(model, FORMATS[format]) if isinstance(model, CredalNetwork) else ()
    return Saved(tuple(os.fspath(each) for each in texts), format, tuple(remarks))


def _in_tables(network: CredalNetwork) -> CredalNetwork:
    try:
        return network if network.is_plain else network.tabulated()
    except (ModelError, LimitError) as error:
        raise FormatError(f"{error}; JSON and .credal files hold the network as it is") from None


def _losses(network: CredalNetwork, format: Format) -> Iterator[str]:
    if "rules" not in format.keeps and not network.is_plain:
        yield "The format has no gates, noisy causes or parameters; they became full tables."
    if "names" not in format.keeps and not _is_numbered(network):
        yield "The format does not keep names; variables and states are numbered from 0, in order."
    if "sentences" not in format.keeps and any(each.source for each in network.statements):
        yield "The format does not keep the sentences behind the constraints."
    if "notes" not in format.keeps:
        for note in network.notes:
            yield f"This note will not be read back from the format: {note}"
    if format.caveats:
        yield from function(format.caveats)(network)


def _is_numbered(network: CredalNetwork) -> bool:
    lists = [network.variables, *map(network.states, network.variables)]
    return all(name == str(at) for names in lists for at, name in enumerate(names))
