"""What the page shows of the model itself, as plain data. No function here runs a query."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from credalnet._results import View, plain
from credalnet._rounding import range_text
from credalnet.app.documents import Document
from credalnet.app.session import Session, Step
from credalnet.elicitation import SCALES, JudgementError, check
from credalnet.elicitation.language.documents import final_scale
from credalnet.elicitation.language.phrases.rules import rule_line
from credalnet.elicitation.language.scanner import quote
from credalnet.errors import FormatError
from credalnet.io.loading import example_names
from credalnet.model import CredalNetwork, Findings
from credalnet.model.constructs.gates import NoisyMax, Rule

_ENTRIES_SHOWN = 2_000
_ROWS_LISTED = 50
_EVERY_POLICY = "The bars range over every way to take the open decisions."


def state(session: Session) -> dict[str, Any]:
    """Describe the present step."""
    step = session.step
    document, network = step.document, step.document.network
    names = {name for each in network.variables for name in (each, *network.states(each))}
    return {
        "version": session.version,
        "model": id(network),  # With the text, it tells one model from another.
        "name": step.origin.name,
        "hasFile": step.origin.path is not None,
        "isSaved": session.is_saved,
        "canUndo": session.can_undo,
        "canRedo": session.can_redo,
        "examples": example_names(),
        "text": document.text,
        "isAllText": document.is_all_text,
        "faults": plain(document.faults),
        "conflict": plain(document.conflict),
        "words": _words(document),
        "quoted": [[name, text] for name in sorted(names) if (text := _quoted(name)) != name],
        "layout": document.layout,
        "decisions": network.decisions,
        "notes": [*network.notes, *[_EVERY_POLICY] * bool(step.open_decisions)],
        "isPrecise": document.is_precise,
        "evidence": [
            [name, plain(finding), str(Findings.of(network, {name: finding}))]
            for name, finding in step.evidence.items()
        ],
        "target": step.target,
        "epsilon": step.epsilon,
        "keepZeros": step.keep_zeros,
    }


def table(step: Step, name: str) -> Iterator[dict[str, Any]]:
    """Give the range of each entry of a table. A gate has a rule instead, and causes strengths."""
    network = step.network
    variable = network.variable(name)
    rule = rule_line(variable) if isinstance(variable, Rule) else None
    if variable.name in network.decisions:
        rule = f"{name} is a decision, so it has a policy and no probabilities."
    parents, rows, hidden = variable.parent_names, [], 0
    if isinstance(variable, NoisyMax):
        parents = ("each cause alone",)
        for heading, own in variable.stated_rows():
            shown = row_ranges(network, heading.name, own)
            rows += [[heading.row_label(row), *each] for row, each in zip(own, shown, strict=True)]
    elif not rule:
        count = min(variable.row_count, max(_ENTRIES_SHOWN // len(variable.states), 1))
        listed, hidden = row_ranges(network, name, range(count)), variable.row_count - count
        rows = [[*variable.given(row).values(), *ranges] for row, ranges in enumerate(listed)]
    yield {
        "rule": rule,
        "parents": parents,
        "states": variable.states,
        "rows": rows,
        "hidden": hidden,
    }


def row_ranges(network: CredalNetwork, name: str, rows: Iterable[int]) -> list[list[str]]:
    """Write the range of each entry in some rows of a table."""
    count = network.heading(name).row_length
    lower, upper = (bound.reshape(-1, count)[list(rows)] for bound in network.intervals(name))
    pairs = zip(lower.tolist(), upper.tolist(), strict=True)
    return [list(itertools.starmap(range_text, zip(*pair, strict=True))) for pair in pairs]


def review(step: Step) -> Iterator[dict[str, Any]]:
    """List the sentences that are averages or add nothing, and the rows that are unsaid."""
    found = check(step.document.sound_network())
    yield {
        "isDecided": found.consistent is not None,
        "readings": plain([*found.void, *found.readings]),
        "redundant": plain(found.redundant),
        "undecided": plain(found.undecided),
        "vacuous": found.vacuous[:_ROWS_LISTED],
        "hidden": len(found.vacuous[_ROWS_LISTED:]),
    }


def utilities(step: Step) -> Iterator[dict[str, Any]]:
    """Give the values of each utility. They share the room of one variable's table."""
    network = step.network
    count = max(_ENTRIES_SHOWN // max(len(network.utilities), 1), 1)
    yield {"utilities": [shown(_values(network, name, count)) for name in network.utilities]}


def _values(network: CredalNetwork, name: str, count: int) -> View:
    utility = network.utilities[name]
    situations = itertools.product(*map(network.states, utility.parents))
    values = map(_value_text, utility.lower.flat, utility.upper.flat)
    rows = [
        [*states, value]
        for states, value in zip(situations, itertools.islice(values, count), strict=False)
    ]
    hidden = utility.lower.size - len(rows)
    return View("", [*utility.parents, name], rows, [f"And {hidden:,} more."] * bool(hidden))


def _value_text(lower: float, upper: float) -> str:
    if math.isnan(lower):
        return "not stated"
    return f"{lower:.12g} to {upper:.12g}" if lower < upper else f"{lower:.12g}"


def shown(view: View) -> dict[str, Any]:
    """Turn a table of the library's into text, cell by cell."""
    rows = view.cells()[bool(view.header) :]
    return {**view._asdict(), "rows": rows}


def _words(document: Document) -> list[tuple[str, str]]:
    try:
        scale = final_scale(document.text)
    except JudgementError:
        scale = SCALES["default"]
    return [(words, range_text(*bounds)) for words, bounds in scale.items()]


def _quoted(name: str) -> str:
    try:
        return quote(name)
    except FormatError:  # No sentence can hold it, but its bars can still be shown.
        return name
