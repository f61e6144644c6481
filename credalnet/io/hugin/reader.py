"""Reading NET: a precise network or an influence diagram."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common.braces import STRING, Braced, Piece, Script
from credalnet.io.common.listing import forgetting
from credalnet.io.common.outline import Kind, Outline, refuse_node
from credalnet.io.common.table_order import as_table
from credalnet.io.common.text import range_names
from credalnet.model import CredalNetwork, Variable

_STRING_OR_COMMENT = re.compile(rf"{STRING}|%.*")
_NODE = re.compile(r"((?:\w++\s++){0,2}?(?:node|decision|utility|function))\s++(\S++)", re.I)
_POTENTIAL = re.compile(r"potential\s*+\((?P<child>[^|]*)(?:\|(?P<parents>.*))?\)", re.I | re.S)
_INSTANCE = re.compile(r"\s*+instance\s++(\w++)", re.I)
_KINDS: dict[str, Kind] = {"node": "chance", "decision": "decision", "utility": "utility"}


def read(path: PathLike) -> CredalNetwork:
    """Read a file. The rows of a chance node are weights, so each is divided by its sum."""
    with located(path):
        script, outline = Script(path, _STRING_OR_COMMENT), Outline()
        root = script.parse()
        script.refuse_statements(root)
        for block in _blocks(root):
            with located(f"line {block.head.line}"):
                _add_block(script, outline, block)
        network = outline.network()
    network.notes += tuple(forgetting(network, "Hugin"))
    return network


def _blocks(root: Braced) -> list[Braced]:
    """Return the blocks of a plain file, or those of a class that uses no other class."""
    classes = [block for block in root.blocks if block.head.text.lower().startswith("class")]
    for each in classes:
        for block in each.blocks:
            if instance := _INSTANCE.match(block.head.text):
                with located(f"line {block.head.line}"):
                    advice = "save the network from Hugin with its instances expanded"
                    refuse_node(instance[1], "an instance of a class", advice)
    return classes[0].blocks if len(classes) == len(root.blocks) == 1 else root.blocks


def _add_block(script: Script, outline: Outline, block: Braced) -> None:
    head = block.head.text
    if block.blocks:
        raise FormatError(f"the block {head[:60]!r} lacks its closing brace")
    if node := _NODE.fullmatch(head):
        name, written = script.name(node[2]), " ".join(node[1].lower().split())
        if (kind := _KINDS.get(written.removeprefix("discrete "))) is None:
            advice = "in Hugin, replace it by a labelled, numbered or interval node"
            refuse_node(name, f"a {written.removesuffix(' node')} node", advice)
        states = [] if kind == "utility" else _states(script, block.fields(name), name)
        outline.add_variable(name, states, kind)
    elif potential := _POTENTIAL.fullmatch(head):
        if len(children := _names(script, potential["child"])) != 1:
            raise FormatError(f"{head[:60]!r} must name one node, then `|` and its parents")
        reader = partial(_table, outline, block.fields(children[0]))
        parents = _names(script, potential["parents"] or "")
        outline.add_table(children[0], parents, reader, block.head.line)
    elif head.lower() != "net":
        raise FormatError(f"expected `net`, `node` or `potential`, not {head[:60]!r}")


def _words(text: str) -> list[str]:
    return text.replace("(", " ").replace(")", " ").split()


def _names(script: Script, text: str) -> list[str]:
    return list(map(script.name, _words(text)))


def _states(script: Script, fields: Mapping[str, Piece], name: str) -> list[str]:
    """Return a node's labels. Numbered and interval nodes may have none, and go by their values."""
    if "states" not in fields:
        raise FormatError(f"{name!r} needs its `states`")
    labels = _names(script, fields["states"].text)
    if any(labels) or "state_values" not in fields:
        return labels
    values = _names(script, fields["state_values"].text)
    return range_names(values) if len(values) == len(labels) + 1 else values


def _table(outline: Outline, fields: Mapping[str, Piece], variable: Variable) -> Floats:
    if "data" not in fields:
        if "model_data" in fields:
            advice = "compile the network in Hugin, and save it with its generated tables"
            refuse_node(variable.name, "given by an expression alone", advice)
        raise FormatError(f"the potential of {variable.name!r} needs its `data`")
    weights = as_table(variable, _words(fields["data"].text))
    if outline.kinds[variable.name] == "utility":
        return weights
    with np.errstate(over="ignore", invalid="ignore"):
        totals = weights.sum(axis=-1, keepdims=True)
    valid = (weights >= 0).all(axis=-1, keepdims=True) & (totals > 0) & np.isfinite(totals)
    if not valid.all():
        raise FormatError(
            f"the weights of {variable.row_label(int(valid.argmin()))} must be finite, "
            "0 or more, and not all 0"
        )
    # A row that is a distribution already keeps every bit.
    return weights / np.where(np.abs(totals - 1) < 1e-14, 1.0, totals)
