"""Markov random fields in UAI files: those marked MARKOV, and BAYES with evidence folded in."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from credalnet._arrays import Floats
from credalnet.io.common.table_order import AGRUM_NOTE, ParentOrder
from credalnet.io.uai import agrum
from credalnet.io.uai.tokens import Tokens, numbered_states
from credalnet.model import CredalNetwork, MarkovRandomField
from credalnet.model.tables import SUM_TOLERANCE
from credalnet.model.variables import MAX_PARENTS


def read_markov(tokens: Tokens, parent_order: ParentOrder | None) -> MarkovRandomField:
    """Read what follows the kind. Variables and states are "0", "1", ...; factors "f0", ..."""
    sizes, scopes = tokens.preamble()
    field = MarkovRandomField(numbered_states(sizes))
    names = field.variables
    if not parent_order and any(len(s) > 1 for s in scopes) and agrum.wrote_markov(tokens.text):
        parent_order, field.notes = "first-fastest", (AGRUM_NOTE,)
    in_file = agrum.markov_axes(tokens.text, scopes) if parent_order == "first-fastest" else scopes
    with tokens.placing_errors():
        for number, (scope, axes) in enumerate(zip(scopes, in_file, strict=True)):
            what = f"the table of factor f{number}"
            if len(scope) > MAX_PARENTS:
                tokens.fail(f"{what} has {len(scope)} variables; the limit is {MAX_PARENTS}")
            if len(set(scope)) < len(scope):
                tokens.fail(f"the scope of factor f{number} lists a variable twice")
            table = tokens.table([sizes[variable] for variable in axes], what)
            if axes != scope:
                table = table.transpose(list(map(axes.index, scope)))
            field.add_factor([names[variable] for variable in scope], table, f"f{number}")
    return field


def has_evidence_folded_in(tables: Collection[Floats]) -> bool:
    """Whether tables whose rows do not sum to 1 were conditioned on evidence, and not mistyped.

    Conditioning only takes probability away, and it leaves a trace: a row of zeros, a state that
    is 0 in every row, or just the one observed state.
    """
    has_trace = False
    for table in tables:
        rows = table.reshape(-1, table.shape[-1])
        totals = rows.sum(axis=1)
        if rows.min() < 0 or totals.max() > 1 + SUM_TOLERANCE:
            return False
        has_trace |= not totals.all() or not rows.any(axis=0).all() or rows.shape[1] == 1
    return has_trace


def as_field(graph: CredalNetwork, tables: Mapping[str, Floats], reason: str) -> MarkovRandomField:
    """Return the field whose factors are a network's tables, as they stand."""
    field = MarkovRandomField({name: graph.states(name) for name in graph.variables})
    for name, table in tables.items():
        field.add_factor([*graph.parents(name), name], table)
    field.notes = (
        *graph.notes,
        f"The file was read as a Markov random field, since evidence is folded into it: {reason}.",
    )
    return field
