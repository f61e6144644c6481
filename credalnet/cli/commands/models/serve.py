"""``credalnet serve``: the workbench in the browser."""

from __future__ import annotations

import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from credalnet.cli import options
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError


def serve(
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODEL]",
            help="A network file, a new .credal or .json file, or example:asia.",
            show_default=False,
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable to begin with.")
    ] = None,
    given: options.Given = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 for any free one.")] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Open a workbench in the browser, for building and questioning a model with an expert."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise CredalError("the workbench needs the extra 'app'; in a clone: pip install \".[app]\"")
    import webbrowser

    from credalnet.app.server import Workbench
    from credalnet.app.session import Session
    from credalnet.app.storage import Origin

    if model is None:
        refuse_idle("without a model", "--target", "--given", "--epsilon")
        origin = Origin.blank()
    elif model.startswith(options.EXAMPLE_PREFIX):
        origin = Origin.of_example(model.removeprefix(options.EXAMPLE_PREFIX))
    else:
        origin = Origin.of_file(Path(model))
    session = Session(origin)
    session.observe(options.gather_evidence(origin.kept.network, given, None))
    session.aim(target or "")
    session.widen(epsilon, keep_zeros)
    session.forget()
    workbench = Workbench(session, port)
    print(workbench.guard.address, flush=True)
    print("The workbench is at this address. Press Ctrl-C to stop it.", file=sys.stderr)
    if not no_browser:
        # Some browsers do not return until they are closed.
        invitation = [workbench.guard.invitation]
        threading.Thread(target=webbrowser.open, args=invitation, daemon=True).start()
    sys.setswitchinterval(1e-3)  # So that a click is heard soon, even while a search is running.
    with suppress(KeyboardInterrupt):
        workbench.work()
