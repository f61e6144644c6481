"""The tornado of a credal network, in which each entry ranges over what the model allows it.

The other entries must stand somewhere meanwhile. They are held at the centre and at the two
witnesses in turn, since an entry may matter at one of these and not at another. Both ends of a bar
are posteriors of compatible networks, so the true effect of the entry is at least that large.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from credalnet import inference, polytopes
from credalnet._arguments import as_count
from credalnet._arrays import Floats
from credalnet._rounding import interval_text
from credalnet.errors import EvidenceError
from credalnet.model import Block, CredalNetwork, Event, Snapshot
from credalnet.model.constraints.blocks import SharedBlock
from credalnet.model.constructs.gates import table_names
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.variables import Evidence, as_names
from credalnet.sensitivity.entries.slopes import Slopes
from credalnet.sensitivity.entries.tornado import Bar, Tornado

_SHORTLIST_FACTOR = 3
_PRIORITY = 1e6
"""Moving the entry itself is worth so much more than keeping the linked ones still."""


def credal_tornado(
    central: Slopes,
    network: CredalNetwork,
    event: Event,
    evidence: Evidence | None,
    factors: Iterable[str] | None,
    top: int,
    time_limit: float | None,
) -> Tornado:
    """Shortlist entries by their derivatives, and then evaluate each at both ends of its range."""
    sets, top = network.expanded().snapshot(), as_count(top, "top", 1)
    bounds = inference.probability(network, event, evidence, tol=1e-4, time_limit=time_limit)
    bases = [
        central,
        Slopes.of(bounds.lower_witness, event, bounds.lower_evidence),
        Slopes.of(bounds.upper_witness, event, bounds.upper_evidence),
    ]
    widths = np.zeros(len(sets.centre))
    for name in network.variables if factors is None else as_names(factors):
        for entries in map(sets.entries, table_names(network.variable(name))):
            widths[entries] = sets.upper[entries] - sets.lower[entries]
    derivatives = np.array([base.derivative for base in bases])
    for block in sets.shared:
        _credit_parameters(sets, block, bases, derivatives, widths)
    promise = np.abs(derivatives) * widths
    listed = central.distinct(np.flatnonzero(promise.any(axis=0)))
    bars = []
    for entry in listed[np.argsort(-promise.max(axis=0)[listed])[: _SHORTLIST_FACTOR * top]]:
        base = bases[best := promise[:, entry].argmax()]
        ends = [_moved(sets, base, int(entry), direction) for direction in (-1.0, 1.0)]
        at_low, at_high = (_posterior(base, end, event) for end in ends)
        value, low, high = (float(flat[entry]) for flat in (base.snapshot.centre, *ends))
        if at_low != at_high:
            numbers = value, low, high, at_low, at_high, float(derivatives[best, entry])
            bars.append(Bar(base.entry_label(entry), *numbers))
    bars.sort(key=lambda bar: -abs(bar.at_high - bar.at_low))
    remark = (
        "Each entry crosses its own range, while the others stay in a central network or in one "
        f"that attains a bound. All together, they allow {interval_text(bounds)}."
    )
    return Tornado(
        tuple(bars[:top]), central.label, central.value, None, None, (remark, *network.notes)
    )


def _credit_parameters(
    sets: Snapshot, block: SharedBlock, bases: list[Slopes], derivatives: Floats, widths: Floats
) -> None:
    """Let named parameters stand for the entries that follow them, in both arrays."""
    slopes = np.array([(b.joint - b.value * b.evidence)[block.entries] for b in bases])
    is_chosen = widths[block.entries] @ abs(block.matrix) > 0
    is_named = np.array([is_parameter(bases[0].locate(at)[0].name) for at in block.parameters])
    widths[block.entries[abs(block.matrix) @ (1.0 * ~is_named) == 0]] = 0.0
    for state, sign in enumerate((1.0, -1.0)):
        own = block.parameters[is_named] + state
        derivatives[:, own] = sign * (slopes @ block.matrix)[:, is_named]
        widths[own] = (sets.upper[own] - sets.lower[own]) * is_chosen[is_named]


def _posterior(base: Slopes, flat: Floats, event: Event) -> float:
    """Evaluate a network. If it rules the evidence out, the posterior stays what it was."""
    network = base.network.with_entries(flat)
    try:
        return inference.probability(network, event, base.findings.by_name()).attained_lower
    except EvidenceError:
        return base.value


def _moved(sets: Snapshot, base: Slopes, entry: int, direction: float) -> Floats:
    """Push an entry to one end of its range, and change as little else as the sets allow."""
    flat = base.snapshot.centre.copy()
    variable, position = base.locate(entry)
    index, state = divmod(position, variable.row_length)
    row = variable.name, index
    if (block := sets.block_of.get(row)) is not None:
        flat[block.entries] += _least_move(
            block, flat[block.entries], block.entries == entry, direction
        )
    elif (points := sets.vertices.get(row)) is not None:
        flat[sets.row_entries(row)] = points[(direction * points[:, state]).argmax()]
    else:
        flat[entry] = (sets.upper if direction > 0 else sets.lower)[entry]
        sets.restore_totals(flat, np.array([entry]))
    return flat.clip(0, 1)


def _least_move(block: Block, point: Floats, is_pushed: Floats, direction: float) -> Floats:
    """Solve for how far each entry of a block rises and falls."""
    matrix, limits = block.polytope.inequalities()
    sums = block.polytope.row_sums()
    rows, fixed = sparse.vstack([matrix, sums]), np.zeros(sums.shape[0])
    program = polytopes.LinearProgram(
        sparse.hstack([rows, -rows]),
        row_lower=np.append(np.full(len(limits), -np.inf), fixed),
        row_upper=np.append(np.maximum(limits - matrix @ point, 0.0), fixed),
        upper=np.append(1 - point, point),
    )
    push = _PRIORITY * direction * is_pushed
    rises, falls = program.vertex(np.append(1 - push, 1 + push)).reshape(2, -1)
    return rises - falls
