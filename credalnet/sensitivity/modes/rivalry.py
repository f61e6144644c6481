"""What the results about a mode and its challenger have in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from credalnet._results import Result, View

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Rivalry(Result):
    """A mode, and the assignment that challenges it if there is one."""

    mode: Mapping[str, str]
    challenger: Mapping[str, str] | None
    observed: frozenset[str]
    notes: tuple[str, ...]

    @property
    def changed(self) -> tuple[str, ...]:
        """The variables in which the challenger differs from the mode."""
        rival = self.challenger or self.mode
        return tuple(name for name, state in self.mode.items() if rival[name] != state)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, with `changed`. The witness is left out."""
        observed = [name for name in self.mode if name in self.observed]
        return {**super().to_dict(), "observed": observed, "changed": list(self.changed)}

    def to_frame(self) -> pd.DataFrame:
        """Return each variable's state in the mode and the challenger, and if it is observed."""
        import pandas as pd

        columns = {
            "mode": list(self.mode.values()),
            "challenger": list(self.challenger.values()) if self.challenger else None,
            "observed": [name in self.observed for name in self.mode],
        }
        return pd.DataFrame(columns, index=pd.Index(list(self.mode), name="variable"))

    def _difference(self) -> str:
        hidden = len(self.mode) - len(self.observed)
        return f"differs in {len(self.changed):,} of the {hidden:,} unobserved variables"

    def _view(self, finding: str) -> View:
        """Show the unobserved variables, beginning with those that the challenger changes."""
        rival = self.challenger or {}
        rows = [(name, self.mode[name], rival[name]) for name in self.changed]
        shown = self.observed.union(self.changed)
        rows += [(name, state, "") for name, state in self.mode.items() if name not in shown]
        header = ("variable", "mode", "challenger" if rival else "")
        return View(finding, header, rows, self.notes)
