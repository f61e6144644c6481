"""Writing BIF: a precise network, or pyAgrum's pair of lower and upper bounds."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from credalnet._arrays import Floats
from credalnet.io.common import capacity
from credalnet.io.common.braces import quoted
from credalnet.model import CredalNetwork, Variable

# Quotes are used only where needed, since pyAgrum refuses them.
_BARE = re.compile(r"(?!(?i:property)$)[\w.+<>=-]+")


def dumps(network: CredalNetwork) -> str:
    """Write a precise network."""
    capacity.require_precise(network, "BIF")
    return _dumps(network, network.snapshot().lower)


def dumps_pair(network: CredalNetwork) -> tuple[str, str]:
    """Write the lower and the upper bounds of a network whose sets are intervals."""
    capacity.require_intervals(network, "a min/max pair")
    return _dumps(network, network.snapshot().lower), _dumps(network, network.snapshot().upper)


def _dumps(network: CredalNetwork, entries: Floats) -> str:
    capacity.require_names(network, "BIF")
    variables = list(map(network.variable, network.variables))
    lines = ["network unknown {", "}"]
    for variable in variables:
        states = ", ".join(map(_quoted, variable.states))
        lines += [
            f"variable {_quoted(variable.name)} {{",
            f"  type discrete [ {len(variable.states)} ] {{ {states} }};",
            "}",
        ]
    for variable in variables:
        lines += _table(variable, network.snapshot().table(entries, variable.name))
    return "\n".join(lines) + "\n"


def _table(variable: Variable, table: Floats) -> Iterator[str]:
    given = " | " + ", ".join(map(_quoted, variable.parent_names)) if variable.parents else ""
    yield f"probability ( {_quoted(variable.name)}{given} ) {{"
    labels = itertools.product(*(map(_quoted, parent.states) for parent in variable.parents))
    for label, row in zip(labels, table.reshape(-1, len(variable.states)).tolist(), strict=True):
        start = f"({', '.join(label)})" if label else "table"
        yield f"  {start} {', '.join(map(repr, row))};"
    yield "}"


def _quoted(name: str) -> str:
    return name if _BARE.fullmatch(name) else quoted(name)
