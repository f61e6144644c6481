"""A user's table of utilities, checked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import ModelError, list_names
from credalnet.inference.queries import gamble_of
from credalnet.inference.targets import Targets
from credalnet.model import CredalNetwork

if TYPE_CHECKING:
    import pandas as pd

Utility: TypeAlias = "pd.DataFrame | Mapping[str, Mapping[Any, Any] | Sequence[Any]]"


def utility_table(
    network: CredalNetwork, targets: Targets, utility: Any
) -> tuple[tuple[str, ...], Floats]:
    """Check a user's utilities, and return the actions and an array (actions, states)."""
    if hasattr(utility, "columns") and len(targets.variables) == 1:
        rows = _rows_of_frame(utility, targets.label, targets.variables[0].states)
    elif hasattr(utility, "columns"):
        rows = _rows_of_joint_frame(utility, targets)
    elif isinstance(utility, Mapping):
        rows = list(utility.items())
    else:
        raise ModelError(
            "the utility must be a DataFrame or a mapping from actions to their utilities, "
            f"not {type(utility).__name__}"
        )
    actions = tuple(str(action) for action, _ in rows)
    if not actions:
        raise ModelError("the utility table has no action")
    action, count = Counter(actions).most_common(1)[0]
    if count > 1:
        raise ModelError(f"the utility table lists the action {action!r} twice")
    table = []
    for action, values in rows:
        try:
            table.append(gamble_of(network, targets.names, values)[1])
        except ModelError as error:
            raise ModelError(f"the utility of {action!r}: {error}") from None
    return actions, np.array(table)


def _rows_of_joint_frame(frame: pd.DataFrame, targets: Targets) -> list[Any]:
    """Return each action with its utilities. One axis must have a level for each target."""
    for table in (frame, frame.T):
        if table.index.nlevels == len(targets.variables) and table.columns.nlevels == 1:
            return list(table.items())
    raise ModelError(
        f"one axis of the utility table must have a level for each of {list_names(targets.names)}, "
        "and the other must name the actions"
    )


def _rows_of_frame(frame: pd.DataFrame, target: str, states: Sequence[str]) -> list[Any]:
    """Return each action with its utilities. The states may label either axis."""
    from credalnet.data.cases import state_named

    for table in (frame, frame.T):
        positions = [state_named(label, states) for label in table.columns]
        if len(positions) == len(states) and set(positions) == set(range(len(states))):
            values = table.to_numpy()[:, np.argsort(np.array(positions))]
            return list(zip(table.index, values.tolist(), strict=True))
    raise ModelError(
        f"the utility table needs one column for each state of {target!r} ({list_names(states)}), "
        f"and has {list_names(frame.columns)}"
    )
