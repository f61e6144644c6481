"""One entry for reading any model file, and one for writing it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

from credalnet.data.files import PathLike, extension, located, write_texts
from credalnet.errors import FormatError, ModelError, list_names, suggest
from credalnet.io.common.outline import ParentOrder
from credalnet.model import CredalNetwork, MarkovRandomField

EXAMPLES = Path(__file__).with_name("examples")

_FORMAT_OF_EXTENSION = {
    ".json": "json",
    ".bif": "bif",
    **dict.fromkeys([".xml", ".bifxml", ".xmlbif"], "xmlbif"),
    ".net": "net",
    ".xdsl": "xdsl",
    ".uai": "uai",
    ".credal": "credal",
    **dict.fromkeys([".csv", ".tsv", ".xlsx", ".xlsm"], "sheet"),
}

# Functions of this package go by name, so that reading one format loads no other's libraries.
_READERS = {
    "json": "native.reader:read",
    "bif": "bif.reader:read",
    "xmlbif": "xmlbif:read",
    "net": "hugin:read",
    "xdsl": "xdsl:read",
    "uai": "uai.reader:read",
    "credal": "judgements:read",
    "sheet": "judgements:read",
}
_WRITERS = {
    "json": "native.writer:dumps",
    "bif": "bif.writer:dumps",
    "xmlbif": "xmlbif:dumps",
    "uai": "uai.writer:dumps",
    "credal": "judgements:dumps",
    "bayes": "uai.writer:dumps_bayes",
    "v-credal": "uai.writer:dumps_vertices",
    "h-credal": "uai.writer:dumps_inequalities",
}


def read(
    path: PathLike,
    *,
    format: str | None = None,
    upper: PathLike | None = None,
    parent_order: ParentOrder | None = None,
) -> CredalNetwork | MarkovRandomField:
    """Read a model from a file, which may be packed with gzip.

    Parameters
    ----------
    path : path
    format : {"json", "bif", "xmlbif", "net", "xdsl", "uai", "credal", "sheet"}, optional
        By default the extension tells.
    upper : path, optional
        The BIF file of upper bounds, when `path` holds the lower bounds of a min/max pair.
    parent_order : {"last-fastest", "first-fastest"}, optional
        Which parent changes fastest in the tables of a UAI BAYES or XDSL file. By default the last,
        as those formats prescribe, or the first if the file bears the marks of aGrUM.

    Returns
    -------
    CredalNetwork, or MarkovRandomField from a UAI MARKOV file or a saved field

    Raises
    ------
    CredalError
        If the file is malformed or past a limit. The message names the file and the place.
    """
    with located(path):
        format = _choose(path, format, _READERS, "read")
        if upper is not None and format != "bif":
            raise FormatError("a min/max pair is two BIF files")
        if parent_order not in (None, *get_args(ParentOrder)):
            raise FormatError(
                f"the parent order must be one of {list_names(get_args(ParentOrder))}"
            )
        if parent_order and format not in ("uai", "xdsl"):
            raise FormatError("only UAI BAYES and XDSL files take a parent order")
    if upper is not None:
        return _function("bif.reader:read_pair")(path, upper)
    reader = _function(_READERS[format])
    return reader(path, parent_order) if parent_order else reader(path)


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
    format : {"json", "bif", "xmlbif", "credal", "uai", "bayes", "v-credal", "h-credal"}, optional
        By default the extension tells. Only JSON holds every model, with its notes and sentences.
        "uai" is BAYES for a precise network and V-CREDAL for any other.
    upper : path, optional
        Write a min/max pair of BIF files: the lower bounds to `path` and the upper bounds here.

    Raises
    ------
    FormatError
        If the format cannot hold the model's sets exactly.
    """
    if not isinstance(model, CredalNetwork | MarkovRandomField):
        raise ModelError(f"expected a model and then a path, not a {type(model).__name__} first")
    with located(path):
        format = _choose(path, format, _WRITERS, "written")
        if isinstance(model, MarkovRandomField) and format != "json":
            raise FormatError("only JSON holds a Markov random field")
        if format != "json" and not model.variables:
            raise FormatError("the network has no variables")
        if upper is None:
            texts = {path: _function(_WRITERS[format])(model)}
        elif format != "bif" or Path(path).resolve() == Path(upper).resolve():
            raise FormatError("a min/max pair is two BIF files with different names")
        else:
            texts = dict(zip((path, upper), _function("bif.writer:dumps_pair")(model), strict=True))
        write_texts(texts)


def example(name: str) -> CredalNetwork:
    """Return a network that is installed with the package, such as ``"asia"``.

    >>> example("asia").parents("dysp")
    ('bronc', 'either')
    """
    paths = {path.name.partition(".")[0]: path for path in sorted(EXAMPLES.glob("[!._]*"))}
    if name not in paths:
        raise FormatError(f"there is no example {name!r}; {suggest(name, paths)}")
    network = read(paths[name])
    assert isinstance(network, CredalNetwork)
    return network


def format_of(path: PathLike) -> str | None:
    """Return the format that a file's extension stands for, if any."""
    return _FORMAT_OF_EXTENSION.get(extension(path))


def _choose(path: PathLike, format: str | None, known: Mapping[str, str], verb: str) -> str:
    chosen = format.lower() if format else format_of(path)
    if chosen is None:
        endings = [ending for ending, name in _FORMAT_OF_EXTENSION.items() if name in known]
        raise FormatError(f"the extension tells no format; use {', '.join(endings)}, or name one")
    if chosen not in known:
        raise FormatError(f"the format {chosen!r} cannot be {verb}; {suggest(chosen, known)}")
    return chosen


def _function(name: str) -> Callable[..., Any]:
    return resolve_name(f"credalnet.io.{name}")
