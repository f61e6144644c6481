"""The names that pyAgrum 3.3 and pgmpy 1.1 do not read in BIF, however they are written."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from credalnet.errors import list_names
from credalnet.model import CredalNetwork

# pyAgrum takes no quotes. Digits followed by an `e` begin a number for it.
_AGRUM_NAME = re.compile(r"(?:[A-Za-z_]|\d+(?![eE])[A-Za-z_])[\w.-]*", re.ASCII)
_AGRUM_KEYWORDS = {"default", "discrete", "network", "probability", "property", "table"}
_AGRUM_KEYWORDS |= {"type", "variable"}
_INTEGER = re.compile(r"[+-]?[0-9]+")

# pgmpy drops the quotes before it splits the text, and looks for numbers after any `table`.
_PGMPY_BAD_STATE = re.compile(r'[,(){}"\\]|^\s|\s$|^$')
_PGMPY_BAD_VARIABLE = re.compile(r'[\s|,(){}"\\]|^$|(?:table|default)[-+.eE\d]')


def caveats(network: CredalNetwork) -> Iterator[str]:
    """Say which names of a network either library would refuse or misread."""
    for library, names in (("pyAgrum", _bad_for_agrum), ("pgmpy", _bad_for_pgmpy)):
        if unreadable := dict.fromkeys(names(network)):
            yield (
                f"{library} may not read {list_names(unreadable)} in a BIF file; give it XMLBIF, "
                f"or the object that to_{library.lower()} makes."
            )


def _bad_for_agrum(network: CredalNetwork) -> Iterator[str]:
    for variable in network.variables:
        states = network.states(variable)
        if len(states) == 1:
            yield variable
        for name in (variable, *(state for state in states if not _INTEGER.fullmatch(state))):
            if name in _AGRUM_KEYWORDS or not _AGRUM_NAME.fullmatch(name):
                yield name


def _bad_for_pgmpy(network: CredalNetwork) -> Iterator[str]:
    spellings = Counter(map(str.lower, network.variables))
    for variable in network.variables:
        if spellings[variable.lower()] > 1 or _PGMPY_BAD_VARIABLE.search(variable):
            yield variable
        states = network.states(variable)
        yield from filter(_PGMPY_BAD_STATE.search, states)
        if len(states) == 1 and len(states[0].split()) > 1:
            yield states[0]
