"""GeNIe's XDSL. Deterministic and noisy-MAX nodes are expanded into tables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common import markup
from credalnet.io.common.outline import Outline
from credalnet.io.common.table_order import (
    AGRUM_NOTE,
    ParentOrder,
    as_table,
    in_parent_order,
    order_matters,
)
from credalnet.io.common.text import as_floats
from credalnet.model import CredalNetwork, Variable


def read(path: PathLike, parent_order: ParentOrder | None = None) -> CredalNetwork:
    """Read a precise network. Variables and states go by their ids, not their display names."""
    with located(path):
        root = markup.parse(path, "smile")
        if root.find("dynamic") is not None:
            raise FormatError("this is a dynamic network; unroll it in GeNIe first")
        by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iter("genie"))
        order = parent_order or ("first-fastest" if by_agrum else "last-fastest")
        readers: dict[str, Callable[[Element, Variable], Floats]] = {
            "cpt": partial(_probabilities, order),
            "deterministic": _deterministic,
            "noisymax": _noisy_max,
        }
        outline = Outline()
        for node in root.iterfind("nodes/*"):
            name = _id(node)
            if node.tag not in readers:
                raise FormatError(
                    f"{name!r} is a <{node.tag}> node; only {', '.join(readers)} nodes are read"
                )
            outline.add_variable(name, list(map(_id, node.findall("state"))))
            parents = " ".join(markup.texts(node, "parents")).split()
            outline.add_table(name, parents, partial(readers[node.tag], node))
        network = outline.network()
        if by_agrum and not parent_order and order_matters(network):
            network.notes += (AGRUM_NOTE,)
        return network


def _id(element: Element) -> str:
    if "id" not in element.attrib:
        raise FormatError(f"a <{element.tag}> has no id")
    return element.attrib["id"]


def _words(node: Element, tag: str) -> list[str]:
    return markup.text(node, tag, repr(_id(node))).split()


def _probabilities(order: ParentOrder, node: Element, variable: Variable) -> Floats:
    return in_parent_order(as_table(variable, _words(node, "probabilities")), order)


def _deterministic(node: Element, variable: Variable) -> Floats:
    results = _words(node, "resultingstates")
    if len(results) != variable.row_count:
        raise FormatError(
            f"{variable.name!r} has {len(results)} resulting states for {variable.row_count} rows"
        )
    chosen = np.array([variable.index(state) for state in results])
    return np.reshape(chosen[:, None] == np.arange(len(variable.states)), variable.shape) * 1.0


def _noisy_max(node: Element, variable: Variable) -> Floats:
    """Expand the gate: the child takes the earliest state that any parent or the leak causes.

    Each parent has a row of parameters for each of its states, listed in the order of its
    `strengths`, and the leak's row comes last. A row is what that cause alone would produce.
    """
    causes = _causes(node, variable)
    strengths = _words(node, "strengths") if variable.parents else []
    if len(strengths) != len(causes) - 1:
        raise FormatError(f"{variable.name!r} needs a strength for each state of each parent")
    table, first = causes[-1], 0
    for parent in variable.parents:
        ranking = strengths[first : first + len(parent.states)]
        if set(ranking) != set(map(str, range(len(ranking)))):
            raise FormatError(
                f"the strengths of {variable.name!r} must number each state of {parent.name!r} once"
            )
        table = _earlier_of(
            table[..., None, :], causes[first + np.argsort(list(map(int, ranking)))]
        )
        first += len(ranking)
    return table


def _earlier_of(one: Floats, other: Floats) -> Floats:
    """Return the distribution of the earlier of two independent states, without subtracting."""
    return one * (other + _later(other)) + _later(one) * other


def _later(distributions: Floats) -> Floats:
    """Return for each state the probability of those after it."""
    later = np.zeros_like(distributions)
    later[..., :-1] = np.cumsum(distributions[..., :0:-1], axis=-1)[..., ::-1]
    return later


def _causes(node: Element, variable: Variable) -> Floats:
    what = f"the parameters of {variable.name!r}"
    count, states = sum(variable.shape[:-1]) + 1, len(variable.states)
    numbers = as_floats(_words(node, "parameters"), f"the list of {what}")
    if len(numbers) != count * states:
        raise FormatError(f"{what} are {len(numbers)} numbers, not {count} rows of {states}")
    # The rows are checked and rescaled as those of any table are.
    causes = CredalNetwork({"row": map(str, range(1, count + 1))})
    causes.add_variable("effect", variable.states, parents=["row"])
    with located(what):
        causes.set_table("effect", numbers.reshape(count, states))
    return causes.table("effect")
