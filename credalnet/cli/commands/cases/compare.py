"""``credalnet compare``: an imprecise test on two groups of a table."""

from __future__ import annotations

from typing import Annotated

import typer

import credalnet as cn
from credalnet.cli import options, table_options
from credalnet.cli.output import print_results
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError, list_names

GroupColumn = Annotated[str, typer.Option(metavar="COLUMN", help="The column of group labels.")]
Value = Annotated[str, typer.Option(metavar="COLUMN", help="The numbers or times to compare.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A label in this group; repeatable. Default: the rest."),
]
Start = Annotated[str | None, typer.Option(metavar="COLUMN", help="Subtract it from the values.")]
Event = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN[=LABEL]", help="1, or this label, for a death; repeatable."),
]
Censored = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A label of --event's column for a censoring; repeatable."),
]
Alternative = Annotated[str, typer.Option(help="What X is to Y: less, greater or two-sided.")]
Level = Annotated[float, typer.Option(help="The posterior probability that a yes needs.")]
Strength = Annotated[
    float | None, typer.Option("--s", help="The prior's strength: 0.414, or 0.25 with --event.")
]
Method = Annotated[str, typer.Option(help="auto, sampling or normal.")]
DropMissing = Annotated[
    bool, typer.Option("--drop-missing", help="Leave out rows that lack a needed cell.")
]


def compare(
    data: table_options.Data,
    group: GroupColumn,
    value: Value,
    x: Labels = None,
    y: Labels = None,
    start: Start = None,
    event: Event = None,
    censored: Censored = None,
    alternative: Alternative = "less",
    level: Level = 0.95,
    s: Strength = None,
    method: Method = "auto",
    seed: options.Seed = 0,
    drop_missing: DropMissing = False,
    letter_case: table_options.LetterCase = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    as_json: options.Json = False,
) -> None:
    """Test whether group X's values, or survival times, tend to be less than group Y's."""
    from credalnet.stats.groups import two_groups

    if not event:
        refuse_idle("without --event", "--censored")
    if method == "normal":
        refuse_idle("with --method normal", "--seed")
    frame = cn.read_table(
        data,
        text=True,
        numeric=[value, start] if start else [value],
        columns=[group],
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )
    column, died = _event_labels(event or [], tuple(frame.columns))
    groups = two_groups(
        frame,
        group,
        value,
        x=x or (),
        y=y or (),
        start=start,
        event=column,
        died=died,
        censored=censored or (),
        drop_missing=drop_missing,
        letter_case=letter_case,
    )
    strength = {} if s is None else {"s": s}
    result = groups.compare(
        alternative=alternative, level=level, method=method, seed=seed, **strength
    )
    print_results(result, as_json=as_json)


def _event_labels(events: list[str], columns: tuple[str, ...]) -> tuple[str | None, list[str]]:
    """Return the column that the values of ``--event`` name, and their labels."""
    pairs = [options.split_target(text, columns) for text in events]
    if len(named := {column for column, _ in pairs}) > 1:
        raise CredalError(f"--event names {list_names(sorted(named))}; it takes one column")
    return next(iter(named), None), [label for _, label in pairs if label is not None]
