"""The names of a network, and the entries of its tables that they locate."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from credalnet.elicitation.language.claims import Form, Slot
from credalnet.elicitation.language.scanner import (
    EQUALS,
    OR,
    STAR,
    WORD,
    Scanner,
    quote,
    quote_parameter,
    token,
)
from credalnet.errors import list_names
from credalnet.model.constructs.gates import Strengths
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.state_order import absent_state
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable

OPERATOR = r"(?:Pr?|odds|strength|leak)\s*\("
"""What opens a probability, as a pattern."""

OPEN_PROBABILITY = token(rf"(?<![^\W\d]){OPERATOR}")
OTHERS_ABSENT = token(
    r"(?:(?:all (?:the )?)?(?:others|other (?:causes|parents))|all causes) (?:are |being )?absent\b"
    r"|no (?:other )?causes?\b(?: (?:is |are )?present\b)?"
)


class Mention(NamedTuple):
    """Where a sentence names a variable, a state of it, or with no variable a parameter."""

    start: int
    end: int
    name: str
    variable: str | None = None
    is_state: bool = False


class ConditionPlace(NamedTuple):
    """Where an entry's condition stands with its bar, or would stand."""

    start: int
    end: int
    child: Variable
    given: Mapping[Variable, int | None]


class Vocabulary:
    """The names of a network. Letter case, and how an accent is encoded, count only in a tie.

    Attributes
    ----------
    mentions : list or None
        If it is a list, each place at which a name is read is added to it.
    """

    def __init__(self, network: CredalNetwork) -> None:
        self.network = network
        self.mentions: list[Mention | ConditionPlace] | None = None
        # Most events recur all through a file, so each is read once.
        self.atoms: dict[str, tuple[Variable, list[int] | None]] = {}
        self._spellings: dict[Variable | None, dict[str, str | None]] = {}

    @cached_property
    def has_final_stop(self) -> bool:
        """Whether a full stop at the end of a line might belong to a name."""
        network = self.network
        return any(n.endswith(".") for v in network.variables for n in (v, *network.states(v)))

    def variable(self, scanner: Scanner) -> Variable:
        """Read the name of a variable."""
        start, name = scanner.at, scanner.name("the name of a variable")
        if name not in self.network:
            rest = folded(scanner.text[start:].lstrip())
            for longer in self.network.variables if self._respelled(name, None) == name else ():
                if len(longer) > len(name) and rest.startswith(folded(longer)):
                    scanner.fail(f"this name needs quotes, as in {quote(longer)}", start)
            with scanner.blaming(start):
                name = self.network.variable(self._respelled(name, None)).name
        if self.mentions is not None:
            self.mentions.append(Mention(start, scanner.last, name, name))
        return self.network.variable(name)

    def state(self, scanner: Scanner, variable: Variable) -> int:
        """Read the name of a state, and return its position."""
        start, name = scanner.at, scanner.name("a state")
        if name not in variable.states:
            with scanner.blaming(start):
                name = variable.states[variable.index(self._respelled(name, variable))]
        if self.mentions is not None:
            self.mentions.append(Mention(start, scanner.last, name, variable.name, is_state=True))
        return variable.index(name)

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The name of each parameter, by each way to spell it."""
        titles = [parameter.title for parameter in self.network.system().parameters()]
        return {key: t for key, t in spellings(titles).items() if t} | {t: t for t in titles}

    def parameter(self, scanner: Scanner) -> Form | None:
        """Read the name of a parameter, if one comes next."""
        start, word = scanner.at, scanner.word() if self.parameters else None
        title = (
            None if word is None else self.parameters.get(word, self.parameters.get(folded(word)))
        )
        if title is None:
            scanner.at = start
            return None
        if self.mentions is not None:
            self.mentions.append(Mention(start, scanner.last, title))
        return {Slot(Parameter.key(title), 0): 1.0}

    def has_parameter(self, scanner: Scanner) -> bool:
        """Whether the rest of a line has a word that names a parameter."""
        probe = Scanner(scanner.source)
        for word in WORD.finditer(scanner.text, scanner.at) if self.parameters else ():
            probe.at = word.start()
            if folded(name := probe.word() or "") in self.parameters or name in self.parameters:
                return True
        return False

    def _respelled(self, name: str, owner: Variable | None) -> str:
        if owner not in self._spellings:
            self._spellings[owner] = spellings(owner.states if owner else self.network.variables)
        return self._spellings[owner].get(folded(name)) or name


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def spellings(names: Iterable[str]) -> dict[str, str | None]:
    """Map each folded name to the name, or to None where several fold alike."""
    found: dict[str, str | None] = {}
    for name in names:
        found[folded(name)] = None if folded(name) in found else name
    return found


def slot(child: Variable, state: int, given: Mapping[Variable, int | None]) -> Slot:
    """Locate an entry of a table. A parent that is not given a state is a wildcard."""
    position, step, wild = state, len(child.states), []
    for parent in reversed(child.parents):
        if (index := given.get(parent)) is None:
            wild.append((parent, step))
        else:
            position += index * step
        step *= len(parent.states)
    return Slot(child.name, position, tuple(reversed(wild)))


def label(child: Variable, state: int, given: Mapping[str, str]) -> str:
    """Write an entry in the language. A parent that is not given shows as ``parent=*``."""
    if isinstance(child, Parameter):
        return f"(1 - {quote_parameter(child.title)})" if state else quote_parameter(child.title)
    operator, name = (
        (child.operator, child.effect) if isinstance(child, Strengths) else ("P", child.name)
    )
    subject = f"{quote(name)}={quote(child.states[state])}"
    condition = ", ".join(
        f"{quote(name)}={quote(given[name]) if name in given else '*'}"
        for name in child.parent_names
    )
    return f"{operator}({subject} | {condition})" if condition else f"{operator}({subject})"


def read_condition(
    scanner: Scanner, vocabulary: Vocabulary, given: dict[Variable, int | None]
) -> None:
    """Read ``parent=state`` or ``parent=*`` into `given`."""
    start, parent = scanner.at, vocabulary.variable(scanner)
    if parent in given:
        scanner.fail(f"{parent.name!r} is given twice", start)
    if not scanner.take(EQUALS):
        scanner.unexpected(f"one state of {parent.name!r}, as in {example(parent)}")
    given[parent] = None if scanner.take(STAR) else vocabulary.state(scanner, parent)
    if scanner.sees(OR):
        scanner.fail(
            f"a row of a table has one state of {parent.name!r}, so each state needs a "
            "judgement of its own"
        )


def absent(scanner: Scanner, cause: Variable, at: int) -> int:
    """Return the state in which a cause is absent."""
    if (state := absent_state(cause)) is None:
        scanner.fail(
            f"none of {list_names(cause.states)} says that {cause.name!r} is absent, so give it a "
            f"state, as in {example(cause)}, or write {quote(cause.name)}=*",
            at,
        )
    return state


def example(variable: Variable) -> str:
    return f"{quote(variable.name)}={quote(variable.states[0])}"
