"""Reading a model from a file of any format, or from the installed examples."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError, list_names, suggest
from credalnet.io.common.table_order import ParentOrder
from credalnet.io.registry import FORMATS, choose, function
from credalnet.model import CredalNetwork, MarkovRandomField

EXAMPLES = Path(__file__).with_name("examples")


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
    format : str, optional
        "json", "bif", "xmlbif", "net", "xdsl", "dne", "dsc", "uai", "open-psa", "credal" or
        "sheet". By default the extension tells. "judgements" stands for either of the last two.
    upper : path, optional
        The BIF file of upper bounds, when `path` holds the lower bounds of a min/max pair.
    parent_order : {"last-fastest", "first-fastest"}, optional
        Which parent changes fastest in the tables of a UAI or XDSL file. By default the last,
        as those formats prescribe, or the first if the file bears the marks of aGrUM.

    Returns
    -------
    CredalNetwork or MarkovRandomField
        A field comes from a UAI file that holds one, or from a field that was saved as JSON.

    Raises
    ------
    CredalError
        If the file is malformed or past a limit. The message names the file and the place.
    """
    with located(path):
        format = choose(path, format, "reader")
        if upper is not None and format != "bif":
            raise FormatError("a min/max pair is two BIF files")
        if parent_order not in (None, *get_args(ParentOrder)):
            raise FormatError(
                f"the parent order must be one of {list_names(get_args(ParentOrder))}"
            )
        if parent_order and not FORMATS[format].has_parent_order:
            raise FormatError("only UAI and XDSL files take a parent order")
    if upper is not None:
        return function("bif.reader:read_pair")(path, upper)
    reader = function(FORMATS[format].reader)
    return reader(path, parent_order) if parent_order else reader(path)


def example(name: str) -> CredalNetwork:
    """Return a network that is installed with the package, such as ``"asia"``.

    >>> example("asia").parents("dysp")
    ('bronc', 'either')
    """
    network = read(example_path(name))
    assert isinstance(network, CredalNetwork)
    return network


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("[!._]*"))


def example_path(name: str) -> Path:
    if name not in (names := example_names()):
        raise FormatError(f"there is no example {name!r}; {suggest(name, names)}")
    return next(EXAMPLES.glob(f"{name}.*"))
