"""What holds for every command: no option is ignored in silence, and no input is overwritten."""

from __future__ import annotations

import re
from collections import Counter
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperOption

from credalnet.cli.advice import for_commands
from credalnet.errors import CredalError

_running: ContextVar[Command] = ContextVar("running")

_ARGUMENT_NAME = re.compile(r"`(\w+)`|^(\w+)(?= must )")
"""How the library's errors name an argument: in backticks, or as the subject of "must"."""

_FLAGS_NAMED_OTHERWISE = {
    "variables": "--variable",
    "n_jobs": "--jobs",
    "factors": "--factor",
    "cv": "--folds",
    "sample_weight": "--weights",
}

_WRITTEN = ("output", "output_upper", "plot", "witness")
"""The parameters that name a file to write. Any other FILE, MODEL or DATA is read."""


class Command(TyperCommand):
    """A command that knows which flags were typed, and words the library's errors with them."""

    typed: frozenset[str] = frozenset()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given twice; the parser keeps the last."""
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        counts = Counter(each for each in order if isinstance(each, TyperOption))
        for option, count in counts.items():
            if count > 1 and not (option.multiple or option.is_flag):
                ctx.fail(f"{option.opts[0]} is given {count} times, but {self.name} takes only one")
        self.typed = frozenset(flag for option in counts for flag in option.opts)
        _running.set(self)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command, and put its flags for the argument names in an error."""
        try:
            self._check_files(ctx.params)
            return super().invoke(ctx)
        except CredalError as error:
            error.args = (_ARGUMENT_NAME.sub(self._as_flag, for_commands(str(error))),)
            raise

    def _check_files(self, values: dict[str, Any]) -> None:
        """Refuse, before any work, a file to write that is being read or that has no folder."""
        read: list[Path] = []
        for each in self.params:
            if each.name not in _WRITTEN and re.search("FILE|MODEL|DATA", each.metavar or ""):
                value = values[each.name or ""]
                read += map(
                    Path, filter(None, value if isinstance(value, list | tuple) else [value])
                )
        for path in map(Path, filter(None, map(values.get, _WRITTEN))):
            if not path.parent.is_dir():
                raise CredalError(f"{path}: there is no folder {path.parent}")
            for source in read if path.exists() else ():
                if source.exists() and source.samefile(path):
                    raise CredalError(f"{source} is being read; write to another file")

    def _as_flag(self, match: re.Match[str]) -> str:
        name = match[1] or match[2]
        flag = _FLAGS_NAMED_OTHERWISE.get(name, f"--{name.replace('_', '-')}")
        return flag if any(flag in each.opts for each in self.params) else match[0]


def refuse_idle(situation: str, *flags: str) -> None:
    """Stop the running command if one of some flags, which would change nothing, was typed.

    The `situation` ends the message, as in ``refuse_idle("without --cases", "--jobs")``.
    """
    for flag in flags:
        if flag in _running.get().typed:
            raise CredalError(f"{flag} has no meaning {situation}")
