"""Variables that have a rule in the place of a table: gates, and effects of noisy causes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import ClassVar, NamedTuple, NoReturn, TypeAlias

import numpy as np

from credalnet._arrays import Ints
from credalnet.errors import LimitError, ModelError, suggest
from credalnet.model.tables import StatedTable
from credalnet.model.variables import HELPER, MAX_TABLE_ENTRIES, States, Variable

GATE_KINDS = ("and", "or", "xor", "not")
NOISY = "noisy"

Scores: TypeAlias = tuple[int, ...]
"""What each state of an operand counts for."""


@dataclass(frozen=True, eq=False)
class Rule(Variable):
    """A variable whose state follows from its parents', which can be combined two at a time.

    Each state of an *operand* has a whole number. `combined` joins two such numbers, and `outcome`
    turns the last one into a state.

    Attributes
    ----------
    active : for each parent, the positions of its states that count towards the effect
    kind : "and", "or", "xor", "not", k for "at least k", or "noisy"
    """

    active: tuple[tuple[int, ...], ...] = ()
    kind: str | int = NOISY

    noun: ClassVar[str]

    def operands(self) -> list[tuple[Variable, Scores]]:
        raise NotImplementedError

    def combined(self, first: Ints, second: Ints, covered: int) -> Ints:
        """Join the numbers of two groups of operands, which together are `covered` operands."""
        raise NotImplementedError

    def outcome(self, numbers: Ints) -> Ints:
        raise NotImplementedError

    @property
    def wording(self) -> str:
        """The kind of rule, as the judgement language and the pictures name it."""
        raise NotImplementedError

    @property
    def inputs(self) -> dict[str, list[str]]:
        """The states of each parent that count."""
        pairs = zip(self.parents, self.active, strict=True)
        return {parent.name: [parent.states[at] for at in active] for parent, active in pairs}

    def is_like(self, other: Rule) -> bool:
        """Whether another rule has the same meaning, in whatever order it lists its inputs."""
        ours, theirs = ({name: set(on) for name, on in r.inputs.items()} for r in (self, other))
        return (self.kind, self.states, ours) == (other.kind, other.states, theirs)

    def row(self, given: Mapping[str, str] | None) -> NoReturn:
        raise ModelError(
            f"{self.name!r} is {self.noun}, so it has no table entries; the network's "
            "tabulated() gives it some"
        )

    def rows(self, given: Mapping[str, str] | None) -> NoReturn:
        self.row(given)


@dataclass(frozen=True, eq=False)
class Gate(Rule):
    """A binary variable that has its first state just when enough of its inputs are active."""

    noun = "a gate"

    @classmethod
    def of(
        cls, name: str, kind: object, inputs: Mapping[Variable, States], states: Iterable[str]
    ) -> Gate:
        """Make a gate from a user's input."""
        plain = Variable.checked(name, states)
        if len(plain.states) != 2:
            raise ModelError(f"the gate {name!r} needs two states, of which the first is firing")
        active = _active_states(name, inputs)
        gate = cls(
            plain.name, plain.states, tuple(inputs), active, _checked_kind(name, kind, len(active))
        )
        counts = min(gate.threshold, len(active) + 1 - gate.threshold) + 1
        if 2 * len(active) * counts**2 > MAX_TABLE_ENTRIES:
            raise LimitError(
                f"counting to {gate.threshold} among the {len(active):,} inputs of {name!r} "
                f"would take over {MAX_TABLE_ENTRIES:,} entries"
            )
        return gate

    @property
    def threshold(self) -> int:
        """The count of active inputs at which the gate's state changes."""
        if isinstance(self.kind, int):
            return self.kind
        return len(self.parents) if self.kind == "and" else 1

    @property
    def wording(self) -> str:
        return f"at least {self.kind}" if isinstance(self.kind, int) else self.kind

    def operands(self) -> list[tuple[Variable, Scores]]:
        return [
            (parent, tuple([int(at in active) for at in range(len(parent.states))]))
            for parent, active in zip(self.parents, self.active, strict=True)
        ]

    def combined(self, first: Ints, second: Ints, covered: int) -> Ints:
        if self.kind == "xor":
            return first ^ second
        # All counts that are enough are alike, and so are all that the other inputs cannot save.
        hopeless = self.threshold - 1 - (len(self.parents) - covered)
        return np.minimum(np.maximum(first + second, hopeless), self.threshold)

    def outcome(self, numbers: Ints) -> Ints:
        return ((numbers >= self.threshold) == (self.kind == "not")).astype(np.int64)


@dataclass(frozen=True, eq=False)
class NoisyMax(Rule):
    """The most severe of the levels that each cause, and a leak, bring about on its own.

    The states run from the most severe level to absence. With two states it is a noisy-OR.
    """

    noun = "an effect of noisy causes"

    @classmethod
    def of(cls, name: str, causes: Mapping[Variable, States], states: Iterable[str]) -> NoisyMax:
        """Make an effect from a user's input."""
        plain = Variable.checked(name, states)
        if len(plain.states) < 2:
            raise ModelError(f"{name!r} needs two states or more, of which the last is absence")
        return cls(plain.name, plain.states, tuple(causes), _active_states(name, causes))

    @cached_property
    def mechanisms(self) -> dict[str | None, Strengths]:
        """The heading of each cause's strengths, and under None that of the leak."""
        causes: list[tuple[str | None, tuple[Variable, ...]]]
        causes = [*((parent.name, (parent,)) for parent in self.parents), (None, ())]
        return {
            cause: Strengths(f"{HELPER}strength{self.name, cause}", self.states, parents, self.name)
            for cause, parents in causes
        }

    @property
    def wording(self) -> str:
        return "noisy-or" if len(self.states) == 2 else "noisy-max"

    def operands(self) -> list[tuple[Variable, Scores]]:
        return [(each, tuple(range(len(self.states)))) for each in self.mechanisms.values()]

    def combined(self, first: Ints, second: Ints, covered: int) -> Ints:
        return np.minimum(first, second)

    def outcome(self, numbers: Ints) -> Ints:
        return numbers

    def mechanism(self, given: Mapping[str, str] | None) -> tuple[Strengths, int]:
        """Return the table and the row for one state of one cause, or without any for the leak."""
        if not given:
            return self.mechanisms[None], 0
        named = self._parent_states(given)
        if len(named) > 1:
            raise ModelError(f"a strength belongs to one cause of {self.name!r}, not to several")
        ((cause, state),) = named.items()
        heading = self.mechanisms[cause]
        row = heading.row(named)
        if row not in self._active_of[cause]:
            raise ModelError(f"{cause}={state} is not a cause of {self.name!r}")
        return heading, row

    @cached_property
    def _active_of(self) -> dict[str, tuple[int, ...]]:
        return dict(zip(self.parent_names, self.active, strict=True))

    def blank_tables(self) -> dict[str, StatedTable]:
        """Return tables in which the leak and the strength of each active state are unknown."""
        tables = {}
        for heading, rows in self.stated_rows():
            absent = np.zeros((heading.row_count, heading.row_length))
            absent[:, -1] = 1.0
            tables[heading.name] = table = StatedTable(heading, absent, absent.copy())
            table.set_intervals(np.array(rows), 0.0, 1.0)
        return tables

    def stated_rows(self) -> list[tuple[Strengths, list[int]]]:
        """List each cause's table with the rows of its active states, and last the leak's."""
        return list(zip(self.mechanisms.values(), map(list, (*self.active, (0,))), strict=True))


@dataclass(frozen=True, eq=False)
class Strengths(Variable):
    """The level of an effect that one cause would bring about alone. The leak has no parent."""

    effect: str = ""

    @property
    def label(self) -> str:
        cause = f" | {self.parent_names[0]}" if self.parents else ""
        return f"{self.operator}({self.effect}{cause})"

    @property
    def operator(self) -> str:
        return "strength" if self.parents else "leak"

    def _label(self, subject: str, row: int) -> str:
        written = super()._label(self.effect + subject.removeprefix(self.name), row)
        return self.operator + written.removeprefix("P")


class Recipe(NamedTuple):
    """A rule by names alone: its kind, and the active states of each input."""

    kind: str | int
    inputs: Mapping[str, States]

    def rule(self, name: str, states: Iterable[str], variable: Callable[[str], Variable]) -> Rule:
        """Make the rule. `variable` looks the inputs up."""
        inputs = {variable(parent): active for parent, active in self.inputs.items()}
        if self.kind == NOISY:
            return NoisyMax.of(name, inputs, states)
        return Gate.of(name, self.kind, inputs, states)


def owner_of(heading: Variable) -> str:
    """Name the variable that a table belongs to."""
    return heading.effect if isinstance(heading, Strengths) else heading.name


def table_names(variable: Variable) -> list[str]:
    """List the tables that hold a variable's numbers: its own, its strengths, or none."""
    if isinstance(variable, NoisyMax):
        return [heading.name for heading in variable.mechanisms.values()]
    return [] if isinstance(variable, Rule) else [variable.name]


def _active_states(name: str, inputs: Mapping[Variable, States]) -> tuple[tuple[int, ...], ...]:
    active = tuple(tuple(parent.indices(states)) for parent, states in inputs.items())
    if not active:
        raise ModelError(f"{name!r} needs at least one input")
    for parent, positions in zip(inputs, active, strict=True):
        if not positions:
            raise ModelError(f"{name!r} names no state of its input {parent.name!r}")
    return active


def _checked_kind(name: str, kind: object, count: int) -> str | int:
    if isinstance(kind, Integral) and not isinstance(kind, bool):
        if not 1 <= int(kind) <= count:
            raise ModelError(f"the gate {name!r} cannot ask for at least {kind} of {count} inputs")
        return int(kind)
    word = kind.casefold() if isinstance(kind, str) else ""
    if word not in GATE_KINDS:
        raise ModelError(
            f"there is no kind of gate {kind!r}; give a whole number k for 'at least k', or "
            + suggest(kind, GATE_KINDS)
        )
    if word == "not" and count > 1:
        raise ModelError(f"the 'not' gate {name!r} needs one input, not {count}")
    return word
