"""Writing a network's sets and constraints as sentences."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from credalnet.elicitation.language.claims import MAX_TERMS
from credalnet.elicitation.language.declarations import declare
from credalnet.elicitation.language.numbers import MAX_NUMBER, exact_numeral
from credalnet.elicitation.language.phrases.entries import Vocabulary, label
from credalnet.elicitation.language.scales import SCALES
from credalnet.elicitation.language.scanner import MAX_LINE_LENGTH, quote
from credalnet.elicitation.language.sentences import recover_claims
from credalnet.errors import LimitError
from credalnet.model.constraints.system import System, sentences_of
from credalnet.model.constructs.parameters import Parameter, is_parameter
from credalnet.model.events import Chance
from credalnet.model.expressions import Constraint, Entry, EventConstraint, Source, written_sum
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable


def _entry_label(system: System, entry: Entry | Chance) -> str:
    if isinstance(entry, Chance):
        return entry.written(quote)
    variable = cast(Variable, system.tables[entry.variable].heading)
    row, state = divmod(entry.position, len(variable.states))
    return label(variable, state, variable.given(row))


def sentence_for(system: System, constraint: Constraint) -> str:
    """Write a constraint in the language, without loss."""
    if (formula := _formula(system, constraint)) is not None:
        return formula
    terms = constraint.quantity.terms
    largest = max(map(abs, terms.values()), default=0.0)
    scale = largest if largest * len(terms) > MAX_NUMBER else 1.0
    weights = {entry: weight / scale for entry, weight in terms.items()}
    text = written_sum(
        ((w, _entry_label(system, entry)) for entry, w in weights.items()), exact_numeral
    )
    # A bound that no probabilities could reach says nothing, and the language may refuse it.
    lower, upper = constraint.lower / scale, constraint.upper / scale
    reaches = [w * (math.inf if getattr(t, "is_odds", False) else 1) for t, w in weights.items()]
    lower = -math.inf if lower < sum(min(reach, 0) for reach in reaches) else lower
    upper = math.inf if upper > sum(max(reach, 0) for reach in reaches) else upper
    if lower == upper:
        return f"{text} = {exact_numeral(lower)}"
    if lower == -math.inf:
        return f"{text} <= {exact_numeral(upper)}" if upper < math.inf else f"{text} >= {text}"
    if upper == math.inf:
        return f"{text} >= {exact_numeral(lower)}"
    return f"{text} in [{exact_numeral(lower)}, {exact_numeral(upper)}]"


def _formula(system: System, constraint: Constraint) -> str | None:
    """Write an equation between one entry and parameters with the entry on its own."""
    if isinstance(constraint, EventConstraint):
        return None
    own = [entry for entry in constraint.terms if not is_parameter(entry.variable)]
    weights = list(constraint.terms.values())
    if constraint.lower != constraint.upper or not len(weights) > len(own) == 1:
        return None
    if constraint.terms[own[0]] != 1 or sum(map(abs, weights)) > MAX_NUMBER:
        return None
    terms = [(-w, _entry_label(system, e)) for e, w in constraint.terms.items() if e != own[0]]
    constant = [(math.copysign(1, constraint.lower), exact_numeral(abs(constraint.lower)))]
    right = written_sum(constant * bool(constraint.lower) + terms, exact_numeral)
    return f"{_entry_label(system, own[0])} = {right}"


def stated_constraints(system: System) -> Iterator[Constraint]:
    """Yield what was said with the ``set_*`` methods as constraints, without sentences."""
    for variable, rows in system.stated_rows():
        if isinstance(variable, Parameter):
            continue  # Its declaration gives its range.
        name, table = variable.name, system.tables[variable.name]
        stated = np.zeros(table.lower.shape, bool)
        stated[rows] = (table.lower[rows] > 0) | (table.upper[rows] < 1)
        stated[list(table.vertices)] = False
        if len(variable.states) == 2:
            # A row's second entry mostly repeats the first, but 1 - p loses a tiny one's digits.
            mirrored = (table.lower[:, 1] + table.upper[:, 0] <= 1 + 1e-15) & (
                table.upper[:, 1] + table.lower[:, 0] >= 1 - 1e-15
            )
            stated[:, 1] &= ~mirrored | (table.upper[:, 1] < 1e-3)
        for position in np.flatnonzero(stated).tolist():
            bounds = float(table.lower.flat[position]), float(table.upper.flat[position])
            yield Constraint({Entry(name, position): 1.0}, *bounds)
        for constraint in system.hull_constraints((name, row) for row in table.vertices):
            terms = {entry: weight for entry, weight in constraint.terms.items() if weight}
            yield replace(constraint, terms=terms, source=None)


def as_text(network: CredalNetwork) -> str:
    """Write a whole network in the language.

    A sentence that would read back differently, as one in another scale would, is written in
    numbers and kept as a comment.
    """
    system = network.system()
    lines = [f"# {' '.join(note.split())}" for note in network.notes] + declare(network) + [""]
    stated = list(itertools.islice(stated_constraints(system), MAX_TERMS + 1))
    if sum(len(each.quantity.terms) for each in [*stated, *network.statements]) > MAX_TERMS:
        raise LimitError(f"as sentences the network passes {MAX_TERMS:,} terms; save it as JSON")
    lines += [sentence_for(system, constraint) for constraint in stated]
    lines += statement_lines(network)
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise LimitError(f"a line would pass {MAX_LINE_LENGTH:,} characters; save it as JSON")
    return "\n".join(lines) + "\n"


def statement_lines(network: CredalNetwork) -> list[str]:
    """Write what `without_statements` would take from a network, under the experts' names."""
    system, lines = network.system(), []
    vocabulary, expert = Vocabulary(network), None
    for sentence in sentences_of(network.statements):
        source = sentence[0].source or Source("")
        if source.expert != expert:
            expert = source.expert
            lines += ["", f"expert: {quote(expert)}" if expert else "expert:"]
        if recover_claims(sentence, vocabulary, SCALES["default"]):
            lines.append(source.text)
        else:
            remark = f"  # {' '.join(source.text.split())}" if source.text else ""
            lines += [sentence_for(system, c) + remark for c in sentence if c.quantity.terms]
    return lines
