"""The lines that declare a graph: ``variable smoke: yes, no`` and ``smoke -> lung``."""

from __future__ import annotations

import itertools
import re

from credalnet.elicitation.language.entries import folded, spellings
from credalnet.elicitation.language.scanner import QUOTE_HINT, Scanner, quote, token
from credalnet.errors import ModelError, list_names, suggest
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import MAX_PARENTS, Variable

_VARIABLE = token(r"variables?\b")
_COLON = token(":")
_ARROW = token("-?->|→")
_DECLARATION = re.compile(r"\s*variables?\s[^:]*+:|[^(:]*?(?:->|→)", re.IGNORECASE)


def is_declaration(scanner: Scanner) -> bool:
    return _DECLARATION.match(scanner.outline) is not None


def declare(network: CredalNetwork) -> list[str]:
    """Write the lines that declare a network's graph."""
    variables = [network.variable(name) for name in network.variables]
    return [f"variable {quote(v.name)}: {', '.join(map(quote, v.states))}" for v in variables] + [
        f"{', '.join(map(quote, v.parent_names))} -> {quote(v.name)}"
        for v in variables
        if v.parents
    ]


class Declarations:
    """Gathers declarations, in any order. They may repeat what is known, but not change it."""

    def __init__(self, network: CredalNetwork) -> None:
        self._network = network
        self._states = {name: network.states(name) for name in network.variables}
        self._arcs: list[tuple[Scanner, list[tuple[str, int]], list[tuple[str, int]]]] = []
        self._spellings: dict[str, str | None] = {}

    def read(self, scanner: Scanner) -> None:
        if ":" in scanner.outline and scanner.take(_VARIABLE):
            self._read_variables(scanner)
            return
        layers = [scanner.names("the name of a variable")]
        while scanner.take(_ARROW):
            layers.append(scanner.names("the name of a variable"))
        scanner.end(f"',' or '->'{QUOTE_HINT}")
        self._arcs += [(scanner, *pair) for pair in itertools.pairwise(layers)]

    def _read_variables(self, scanner: Scanner) -> None:
        names = scanner.names("the name of a variable")
        scanner.expect(_COLON, f"',' or ':'{QUOTE_HINT}")
        start, states = scanner.at, tuple(state for state, _ in scanner.names("a state"))
        scanner.end(f"','{QUOTE_HINT}")
        with scanner.blaming(start):
            Variable.checked(names[0][0], states)
        for name, at in names:
            known = self._states.setdefault(name, states)
            if set(known) != set(states):
                scanner.fail(f"{name!r} already has the states {list_names(known)}", at)

    def build(self) -> CredalNetwork:
        """Return a copy of the network with the new variables."""
        old = self._network
        self._spellings = spellings(self._states)
        parents = {name: dict.fromkeys(old.parents(name)) for name in old.variables}
        for scanner, tails, heads in self._arcs:
            family = dict.fromkeys(self._declared(scanner, *tail) for tail in tails)
            for name, at in heads:
                child = self._declared(scanner, name, at)
                if child in old and (new := family.keys() - parents[child].keys()):
                    scanner.fail(f"the network has no arc from {min(new)!r} to {child!r}", at)
                parents.setdefault(child, {}).update(family)
                if len(parents[child]) > MAX_PARENTS:
                    scanner.fail(f"a variable may have at most {MAX_PARENTS} parents", at)
        if len(self._states) == len(old.variables):
            return old.copy()
        try:
            graph = CredalNetwork(self._states, {name: list(p) for name, p in parents.items()})
        except ModelError as cycle:
            self._closing_arc(str(cycle)).fail(str(cycle), 0)
        if not old.variables:
            return graph
        network = old.copy()
        for name in graph.system().tables:  # These come parents first.
            if name not in network:
                network.add_variable(name, graph.states(name), graph.parents(name))
        return network

    def _closing_arc(self, cycle: str) -> Scanner:
        """Return the last line with an arc that the message about a cycle names."""
        on_cycle = (
            scanner
            for scanner, tails, heads in reversed(self._arcs)
            if any(f" {tail} -> {head} " in f"{cycle} " for tail, _ in tails for head, _ in heads)
        )
        return next(on_cycle, self._arcs[-1][0])

    def _declared(self, scanner: Scanner, name: str, at: int) -> str:
        if name in self._states:
            return name
        return self._spellings.get(folded(name)) or scanner.fail(
            f"declare {name!r} with a line such as 'variable {quote(name)}: yes, no', or else "
            f"{suggest(name, self._states)}",
            at,
        )
