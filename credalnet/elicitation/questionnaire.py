"""The questions to put to an expert, each as a sentence with a gap for the answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from credalnet._results import Result, View
from credalnet._rounding import range_text
from credalnet.elicitation.language.declarations import declare
from credalnet.elicitation.language.phrases.entries import label
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.scales import SCALES
from credalnet.elicitation.language.scanner import quote
from credalnet.elicitation.language.wording import sentence_for
from credalnet.errors import LimitError
from credalnet.model.constraints.sharing import driven_entries
from credalnet.model.constraints.system import Row
from credalnet.model.constructs.gates import Strengths
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.state_order import evident_order
from credalnet.model.events import Chance
from credalnet.model.expressions import Expression
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable

MAX_QUESTIONS = 100_000

Topic: TypeAlias = Row | Chance
"""What to ask about: a row of a table, or any other probability."""


class SheetLine(NamedTuple):
    """A question in plain words, and the line of the language in which ``?`` awaits its answer."""

    question: str
    statement: str


@dataclass(frozen=True, repr=False)
class Questionnaire(Result):
    """Questions for an expert. It prints them in plain words, one to a line."""

    questions: list[SheetLine]

    def view(self) -> View:
        return View("", rows=[[line.question] for line in self.questions])


def questionnaire(network: CredalNetwork, rows: Iterable[Topic] | None = None) -> list[SheetLine]:
    """List questions about some rows, or else about every arc, row, strength and parameter."""
    if rows is not None:
        return [asked for topic in rows for asked in _about(network, topic)]
    network = network.without_event_statements()
    system = network.system()
    driven, _ = driven_entries(system, network.statements)
    tables = [
        (heading, [row for row in own if (heading.name, row * heading.row_length) not in driven])
        for heading, own in system.stated_rows()
    ]
    if (count := sum(len(own) * len(_states_asked(v)) for v, own in tables)) > MAX_QUESTIONS:
        raise LimitError(f"that makes {count:,} questions; the limit is {MAX_QUESTIONS:,}")
    return [asked for variable, own in tables for asked in _about_table(variable, own)]


def blank_form(network: CredalNetwork, rows: Iterable[Topic] | None = None) -> list[SheetLine]:
    """Put instructions above the questions and the graph below, so that the form stands alone."""
    return [
        SheetLine("Put each answer in the answer column, or in place of the ?. Skip any.", ""),
        SheetLine("Answer with a number or a range: 0.3, 25%, 10% to 20%, at most 5%.", ""),
        SheetLine(f"Or in words: {', '.join(SCALES['default'])}.", ""),
        SheetLine("Who is answering?", "expert: ?"),
        *questionnaire(network, rows),
        SheetLine("The graph follows. Leave it as it is.", ""),
        *(
            SheetLine("", line)
            for line in (
                *declare(network, ranges=False),
                *_formulas(network.without_event_statements()),
            )
        ),
    ]


def what_is_known(network: CredalNetwork, topic: Topic) -> list[str]:
    """List the range of each entry of a row, or the sentences about another probability."""
    if isinstance(topic, Chance):
        statements = network.event_statements
        about = (s for s in statements if topic in (replace(c, is_odds=False) for c in s.chances))
        said = worded(network.system(), about)
        return list(dict.fromkeys(each.source.text for each in said if each.source))
    heading = network.heading(topic[0])
    bounds = (
        each.reshape(-1, heading.row_length)[topic[1]] for each in network.intervals(topic[0])
    )
    ranges = [range_text(low, high) for low, high in zip(*bounds, strict=True)]
    if isinstance(heading, Parameter):
        return [f"{heading.title}: {ranges[0]}"]
    return [f"{state}: {text}" for state, text in zip(heading.states, ranges, strict=True)]


def _formulas(network: CredalNetwork) -> list[str]:
    """Write the sentences that make rows follow parameters, which are asked about instead."""
    system = network.system()
    return [
        sentence_for(system, Expression({entry: 1.0}) == formula)
        for entry, formula in driven_entries(system, network.statements)[0].items()
        if (entry.position + 1) % system.tables[entry.variable].heading.row_length
    ]


def _about(network: CredalNetwork, topic: Topic) -> Iterable[SheetLine]:
    if not isinstance(topic, Chance):
        return _about_row(network.heading(topic[0]), topic[1])
    event, given = (
        each.written().replace(", ", " and ").replace("=", " is ")
        for each in (topic.event, topic.given)
    )
    opening = f"Of all cases in which {given}, how" if given else "Of all cases, how"
    return [SheetLine(f"{opening} likely is it that {event}?", f"{topic.written(quote)} is ?")]


def _about_table(variable: Variable, rows: list[int]) -> Iterator[SheetLine]:
    has_influences = rows and len(variable.states) > 1 and not isinstance(variable, Strengths)
    for parent in variable.parents if has_influences else ():
        if len(parent.states) > 1 and (cause := _top(parent)) and (effect := _top(variable)):
            yield SheetLine(
                f"All else being equal, does {parent.name} = {cause} make {variable.name} = "
                f"{effect} more or less likely? (raises, lowers, has no effect on)",
                f"{quote(parent.name)}={quote(cause)} ? {quote(variable.name)}={quote(effect)}",
            )
    for row in rows:
        yield from _about_row(variable, row)


def _about_row(variable: Variable, row: int) -> Iterator[SheetLine]:
    given = variable.given(row)
    condition = " and ".join(f"{name} is {state}" for name, state in given.items())
    name = variable.name
    if isinstance(variable, Strengths):
        name = variable.effect
        alone = f"{condition} and nothing else can cause {name}"
        condition = alone if given else f"none of the listed causes of {name} is present"
    opening = f"If {condition}, how" if condition else "How"
    for state in _states_asked(variable):
        question = f"{opening} likely is it that {name} is {variable.states[state]}?"
        if isinstance(variable, Parameter):
            question = f"How large is {variable.title}?"
        yield SheetLine(question, f"{label(variable, state, given)} is ?")


def _states_asked(variable: Variable) -> list[int]:
    """Return every state, unless one answer settles the row."""
    count = len(variable.states)
    if isinstance(variable, Strengths | Parameter):
        return list(range(count - 1))
    if count == 2:
        return (evident_order(variable) or [0])[-1:]
    return list(range(count)) if count > 2 else []


def _top(variable: Variable) -> str | None:
    """Return the high end of a variable, or None if its states may have no order."""
    order = evident_order(variable) or ([1, 0] if len(variable.states) == 2 else None)
    return variable.states[order[-1]] if order else None
