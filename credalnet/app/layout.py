"""Where the page puts each variable's card and each arc, in pixels."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from credalnet.errors import LimitError
from credalnet.model import CredalNetwork
from credalnet.plot.networks.placement import MAX_VARIABLES, lay_out

Layout: TypeAlias = dict[str, Any]
Family: TypeAlias = tuple[str, tuple[str, ...], tuple[str, ...]]
"""A variable's name, states and parents. A utility has no states."""

# The style sheet gives a card's parts these sizes.
_FRAME, _ROW, _BAR_AND_FIGURES, _LETTER = 34, 20, 164, 7
_ROWS_SHOWN, _LETTERS_SHOWN = 10, 13
_UTILITY_SIZE = (140, 36)
_PIXELS_PER_POINT = 1.4


def layout_of(network: CredalNetwork) -> Layout:
    """Return the boxes of the cards and the utilities, the arcs' curves, and the size of it all."""
    if (count := len(network.variables) + len(network.utilities)) > MAX_VARIABLES:
        raise LimitError(f"the workbench shows at most {MAX_VARIABLES:,} variables, not {count:,}")
    variables = ((name, network.states(name), network.parents(name)) for name in network.variables)
    utilities = ((name, (), utility.parents) for name, utility in network.utilities.items())
    return _laid_out((*variables, *utilities))


@lru_cache(maxsize=8)
def _laid_out(graph: tuple[Family, ...]) -> Layout:
    if not graph:
        return {"cards": [], "utilities": [], "arcs": [], "size": [0, 0]}
    number = {name: at for at, (name, _, _) in enumerate(graph)}
    arcs = [(parent, name) for name, _, parents in graph for parent in parents]
    sizes = np.array([_card_size(states) if states else _UTILITY_SIZE for _, states, _ in graph])
    placed = lay_out(sizes / _PIXELS_PER_POINT, [(number[a], number[b]) for a, b in arcs])

    def pixels(points: Any) -> Any:
        return np.round(points * _PIXELS_PER_POINT).tolist()

    nodes = [
        {"name": name, "states": states, "parents": parents, "box": [*corner, *size]}
        for (name, states, parents), corner, size in zip(
            graph, pixels(placed.corners), sizes.tolist(), strict=True
        )
    ]
    return {
        "cards": [node for node in nodes if node["states"]],
        "utilities": [node for node in nodes if not node["states"]],
        "arcs": [
            {"ends": ends, "curve": pixels(curve)}
            for ends, curve in zip(arcs, placed.curves, strict=True)
        ],
        "size": pixels(placed.size),
    }


def _card_size(states: tuple[str, ...]) -> tuple[int, int]:
    letters = min(max(3, *map(len, states)), _LETTERS_SHOWN)
    return _BAR_AND_FIGURES + _LETTER * letters, _FRAME + _ROW * min(len(states), _ROWS_SHOWN)
