"""The start of every classifier's credal network: its class variable."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from numpy.typing import NDArray

from credalnet._arrays import Floats
from credalnet.data.cases import unused_name
from credalnet.model import CredalNetwork


def class_network(
    name: object, taken: Collection[str], classes: NDArray[Any], masses: Floats, slack: float
) -> tuple[CredalNetwork, str]:
    """Return a network of the class alone, and the name that the class has in it.

    The class probabilities are in proportion to `masses`, plus `slack` shared in any way.
    """
    target = unused_name("class" if name is None else str(name), taken)
    network = CredalNetwork()
    network.add_variable(target, classes.tolist())
    total = masses.sum() + slack
    network.set_intervals(target, masses / total, (masses + slack) / total)
    return network, target
