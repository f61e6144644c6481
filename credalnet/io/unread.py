"""Formats that people have and credalnet does not read, each with a way forward."""

from __future__ import annotations

import re

from credalnet.data.files import PathLike, extension, read_text
from credalnet.errors import FormatError

DYNAMIC_GATES = ("pand", "por", "seq", "spare", "csp", "wsp", "hsp", "fdep", "pdep")
DYNAMIC_ADVICE = "to follow the order of failures, model one step and repeat it with `cn.unroll`"

UNREAD = {
    ".neta": ("Netica's binary files", "save the network from Netica as .dne"),
    ".dsl": ("GeNIe's old DSL files", "save the network as .xdsl, or from pyAgrum as .bif"),
    ".hkb": ("Hugin's binary files", "save the network from Hugin as .net"),
    ".oobn": ("Hugin's classes", "save the network from Hugin as .net, with instances expanded"),
    ".xbl": ("BayesiaLab's files", "export the network as .bif or .net"),
    ".xbn": ("MSBNx's XML files", "save the network as .dsc"),
    ".pgmx": ("OpenMarkov's files", "convert the network to .bif, .net or .xdsl"),
    ".elv": ("Elvira's files", "convert the network to .bif, .net or .xdsl"),
    ".dft": ("Galileo's fault trees", "convert a static tree to Open-PSA"),
}
UNREAD |= dict.fromkeys(
    [".bgum", ".jgum", ".o3prm"], ("pyAgrum's own files", "load it there, and use `from_pyagrum`")
)
_DYNAMIC_GATE = re.compile(rf'^[ \t]*+"?([^"\s]++)"?[ \t]++({"|".join(DYNAMIC_GATES)})\b', re.M)


def refuse_if_known(path: PathLike) -> None:
    """Refuse a file whose extension is that of such a format."""
    if (ending := extension(path)) not in UNREAD:
        return
    what, advice = UNREAD[ending]
    if ending == ".dft" and (gate := _DYNAMIC_GATE.search(read_text(path, errors="replace"))):
        what, advice = f"dynamic gates, such as the {gate[2]} gate {gate[1]!r},", DYNAMIC_ADVICE
    raise FormatError(f"{what} are not read; {advice}")
