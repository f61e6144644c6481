"""The compiled loops of max-sum elimination.

A message is computed in blocks that fit the processor's cache. The offset of a cell in an input is
then the sum of two looked-up numbers, one for the block and one for the place within it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel

Choices: TypeAlias = NDArray[np.unsignedinteger[Any]]
"""The best state of the bucket's variable, for each cell of each message."""

Offsets: TypeAlias = NDArray[np.uint32]

Place: TypeAlias = tuple[int, int]
"""A bucket, and a block of its message."""

_BLOCK = 1024
_WORK_BETWEEN_CLOCKS = 2**26


class Rivals(NamedTuple):
    """For each bucket, the best other state than the reference's, and the score that it loses.

    The variables of later buckets are as in the reference.
    """

    reference: Ints
    state: Ints
    regret: Floats


class SweepPlan(NamedTuple):
    """The buckets in order, as arrays. Those named ``*_start`` have an item for each, and an end.

    Each input has a stride for every axis of its bucket's message, and last for the variable.
    """

    sizes: Ints
    state_start: Ints
    variable: Ints
    axis_start: Ints
    axis_variable: Ints
    input_start: Ints
    input_offset: Ints
    stride_start: Ints
    strides: Ints
    message_offset: Ints
    cell_start: Ints


@kernel
def eliminate(
    plan: SweepPlan, bucket: int, block: int, pool: Floats, choices: Choices, rivals: Rivals
) -> Place:
    """Compute messages and choices for a while, and return the bucket and block to resume at.

    A cell of a message is the best sum of the bucket's inputs over the states of its variable. So,
    by induction, it is the best score of all the factors behind it, given the cell's own states.
    """
    work = 0
    while bucket < len(plan.variable):
        offsets, axes, strides, blocks, within = _layout(plan, bucket)
        variable, width = plan.variable[bucket], within.shape[1]
        total = np.empty(width)
        while block < blocks.shape[1]:
            if work > _WORK_BETWEEN_CLOCKS:
                return bucket, block
            message = pool[plan.message_offset[bucket] + block * width :]
            chosen = choices[plan.cell_start[bucket] + block * width :]
            for cell in range(width):
                message[cell], chosen[cell] = -np.inf, 0
            for state in range(plan.sizes[variable]):
                _sum_inputs(pool, offsets, strides, blocks, within, block, state, total)
                for cell in range(width):
                    chosen[cell] = state if total[cell] > message[cell] else chosen[cell]
                    message[cell] = max(message[cell], total[cell])
            work += width * plan.sizes[variable] * (len(offsets) + 1)
            block += 1
        _note_rival(plan, bucket, pool, offsets, axes, strides, rivals)
        bucket, block = bucket + 1, 0
    return bucket, block


@kernel
def _note_rival(
    plan: SweepPlan,
    bucket: int,
    pool: Floats,
    offsets: Ints,
    axes: Ints,
    strides: Ints,
    rivals: Rivals,
) -> None:
    variable, reference = plan.variable[bucket], rivals.reference
    own, rival_score = 0.0, -np.inf
    rivals.state[bucket] = reference[variable]
    for state in range(plan.sizes[variable]):
        score = 0.0
        for table in range(len(offsets)):
            at = offsets[table] + state * strides[table, -1]
            for axis in range(len(axes)):
                at += strides[table, axis] * reference[axes[axis]]
            score += pool[at]
        if state == reference[variable]:
            own = score
        elif score > rival_score:
            rival_score, rivals.state[bucket] = score, state
    rivals.regret[bucket] = own - rival_score if rival_score > -np.inf else np.inf


@kernel
def decode(plan: SweepPlan, choices: Choices, forced_bucket: int, forced_state: int) -> Ints:
    """Follow the choices from the last bucket to the first, except in one bucket."""
    assignment = np.zeros(len(plan.sizes), np.int64)
    for bucket in range(len(plan.variable) - 1, -1, -1):
        cell = 0
        for axis in plan.axis_variable[plan.axis_start[bucket] : plan.axis_start[bucket + 1]]:
            cell = cell * plan.sizes[axis] + assignment[axis]
        assignment[plan.variable[bucket]] = choices[plan.cell_start[bucket] + cell]
        if bucket == forced_bucket:
            assignment[plan.variable[bucket]] = forced_state
    return assignment


@kernel
def sweep_back(
    plan: SweepPlan, bucket: int, block: int, pool: Floats, through: Floats, scores: Floats
) -> Place:
    """Raise `scores` for a while, from the last bucket down, and return the place to resume at.

    In the end they are each state's best score in its component. `pool` holds every message, and
    `through` gets, for each cell of each table, the best score of an assignment that picks it.
    """
    work = 0
    while bucket >= 0:
        offsets, axes, strides, blocks, within = _layout(plan, bucket)
        variable, width = plan.variable[bucket], within.shape[1]
        total = np.empty(width)
        while block < blocks.shape[1]:
            if work > _WORK_BETWEEN_CLOCKS:
                return bucket, block
            first = plan.message_offset[bucket] + block * width
            for state in range(plan.sizes[variable]):
                _sum_inputs(pool, offsets, strides, blocks, within, block, state, total)
                at = plan.state_start[variable] + state
                for cell in range(width):
                    if len(axes) and total[cell] > -np.inf:
                        total[cell] += through[first + cell] - pool[first + cell]
                    scores[at] = max(scores[at], total[cell])
                for table in range(len(offsets)):
                    best = through[
                        offsets[table] + blocks[table, block] + state * strides[table, -1] :
                    ]
                    for cell in range(width):
                        best[within[table, cell]] = max(best[within[table, cell]], total[cell])
            work += width * plan.sizes[variable] * (len(offsets) + 1)
            block += 1
        bucket, block = bucket - 1, 0
    return bucket, block


@kernel
def _layout(plan: SweepPlan, bucket: int) -> tuple[Ints, Ints, Ints, Offsets, Offsets]:
    """Return a bucket's input offsets, axes and strides, and the offsets of and within blocks."""
    offsets = plan.input_offset[plan.input_start[bucket] : plan.input_start[bucket + 1]]
    axes = plan.axis_variable[plan.axis_start[bucket] : plan.axis_start[bucket + 1]]
    flat = plan.strides[plan.stride_start[bucket] : plan.stride_start[bucket + 1]]
    strides = flat.reshape(len(offsets), len(axes) + 1)
    split, width = len(axes), 1
    while split and (width == 1 or width * plan.sizes[axes[split - 1]] <= _BLOCK):
        split -= 1
        width *= plan.sizes[axes[split]]
    blocks = _offsets(plan.sizes, axes[:split], strides[:, :split])
    return offsets, axes, strides, blocks, _offsets(plan.sizes, axes[split:], strides[:, split:])


@kernel
def _offsets(sizes: Ints, axes: Ints, strides: Ints) -> Offsets:
    """Return the offset in each input of each joint state of some axes, in C order."""
    count = 1
    for variable in axes:
        count *= sizes[variable]
    offsets = np.zeros((len(strides), count), np.uint32)
    for table in range(len(strides)):
        done = 1
        for axis in range(len(axes) - 1, -1, -1):
            for cell in range(done, done * sizes[axes[axis]]):
                offsets[table, cell] = offsets[table, cell - done] + strides[table, axis]
            done *= sizes[axes[axis]]
    return offsets


@kernel
def _sum_inputs(
    pool: Floats,
    offsets: Ints,
    strides: Ints,
    blocks: Offsets,
    within: Offsets,
    block: int,
    state: int,
    total: Floats,
) -> None:
    """Add up a bucket's inputs over one block, for one state of its variable."""
    constant = 0.0
    for table in range(len(offsets)):
        if within[table, -1] == 0:
            constant += pool[offsets[table] + blocks[table, block] + state * strides[table, -1]]
    for cell in range(len(total)):
        total[cell] = constant
    for table in range(len(offsets)):
        if within[table, -1] != 0:
            values = pool[offsets[table] + blocks[table, block] + state * strides[table, -1] :]
            for cell in range(len(total)):
                total[cell] += values[within[table, cell]]
