"""What a question is about: one variable, or the joint states of several."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from credalnet.errors import LimitError, ModelError, list_names
from credalnet.inference.results import Bounds, JointPosterior, Posterior, State
from credalnet.model import Variable
from credalnet.model.evidence import HasVariables
from credalnet.model.variables import as_names

Target: TypeAlias = str | Sequence[str]

MAX_TARGET_STATES = 4_096
MAX_PRECISE_STATES = 2**16


class Targets(NamedTuple):
    """The user's targets, checked. If they were given as a list, states are named by tuples."""

    variables: Sequence[Variable]
    is_joint: bool

    @classmethod
    def of(cls, model: HasVariables, target: Any) -> Targets:
        if isinstance(target, set | frozenset) and len(target) > 1:
            raise ModelError(
                "the variables give the order of the axes, so pass a list and not a set"
            )
        variables = [model.variable(name) for name in as_names(target)]
        found = cls(variables, isinstance(target, Iterable) and not isinstance(target, str))
        if not variables or len(set(found.names)) < len(variables):
            raise ModelError(
                f"the variables must be one or more different names, not {found.names}"
            )
        return found

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def label(self) -> str:
        return ", ".join(self.names)

    @property
    def given(self) -> str | tuple[str, ...]:
        """The name or the names, in the form in which the user gave them."""
        return tuple(self.names) if self.is_joint else self.names[0]

    @property
    def size(self) -> int:
        return math.prod(len(variable.states) for variable in self.variables)

    def check_size(self, is_precise: bool = False) -> None:
        """Refuse more states than one call can treat one by one."""
        if self.size > (limit := MAX_PRECISE_STATES if is_precise else MAX_TARGET_STATES):
            verb = "have {:,} joint" if len(self.variables) > 1 else "has {:,}"
            raise LimitError(
                f"{list_names(self.names)} {verb.format(self.size)} states, and one call treats "
                f"each of at most {limit:,}; ask for the probability of the states that matter"
            )

    def states(self) -> list[State]:
        """List all states, with the last variable changing fastest."""
        every = product(*(variable.states for variable in self.variables))
        return list(every) if self.is_joint else [state for (state,) in every]

    def named(self, positions: Sequence[int]) -> State:
        """Name a state. A negative position, which stands for any state, becomes None."""
        pairs = zip(self.variables, positions, strict=True)
        names = tuple(variable.states[at] if at >= 0 else None for variable, at in pairs)
        return names if self.is_joint else names[0]

    def positions(self, state: State) -> tuple[int, ...]:
        """Check a user's state. A joint one is a tuple, a list or a mapping from the variables."""
        if not self.is_joint:
            return (self.variables[0].index(state),)
        is_mapping = isinstance(state, Mapping)
        parts = [state[n] for n in self.names if n in state] if is_mapping else as_names(state)
        if len(parts) != len(self.variables) or (is_mapping and len(state) != len(parts)):
            raise ModelError(f"{state!r} must give one state for each of {list_names(self.names)}")
        return tuple(each.index(part) for each, part in zip(self.variables, parts, strict=True))

    def checked(self, states: Any) -> list[State]:
        """Check a user's list of states."""
        listed = [states] if isinstance(states, str) or not isinstance(states, Iterable) else states
        if not (found := list(dict.fromkeys(self.named(self.positions(s)) for s in listed))):
            raise ModelError("states must list at least one state")
        return found

    def event(self, state: State) -> dict[str, str]:
        return dict(zip(self.names, state if self.is_joint else [state], strict=True))

    def written(self, state: State) -> str:
        """Write a state as in ``lung=yes, tub=no``."""
        return ", ".join(f"{name}={each}" for name, each in self.event(state).items())

    def posterior(self, condition: str, bounds: Mapping[State, Bounds]) -> Posterior:
        parts = self.label, f"P({self.label}{condition})", bounds
        return JointPosterior(*parts, tuple(self.names)) if self.is_joint else Posterior(*parts)
