"""Reading ``P(child=state | parent=state, ...)``, and refusing what is not a table entry."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from credalnet.elicitation.language.claims import Form, Slot
from credalnet.elicitation.language.phrases.orders import absent_state
from credalnet.elicitation.language.scanner import (
    EQUALS,
    QUOTE_HINT,
    STAR,
    WORD,
    Scanner,
    quote,
    quote_parameter,
    token,
)
from credalnet.errors import list_names
from credalnet.model.constructs.gates import NoisyMax, Rule, Strengths
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable

OPERATOR = r"(?:Pr?|strength|leak)\s*\("
"""What opens a probability, as a pattern."""

OPEN_PROBABILITY = token(rf"(?<![^\W\d]){OPERATOR}")
CLOSE = token(r"\)")
_GIVEN = token(r"\||given\b")
_NOT_EQUAL = token("!=|≠")
_OR = token(r"or\b")
_AND = token(r",|and\b")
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


class Condition(NamedTuple):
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
        self.mentions: list[Mention | Condition] | None = None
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


def read_probability(scanner: Scanner, vocabulary: Vocabulary, start: int) -> Form:
    """Read what follows ``P(``, ``strength(`` or ``leak(``, up to the closing bracket."""
    operator = scanner.text[start : scanner.last - 1].strip().lower()
    child = vocabulary.variable(scanner)
    states = _read_states(scanner, vocabulary, child)
    if scanner.sees(_AND):
        scanner.fail("a joint probability is no table entry, and only entries can be judged")
    given: dict[Variable, int | None] = {}
    bar = scanner.last
    has_condition, has_star, others = scanner.take(_GIVEN), False, None
    while has_condition:
        if scanner.take(STAR):
            has_star = True
        elif absence := scanner.take(OTHERS_ABSENT):
            others = absence.start()
        else:
            read_condition(scanner, vocabulary, given)
        if not scanner.take(_AND):
            break
    end = scanner.at
    scanner.expect(CLOSE, ("',' or ')'" if has_condition else "'|' or ')'") + QUOTE_HINT)
    if operator in ("strength", "leak"):
        return _strength(scanner, child, states, given, operator == "leak", start)
    if isinstance(child, Rule):
        advice = "; judge its strengths and its leak" if isinstance(child, NoisyMax) else ""
        scanner.fail(f"{child.name!r} is {child.noun}, so it has no table entries{advice}", start)
    if others is not None:
        given |= absent(scanner, (each for each in child.parents if each not in given), others)
    if vocabulary.mentions is not None:
        vocabulary.mentions.append(Condition(bar, end, child, given))
    if any(name not in child.parents for name in given) or not (
        has_star or len(given) == len(child.parents)
    ):
        scanner.fail(_why_no_entry(child, given), start)
    return {slot(child, state, given): 1.0 for state in states}


def _strength(
    scanner: Scanner,
    effect: Variable,
    levels: list[int],
    given: Mapping[Variable, int | None],
    is_leak: bool,
    start: int,
) -> Form:
    """Locate the probability that one cause alone, or the leak, brings about some levels."""
    if not isinstance(effect, NoisyMax):
        scanner.fail(f"{effect.name!r} needs a line with 'is caused by' to have strengths", start)
    named = {cause.name: cause.states[at] for cause, at in given.items() if at is not None}
    if (len(given), len(named)) != ((0, 0) if is_leak else (1, 1)):
        scanner.fail("a strength is given one state of one cause, and the leak none", start)
    with scanner.blaming(start):
        heading, row = effect.mechanism(named)
    return {Slot(heading.name, row * heading.row_length + level): 1.0 for level in levels}


def read_condition(
    scanner: Scanner, vocabulary: Vocabulary, given: dict[Variable, int | None]
) -> None:
    """Read ``parent=state`` or ``parent=*`` into `given`."""
    start, parent = scanner.at, vocabulary.variable(scanner)
    if parent in given:
        scanner.fail(f"{parent.name!r} is given twice", start)
    if not scanner.take(EQUALS):
        scanner.unexpected(f"one state of {parent.name!r}, as in {_example(parent)}")
    given[parent] = None if scanner.take(STAR) else vocabulary.state(scanner, parent)
    if scanner.sees(_OR):
        scanner.fail(
            f"a row of a table has one state of {parent.name!r}, so each state needs a "
            "judgement of its own"
        )


def absent(scanner: Scanner, causes: Iterable[Variable], at: int) -> dict[Variable, int | None]:
    """Return the state in which each cause is absent."""
    states = {cause: absent_state(cause) for cause in causes}
    for cause in (cause for cause, state in states.items() if state is None):
        scanner.fail(
            f"none of {list_names(cause.states)} says that {cause.name!r} is absent, so give it a "
            f"state, as in {_example(cause)}, or write {quote(cause.name)}=*",
            at,
        )
    return states


def _read_states(scanner: Scanner, vocabulary: Vocabulary, child: Variable) -> list[int]:
    negated = not scanner.take(EQUALS)
    if negated and not scanner.take(_NOT_EQUAL):
        scanner.unexpected(f"a state of {child.name!r}, as in {_example(child)}")
    start, states = scanner.at, {vocabulary.state(scanner, child)}
    while scanner.take(_OR):
        states.add(vocabulary.state(scanner, child))
    if negated:
        states = set(range(len(child.states))) - states
    if not states:
        scanner.fail(f"this leaves {child.name!r} no state", start)
    return sorted(states)


def _example(variable: Variable) -> str:
    return f"{quote(variable.name)}={quote(variable.states[0])}"


def _why_no_entry(child: Variable, given: Mapping[Variable, int | None]) -> str:
    """Say why a probability is no entry of the child's table, and what the table holds.

    No rewording is offered. The same number said of any entry, or of all, would be another claim.
    """
    if stranger := next((variable for variable in given if variable not in child.parents), None):
        reason = f"{stranger.name!r} is not a parent of {child.name!r}, so this is no table entry"
        if child in stranger.parents:
            return (
                f"{reason}; the arc runs the other way, and the probability of {stranger.name!r} "
                f"given {child.name!r} is a different number, which the expert must judge anew"
            )
        return f"{reason}, and only entries can be judged"
    missing = list_names(parent.name for parent in child.parents if parent not in given)
    kind = "a condition that omits" if given else "a marginal, which also depends on"
    return (
        f"this is no table entry but {kind} {missing}; it is an average over several rows, whose "
        "own numbers may lie far from it, so the expert must judge each row anew"
    )
