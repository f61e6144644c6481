"""A network's variables and arcs, and the plain networks that stand for it."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet.errors import LimitError, ModelError
from credalnet.model import tables
from credalnet.model.base import MAX_ENTRIES, Model
from credalnet.model.constraints.system import System
from credalnet.model.constructs import expansion
from credalnet.model.constructs.diagram import Diagram
from credalnet.model.constructs.gates import NoisyMax, Recipe, Rule
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.expressions import Constraint
from credalnet.model.snapshot import Snapshot
from credalnet.model.variables import Variable, as_names, check_ordered

if TYPE_CHECKING:
    import networkx as nx


class NetworkGraph(Model):
    """The part of `CredalNetwork` that knows its structure."""

    is_network = True

    def __init__(
        self,
        states: Mapping[str, Iterable[str]] | None = None,
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self._rule_count = 0
        self._diagram = Diagram()
        if states or parents:
            self.add_graph(states or {}, parents or {})

    def add_variable(self, name: str, states: Iterable[str], parents: Sequence[str] = ()) -> None:
        """Add a variable with a vacuous table. Its parents must be in the network already."""
        check_ordered(parents, f"the parents of {name!r}")
        parents = as_names(parents)
        self.check_unused(name)
        if str(name) in parents:
            raise ModelError(f"the arcs form a cycle: {name} -> {name}")
        family = [self._variables.get(parent) or self.variable(parent) for parent in parents]
        variable = Variable.checked(name, states, family)
        self._check_room(variable)
        self._add_table(tables.StatedTable.vacuous(variable))
        self._unshared.add(variable.name)
        self._variables[variable.name] = variable

    def add_graph(
        self,
        states: Mapping[str, Iterable[str]],
        parents: Mapping[str, Sequence[str]],
        rules: Mapping[str, Recipe] | None = None,
        decisions: Iterable[str] = (),
    ) -> None:
        """Add many variables in any order, as readers of files do. Nothing is known of them yet."""
        if not (isinstance(states, Mapping) and isinstance(parents, Mapping)):
            raise ModelError(
                "a graph is two mappings, from each variable to its states and to its parents, "
                "as in CredalNetwork({'a': ['yes', 'no'], 'b': ['yes', 'no']}, {'b': ['a']})"
            )
        domains, rules = {str(name): domain for name, domain in states.items()}, rules or {}
        arcs: dict[str, list[str]] = {name: [] for name in domains}
        for child, listed in parents.items():
            check_ordered(listed, f"the parents of {child!r}")
            arcs[str(child)] = as_names(listed)
        arcs |= {name: list(recipe.inputs) for name, recipe in rules.items()}
        for child, family in arcs.items():
            for name in (child, *(parent for parent in family if parent not in self)):
                if name not in domains:
                    raise ModelError(f"the table of {child!r} names {name!r}, which has no states")
        try:
            order = list(graphlib.TopologicalSorter(arcs).static_order())
        except graphlib.CycleError as error:
            raise ModelError(f"the arcs form a cycle: {' -> '.join(error.args[1])}") from None
        grown = self.copy()
        for name in filter(domains.__contains__, order):
            if name in rules:
                grown.check_unused(name)
                grown._add_rule(rules[name].rule(name, domains[name], grown.variable))
            else:
                grown.add_variable(name, domains[name], arcs[name])
        grown._variables = {name: grown._variables[name] for name in (*self._variables, *domains)}
        for name in as_names(decisions):
            if name in rules or name not in domains:
                raise ModelError(f"the decision {name!r} must have states of its own, and no rule")
            grown._add_decision(name)
        self._become(grown)

    def _add_decision(self, name: str) -> None:
        names = dict.fromkeys((*self._diagram.decisions, name))
        self._set_diagram(Diagram(tuple(names), self._diagram.utilities))

    def _set_diagram(self, diagram: Diagram) -> None:
        self._diagram, self._derived = diagram, {}

    @property
    def diagram(self) -> Diagram:
        """The decisions and the utilities, for code that carries them to another network."""
        return self._diagram

    def with_diagram(self, diagram: Diagram) -> Self:
        """Return a copy with other decisions, whose tables it forgets, and other utilities.

        They are trusted to fit the graph.
        """
        if not (diagram or self._diagram):
            return self
        other = self.with_tables(
            (tables.StatedTable.vacuous(self.variable(name)), ())
            for name in diagram.decisions
            if name not in self._diagram.decisions
        )
        other._set_diagram(diagram)
        return other

    def _add_rule(self, rule: Rule) -> None:
        self._variables[rule.name] = rule
        self._rule_count += 1
        self._derived = {}
        for table in rule.blank_tables().values() if isinstance(rule, NoisyMax) else ():
            self._add_table(table)

    def _become(self, other: Self) -> None:
        """Finish an edit that was made on another network, so that a failure changed nothing."""
        self.__dict__.update(other.__dict__)

    @classmethod
    def assembled(
        cls,
        variables: Mapping[str, Variable],
        stated: Mapping[str, tables.StatedTable],
        statements: Sequence[Constraint] = (),
        notes: tuple[str, ...] = (),
    ) -> Self:
        """Make a network from trusted parts. It shares the tables until it edits them."""
        network = cls()
        network._variables, network.notes = dict(variables), notes
        network._rule_count = sum(isinstance(variable, Rule) for variable in variables.values())
        network._tables = expansion.in_table_order(variables, stated)
        network._entry_count = sum(table.heading.size for table in stated.values())
        network._state(statements)
        return network

    def blank(self) -> Self:
        """Return the same graph, with its rules and parameters, of which nothing is known."""
        stated = {each.name: each.between(0, 1) for each in self.system().parameters()}
        for name, variable in self._variables.items():
            if isinstance(variable, NoisyMax):
                stated |= variable.blank_tables()
            elif not isinstance(variable, Rule):
                stated[name] = tables.StatedTable.vacuous(variable)
        return self.assembled(self._variables, stated).with_diagram(self._diagram)

    def parents_first(self) -> list[Variable]:
        """Return the variables in an order in which each comes after its parents."""
        return expansion.parents_first(self._variables)

    def heading(self, name: str) -> Variable:
        """Return the heading of a variable's table, which is the variable itself.

        The tables of strengths and of parameters go by the names in their own headings.
        """
        table = self._tables.get(str(name))
        return cast(Variable, table.heading) if table else self.variable(name)

    def parents(self, name: str) -> tuple[str, ...]:
        """Return a variable's parents, in the order of its table's axes."""
        return self.variable(name).parent_names

    def graph(self) -> nx.DiGraph:
        """Return the graph, with each variable's states as the node attribute ``states``."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from((v.name, {"states": v.states}) for v in self._variables.values())
        graph.add_edges_from((p, v.name) for v in self._variables.values() for p in v.parent_names)
        return graph

    # Plain forms

    @property
    def is_plain(self) -> bool:
        """Whether it has tables alone, and no gates, noisy causes or parameters."""
        return not self._rule_count and len(self._tables) == len(self._variables)

    def expanded(self) -> Self:
        """Return the network of small tables and helper variables that stands for this one.

        It is for reading only, and is kept until the next edit. See `Rewrite`.
        """
        return self._plain_form("expanded", expansion.expanded)

    def stated_entries(self) -> Bools:
        """Mark the entries of the expanded network that are a table's or a strength's own.

        The others are logic, or parameters.
        """
        sets = self.expanded().snapshot()
        marks = np.full(len(sets.lower), self.is_plain)
        for heading, rows in () if self.is_plain else self.system().stated_rows():
            own = marks[sets.entries(heading.name)].reshape(-1, heading.row_length)
            own[rows] = not isinstance(heading, Parameter)
        return marks

    def with_entries(self, flat: Floats) -> Self:
        """Return the precise network with the same rules, given all the expanded one's entries."""
        plain = self.from_arrays(self.expanded().snapshot(), flat, flat)
        return plain if self.is_plain else plain.folded(self._variables)

    def folded(self, variables: Mapping[str, Variable]) -> Self:
        """Undo `expanded`, given the variables that it began with."""
        return self.assembled(variables, expansion.stated_tables(variables, self._tables))

    def tabulated(self, *, keep_gates: bool = False) -> Self:
        """Return the same network with a full table for each variable, and no parameters.

        With `keep_gates`, only noisy effects are written out.

        Raises
        ------
        ModelError
            If a parameter or a strength is uncertain, which full tables cannot say.
        LimitError
            If a gate has too many inputs.
        """
        return self._tabulated(keep_gates).copy()

    def _tabulated(self, keep_gates: bool = False) -> Self:
        def make(system: System, statements: Sequence[Constraint]) -> expansion.Parts:
            return expansion.tabulated(system, statements, self.expanded().snapshot(), keep_gates)

        return self._plain_form(f"tabulated {keep_gates}", make)

    def _plain_form(self, key: str, make: Callable[..., expansion.Parts]) -> Self:
        if self.is_plain:
            return self
        if key not in self._derived:
            self._unshared = set()
            made = self.assembled(*make(self.system(), self.statements))
            if made._entry_count > MAX_ENTRIES:
                raise LimitError(f"the gates need tables of over {MAX_ENTRIES:,} entries in all")
            made._set_diagram(self._diagram)
            self._derived[key] = made
        plain: Self = self._derived[key]
        plain.notes = self.notes
        return plain

    def snapshot(self) -> Snapshot:
        """Return the full tables as flat read-only arrays, or refuse as `tabulated` does."""
        return super().snapshot() if self.is_plain else self._tabulated().snapshot()
