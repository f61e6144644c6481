"""A user's evidence, checked: observed states, sets of states, and likelihoods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import EvidenceError, ModelError, list_names
from credalnet.model.variables import Variable

Observed: TypeAlias = Mapping[str, Sequence[int]]
"""The positions of the states that each variable may have."""


class HasVariables(Protocol):
    def variable(self, name: str) -> Variable: ...


@dataclass(frozen=True, eq=False)
class Findings:
    """Evidence or an event in terms of positions. ``str`` writes it as a condition.

    Attributes
    ----------
    variables : mapping from name to Variable, for all that it mentions, in the user's order
    observed : mapping from name to the positions of the possible states
    likelihoods : mapping from name to shape (2, states)
        The lower and the upper likelihood of each state. Only ratios matter, so numbers above 1
        have been scaled down.
    """

    variables: Mapping[str, Variable]
    observed: Observed
    likelihoods: Mapping[str, Floats]

    @classmethod
    def of(cls, model: HasVariables, evidence: Any) -> Findings:
        """Check evidence: for each variable a state, several states, or likelihoods by state."""
        if isinstance(evidence, Findings):
            return evidence
        variables, observed, likelihoods = {}, {}, {}
        for variable, finding in _by_variable(model, evidence, "evidence"):
            variables[variable.name] = variable
            if not _holds_likelihoods(variable, finding):
                observed[variable.name] = _possible(variable, finding, "evidence")
                continue
            lower, upper = bounds = _checked_likelihoods(variable, finding)
            if np.array_equal(lower, upper > 0):
                observed[variable.name] = np.flatnonzero(upper).tolist()
            else:
                likelihoods[variable.name] = bounds
        return cls(variables, observed, likelihoods)

    @classmethod
    def of_event(cls, model: HasVariables, event: Any) -> Findings:
        """Check an event: for each variable a state, or several states."""
        pairs = _by_variable(model, event, "event")
        observed = {each.name: _possible(each, states, "event") for each, states in pairs}
        return cls({each.name: each for each, _ in pairs}, observed, {})

    @property
    def is_precise(self) -> bool:
        """Whether no likelihood is an interval."""
        return all((lower == upper).all() for lower, upper in self.likelihoods.values())

    def with_likelihoods(self, chosen: Mapping[str, Floats]) -> Findings:
        """Return the findings with one likelihood for each state of some variables."""
        precise = {name: np.stack([values, values]) for name, values in chosen.items()}
        return replace(self, likelihoods={**self.likelihoods, **precise})

    def by_name(self) -> dict[str, Any]:
        """Return the findings as a user would give them, in plain data."""
        named: dict[str, Any] = {}
        for name, variable in self.variables.items():
            if name in self.observed:
                states = [variable.states[at] for at in self.observed[name]]
                named[name] = states[0] if len(states) == 1 else states
            else:
                pairs = zip(variable.states, *self.likelihoods[name].tolist(), strict=True)
                named[name] = {s: low if low == high else (low, high) for s, low, high in pairs}
        return named

    def given(self, subject: str) -> str:
        """Write a subject under this condition, as in ``lung | smoke=yes``."""
        return f"{subject} | {self}" if self else subject

    def __bool__(self) -> bool:
        return bool(self.variables)

    def __str__(self) -> str:
        return ", ".join(_written(name, finding) for name, finding in self.by_name().items())


def _written(name: str, finding: Any) -> str:
    if isinstance(finding, str):
        return f"{name}={finding}"
    if isinstance(finding, list):
        return f"{name} in {{{', '.join(finding)}}}"
    numbers = (f"{state}: {likelihood_text(value)}" for state, value in finding.items())
    return f"{name} ~ {{{', '.join(numbers)}}}"


def likelihood_text(value: Any) -> str:
    """Write a likelihood that is a number or a pair."""
    return "[{:g}, {:g}]".format(*value) if isinstance(value, tuple) else f"{value:g}"


def _by_variable(model: HasVariables, named: Any, what: str) -> list[tuple[Variable, Any]]:
    if named is None:
        return []
    if not isinstance(named, Mapping):
        raise ModelError(f"the {what} must map variables to states, not be {named!r}")
    pairs = [(model.variable(name), finding) for name, finding in named.items()]
    if len(dict(pairs)) < len(pairs):
        raise ModelError(f"the {what} names a variable twice: {list_names(named)}")
    return pairs


def _possible(variable: Variable, states: Any, what: str) -> list[int]:
    is_no_state = states is None or isinstance(states, float)
    if is_no_state and what == "evidence" and str(states) not in variable.states:
        raise ModelError(
            f"{variable.name!r} has no state {states}; leave out a variable that is not observed, "
            f"or map each of {list_names(variable.states)} to its likelihood"
        )
    if not (positions := variable.indices(states)):
        raise EvidenceError(f"the {what} allows no state of {variable.name!r}")
    return positions


def _holds_likelihoods(variable: Variable, finding: Any) -> bool:
    """Tell a mapping or a Series of likelihoods from a collection of states."""
    if not hasattr(finding, "items"):
        return False
    if isinstance(finding, Mapping):
        return True
    if all(isinstance(value, str) for value in finding):
        return False
    if type(finding.index).__name__ == "RangeIndex":
        raise ModelError(
            f"the numbers given for {variable.name!r} could be states or likelihoods; pass a list "
            "of states, or a mapping from each state to its likelihood"
        )
    return True


def _checked_likelihoods(variable: Variable, finding: Any) -> Floats:
    bounds = np.full((2, len(variable.states)), np.nan)
    for state, value in finding.items():
        at, label = variable.index(state), f"the likelihood of {variable.name}={state}"
        if not np.isnan(bounds[0, at]):
            raise ModelError(f"{label} is given twice")
        try:
            bounds[:, at] = np.asarray(value, float) if np.size(value) in (1, 2) else np.nan
        except (TypeError, ValueError):
            bounds[:, at] = np.nan
        if not 0 <= bounds[0, at] <= bounds[1, at] < np.inf:
            raise ModelError(
                f"{label} must be a number that is not negative, or a pair (lower, upper) "
                f"of such numbers, not {value!r}"
            )
    if lacking := [s for s, low in zip(variable.states, bounds[0], strict=True) if np.isnan(low)]:
        raise ModelError(
            f"the likelihoods of {variable.name!r} lack {list_names(lacking)}; "
            "give one for each state, with 0 for a state that is ruled out"
        )
    if not bounds.any():
        raise EvidenceError(f"the likelihoods of {variable.name!r} are all 0")
    return bounds / max(bounds.max(), 1.0)
