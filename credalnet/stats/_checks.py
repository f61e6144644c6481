"""Checks on samples and parameters, with messages in the caller's own argument names."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Bools, Floats
from credalnet.errors import DataError


def as_sample(values: ArrayLike, name: str) -> Floats:
    """Return a sample that is not empty and holds only finite numbers."""
    if np.ma.is_masked(values):
        raise DataError(f"{name} has masked values; leave them out")
    if getattr(getattr(values, "dtype", None), "kind", "f") in "mMc":
        raise DataError(f"{name} must hold real numbers; give durations in a unit such as days")
    try:
        sample = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold only numbers ({error})") from None
    if sample.ndim != 1:
        raise DataError(f"{name} must have one dimension, not the shape {sample.shape}")
    if not len(sample):
        raise DataError(f"{name} is empty")
    refuse(~np.isfinite(sample), sample, f"{name} must hold no NaN or infinity")
    return sample


def as_survival(time: ArrayLike, event: ArrayLike, prefix: str = "") -> tuple[Floats, Bools]:
    """Return survival times, and whether each ended in the event and not in censoring."""
    times, events = as_sample(time, f"{prefix}time"), as_sample(event, f"{prefix}event")
    check_paired(time, event, f"{prefix}time", f"{prefix}event")
    refuse(times < 0, times, f"{prefix}time must not be negative")
    refuse((events != 0) & (events != 1), events, f"{prefix}event must be 1, or 0 if censored")
    return times, events == 1


def check_paired(first: Any, second: Any, first_name: str, second_name: str) -> None:
    """Refuse two samples that cannot be paired by position, or whose labels say otherwise."""
    if len(first) != len(second):
        raise DataError(f"{first_name} has {len(first)} values but {second_name} has {len(second)}")
    if hasattr(first, "iloc") and hasattr(second, "iloc"):
        one, other = first.index, second.index
        if not one.equals(other) and one.isin(other).all():
            raise DataError(
                f"{first_name} and {second_name} have the same labels in different orders; "
                "align them, or pass arrays to pair them by position"
            )


def refuse(faults: Bools, values: Floats, rule: str) -> None:
    """Name the first value that breaks a rule."""
    if faults.any():
        at = int(faults.argmax())
        raise DataError(f"{rule}, but position {at} holds {values[at]:g}")
