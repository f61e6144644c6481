"""Events made with "and", "or" and "not", and the probability of one given another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn, TypeAlias

from credalnet.errors import LimitError, ModelError
from credalnet.model.variables import Variable

MAX_DEPTH = 50
MAX_CASES = 4_096

Case: TypeAlias = dict[str, tuple[int, ...]]
"""A conjunction: the positions of the states that each of some variables may have."""

Quote: TypeAlias = Callable[[str], str]


@dataclass(frozen=True, repr=False)
class Proposition:
    """An event of a network. `net.event` makes one, and ``&``, ``|`` and ``~`` combine them.

    Attributes
    ----------
    kind : {"is", "and", "or", "not"}
    parts : the events that it combines
    variable, states : for the kind "is", a variable and the states of which it has one
    """

    kind: str
    parts: tuple[Proposition, ...] = ()
    variable: str = ""
    states: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise LimitError(f"an event may be nested at most {MAX_DEPTH} deep")

    @classmethod
    def of(cls, variable: str, states: Iterable[str]) -> Proposition:
        """Return the event that a variable has one of some states."""
        return cls("is", (), variable, tuple(states))

    @classmethod
    def all_of(cls, parts: Iterable[Proposition]) -> Proposition:
        """Return the event that all the parts hold. Without parts it is certain."""
        return cls._joined("and", parts)

    @classmethod
    def any_of(cls, parts: Iterable[Proposition]) -> Proposition:
        """Return the event that some part holds. Without parts it is impossible."""
        return cls._joined("or", parts)

    @classmethod
    def _joined(cls, kind: str, parts: Iterable[Proposition]) -> Proposition:
        flat: list[Proposition] = []
        for part in parts:
            if not isinstance(part, Proposition):
                raise ModelError(f"only events from net.event can be combined, not {part!r}")
            flat += part.parts if part.kind == kind else [part]
        distinct = tuple(dict.fromkeys(flat))
        return distinct[0] if len(distinct) == 1 else cls(kind, distinct)

    def __and__(self, other: Proposition) -> Proposition:
        return self.all_of([self, other])

    def __or__(self, other: Proposition) -> Proposition:
        return self.any_of([self, other])

    def __invert__(self) -> Proposition:
        return self.parts[0] if self.kind == "not" else Proposition("not", (self,))

    def __bool__(self) -> NoReturn:
        raise ModelError("combine events with &, | and ~, and not with and, or and not")

    @cached_property
    def depth(self) -> int:
        """How deeply its parts are nested."""
        return 1 + max((part.depth for part in self.parts), default=0)

    @cached_property
    def atoms(self) -> tuple[Proposition, ...]:
        """Its innermost parts, which are of the kind "is"."""
        inner = (atom for part in self.parts for atom in part.atoms)
        return (self,) if self.kind == "is" else tuple(inner)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables that it mentions."""
        return tuple(dict.fromkeys(atom.variable for atom in self.atoms))

    def renamed(
        self, variables: Mapping[str, str], states: Mapping[tuple[str, str], str]
    ) -> Proposition:
        """Return the event with new names, given by the old."""
        return Proposition(
            self.kind,
            tuple(part.renamed(variables, states) for part in self.parts),
            variables.get(self.variable, self.variable),
            tuple(states.get((self.variable, state), state) for state in self.states),
        )

    def written(self, quote: Quote = str) -> str:
        """Write it as in ``a=yes, (b=no or not (c=x or y))``, where `quote` writes a name."""
        if self.kind == "is":
            return f"{quote(self.variable)}={' or '.join(map(quote, self.states))}"
        parts = [
            f"({part.written(quote)})" if part.kind in ("and", "or") else part.written(quote)
            for part in self.parts
        ]
        if self.kind == "not":
            return f"not ({parts[0]})" if len(self.parts[0].states) > 1 else f"not {parts[0]}"
        return (", " if self.kind == "and" else " or ").join(parts)

    __str__ = written

    def __repr__(self) -> str:
        return f"<event: {self}>"

    def cases(self, variable_of: Callable[[str], Variable]) -> list[Case]:
        """Split the event into conjunctions that exclude each other."""
        found: list[Case] = []
        pending: list[tuple[Case, Proposition | bool]] = [({}, self._where("", ""))]
        for _ in range(MAX_CASES * len(self.atoms) + 1):
            case, rest = pending.pop()
            if isinstance(rest, Proposition):
                variable, by_rest = variable_of(rest.atoms[0].variable), dict[object, list[int]]()
                for at, state in enumerate(variable.states):
                    by_rest.setdefault(rest._where(variable.name, state), []).append(at)
                for each, states in by_rest.items():
                    chosen = {variable.name: tuple(states)} if len(by_rest) > 1 else {}
                    pending += [(case | chosen, each)] if isinstance(each, Proposition) else []
                    found += [case | chosen] if each is True else []
            elif rest:
                found.append(case)
            if len(found) > MAX_CASES:
                break
            if not pending:
                return found
        raise LimitError(f"an event falls into over {MAX_CASES:,} cases; define it by gates")

    def _where(self, name: str, state: str) -> Proposition | bool:
        """Return what is left to hold once a variable has a state."""
        if self.kind == "is":
            return state in self.states if self.variable == name else self
        parts = [part._where(name, state) for part in self.parts]
        if self.kind == "not":
            return not parts[0] if isinstance(parts[0], bool) else ~parts[0]
        decisive = self.kind == "or"
        if any(part is decisive for part in parts):
            return decisive
        rest = [part for part in parts if isinstance(part, Proposition)]
        return self._joined(self.kind, rest) if rest else not decisive


CERTAIN = Proposition("and")


@dataclass(frozen=True)
class Chance:
    """P(event | given), or its odds, as a term of an `Expression`."""

    event: Proposition
    given: Proposition = CERTAIN
    is_odds: bool = False

    @property
    def atoms(self) -> tuple[Proposition, ...]:
        return (*self.event.atoms, *self.given.atoms)

    def renamed(
        self, variables: Mapping[str, str], states: Mapping[tuple[str, str], str]
    ) -> Chance:
        """Return the term with new names, given by the old."""
        event, given = (each.renamed(variables, states) for each in (self.event, self.given))
        return replace(self, event=event, given=given)

    def written(self, quote: Quote = str) -> str:
        """Write it as in ``odds(a=yes | b=no)``, where `quote` writes a name."""
        condition = f" | {self.given.written(quote)}" if self.given.atoms else ""
        return f"{'odds' if self.is_odds else 'P'}({self.event.written(quote)}{condition})"

    __str__ = written
