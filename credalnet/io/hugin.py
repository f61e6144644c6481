"""The NET language of Hugin, which SamIam, aGrUM and pgmpy also write."""

from __future__ import annotations

import itertools
import re
from functools import partial

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import FormatError
from credalnet.io.common.outline import Outline
from credalnet.io.common.table_order import as_table
from credalnet.io.common.text import blocks, unescaped
from credalnet.model import CredalNetwork, Variable

_STRING = r'"(?:[^"\\]|\\(?s:.))*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|%.*")
_BLOCK = re.compile(rf'(?P<head>[^{{}}";]*+)\{{(?P<body>(?:[^{{}}"]++|{_STRING})*+)\}}\s*+')
_ATTRIBUTE = re.compile(rf'\s*+(?P<key>[^\s=;]++)\s*+=(?P<value>(?:[^;"]++|{_STRING})*+);')
_NAME = re.compile(rf'{_STRING}|[^\s()"]++')
_NODE = re.compile(
    r"(?P<kind>(?:\w+\s+){0,2}?(?:node|decision|utility|function))\s+(?P<name>\S+)", re.I
)
_POTENTIAL = re.compile(r"potential\s*\((?P<child>[^|]*)(?:\|(?P<parents>.*))?\)", re.I | re.S)


def read(path: PathLike) -> CredalNetwork:
    """Read a precise network. Rows are weights, so each is divided by its sum."""
    with located(path):
        text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", read_text(path))
        outline = Outline()
        for line, block in blocks(text, _BLOCK, _diagnose):
            with located(f"line {line}"):
                _add_block(outline, block["head"].strip(), block["body"], line)
        return outline.network()


def _diagnose(rest: str) -> str:
    heading = re.split(r"[{\n]", rest[:60])[0].strip()
    if heading.lower().startswith("class"):
        return "object-oriented classes are not read; save a plain network from Hugin"
    return f"the block {heading!r} lacks a brace or a quote; is the file cut short?"


def _add_block(outline: Outline, head: str, body: str, line: int) -> None:
    if node := _NODE.fullmatch(head):
        name, kind = node["name"], " ".join(node["kind"].lower().split())
        if kind not in ("node", "discrete node"):
            raise FormatError(f"{name!r} is a {kind}; only discrete chance nodes are read")
        outline.add_variable(name, _states(body, name))
    elif potential := _POTENTIAL.fullmatch(head):
        if len(children := potential["child"].split()) != 1:
            raise FormatError(f"{head!r} must name one node, then `|` and its parents")
        data = _attribute(body, "data", children[0])
        parents = (potential["parents"] or "").split()
        outline.add_table(children[0], parents, partial(_table, data), line)
    elif head.lower() != "net":
        raise FormatError(f"expected `net`, `node` or `potential`, not {head[:60]!r}")


def _states(body: str, name: str) -> list[str]:
    """Return a node's labels. Numbered and interval nodes may have none, and go by their values."""
    labels = list(map(_unquoted, _NAME.findall(_attribute(body, "states", name))))
    if any(labels) or "state_values" not in body:
        return labels
    values = _NAME.findall(_attribute(body, "state_values", name))
    if len(values) == len(labels) + 1:
        return [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return values


def _attribute(body: str, key: str, name: str) -> str:
    """Return the value of one attribute, and skip the others."""
    values, position = [], 0
    while attribute := _ATTRIBUTE.match(body, position):
        position = attribute.end()
        if attribute["key"].lower() == key:
            values.append(attribute["value"])
    if rest := body[position:].strip():
        raise FormatError(f"expected `name = value;` in the block of {name!r}, not {rest[:40]!r}")
    if len(values) != 1:
        raise FormatError(f"{name!r} needs one `{key}`, and has {len(values)}")
    if "=" in re.sub(_STRING, "", values[0]):
        raise FormatError(f"the `{key}` of {name!r} lacks its closing `;`")
    return values[0]


def _unquoted(word: str) -> str:
    return unescaped(word[1:-1]) if word.startswith('"') else word


def _table(data: str, variable: Variable) -> Floats:
    weights = as_table(variable, data.replace("(", " ").replace(")", " ").split())
    totals = weights.sum(axis=-1, keepdims=True)
    valid = (weights >= 0).all(axis=-1, keepdims=True) & (totals > 0) & np.isfinite(totals)
    if not valid.all():
        raise FormatError(
            f"the weights of {variable.row_label(int(valid.argmin()))} must be finite, "
            "0 or more, and not all 0"
        )
    return weights / totals
