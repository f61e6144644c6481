"""The lines that declare a model's parts: variables, arcs, rules, parameters, and steps in time."""

from __future__ import annotations

import itertools
import math
import re
from typing import NamedTuple

from credalnet.elicitation.language.diagrams import UtilityLines, is_about_utility, utility_lines
from credalnet.elicitation.language.phrases.entries import folded, spellings
from credalnet.elicitation.language.phrases.ranges import read_probabilities
from credalnet.elicitation.language.phrases.rules import (
    Placed,
    RuleLine,
    is_rule,
    read_rule,
    rule_line,
)
from credalnet.elicitation.language.scanner import (
    COLON,
    COMMA,
    QUOTE_HINT,
    Scanner,
    quote,
    quote_parameter,
    token,
)
from credalnet.errors import ModelError, list_names, suggest
from credalnet.model.constructs.gates import Recipe, Rule
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.edits.unrolling import unroll
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import MAX_PARENTS, Variable

_VARIABLE = token(r"variables?\b|(decisions?)\b")
_PARAMETER = token(r"parameters?\s")
_UNROLL = token(r"unroll ([0-9]{1,9}) (?:(stationary|drifting) )?steps?\b")
_FOLLOWS = token(r"follows\b")
_ARROW = token("-?->|→")
_DECLARATION = re.compile(
    r"\s*(?:variables?|decisions?|parameters?)\s[^:]*+:|[^(:]*?(?:->|→)", re.IGNORECASE
)


def is_declaration(scanner: Scanner) -> bool:
    opens_so = _DECLARATION.match(scanner.outline) or scanner.sees(_UNROLL)
    return bool(opens_so or is_about_utility(scanner) or is_rule(scanner))


def declare(network: CredalNetwork, ranges: bool = True) -> list[str]:
    """Declare a network's parts, with or without the ranges of its parameters and utilities."""
    stated, lines = network.system(), []
    for variable in stated.variables.values():
        kind = "decision" if variable.name in stated.decisions else "variable"
        lines.append(f"{kind} {quote(variable.name)}: {', '.join(map(quote, variable.states))}")
    for variable in stated.variables.values():
        if isinstance(variable, Rule):
            lines.append(rule_line(variable))
        elif variable.parents:
            lines.append(
                f"{', '.join(map(quote, variable.parent_names))} -> {quote(variable.name)}"
            )
    for parameter in stated.parameters():
        table = stated.tables[parameter.name]
        bounds = [table.lower.item(0), table.upper.item(0)] if ranges else [0, 1]
        lines.append(f"parameter {quote_parameter(parameter.title)}: {bounds}")
    return [*lines, *utility_lines(network, ranges)]


class Unrolling(NamedTuple):
    """A line such as ``unroll 200 stationary steps: wear follows wear_before``."""

    scanner: Scanner
    steps: int
    stationary: bool
    previous: dict[str, str]

    def applied_to(self, step: CredalNetwork) -> CredalNetwork:
        with self.scanner.blaming(0):
            return unroll(step, self.steps, self.previous, stationary=self.stationary)


class Declarations:
    """Gathers declarations, in any order. They may repeat what is known, but not change it."""

    def __init__(self, network: CredalNetwork) -> None:
        self._network = network.copy()
        self._states = {name: network.states(name) for name in network.variables}
        self._arcs: list[tuple[Scanner, list[Placed], list[Placed]]] = []
        self._rules: list[RuleLine] = []
        self._decisions, self._utilities = list(network.decisions), UtilityLines()
        self._unrolling: tuple[Scanner, re.Match[str], list[tuple[Placed, Placed]]] | None = None
        self._spellings: dict[str, str | None] = {}

    def read(self, scanner: Scanner) -> None:
        if is_about_utility(scanner):
            self._utilities.read(scanner)
        elif ":" in scanner.outline and (kind := scanner.take(_VARIABLE)):
            self._read_variables(scanner, bool(kind[1]))
        elif ":" in scanner.outline and scanner.take(_PARAMETER):
            self._read_parameters(scanner)
        elif steps := scanner.take(_UNROLL):
            self._read_unrolling(scanner, steps)
        elif is_rule(scanner):
            self._rules.append(read_rule(scanner))
        else:
            layers = [scanner.names("the name of a variable")]
            while scanner.take(_ARROW):
                layers.append(scanner.names("the name of a variable"))
            scanner.end(f"',' or '->'{QUOTE_HINT}")
            self._arcs += [(scanner, *pair) for pair in itertools.pairwise(layers)]

    def _read_variables(self, scanner: Scanner, are_decisions: bool) -> None:
        names = scanner.names("the name of a variable")
        scanner.expect(COLON, f"',' or ':'{QUOTE_HINT}")
        start, states = scanner.at, tuple(state for state, _ in scanner.names("a state"))
        scanner.end(f"','{QUOTE_HINT}")
        with scanner.blaming(start):
            Variable.checked(names[0][0], states)
        for name, at in names:
            if are_decisions and name not in self._decisions:
                if name in self._states:
                    scanner.fail(f"{name!r} is already a chance variable", at)
                self._decisions.append(name)
            known = self._states.setdefault(name, states)
            if set(known) != set(states):
                scanner.fail(f"{name!r} already has the states {list_names(known)}", at)

    def _read_parameters(self, scanner: Scanner) -> None:
        names = scanner.names("the name of a parameter")
        scanner.expect(COLON, f"',' or ':'{QUOTE_HINT}")
        start, bounds = scanner.at, read_probabilities(scanner, None)
        if any(map(math.isnan, bounds)):
            scanner.fail("a parameter's range is given in numbers, such as 0.01 to 0.05", start)
        for name, at in names:
            known = self._network.system().tables.get(Parameter.key(name))
            if known is None:
                with scanner.blaming(start):
                    self._network.add_parameter(name, *bounds)
            elif bounds not in [(0, 1), (known.lower.item(0), known.upper.item(0))]:
                example = f"{quote_parameter(name)} in {list(bounds)}"
                scanner.fail(f"{name!r} has a range already; to narrow it, write {example}", at)

    def _read_unrolling(self, scanner: Scanner, steps: re.Match[str]) -> None:
        if self._unrolling:
            scanner.fail("a model can be unrolled only once", 0)
        if not steps[2]:
            scanner.fail(
                "say 'stationary steps' if every step has the same numbers, or 'drifting steps' "
                "if they may differ",
                0,
            )
        pairs: list[tuple[Placed, Placed]] = []
        while scanner.take(COMMA if pairs else COLON):
            later = scanner.placed_name("the name of a variable")
            scanner.expect(_FOLLOWS, "'follows'")
            pairs.append((later, scanner.placed_name("the variable for its previous value")))
        scanner.end("':' and then a list such as 'wear follows wear_before'")
        self._unrolling = scanner, steps, pairs

    def build(self) -> tuple[CredalNetwork, Unrolling | None]:
        """Return a copy of the network with the new parts, and how it is to be unrolled, if so."""
        network, self._spellings = self._network, spellings(self._states)
        rules = self._recipes()
        parents = {name: dict.fromkeys(network.parents(name)) for name in network.variables}
        parents |= {name: dict.fromkeys(recipe.inputs) for name, recipe in rules.items()}
        for scanner, tails, heads in self._arcs:
            family = dict.fromkeys(self._declared(scanner, *tail) for tail in tails)
            for name, at in heads:
                child = self._declared(scanner, name, at)
                if child in network or child in rules:
                    if new := family.keys() - parents[child].keys():
                        scanner.fail(f"the network has no arc from {min(new)!r} to {child!r}", at)
                    continue
                parents.setdefault(child, {}).update(family)
                if len(parents[child]) > MAX_PARENTS:
                    scanner.fail(f"a variable may have at most {MAX_PARENTS} parents", at)
        states = {name: each for name, each in self._states.items() if name not in network}
        try:
            network.add_graph(
                states,
                {name: list(parents.get(name, ())) for name in states if name not in rules},
                {name: recipe for name, recipe in rules.items() if name in states},
                [name for name in self._decisions if name in states],
            )
        except ModelError as cycle:
            self._closing_arc(str(cycle)).fail(str(cycle), 0)
        self._utilities.add_to(network)
        return network, self._unrolled()

    def _recipes(self) -> dict[str, Recipe]:
        """Look up the names in the rules' lines, and check each rule."""
        recipes: dict[str, Recipe] = {}
        for scanner, placed, first_state, kind, listed in self._rules:
            name, inputs = self._declared(scanner, *placed), dict[str, list[str]]()
            if (state := self._state(scanner, name, *first_state)) != self._states[name][0]:
                scanner.fail(
                    f"a rule brings about a variable's first state, so declare {name!r} with "
                    f"{state!r} first",
                    first_state[1],
                )
            for placed_input, states in listed:
                if (parent := self._declared(scanner, *placed_input)) in inputs:
                    scanner.fail(
                        f"{parent!r} is named twice; join its states with 'or'", placed_input[1]
                    )
                inputs[parent] = [self._state(scanner, parent, *each) for each in states]
            if name in self._decisions:
                scanner.fail(f"{name!r} is a decision, so it follows no rule", placed[1])
            recipe = Recipe(kind, inputs)
            with scanner.blaming(0):
                rule = recipe.rule(name, self._states[name], self._bare)
            if name in self._network or name in recipes:
                known = (
                    recipes[name].rule(name, rule.states, self._bare)
                    if name in recipes
                    else self._network.variable(name)
                )
                if not (isinstance(known, Rule) and known.is_like(rule)):
                    scanner.fail(f"{name!r} already has a table or another rule", placed[1])
            recipes[name] = recipe
            self._arcs.append((scanner, [each for each, _ in listed], [placed]))
        return recipes

    def _bare(self, name: str) -> Variable:
        return Variable(name, self._states[name])

    def _unrolled(self) -> Unrolling | None:
        if not self._unrolling:
            return None
        scanner, steps, pairs = self._unrolling
        previous = {self._declared(scanner, *x): self._declared(scanner, *y) for x, y in pairs}
        if len(previous) < len(pairs):
            scanner.fail("a variable can follow only one other", 0)
        return Unrolling(scanner, int(steps[1]), steps[2].lower() == "stationary", previous)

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
        if name in self._utilities or name in self._network.utilities:
            scanner.fail(
                f"{name!r} is a utility; list its parents as in 'utility {quote(name)}: a, b'", at
            )
        return self._spellings.get(folded(name)) or scanner.fail(
            f"declare {name!r} with a line such as 'variable {quote(name)}: yes, no', or else "
            f"{suggest(name, self._states)}",
            at,
        )

    def _state(self, scanner: Scanner, name: str, state: str, at: int) -> str:
        states = self._states[name]
        found = state if state in states else spellings(states).get(folded(state))
        if found is None:
            scanner.fail(f"{name!r} has no state {state!r}; {suggest(state, states)}", at)
        return found
