"""What commands print: JSON, and a progress display while a terminal waits."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from credalnet._results import Result
from credalnet.cli.advice import for_commands
from credalnet.errors import FormatWarning


def print_json(document: object) -> None:
    """Print strict JSON, in which NumPy's numbers and arrays are plain ones."""
    print(json.dumps(document, indent=2, allow_nan=False, default=lambda value: value.tolist()))


def print_results(*results: Result, as_json: bool) -> None:
    """Print results one under the other, or as one JSON document with the keys of all."""
    if as_json:
        print_json({key: value for each in results for key, value in each.to_dict().items()})
    else:
        print(for_commands("\n\n".join(map(str, results))))


@contextmanager
def printing_format_warnings() -> Iterator[None]:
    """Say on standard error what a format leaves out, whichever command saves a model."""
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if isinstance(message, FormatWarning):
            print(f"credalnet: {message}", file=sys.stderr)
        else:
            show_other(message, *details, **more)

    with warnings.catch_warnings(action="always", category=FormatWarning):
        warnings.showwarning = show
        yield


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None] | None]:
    """Give the library's ``progress(done, total)`` callback, or None outside a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task(description, total=None)
        yield lambda done, total: display.update(task, completed=done, total=total)
