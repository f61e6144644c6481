"""``credalnet decide``: the states or the actions that a network does not rule out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet._results import Result
from credalnet.cli import answers, options, table_options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS_BOUNDED = 20
_TOL = 1e-4


def decide(
    model: options.Model,
    target: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="The variable to decide on. Repeat it for joint states."),
    ],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    utility: Annotated[
        Path | None,
        typer.Option(help="A table with a column of actions, and their utility in each state."),
    ] = None,
    criterion: Annotated[
        str,
        typer.Option(help="maximality, interval-dominance, maximin, maximax or e-admissibility."),
    ] = "maximality",
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    cases: answers.Cases = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    jobs: options.Jobs = 1,
    output: answers.Output = None,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Find the states, the joint states or the actions that no other beats."""
    from credalnet.inference.budget import Budget

    if not cases:
        refuse_idle("without --cases", "--empty-rows", "--jobs")
    if not utility:
        refuse_idle("without --utility", "--decimal")
    if not cases and not utility:
        refuse_idle("without --cases or --utility", "--sheet", "--encoding")
    network = options.load_network(model, epsilon, keep_zeros)
    options.refuse_overwriting([model, evidence_file, cases, utility], [output])
    answers.check_output(output)
    evidence = options.gather_evidence(network, given, evidence_file)
    asked = options.one_or_joint(target)
    shared: dict[str, Any] = {"criterion": criterion, "time_limit": time_limit}
    if utility:
        reading = {"sheet": None if cases else sheet, "decimal": decimal, "encoding": encoding}
        if len(target) == 1:
            shared["utility"] = _read_utility(utility, network.states(target[0]), **reading)
        else:
            shared["utility"] = _read_joint_utility(utility, network, target, **reading)
    if cases:
        table = answers.read_cases(
            cases, network, evidence, sheet=sheet, encoding=encoding, empty_rows=empty_rows
        )
        with progress_bar("Deciding") as progress:
            results = cn.decide_cases(
                network, asked, table, n_jobs=jobs, progress=progress, **shared
            )
        answers.give_cases(results, table, output, as_json)
        return
    budget = Budget(time_limit)
    with progress_bar("Deciding") as progress:
        decision = cn.decide(network, asked, evidence, progress=progress, **shared)
        shown: list[Result] = [decision]
        if len(target) > 1 and not utility:
            listed = [each for each in decision.options if None not in each][:_OPTIONS_BOUNDED]
            limits: dict[str, Any] = {"tol": _TOL, "time_limit": budget.left / 4}
            shown.append(cn.query(network, asked, evidence, states=listed, **limits))
    if output:
        answers.write(decision, output)
    print_results(*shown, as_json=as_json)


def _read_joint_utility(
    path: Path, network: cn.CredalNetwork, targets: Sequence[str], **read_options: Any
) -> pd.DataFrame:
    """Read a table with a row for each joint state: a column for each target and each action."""
    import pandas as pd

    from credalnet.data.cases import code_cases, find_columns, refuse_gaps

    states = {network.variable(name).name: network.states(name) for name in targets}
    table = cn.read_table(path, text=True, columns=list(states), **read_options)
    of_targets = find_columns(table, states).values()
    actions = [label for label in table.columns if label not in of_targets]
    table = cn.read_table(path, text=True, numeric=actions, **read_options)
    refuse_gaps(table, table.columns)
    codes = code_cases(table, states).T
    index = pd.MultiIndex(list(states.values()), list(codes), names=list(states))
    return table[actions].set_axis(index)


def _read_utility(path: Path, states: Sequence[str], **read_options: Any) -> pd.DataFrame:
    """Read a table of numbers whose rows are named by its first column that is not a state."""
    from credalnet.data.cases import refuse_gaps, state_named

    header = cn.read_table(path, text=True, columns=states, **read_options).columns
    others = [label for label in header if state_named(label, states) is None]
    if not others:
        raise cn.FormatError(f"{path}: the utilities need a column that names the actions")
    # Beside the states' columns, a further one holds remarks. Without them, the states are rows.
    numeric = [label for label in header if label not in others] or others[1:]
    table = cn.read_table(path, text=True, numeric=numeric, **read_options)
    refuse_gaps(table, [others[0], *numeric])
    return table.set_index(others[0])[numeric]
