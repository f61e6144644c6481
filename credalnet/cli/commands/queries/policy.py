"""``credalnet policy``: the best policy of an influence diagram, or the worth of a given one."""

from __future__ import annotations

import re
from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet._results import Result
from credalnet.cli import answers, options
from credalnet.cli.output import progress_bar
from credalnet.cli.usage import refuse_idle

_BETWEEN_TESTS = re.compile(",(?=[^,]*=)")
"""Any other comma is part of a state, as in ``age=[20, 30)``."""


def policy(
    model: options.Model,
    rule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME=ACTION [if NAME=STATE, ...]'",
            help="Judge the policy of these rules; the first that fits counts. Repeatable.",
        ),
    ] = None,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    remember: Annotated[
        bool, typer.Option(help="Let a decision know what earlier ones knew and did.")
    ] = True,
    top: Annotated[int, typer.Option(help="The most unbeaten policies to list.")] = 10,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    output: answers.Output = None,
    tol: options.Tolerance = 1e-6,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Find the policy with the best worst case, or bound the expected utility of a given one."""
    if rule:
        refuse_idle("with --rule", "--remember", "--top")
    network = options.load_network(model, epsilon, keep_zeros)
    evidence = options.gather_evidence(network, given, evidence_file)
    result: Result
    with progress_bar("Weighing") as progress:
        limits: dict[str, Any] = {"tol": tol, "time_limit": time_limit, "progress": progress}
        if rule or not set(network.decisions) - set(evidence):
            result = cn.expected_utility(network, _parsed(rule or [], network), evidence, **limits)
        else:
            result = cn.best_policy(network, evidence, remember=remember, top=top, **limits)
    answers.give(result, output, as_json)


def _parsed(texts: list[str], network: cn.CredalNetwork) -> dict[str, list[Any]]:
    """Read rules such as ``drill=yes if test=yes, result=open or closed``."""
    from credalnet.model.edits.unrolling import by_step

    # A name without a step has the states that it has at any step.
    stems = {stem: min(steps.values()) for stem, steps in by_step(network.variables).items()}
    variables = stems | {name: name for name in network.variables}
    rules: dict[str, list[Any]] = {}
    for text in texts:
        choice, _, condition = text.partition(" if ")
        tests = [
            options.split_assignment(each, tuple(variables))
            for each in _BETWEEN_TESTS.split(condition)
            if condition
        ]
        if len(dict(tests)) < len(tests):
            raise cn.CredalError(f"{text!r} names a variable twice; join its states with 'or'")
        situation = {
            name: [states]
            if states in network.states(variables.get(name, name))
            else states.split(" or ")
            for name, states in tests
        }
        decision, action = options.split_assignment(choice, tuple(variables))
        rules.setdefault(decision, []).append((situation, action))
    return rules
