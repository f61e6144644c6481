"""The questions to put to an expert, each as a sentence with a gap for the answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from credalnet._results import Result, View
from credalnet.elicitation.language.declarations import declare
from credalnet.elicitation.language.entries import label
from credalnet.elicitation.language.orders import evident_order
from credalnet.elicitation.language.scales import SCALES
from credalnet.elicitation.language.scanner import quote
from credalnet.errors import LimitError
from credalnet.model.constraints.system import Row
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable

MAX_QUESTIONS = 100_000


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


def questionnaire(network: CredalNetwork, rows: Iterable[Row] | None = None) -> list[SheetLine]:
    """List questions about some rows, or else about every arc and row."""
    if rows is not None:
        return [asked for name, row in rows for asked in _about_row(network.variable(name), row)]
    variables = [network.variable(name) for name in network.variables]
    if (count := sum(v.row_count * len(_states_asked(v)) for v in variables)) > MAX_QUESTIONS:
        raise LimitError(f"that makes {count:,} questions; the limit is {MAX_QUESTIONS:,}")
    return [asked for variable in variables for asked in _about_table(variable)]


def blank_form(network: CredalNetwork, rows: Iterable[Row] | None = None) -> list[SheetLine]:
    """Put instructions above the questions and the graph below, so that the form stands alone."""
    return [
        SheetLine("Put each answer in the answer column, or in place of the ?. Skip any.", ""),
        SheetLine("Answer with a number or a range: 0.3, 25%, 10% to 20%, at most 5%.", ""),
        SheetLine(f"Or in words: {', '.join(SCALES['default'])}.", ""),
        SheetLine("Who is answering?", "expert: ?"),
        *questionnaire(network, rows),
        SheetLine("The graph follows. Leave it as it is.", ""),
        *(SheetLine("", line) for line in declare(network)),
    ]


def _about_table(variable: Variable) -> Iterator[SheetLine]:
    for parent in variable.parents if len(variable.states) > 1 else ():
        if len(parent.states) > 1 and (cause := _top(parent)) and (effect := _top(variable)):
            yield SheetLine(
                f"All else being equal, does {parent.name} = {cause} make {variable.name} = "
                f"{effect} more or less likely? (raises, lowers, has no effect on)",
                f"{quote(parent.name)}={quote(cause)} ? {quote(variable.name)}={quote(effect)}",
            )
    for row in range(variable.row_count):
        yield from _about_row(variable, row)


def _about_row(variable: Variable, row: int) -> Iterator[SheetLine]:
    given = variable.given(row)
    condition = " and ".join(f"{name} is {state}" for name, state in given.items())
    opening = f"If {condition}, how" if condition else "How"
    for state in _states_asked(variable):
        yield SheetLine(
            f"{opening} likely is it that {variable.name} is {variable.states[state]}?",
            f"{label(variable, state, given)} is ?",
        )


def _states_asked(variable: Variable) -> list[int]:
    """Return every state, unless one answer settles the row."""
    count = len(variable.states)
    if count == 2:
        return (evident_order(variable) or [0])[-1:]
    return list(range(count)) if count > 2 else []


def _top(variable: Variable) -> str | None:
    """Return the high end of a variable, or None if its states may have no order."""
    order = evident_order(variable) or ([1, 0] if len(variable.states) == 2 else None)
    return variable.states[order[-1]] if order else None
