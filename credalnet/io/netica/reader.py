"""Reading DNE: a network or an influence diagram. What its tables leave open is vacuous."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError, LimitError
from credalnet.io.common.braces import C_COMMENT, STRING, Braced, Piece, Script
from credalnet.io.common.outline import Kind, Outline, refuse_node
from credalnet.io.common.text import MAX_STATES
from credalnet.io.netica.nodes import NeticaNode
from credalnet.model import CredalNetwork

MAX_FIELDS = 200

_STRING_OR_COMMENT = re.compile(f"{STRING}|{C_COMMENT}")
_NODE = re.compile(r"(define\s++)?(?:node|param)\s++([^\s(]++)\s*+(?:\(([^()]*+)\))?", re.I)
_OTHER = re.compile(r"(?:define\s++)?\w++(?:\s++\w++|\s*+=\s*+\w++)?(?:\s*+\([\w\s,]*+\))?")
_NODE_FIELD = re.compile(r"\b(?:parents|probs)\s*+=")
_KINDS: dict[str, Kind] = {"NATURE": "chance", "DECISION": "decision", "UTILITY": "utility"}
_OUTSIDE = {
    "CONSTANT": ("a child of the constant", "remove that link in Netica"),
    "ASSUME": ("a child of the constant", "remove that link in Netica"),
    "DISCONNECTED": ("a node with the disconnected link", "join it to its network in Netica"),
}
"""Kinds of node that are no variables, and what to say if one is a parent. Titles are constants."""


def read(path: PathLike) -> CredalNetwork:
    """Read a file. Nodes go by their names, and not by their titles."""
    with located(path):
        return outline_of(path).network()


def outline_of(path: PathLike) -> Outline:
    outline, nodes = Outline(), list(_nodes(Script(path, _STRING_OR_COMMENT)))
    kinds = {node.name: node.word("kind", "NATURE") for _, node in nodes}
    state_count = 0
    for line, node in nodes:
        if kinds[node.name] not in _OUTSIDE:
            with located(f"line {line}"):
                _refuse_unread(node, kinds)
                _add_node(outline, node, _KINDS[kinds[node.name]], line)
                if (state_count := state_count + len(outline.states[node.name])) > MAX_STATES:
                    raise LimitError(f"the file declares over {MAX_STATES:,} states")
    return outline


def _nodes(script: Script) -> Iterator[tuple[int, NeticaNode]]:
    """Yield each node and its line. It inherits the fields of the definitions that it names."""
    root = script.parse()
    script.refuse_statements(root)
    nets = [block for block in root.blocks if block.head.text.lower().startswith("bnet")]
    if len(nets) != 1:
        raise FormatError(f"the file must hold one `bnet`, not {len(nets)}")
    defined: dict[str, dict[str, Piece]] = {}
    for block in (*(each for each in root.blocks if each is not nets[0]), *nets[0].blocks):
        head = _NODE.fullmatch(block.head.text)
        _check_skipped(script, block.blocks if head else [block])
        if head:
            name, fields = head[2], block.fields(head[2])
            for base in reversed((head[3] or "").replace(",", " ").split()):
                if base not in defined:
                    block.head.fail(f"{name!r} inherits from {base!r}, which is not defined above")
                fields = defined[base] | fields
            if len(fields) > MAX_FIELDS:
                raise LimitError(f"line {block.head.line}: {name!r} has over {MAX_FIELDS} fields")
            defined[name] = fields
            if not head[1]:
                yield block.head.line, NeticaNode(name, fields, script)


def _check_skipped(script: Script, blocks: Sequence[Braced]) -> None:
    """Make sure that what looks like a block for the display is no mistyped field or node."""
    for block in blocks:
        if not _OTHER.fullmatch(block.head.text):
            block.head.fail(f"{script.written(block.head.text[:60])!r} lacks its closing `;`")
        if any(_NODE_FIELD.search(piece.text) for piece in block.pieces):
            block.head.fail(f"expected a `node` of the `bnet`, not {block.head.text[:60]!r}")


def _refuse_unread(node: NeticaNode, kinds: dict[str, str]) -> None:
    if (kind := kinds[node.name]) not in _KINDS:
        advice = "in Netica, make it a nature, decision or utility node"
        refuse_node(node.name, f"a node of the kind {kind[:40]}", advice)
    for parent in node.names("parents"):
        if kinds.get(parent) in _OUTSIDE:
            what, advice = _OUTSIDE[kinds[parent]]
            refuse_node(node.name, f"{what} {parent!r}", advice)
    if any(delay.strip("0.") for delay in node.words("delays")):
        advice = "expand the network over time in Netica, and save the result"
        refuse_node(node.name, "a node with a time delay", advice)
    has_table = "probs" in node.fields or "functable" in node.fields
    if kind != "DECISION" and "equation" in node.fields and not has_table:
        advice = "in Netica, choose Equation to Table and save the network again"
        refuse_node(node.name, "given by an equation alone", advice)


def _add_node(outline: Outline, node: NeticaNode, kind: Kind, line: int) -> None:
    outline.add_variable(node.name, [] if kind == "utility" else node.states, kind)
    reader = node.utilities if kind == "utility" else node.probabilities
    outline.add_table(node.name, node.names("parents"), reader, line)
    if kind != "utility" and (finding := node.finding()):
        outline.add_finding(node.name, finding)
