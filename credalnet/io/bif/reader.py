"""Reading the Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

from __future__ import annotations

import re

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError, ModelError, list_names
from credalnet.io.bif.tables import TableReader
from credalnet.io.common.braces import Braced, Script
from credalnet.io.common.outline import Outline
from credalnet.io.common.properties import add_property
from credalnet.model import CredalNetwork

# A string keeps to one line. The // of an address such as http://... begins no comment.
_STRING_OR_COMMENT = re.compile(r'"(?<!\\")((?:[^"\\\n]|\\.)*+)"|/(?<!:/)/.*|/\*(?s:.*?)(?:\*/|\Z)')
_PROPERTIES = re.compile(r"[{;](?:\s*+(?i:property)\s++(?![,}])[^;]*+;?)++")
_HEAD = re.compile(r"(network|variable|probability)\b(.*)", re.I | re.S)
_DISCRETE = re.compile(r"type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]", re.I)


def read(path: PathLike) -> CredalNetwork:
    """Read a precise network."""
    with located(path):
        try:
            return outline_of(path).network()
        except ModelError as error:
            if "sums to" in str(error) and re.search(r"(?i)(min|max)\.bif", str(path)):
                hint = "a min/max pair is read together, with its max file given as `upper`"
                raise ModelError(f"{error}; {hint}") from None
            raise


def read_pair(lower_path: PathLike, upper_path: PathLike) -> CredalNetwork:
    """Read pyAgrum's pair of files, which hold the lower and the upper bound of each entry."""
    network, lower = _unnormalised(lower_path)
    twin, upper = _unnormalised(upper_path)
    with located(f"{lower_path} and {upper_path}"):
        if unmatched := set(network.variables) ^ set(twin.variables):
            raise FormatError(f"only one of the files has {list_names(sorted(unmatched))}")
        for name in network.variables:
            parents = network.parents(name)
            if network.states(name) != twin.states(name) or set(parents) != set(twin.parents(name)):
                raise FormatError(f"the files differ in the states or the parents of {name!r}")
        for name in network.variables:
            axes = [*map(twin.parents(name).index, network.parents(name)), -1]
            network.set_intervals(name, lower[name], upper[name].transpose(axes))
    return network


def _unnormalised(path: PathLike) -> tuple[CredalNetwork, dict[str, Floats]]:
    with located(path):
        outline = outline_of(path)
        graph = outline.graph()
        return graph, {name: outline.table(graph.variable(name)) for name in graph.variables}


def outline_of(path: PathLike) -> Outline:
    """Split a file into its variables and tables. The numbers are read when they are asked for."""
    script, outline = Script(path, _STRING_OR_COMMENT), Outline()
    if "roperty" in script.text or "ROPERTY" in script.text:
        script.text = _PROPERTIES.sub(_without_syntax, script.text)
    _add_blocks(TableReader(script, outline), script.parse())
    return outline


def _without_syntax(properties: re.Match[str]) -> str:
    """A property may hold anything but a semicolon."""
    return properties[0][0] + re.sub('[{}"\udc80-\udcff]', " ", properties[0][1:])


def _add_blocks(tables: TableReader, parent: Braced) -> None:
    _add_properties(tables, parent)
    for block in parent.blocks:
        with located(f"line {block.head.line}"):
            if not (head := _HEAD.fullmatch(block.head.text)):
                heading = tables.script.written(block.head.text[:60])
                raise FormatError(
                    f"expected 'network', 'variable' or 'probability', not {heading!r}"
                )
            if head[1].lower() == "network":
                _add_blocks(tables, block)
            elif head[1].lower() == "variable":
                name = " ".join(tables.names(head[2], 1))
                tables.add_variable(name, block, _DISCRETE)
                _add_properties(tables, block, name)
            else:
                tables.add_table(head[2], block)


def _add_properties(tables: TableReader, block: Braced, variable: str | None = None) -> None:
    for statement in block.statements():
        keyword, _, rest = tables.script.written(statement.text).partition(" ")
        if keyword.lower() != "property":
            statement.fail(f"expected a block in braces or a `property`, not {keyword[:40]!r}")
        add_property(tables.outline, rest, variable)
