"""Which rows could narrow a query the most, to first order. It decides which are tried."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress, zip_longest

import numpy as np

from credalnet import inference
from credalnet._arrays import starts
from credalnet.elicitation.questionnaire import Topic
from credalnet.elicitation.relevance import relevant_part
from credalnet.model import CredalNetwork, Event
from credalnet.model.constraints.chances import row_entries
from credalnet.model.constraints.sharing import driven_entries
from credalnet.polytopes.intervals import ROUNDING

_NO_EFFECT = 1e-9
"""A row is not tried if its first-order effect is less than this share of the width."""


def by_promise(network: CredalNetwork, event: Event, bounds: inference.Bounds) -> list[Topic]:
    """Order the rows by the most that they move the query, to first order, at three networks.

    The probabilities in statements on events have no such slope, and take turns with the rows.
    """
    chances = (chance for each in network.event_statements for chance in each.chances)
    asked = (replace(chance, is_odds=False) for chance in chances)
    stated = [each for each in dict.fromkeys(asked) if row_entries(each, network.variable) is None]
    tied = relevant_part(network, []).system().tables if network.event_statements else {}
    network, extent = network.without_event_statements(), bounds.upper - bounds.lower
    snapshot = network.expanded().snapshot()
    width = snapshot.upper - snapshot.lower
    sizes = np.repeat(
        [len(v.states) for v in snapshot.variables.values()], np.diff(snapshot.row_start)
    )
    first = starts(sizes)[:-1]
    centre = network.with_entries(snapshot.centre)
    # Beside a very rare state, the width of the common one is lost in rounding.
    weight = width + ROUNDING * snapshot.centre
    promise = np.zeros(len(first))
    for point, evidence in (
        (centre, bounds.upper_evidence),
        (bounds.lower_witness, bounds.lower_evidence),
        (bounds.upper_witness, bounds.upper_evidence),
    ):
        found = inference.derivatives(point, event, evidence)
        slope = found.joint - found.value * found.evidence
        # Rows keep their sum, so only a slope's distance from its row's mean counts.
        mean = np.add.reduceat(slope * weight, first) / np.add.reduceat(weight, first)
        swing = np.add.reduceat(np.abs(slope - mean.repeat(sizes)) * width, first)
        promise = np.maximum(promise, swing)
    rows = [(v.name, row) for v in snapshot.variables.values() for row in range(v.row_count)]
    promises = dict(zip(rows, promise.tolist(), strict=True))
    # An answer about one row may narrow those that are linked to it.
    for block in snapshot.blocks:
        shared = max(promises[row] for row in block.rows) / len(block.rows)
        promises.update((row, max(promises[row], shared)) for row in block.rows)
    # Through a statement, a row may bear on the query without any slope of its own.
    widths = np.maximum.reduceat(width, first).tolist()
    for row, reach in ((row, w) for row, w in zip(rows, widths, strict=True) if row[0] in tied):
        promises[row] = max(promises[row], reach * extent / len(tied))
    # A row that follows parameters is settled by asking about those.
    for name, position in driven_entries(network.system(), network.statements)[0]:
        promises[name, position // network.heading(name).row_length] = 0.0
    promises.update((row, 0.0) for row in rows if row[0] in network.decisions)
    is_open = np.logical_or.reduceat(width > _NO_EFFECT * snapshot.upper, first)
    least = _NO_EFFECT * extent
    promising = (row for row in compress(rows, is_open) if promises[row] > least)
    pairs = zip_longest(stated, sorted(promising, key=lambda row: -promises[row]))
    return [topic for pair in pairs for topic in pair if topic is not None]
