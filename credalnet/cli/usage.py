"""What holds for the options of every command: none is overridden or ignored in silence."""

from __future__ import annotations

import re
from collections import Counter
from contextvars import ContextVar
from typing import Any

from typer.core import TyperCommand, TyperOption

from credalnet.errors import CredalError

_running: ContextVar[Command] = ContextVar("running")

_ARGUMENT_NAME = re.compile(r"`(\w+)`|^(\w+)(?= must )")
"""How the library's errors name an argument: in backticks, or as the subject of "must"."""

_FLAGS_NAMED_OTHERWISE = {"n_jobs": "--jobs", "factors": "--factor", "cv": "--folds"}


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
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command, and put its flags for the argument names in an error."""
        token = _running.set(self)
        try:
            return super().invoke(ctx)
        except CredalError as error:
            error.args = (_ARGUMENT_NAME.sub(self._as_flag, str(error)),)
            raise
        finally:
            _running.reset(token)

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
