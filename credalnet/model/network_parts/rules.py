"""Stating a network's gates, noisy causes and parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from credalnet.errors import ModelError, suggest
from credalnet.model import tables
from credalnet.model.constructs import uncertain
from credalnet.model.constructs.gates import Gate, NoisyMax, Rule
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.state_order import absent_state, seems_reversed
from credalnet.model.constructs.uncertain import Uncertain
from credalnet.model.expressions import Entry, Expression
from credalnet.model.labels import Numbers
from credalnet.model.network_parts.events import NetworkEvents
from credalnet.model.network_parts.sets import Given
from credalnet.model.variables import States, Variable


class NetworkRules(NetworkEvents):
    """The part of `CredalNetwork` that stands in for large or repeated tables."""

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
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"pump": ["fail", "ok"], "valve": ["stuck", "free"]})
        >>> net.add_gate("top", "or", {"pump": "fail", "valve": "stuck"}, ["fail", "ok"])
        >>> net.table("top")[..., 0].tolist()
        [[1.0, 1.0], [1.0, 0.0]]
        """
        gate = Gate.of(name, kind, self._inputs(name, inputs), states)
        _check_order(gate, "a gate takes its first state when it fires")
        self._add_rule(gate)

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
        >>> from credalnet import CredalNetwork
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
            `set_table`, or a mapping from levels, in which absence may be left out, or None if
            nothing is known of it.
        leak : the distribution if no cause is active; by default the effect is then absent
        states : the levels, from the most severe to absence

        Examples
        --------
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"flu": ["yes", "no"]})
        >>> levels = ["high", "mild", "none"]
        >>> net.add_noisy_max("fever", {"flu": {"yes": {"high": 0.5, "mild": 0.25}}}, states=levels)
        >>> net.table("fever").tolist()
        [[0.5, 0.25, 0.25], [0.0, 0.0, 1.0]]
        """
        stated = self._causes(name, causes)
        rule = NoisyMax.of(name, {cause: list(each) for cause, each in stated.items()}, states)
        _check_order(rule, "causes bring about every state but the last")
        by_cause = [uncertain.by_state(*pair) for pair in stated.items()]
        by_cause.append([{} if leak is None else leak])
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
                present = cause.states[-1 if absent_state(cause) == 0 else 0]
                raise ModelError(
                    f"the cause {cause.name!r} of {name!r} needs a strength for each state in "
                    f"which it is active, as in {{{present!r}: 0.8}}, not {strengths!r}"
                )
        return checked

    def set_strength(self, name: str, strength: Uncertain | Numbers, given: Given = None) -> None:
        """Replace the strength of the one cause in `given`, or without `given` the leak.

        It has the form that `add_noisy_or` or `add_noisy_max` takes. None leaves it unknown.
        """
        heading, row = self._noisy(name).mechanism(given)
        is_one_number = heading.row_length == 2 and isinstance(strength, Real | tuple | Expression)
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
            for heading, rows in self._noisy(name).stated_rows()
            for row in rows
            for level in range(heading.row_length - 1)
        )

    def _noisy(self, name: str) -> NoisyMax:
        if not isinstance(rule := self.variable(name), NoisyMax):
            raise ModelError(f"{name!r} is not a noisy-OR or a noisy-MAX, so it has no strengths")
        return rule

    def add_parameter(
        self, name: str, lower: float | None = None, upper: float | None = None
    ) -> Expression:
        """Add a named number between 0 and 1, and return it for use in tables and constraints.

        It has one value in each compatible network, however many entries follow it. Give both
        bounds, or neither if nothing is known of it.

        Examples
        --------
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"pump": ["fail", "ok"], "spare": ["fail", "ok"]})
        >>> rate = net.add_parameter("rate", 0.125, 0.25)
        >>> net.set_table("pump", [rate, 1 - rate])
        >>> net.set_table("spare", {"fail": 2 * rate})
        >>> net.intervals("spare")
        (array([0.25, 0.5 ]), array([0.5 , 0.75]))
        """
        parameter = Parameter.named(str(name))
        if parameter.name in self._tables:
            raise ModelError(f"there is already a parameter {name!r}; set_parameter changes it")
        if lower is None and upper is None:
            lower, upper = 0.0, 1.0
        self._add_table(parameter.between(lower, upper))
        return parameter.value

    def set_parameter(self, name: str, lower: float, upper: float) -> None:
        """Replace a parameter's range. The rows that follow it and the statements on it stay.

        Raises
        ------
        ConflictError
            If they allow no value in the new range.
        """
        self.parameter(name)
        table = Parameter.named(str(name)).between(lower, upper)
        trial = self.without_statements()
        trial._replace(table, ())
        trial.constrain(*self.statements)
        self._outdate([table.heading.name])
        self._tables[table.heading.name] = table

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
            lower, upper = self._sets_of(heading.name)
            ranges[heading.entry_label(position)] = lower.item(position), upper.item(position)
        return ranges


def _check_order(rule: Rule, convention: str) -> None:
    """Refuse states such as no, yes or up, down, which would turn a rule into its opposite."""
    advice = f"{convention}, so list the `states` of {rule.name!r} with"
    if (absent := absent_state(rule)) is not None and absent < len(rule.states) - 1:
        raise ModelError(f"{advice} {rule.states[absent]!r} last")
    if seems_reversed(rule):
        first = rule.states[0]
        raise ModelError(
            f"{advice} {first!r} last; if its inputs do make it {first!r}, add it with other "
            "states, such as 'yes' and 'no', and then use rename_state"
        )
