"""How a posterior depends on each single entry of a Bayesian network's tables.

When one entry moves, the others of its row keep their proportions. P(event, evidence) and
P(evidence) are then linear in that entry, so two gradients give the posterior as a function of any
entry.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from credalnet import inference
from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel
from credalnet._rounding import RARE
from credalnet.errors import ModelError
from credalnet.model import CredalNetwork, Event, Findings, Snapshot, Variable
from credalnet.model.constructs.gates import Rule
from credalnet.model.variables import Evidence

IMPOSSIBLE = 1e-11
"""Evidence that keeps less than this share of its probability has lost all, up to rounding."""


@dataclass(frozen=True)
class SensitivityFunction:
    """The posterior as a function of one entry x: ``(a x + b) / (c x + d)``.

    Where x makes the evidence impossible, the function is continued by its limit.
    """

    a: float
    b: float
    c: float
    d: float

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, float)
        if not ((x >= 0) & (x <= 1)).all():
            raise ModelError("an entry of a table must be between 0 and 1")
        weight = self.c * x + self.d
        x = np.where(weight > IMPOSSIBLE, x, 0.5)  # The posterior is then the same everywhere else.
        return ((self.a * x + self.b) / (self.c * x + self.d)).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Slopes:
    """The derivatives of one posterior, flat as in the snapshot and divided by P(evidence).

    Attributes
    ----------
    network : the network as it was when analysed
    snapshot : that of its expanded form. Entries that only write out a rule have no derivative.
    joint, evidence : shape (entries,)
        The gradients of P(event, evidence) and P(evidence), up to a constant in each row.
    derivative, growth : shape (entries,)
        The derivatives of the posterior and of P(evidence), as an entry's row covaries with it.
    """

    network: CredalNetwork
    snapshot: Snapshot
    findings: Findings
    label: str
    value: float
    joint: Floats
    evidence: Floats
    derivative: Floats
    growth: Floats

    @staticmethod
    def of(network: CredalNetwork, event: Event, evidence: Evidence | None) -> Slopes:
        findings = Findings.of(network, evidence)
        if not findings.is_precise:
            raise ModelError(
                "the sensitivity to single entries needs one posterior, and interval likelihoods "
                "give a range of them; give each likelihood as a number"
            )
        found = inference.derivatives(network, event, findings)
        snapshot = network.expanded().snapshot()
        # Statements would keep an entry from moving. Without any, a copy does as well, and sooner.
        frozen = network.with_entries(snapshot.centre) if network.statements else network.copy()
        frozen.notes = network.notes
        derivative, growth = _covaried(
            snapshot.centre,
            snapshot.entry_start,
            snapshot.row_start,
            found.value,
            found.joint,
            found.evidence,
        )
        if not network.is_plain:
            derivative *= network.stated_entries()
        label = f"P({findings.given(str(Findings.of_event(network, event)))})"
        return Slopes(
            frozen,
            snapshot,
            findings,
            label,
            found.value,
            found.joint,
            found.evidence,
            derivative,
            growth,
        )

    def table_of(self, name: str) -> Variable:
        """Return a variable that has a table of its own."""
        if isinstance(variable := self.network.variable(name), Rule):
            raise ModelError(
                f"{variable.name!r} is {variable.noun}, so it has no table entries; to_frame lists "
                "the derivatives by all entries and strengths"
            )
        return variable

    def locate(self, entry: int) -> tuple[Variable, int]:
        """Return the variable whose table holds an entry, and the position in that table."""
        number = int(np.searchsorted(self.snapshot.entry_start, entry, side="right")) - 1
        variable = list(self.snapshot.variables.values())[number]
        return variable, entry - int(self.snapshot.entry_start[number])

    def entry_label(self, entry: int) -> str:
        variable, position = self.locate(entry)
        return variable.entry_label(position)

    def distinct(self, entries: Ints | None = None) -> Ints:
        """List some entries, or those that matter. In a row of two, one stands for both.

        That is the first, unless the second is rare, and so has digits that the first has lost.
        """
        entries = np.flatnonzero(self.derivative) if entries is None else entries
        first, rows = self.snapshot.entry_start, self.snapshot.row_start
        table = np.searchsorted(first, entries, side="right") - 1
        is_binary = np.diff(first)[table] == 2 * np.diff(rows)[table]
        is_second = (entries - first[table]) % 2 == 1
        second = self.snapshot.centre[entries + (is_binary & ~is_second)]
        return entries[~is_binary | (is_second == ((second > 0) & (second < RARE)))]

    def posterior_after(self, entries: Ints, steps: Floats) -> Floats:
        """Return the posterior when each of the entries, alone, moves by its step."""
        weight = 1 + self.growth[entries] * steps
        change = self.derivative[entries] * steps / np.where(weight > IMPOSSIBLE, weight, np.inf)
        return cast(Floats, (self.value + change).clip(0, 1))

    def coefficients(self, entries: int | slice) -> tuple[Floats, Floats, Floats, Floats]:
        """Return a, b, c and d of the entries' sensitivity functions."""
        now, c = self.snapshot.centre[entries], self.growth[entries]
        a = self.derivative[entries] + self.value * c
        return a, self.value - a * now, c, 1 - c * now


def covary(row: Floats, state: int, new: float) -> Floats:
    """Set one entry of a row. The others keep their proportions, or share alike if all are 0."""
    others = row.copy()
    others[state] = 0.0
    if not others.any():
        others = 1.0 * (np.arange(len(row)) != state)
    others *= (1 - new) / others.sum()
    others[state] = new
    return others


@kernel
def _covaried(
    values: Floats,
    entry_start: Ints,
    row_start: Ints,
    value: float,
    joint: Floats,
    evidence: Floats,
) -> tuple[Floats, Floats]:
    """Subtract from each entry's gradient the mean of the others', weighted as `covary` does.

    When entry i rises by t, entry j falls by t p_j / (1 - p_i), so a function with gradient g rises
    at the rate g_i - sum_j g_j p_j / (1 - p_i), over j other than i. With N = P(event, evidence)
    and D = P(evidence), the posterior N / D rises at the rate (N' - value D') / D.
    """
    derivative, growth = np.zeros(len(values)), np.zeros(len(values))
    for table in range(len(entry_start) - 1):
        size = entry_start[table + 1] - entry_start[table]
        count = size // (row_start[table + 1] - row_start[table])
        for first in range(entry_start[table], entry_start[table + 1], count):
            # Measuring from the largest entry keeps the sums over the others free of cancellation.
            peak, varies = first, False
            for at in range(first + 1, first + count):
                peak = at if values[at] > values[peak] else peak
                varies |= joint[at] != joint[first] or evidence[at] != evidence[first]
            if not varies:
                continue
            rest = mean_joint = mean_evidence = 0.0
            for at in range(first, first + count):
                rest += values[at] if at != peak else 0.0
            for at in range(first, first + count):
                share = values[at] / rest if rest else 1 / (count - 1)
                mean_joint += share * (joint[at] - joint[peak]) if at != peak else 0.0
                mean_evidence += share * (evidence[at] - evidence[peak]) if at != peak else 0.0
            for at in range(first, first + count):
                rise, growth[at] = -mean_joint, -mean_evidence
                if at != peak:
                    rise = (joint[at] - joint[peak] - rest * mean_joint) / (1 - values[at])
                    growth[at] = evidence[at] - evidence[peak] - rest * mean_evidence
                    growth[at] /= 1 - values[at]
                slope = rise - value * growth[at]
                derivative[at] = slope if abs(slope) > 1e-13 * abs(rise) else 0.0
    return derivative, growth
