"""The credal network: a graph, and linear constraints on the entries of its tables."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints
from credalnet.errors import LimitError, ModelError, suggest
from credalnet.model import tables
from credalnet.model.base import MAX_ENTRIES, Model
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.sharing import is_implied
from credalnet.model.constraints.statements import from_inequalities
from credalnet.model.constraints.system import ConstraintSystem, System
from credalnet.model.constructs import expansion, uncertain
from credalnet.model.constructs.gates import Gate, NoisyMax, Recipe, Rule
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.uncertain import StatedRows, Uncertain
from credalnet.model.edits import graph as edits
from credalnet.model.expressions import Constraint, Entry, Expression
from credalnet.model.labels import Numbers, as_numbers, by_label
from credalnet.model.snapshot import Snapshot
from credalnet.model.variables import States, Variable, as_names, check_ordered

if TYPE_CHECKING:
    import networkx as nx

MAX_LISTED_VERTICES = 5_000

Given = Mapping[str, str] | None


class CredalNetwork(Model):
    """A Bayesian network whose tables are sets of distributions.

    A row of which nothing is said is vacuous. Each ``set_*`` method replaces all that was said of
    the rows that it sets, and `constrain` adds to it. An edit that fails changes nothing. Tables
    have the axes (parents..., states); with ``given={parent: state}`` a method sets only the rows
    that agree, and its arrays lack those parents' axes.

    Parameters
    ----------
    states : mapping from variable to its states, optional
    parents : mapping from variable to its parents, optional
        With `states`, a whole graph at once, in any order.

    Attributes
    ----------
    notes : tuple of str
        Caveats that belong with every result, such as that the sets are an outer approximation.

    Examples
    --------
    >>> net = CredalNetwork()
    >>> net.add_variable("smoke", ["yes", "no"])
    >>> net.add_variable("lung", ["yes", "no"], parents=["smoke"])
    >>> net.set_intervals("lung", [[0.02, 0.88], [0.03, 0.95]], [[0.12, 0.98], [0.05, 0.97]])
    >>> smoker, other = (net.p("lung", "yes", given={"smoke": s}) for s in ["yes", "no"])
    >>> net.constrain(smoker >= 2 * other)
    >>> net.intervals("lung")[0][:, 0].round(2).tolist()
    [0.06, 0.03]
    """

    is_network = True

    def __init__(
        self,
        states: Mapping[str, Iterable[str]] | None = None,
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self._rule_count = 0
        if states or parents:
            self.add_graph(states or {}, parents or {})

    # The graph

    def add_variable(self, name: str, states: Iterable[str], parents: Sequence[str] = ()) -> None:
        """Add a variable with a vacuous table. Its parents must be in the network already."""
        check_ordered(parents, f"the parents of {name!r}")
        parents = as_names(parents)
        self.check_unused(name)
        if str(name) in parents:
            raise ModelError(f"the arcs form a cycle: {name} -> {name}")
        variable = Variable.checked(name, states, [self.variable(parent) for parent in parents])
        self._check_room(variable)
        self._add_table(tables.StatedTable.vacuous(variable))
        self._unshared.add(variable.name)
        self._variables[variable.name] = variable

    def add_graph(
        self,
        states: Mapping[str, Iterable[str]],
        parents: Mapping[str, Sequence[str]],
        rules: Mapping[str, Recipe] | None = None,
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
        self._become(grown)

    def _become(self, other: CredalNetwork) -> None:
        """Finish an edit that was made on another network, so that a failure changed nothing."""
        self.__dict__.update(other.__dict__)

    @classmethod
    def assembled(
        cls,
        variables: Mapping[str, Variable],
        stated: Mapping[str, tables.StatedTable],
        statements: Sequence[Constraint] = (),
        notes: tuple[str, ...] = (),
    ) -> CredalNetwork:
        """Make a network from trusted parts. It shares the tables until it edits them."""
        network = cls()
        network._variables, network.notes = dict(variables), notes
        network._rule_count = sum(isinstance(variable, Rule) for variable in variables.values())
        network._tables = expansion.in_table_order(variables, stated)
        network._entry_count = sum(table.heading.size for table in stated.values())
        network._state(statements)
        return network

    def blank(self) -> CredalNetwork:
        """Return the same graph, with its rules and parameters, of which nothing is known."""
        stated = {each.name: each.between(0, 1) for each in self.system().parameters()}
        for name, variable in self._variables.items():
            if isinstance(variable, NoisyMax):
                stated |= variable.blank_tables()
            elif not isinstance(variable, Rule):
                stated[name] = tables.StatedTable.vacuous(variable)
        return self.assembled(self._variables, stated)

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

    # Gates, noisy causes and parameters

    def add_gate(
        self,
        name: str,
        kind: str | int,
        inputs: Mapping[str, States],
        states: Iterable[str] = ("yes", "no"),
    ) -> None:
        """Add a binary variable that is a logical function of others. It needs no table.

        Parameters
        ----------
        name : str
        kind : {"and", "or", "xor", "not"}, or a whole number k for "at least k"
            "xor" fires when an odd number of the inputs are active.
        inputs : mapping from variable to the state, or the states, in which it is active
        states : two names
            The first means that the gate fires.

        Examples
        --------
        >>> net = CredalNetwork({"pump": ["fail", "ok"], "valve": ["stuck", "free"]})
        >>> net.add_gate("top", "or", {"pump": "fail", "valve": "stuck"}, ["fail", "ok"])
        >>> net.table("top")[..., 0].tolist()
        [[1.0, 1.0], [1.0, 0.0]]
        """
        self._add_rule(Gate.of(name, kind, self._inputs(name, inputs), states))

    def add_noisy_or(
        self,
        name: str,
        causes: Mapping[str, Mapping[str, Uncertain]],
        leak: Uncertain = 0.0,
        states: Iterable[str] = ("yes", "no"),
    ) -> None:
        """Add a binary effect that each of its causes may bring about, whatever the others do.

        A strength or the leak is a number, a pair (lower, upper), an expression in parameters, or
        None if nothing is known of it.

        Parameters
        ----------
        name : str
        causes : mapping from variable to a mapping from its active states to their strengths
            A strength is the probability that this cause alone brings the effect about.
        leak : the probability that something else does
        states : two names
            The first means that the effect is present.

        Examples
        --------
        >>> net = CredalNetwork({"flu": ["yes", "no"], "cold": ["yes", "no"]})
        >>> net.add_noisy_or("fever", {"flu": {"yes": (0.7, 0.9)}, "cold": {"yes": 0.3}}, 0.01)
        >>> net.strengths("fever")["strength(fever=yes | flu=yes)"]
        (0.7, 0.9)
        """
        levels = Variable.checked(name, states).states
        if len(levels) != 2:
            raise ModelError(f"the noisy-OR {name!r} needs two states; for more, use add_noisy_max")
        by_level = {
            cause.name: {state: [strength, None] for state, strength in strengths.items()}
            for cause, strengths in self._causes(name, causes).items()
        }
        self.add_noisy_max(name, by_level, [leak, None], states=levels)

    def add_noisy_max(
        self,
        name: str,
        causes: Mapping[str, Mapping[str, Numbers]],
        leak: Numbers | None = None,
        *,
        states: Iterable[str],
    ) -> None:
        """Add a graded effect, which has the most severe level that any cause brings about.

        Parameters
        ----------
        name : str
        causes : mapping from variable to a mapping from its active states to distributions
            Each is over the effect's levels, if this cause acts alone. It is a list as in
            `set_table`, or a mapping from levels, in which absence may be left out.
        leak : the distribution if no cause is active; by default the effect is then absent
        states : the levels, from the most severe to absence

        Examples
        --------
        >>> net = CredalNetwork({"flu": ["yes", "no"]})
        >>> levels = ["high", "mild", "none"]
        >>> net.add_noisy_max("fever", {"flu": {"yes": {"high": 0.5, "mild": 0.25}}}, states=levels)
        >>> net.table("fever").tolist()
        [[0.5, 0.25, 0.25], [0.0, 0.0, 1.0]]
        """
        stated = self._causes(name, causes)
        rule = NoisyMax.of(name, {cause: list(each) for cause, each in stated.items()}, states)
        by_cause = [*(uncertain.by_state(*pair) for pair in stated.items()), [leak]]
        mechanisms = {
            heading: uncertain.stated_strengths(heading, distributions)
            for heading, distributions in zip(rule.mechanisms.values(), by_cause, strict=True)
        }
        self._check_parameters(list(mechanisms.values()))
        self._add_rule(rule)
        for heading, rows in mechanisms.items():
            self._replace(tables.StatedTable(heading, rows.lower, rows.upper), rows.formulas)

    def _inputs(self, name: str, inputs: Mapping[str, Any]) -> dict[Variable, Any]:
        self.check_unused(name)
        if not isinstance(inputs, Mapping):
            raise ModelError(
                f"the inputs of {name!r} must map variables to their active states, as in "
                f"{{'pump': 'fail'}}, not be {inputs!r}"
            )
        return {self.variable(parent): each for parent, each in inputs.items()}

    def _causes(self, name: str, causes: Mapping[str, Any]) -> dict[Variable, Mapping[str, Any]]:
        checked = self._inputs(name, causes)
        for cause, strengths in checked.items():
            if not isinstance(strengths, Mapping):
                raise ModelError(
                    f"the cause {cause.name!r} of {name!r} needs a strength for each state in "
                    f"which it is active, as in {{{cause.states[0]!r}: 0.8}}, not {strengths!r}"
                )
        return checked

    def _add_rule(self, rule: Rule) -> None:
        self._variables[rule.name] = rule
        self._rule_count += 1
        self._derived = {}
        for table in rule.blank_tables().values() if isinstance(rule, NoisyMax) else ():
            self._add_table(table)

    def set_strength(self, name: str, strength: Uncertain | Numbers, given: Given = None) -> None:
        """Replace the strength of the one cause in `given`, or without `given` the leak.

        It has the form that `add_noisy_or` or `add_noisy_max` takes.
        """
        heading, row = self._noisy(name).mechanism(given)
        is_one_number = heading.row_length == 2 and not isinstance(strength, list | Mapping)
        cells = uncertain.level_cells(heading, row, [strength, None] if is_one_number else strength)
        self._set_rows(heading, uncertain.stated_rows(heading, np.array([row]), [cells]))

    def strength(self, name: str, level: States, given: Given = None) -> Expression:
        """Return a strength of a noisy effect, for use in `constrain`.

        It is the probability that the one cause in `given` alone brings about the `level`. Without
        `given`, it is the leak.
        """
        heading, row = self._noisy(name).mechanism(given)
        positions = (row * heading.row_length + at for at in self.variable(name).indices(level))
        return Expression({Entry(heading.name, position): 1.0 for position in positions})

    def strengths(self, name: str) -> dict[str, tuple[float, float]]:
        """Return the range of each strength of a noisy effect and of its leak, by its label."""
        return self._ranges(
            (heading, row * heading.row_length + level)
            for heading, row in self._noisy(name).strength_rows()
            for level in range(heading.row_length - 1)
        )

    def _noisy(self, name: str) -> NoisyMax:
        if not isinstance(rule := self.variable(name), NoisyMax):
            raise ModelError(f"{name!r} is not a noisy-OR or a noisy-MAX, so it has no strengths")
        return rule

    def add_parameter(self, name: str, lower: float = 0.0, upper: float = 1.0) -> Expression:
        """Add a named number between 0 and 1, and return it for use in tables and constraints.

        It has one value in each compatible network, however many entries follow it.

        Examples
        --------
        >>> net = CredalNetwork({"pump": ["fail", "ok"], "spare": ["fail", "ok"]})
        >>> rate = net.add_parameter("rate", 0.125, 0.25)
        >>> net.set_table("pump", [rate, 1 - rate])
        >>> net.set_table("spare", {"fail": 2 * rate})
        >>> net.intervals("spare")
        (array([0.25, 0.5 ]), array([0.5 , 0.75]))
        """
        parameter = Parameter.named(str(name))
        if parameter.name in self._tables:
            raise ModelError(f"there is already a parameter {name!r}")
        self._add_table(parameter.between(lower, upper))
        return parameter.value

    def parameter(self, name: str) -> Expression:
        """Return a parameter that was added before."""
        if (table := self._tables.get(Parameter.key(name))) is None:
            known = (each.title for each in self.system().parameters())
            raise ModelError(f"there is no parameter {name!r}; {suggest(name, known)}")
        return Expression({Entry(table.heading.name, 0): 1.0})

    @property
    def parameters(self) -> dict[str, tuple[float, float]]:
        """The range of each parameter, given all constraints. In a witness it is one value."""
        return self._ranges((parameter, 0) for parameter in self.system().parameters())

    def _ranges(self, entries: Iterable[tuple[Variable, int]]) -> dict[str, tuple[float, float]]:
        ranges = {}
        for heading, position in entries:
            sets = self.expanded().snapshot()
            at = sets.entries(heading.name).start + position
            ranges[heading.entry_label(position)] = sets.lower.item(at), sets.upper.item(at)
        return ranges

    # Editing the graph

    def rename(self, old: str, new: str) -> None:
        """Rename a variable or a parameter, in the statements and their sentences too.

        Examples
        --------
        >>> net = CredalNetwork({"lung": ["yes", "no"]})
        >>> net.rename("lung", "cancer")
        >>> net.variables
        ('cancer',)
        """
        self._become(edits.rename(self, str(old), str(new)))

    def rename_state(self, name: str, old: str, new: str) -> None:
        """Rename a state of a variable, in the statements and their sentences too."""
        self._become(edits.rename_state(self, name, old, new))

    def add_arc(self, parent: str, child: str, active: States | None = None) -> None:
        """Give a variable a last parent. What was said of each row holds for all its states.

        A gate or a noisy effect needs the states in which the new input is `active`. Nothing is
        known of the new strengths.
        """
        self._become(edits.add_arc(self, parent, child, active))

    def remove_arc(self, parent: str, child: str) -> None:
        """Take a parent away. Each row becomes any mixture of the rows that it stands for.

        Raises
        ------
        ModelError
            With the statements that do not hold for all the parent's states alike.
        """
        self._become(edits.remove_arc(self, parent, child))

    def add_state(self, name: str, state: str, before: str | None = None) -> None:
        """Give a variable a further state, as its last or `before` another.

        It may have whatever probability the other states' bounds leave, which in a precise row is
        none. The children's new rows are vacuous, and it is no active input of a gate.
        """
        self._become(edits.add_state(self, name, state, before))

    def remove_state(self, name: str, state: str, into: str | None = None) -> None:
        """Take away a state that can be impossible, or else merge it `into` another.

        Merging adds the two probabilities, and lets each child have any mixture of its two rows.

        Raises
        ------
        ModelError
            With a row in which the state cannot be impossible, or the statements that mention it.
        """
        self._become(edits.remove_state(self, name, state, into))

    def remove_variable(self, name: str) -> None:
        """Take away a variable and its table, and its arcs as `remove_arc` does.

        Raises
        ------
        ModelError
            With the statements that mention it.
        """
        self._become(edits.remove_variable(self, name))

    def retract(self, *statements: Constraint | str) -> None:
        """Withdraw statements, each given as a constraint or as the text of its sentence."""
        self._become(edits.retract(self, statements))

    # Stating the sets

    def set_table(self, name: str, table: Numbers, given: Given = None) -> None:
        """Give each entry of some rows. A row that misses 1 by rounding is rescaled.

        An entry is a number, a tuple (lower, upper), an expression in parameters, or None for
        whatever is left. A mapping from the states of a binary variable may leave one out.
        """
        variable = self.heading(name)
        if uncertain.is_uncertain(variable, given, table):
            self._set_rows(variable, uncertain.stated_table(variable, given, table))
            return
        rows = variable.rows(given)
        values = tables.normalised(
            variable, rows.ravel(), tables.as_rows(variable, given, table, "table")
        )
        self._clear(variable.name, rows).set_intervals(rows.ravel(), values, values)

    def _set_rows(self, variable: Variable, stated: StatedRows) -> None:
        self._check_parameters([stated], (variable.name, stated.rows))
        table = self._clear(variable.name, stated.rows)
        table.set_intervals(stated.rows, stated.lower, stated.upper)
        self._state(stated.formulas)

    def _check_parameters(
        self, stated: Sequence[StatedRows], replaced: tuple[str, Ints] | None = None
    ) -> None:
        """Refuse new rows that are distributions for no values of their parameters."""
        asked = [constraint for rows in stated for constraint in rows.must_hold]
        for constraint in asked:
            self.check_constraint(constraint)
        if not all(is_implied(self.system(), constraint) for constraint in asked):
            trial = self.copy()
            if replaced:
                trial._clear(*replaced).set_intervals(replaced[1], 0.0, 1.0)
            trial.constrain(*asked)

    def set_intervals(self, name: str, lower: Numbers, upper: Numbers, given: Given = None) -> None:
        """Let rows be any distributions between a lower and an upper bound on each entry.

        For a binary variable, two numbers bound its first state, and two mappings may bound either.
        """
        variable = self.heading(name)
        rows = variable.rows(given)
        lower, upper = (
            uncertain.completed(variable, lower, 0),
            uncertain.completed(variable, upper, 1),
        )
        least = tables.as_rows(variable, given, lower, "lower bounds")
        most = tables.as_rows(variable, given, upper, "upper bounds")
        uncertain.settle_complements(least, most)
        bounds = tables.checked_intervals(variable, rows.ravel(), least, most)
        self._clear(variable.name, rows).set_intervals(rows.ravel(), *bounds)

    def set_vertices(self, name: str, vertices: Numbers, given: Given = None) -> None:
        """Let each row that agrees with `given` be any mixture of `vertices`, shape (n, states)."""
        variable = self.heading(name)
        rows = variable.rows(given)
        vertices = by_label(vertices, [None, variable])
        points = as_numbers(vertices, f"the vertices of {name!r}")
        if points.shape[1:] != (len(variable.states),) or not len(points):
            raise ModelError(
                f"the vertices of {name!r} must have shape (n, {len(variable.states)}) "
                f"with n >= 1, not {points.shape}"
            )
        row_of_point = np.full(len(points), rows.item(0))
        tables.check_probabilities(variable, row_of_point, points)
        points = tables.normalised(variable, row_of_point, points, "a vertex of ")
        self._clear(variable.name, rows).set_vertices(rows.ravel(), points)

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike, given: Given = None) -> None:
        """Let rows be any distributions with ``A @ table.ravel() <= b``. `A` may be sparse."""
        variable = self.heading(name)
        rows = variable.rows(given)
        constraints = from_inequalities(variable, rows.ravel(), variable.free_axes(given), A, b)
        vacuous = {variable.name: tables.StatedTable.vacuous(variable)}
        refuse_conflict(System(self._variables, vacuous), constraints)
        self._clear(variable.name, rows).set_intervals(rows.ravel(), 0.0, 1.0)
        self._state(constraints)

    def p(self, name: str, state: States, given: Given = None) -> Expression:
        """Return a table entry, or a sum of entries of one row, for use in `constrain`."""
        variable = self.variable(name)
        first = variable.row(given) * len(variable.states)
        return Expression({Entry(variable.name, first + i): 1.0 for i in variable.indices(state)})

    # Plain forms

    @property
    def is_plain(self) -> bool:
        """Whether it has tables alone, and no gates, noisy causes or parameters."""
        return not self._rule_count and len(self._tables) == len(self._variables)

    def expanded(self) -> CredalNetwork:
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

    def with_entries(self, flat: Floats) -> CredalNetwork:
        """Return the precise network with the same rules, given all the expanded one's entries."""
        plain = self.from_arrays(self.expanded().snapshot(), flat, flat)
        if self.is_plain:
            return plain
        return self.assembled(
            self._variables, expansion.stated_tables(self._variables, plain._tables)
        )

    def tabulated(self, *, keep_gates: bool = False) -> CredalNetwork:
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

    def _tabulated(self, keep_gates: bool = False) -> CredalNetwork:
        def make(system: System, statements: Sequence[Constraint]) -> expansion.Parts:
            return expansion.tabulated(system, statements, self.expanded().snapshot(), keep_gates)

        return self._plain_form(f"tabulated {keep_gates}", make)

    def _plain_form(self, key: str, make: Callable[..., expansion.Parts]) -> CredalNetwork:
        if self.is_plain:
            return self
        if key not in self._derived:
            self._unshared = set()
            made = self.assembled(*make(self.system(), self.statements))
            if made._entry_count > MAX_ENTRIES:
                raise LimitError(f"the gates need tables of over {MAX_ENTRIES:,} entries in all")
            self._derived[key] = made
        plain: CredalNetwork = self._derived[key]
        plain.notes = self.notes
        return plain

    def snapshot(self) -> Snapshot:
        """Return the full tables as flat read-only arrays, or refuse as `tabulated` does."""
        return super().snapshot() if self.is_plain else self._tabulated().snapshot()

    # Reading the sets

    @property
    def is_precise(self) -> bool:
        """Whether every set is a single point, as in a Bayesian network."""
        return not self.expanded().snapshot().imprecise

    def intervals(self, name: str) -> tuple[Floats, Floats]:
        """Return the least and greatest value of each entry of a table, given all constraints."""
        if self.is_plain:
            return super().intervals(name)
        if not isinstance(rule := self.heading(name), Rule):
            return self.expanded().intervals(name)
        table = expansion.full_table(rule, self.expanded().snapshot()).lower.reshape(rule.shape)
        return table, table.copy()

    def vertices(self, name: str, given: Given = None) -> Floats:
        """Return the extreme distributions of one row, shape (vertices, states).

        For a row that constraints link to others, these span all the values that it can take.
        """
        variable = self.heading(name)
        row = Variable.row(variable, given)
        if isinstance(variable, Rule):
            return self.table(name).reshape(-1, variable.row_length)[[row]]
        points = self.expanded().snapshot().row_vertices((variable.name, row), MAX_LISTED_VERTICES)
        if points is None:
            raise LimitError(
                f"listing the vertices of {variable.row_label(row)} takes over "
                f"{MAX_LISTED_VERTICES:,} points"
            )
        return points[polytopes.extreme_points(points)]

    def constraints(self) -> ConstraintSystem:
        """Return the whole network as one sparse system ``A @ x <= b``, with labelled columns."""
        plain = self._tabulated()
        return plain.system().whole(plain.statements)

    def __repr__(self) -> str:
        arcs = sum(len(variable.parents) for variable in self._variables.values())
        return (
            f"<CredalNetwork: {len(self._variables)} variables, {arcs} arcs, "
            f"{self._entry_count} entries, {len(self.statements)} linear constraints>"
        )


def as_network(model: object) -> CredalNetwork:
    """Refuse an argument that is not a network."""
    if not isinstance(model, CredalNetwork):
        raise ModelError(f"expected a CredalNetwork, not {type(model).__name__}")
    return model
