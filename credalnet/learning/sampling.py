"""Tables of cases drawn from a network."""

from __future__ import annotations

import numpy as np
import pandas as pd

from credalnet._arguments import as_count, check_between
from credalnet._arrays import Codes, Floats, Ints
from credalnet.data.cases import MISSING, code_type
from credalnet.errors import LimitError
from credalnet.inference.statements.checks import some_network
from credalnet.model import CredalNetwork
from credalnet.model.network import as_network

MAX_CELLS = 2_000_000_000


def sample(
    network: CredalNetwork,
    size: int,
    *,
    missing: float = 0.0,
    seed: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Draw independent cases from a network.

    A credal network's cases all come from one compatible network, which lies well inside its
    sets, or else just satisfies any statements on events. To sample from an extreme one, pass the
    witness of a bound. Decisions are taken at random.

    Parameters
    ----------
    network : CredalNetwork
    size : int
    missing : float in [0, 1]
        The probability with which each cell is then left empty.
    seed : int or Generator, optional

    Returns
    -------
    DataFrame
        A categorical column for each variable.

    Examples
    --------
    >>> net = CredalNetwork({"coin": ["heads", "tails"]})
    >>> net.set_table("coin", [1, 0])
    >>> sample(net, 2, seed=0)["coin"].tolist()
    ['heads', 'heads']
    """
    size = as_count(size, "size")
    check_between(missing, "missing", 0, 1)
    if as_network(network).event_statements:
        network = some_network(network)
    if int(size) * len(network.expanded().variables) > MAX_CELLS:
        raise LimitError(f"{size:,} cases would pass the limit of {MAX_CELLS:,} cells")
    random, snapshot = np.random.default_rng(seed), network.expanded().snapshot()
    codes: dict[str, Codes] = {}
    for name, variable in snapshot.variables.items():
        rows = np.zeros(size, np.int64)
        for parent in variable.parents:
            rows = rows * len(parent.states) + codes[parent.name]
        table = snapshot.table(snapshot.centre, name).reshape(variable.row_count, -1)
        codes[name] = _draw(table, rows, random.random(size))
    codes = {name: codes[name] for name in snapshot.variables if name in network}
    for column in codes.values() if missing else ():
        column[random.random(size) < missing] = MISSING
    columns = {n: pd.Categorical.from_codes(codes[n], network.states(n)) for n in network.variables}
    return pd.DataFrame(columns, pd.RangeIndex(size), copy=False)


def _draw(table: Floats, rows: Ints, uniform: Floats) -> Codes:
    """Find each number's place in its row's cumulative sums, by one binary search for all."""
    states = table.shape[1]
    steps = (states - 1).bit_length()
    cumulative = np.ones((len(table), 2**steps))
    sums = table.cumsum(axis=1)
    # Dividing makes the last possible state end at exactly 1, so no impossible one is drawn.
    cumulative[:, :states] = sums / sums[:, -1:]
    place = rows << steps
    for step in reversed(range(steps)):
        place += (cumulative.ravel()[place + (2**step - 1)] <= uniform) * 2**step
    return (place - (rows << steps)).astype(code_type(states))
