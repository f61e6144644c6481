"""Run a plan on one precise network: P(targets, evidence), and its gradient."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import lean_kernel
from credalnet.inference.plan.buckets import Plan

SMALL = 1e-150
"""The product of two numbers above this cannot underflow."""


class Tape(NamedTuple):
    """A plan with room to run: every step's result, and the factor by which it was rescaled."""

    plan: Plan
    values: Floats
    scales: Floats

    @classmethod
    def of(cls, plan: Plan) -> Tape:
        return cls(plan, np.empty(plan.length), np.empty(len(plan.steps)))

    def distribution(self, entries: Floats) -> Floats | None:
        """Return the flat posterior of the targets, or None if the evidence has probability 0."""
        safe = contract(self, entries)
        joint = self.values[self.plan.steps[-1]["out"] :] if safe else self._contract_logs(entries)
        total = joint.sum()
        return joint / total if total > 0 else None

    def _contract_logs(self, entries: Floats) -> Floats:
        """Run the plan slowly, on logarithms, for numbers that might underflow."""
        logs = np.empty(self.plan.length)
        # The entries may still hold a gamble, which can be negative and is not read here.
        with np.errstate(divide="ignore", invalid="ignore"):
            logs[: len(entries)] = np.log(entries)
        for (
            a,
            b,
            out,
            rows,
            contexts,
            terms,
            a_stride,
            b_stride,
            at,
            *_,
        ) in self.plan.steps.tolist():
            offsets = self.plan.offsets[at : at + 2 * rows + contexts]
            in_a = a + offsets[:rows, None] + offsets[2 * rows :]
            in_b = b + offsets[rows : 2 * rows, None]
            total = logs[in_a] + logs[in_b]
            for term in range(1, terms):
                np.logaddexp(
                    total, logs[in_a + term * a_stride] + logs[in_b + term * b_stride], total
                )
            logs[out : out + total.size] = total.ravel()
        return np.exp(logs[out:] - max(logs[out:].max(), np.finfo(float).min))


@lean_kernel
def contract(tape: Tape, entries: Floats) -> bool:
    """Fill the tape. Return whether every number stayed clear of underflow."""
    values, offsets = tape.values, tape.plan.offsets
    safe = True
    for entry in range(len(entries)):
        values[entry] = entries[entry]
        safe &= not 0 < entries[entry] < SMALL
    for number in range(len(tape.plan.steps)):
        step = tape.plan.steps[number]
        rows, contexts, a_stride = step.rows, step.contexts, step.a_stride
        inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
        result = values[step.out : step.out + rows * contexts]
        for row in range(rows):
            out = result[row * contexts : (row + 1) * contexts]
            for context in range(contexts):
                out[context] = 0.0
            for term in range(step.terms):
                weight = values[step.b + offsets[step.offsets + rows + row] + term * step.b_stride]
                if weight != 0:
                    a = values[step.a + offsets[step.offsets + row] + term * a_stride :]
                    for context in range(contexts):
                        out[context] += weight * a[np.uint32(inner[context])]
        largest, smallest = 0.0, 1.0
        for value in result:
            largest = max(largest, value)
            smallest = min(smallest, value if value > 0 else 1.0)
        scale = 1.0
        if largest > 1e10 or 1e-300 < largest < 1e-10:
            scale = 1 / largest
            for cell in range(len(result)):
                result[cell] *= scale
        tape.scales[number] = scale
        safe &= smallest * scale >= SMALL
    return safe


@lean_kernel
def expected(tape: Tape, gamble: Floats) -> float:
    """After `contract`, return the gamble's conditional expectation, or inf if there is none."""
    joint = tape.values[len(tape.values) - len(gamble) :]
    total = weighted = 0.0
    for cell in range(len(gamble)):
        total += joint[cell]
        weighted += joint[cell] * gamble[cell]
    return weighted / total if total > 0 else math.inf


@lean_kernel
def differentiate(tape: Tape, gamble: Floats, gradient: Floats) -> None:
    """After `contract`, write the gradient of the sum of gamble * joint, over P(evidence)."""
    values, offsets = tape.values, tape.plan.offsets
    root = len(values) - len(gamble)
    total = 0.0
    for cell in range(len(gamble)):
        total += values[root + cell]
    for cell in range(len(values)):
        gradient[cell] = gamble[cell - root] / total if cell >= root else 0.0
    for number in range(len(tape.plan.steps) - 1, -1, -1):
        step, scale = tape.plan.steps[number], tape.scales[number]
        rows, contexts = step.rows, step.contexts
        inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
        for row in range(rows):
            out = gradient[step.out + row * contexts :]
            for term in range(step.terms):
                in_a = step.a + offsets[step.offsets + row] + term * step.a_stride
                in_b = step.b + offsets[step.offsets + rows + row] + term * step.b_stride
                a, a_gradient = values[in_a:], gradient[in_a:]
                weight, slope = values[in_b] * scale, 0.0
                for context in range(contexts):
                    at = np.uint32(inner[context])
                    slope += out[context] * a[at]
                    a_gradient[at] += out[context] * weight
                gradient[in_b] += slope * scale
