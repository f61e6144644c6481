"""The options with which a command reads a fault tree."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import credalnet as cn

ErrorFactor = Annotated[
    float | None,
    typer.Option(metavar="K", help="Let each probability p of a fault tree lie in [p / K, p * K]."),
]
Ranges = Annotated[
    list[str] | None,
    typer.Option(
        "--range",
        metavar="[NAME=]LOW..HIGH",
        help="The range of a fault tree's basic event, parameter or group, or of every event. "
        "Repeatable.",
    ),
]
MissionTime = Annotated[
    float | None, typer.Option(metavar="TIME", help="The mission time of a fault tree.")
]


def load_tree(
    model: str, error_factor: float | None, ranges: list[str] | None, mission_time: float | None
) -> cn.CredalNetwork | None:
    """Read an Open-PSA file if one of these options was given, and else return None."""
    if error_factor is None and mission_time is None and not ranges:
        return None
    if Path(model.lower().removesuffix(".gz")).suffix in (".json", ".credal"):
        raise cn.CredalError(
            f"--range, --error-factor and --mission-time are for Open-PSA files, but {model} "
            "holds its own ranges"
        )
    named: dict[str, tuple[float, float]] = {}
    for text in ranges or []:
        name, _, ends = (part.strip() for part in text.rpartition("="))
        if name in named or (named and "" in (name, *named)):
            raise cn.CredalError(f"--range {text} overlaps another --range")
        try:
            lower, upper = map(float, ends.split(".."))
        except ValueError:
            raise cn.CredalError(
                f"--range takes LOW..HIGH or NAME=LOW..HIGH, not {text!r}"
            ) from None
        named[name] = lower, upper
    return cn.read_fault_tree(
        model, error_factor=error_factor, ranges=named.get("", named), mission_time=mission_time
    )
