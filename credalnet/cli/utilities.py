"""A file of utilities, for the commands that take a decision."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn

if TYPE_CHECKING:
    import pandas as pd

File = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A table with a column of actions, and their utility in each state."
    ),
]


def read(
    path: Path, network: cn.CredalNetwork, targets: Sequence[str], **read_options: Any
) -> pd.DataFrame:
    """Read the utilities of one target's states, or of the joint states of several."""
    if len(targets) == 1:
        return _read_utility(path, network.states(targets[0]), **read_options)
    return _read_joint_utility(path, network, targets, **read_options)


def _read_joint_utility(
    path: Path, network: cn.CredalNetwork, targets: Sequence[str], **read_options: Any
) -> pd.DataFrame:
    """Read a table with a row for each joint state: a column for each target and each action."""
    import pandas as pd

    from credalnet.data.cases import code_cases, find_columns, refuse_gaps

    states = {network.variable(name).name: network.states(name) for name in targets}
    table = cn.read_table(path, text=True, columns=list(states), **read_options)
    of_targets = find_columns(table, states).values()
    actions = [label for label in table.columns if label not in of_targets]
    table = cn.read_table(path, text=True, numeric=actions, **read_options)
    refuse_gaps(table, table.columns)
    codes = code_cases(table, states).T
    index = pd.MultiIndex(list(states.values()), list(codes), names=list(states))
    return table[actions].set_axis(index)


def _read_utility(path: Path, states: Sequence[str], **read_options: Any) -> pd.DataFrame:
    """Read a table of numbers whose rows are named by its first column that is not a state."""
    from credalnet.data.cases import refuse_gaps, state_named

    header = cn.read_table(path, text=True, columns=states, **read_options).columns
    others = [label for label in header if state_named(label, states) is None]
    if not others:
        raise cn.FormatError(f"{path}: the utilities need a column that names the actions")
    # Beside the states' columns, a further one holds remarks. Without them, the states are rows.
    numeric = [label for label in header if label not in others] or others[1:]
    table = cn.read_table(path, text=True, numeric=numeric, **read_options)
    refuse_gaps(table, [others[0], *numeric])
    return table.set_index(others[0])[numeric]
