"""The ``credalnet`` program, and how it reports a user's mistake."""

import gc
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from credalnet.cli import commands
from credalnet.cli.output import printing_format_warnings
from credalnet.cli.usage import Command
from credalnet.errors import CredalError, FormatError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""At Python's usual 700, looking for garbage among the imports takes a tenth of a short command."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("credalnet", version("credalnet"))
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    """Gather the commands: each module under `commands` defines a function of its own name."""
    app = typer.Typer(
        help="Credal networks: probability bounds with a proof and a witness.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_program)
    found = pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")
    modules = {each.name.rpartition(".")[2]: each.name for each in found if not each.ispkg}
    for name, module in sorted(modules.items()):
        app.command(cls=Command)(getattr(importlib.import_module(module), name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A mistake gets one line on standard error."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may lack a name's letters.
    try:
        with printing_format_warnings():
            return build_app()(arguments, prog_name="credalnet", standalone_mode=False) or 0
    except FormatError as error:
        print(f"credalnet: {error}", file=sys.stderr)  # It has a line for each fault in a file.
        return 1
    except CredalError as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)


def run_and_exit() -> NoReturn:
    """Be the whole process."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # Else collecting numba's objects at exit takes a quarter of a short command.
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    heading, *details = (line.strip() for line in message.splitlines())
    print(f"credalnet: {heading} {'; '.join(details)}".rstrip(), file=sys.stderr)
    return status
