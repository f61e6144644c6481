"""Arguments that several commands share, and their translation into the library's terms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError

if TYPE_CHECKING:
    from credalnet.model import CredalNetwork, MarkovRandomField

EXAMPLE_PREFIX = "example:"

_NUMBER = r"\s*([-+]?(?:\d*\.)?\d+(?:[eE][-+]?\d+)?)\s*"
_LIKELIHOOD = re.compile(rf"(.+?):{_NUMBER}(?:\.\.{_NUMBER})?(?:,|$)")


def _contaminating(epsilon: float) -> float:
    if not epsilon:
        refuse_idle("without --epsilon", "--keep-zeros")
    return epsilon


Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A network file, or example:asia.", show_default=False),
]
Given = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=STATE",
        help="An observation. Repeat a name for a set of states, or give each state a likelihood, "
        "as in wet=yes:0.8,no:0.1..0.3.",
    ),
]
EvidenceFile = Annotated[
    Path | None,
    typer.Option("--evidence", metavar="FILE", help="Observations in a UAI, Crema or aGrUM file."),
]
Perturbation = Annotated[str, typer.Option(help="multiplicative, additive or contamination.")]
Factors = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Change only this factor or variable's table. Repeatable."),
]
Epsilon = Annotated[
    float, typer.Option(help="Contaminate every row by this much first.", callback=_contaminating)
]
KeepZeros = Annotated[
    bool, typer.Option("--keep-zeros", help="Leave impossible states impossible.")
]
Tolerance = Annotated[
    float, typer.Option("--tol", help="The gap at which a bound counts as exact.")
]
TimeLimit = Annotated[float, typer.Option(help="Seconds, after which the bracket so far is given.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of the random draws.")]
Jobs = Annotated[int, typer.Option(help="How many cores to use; -1 for all.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_model(model: str, **read_options: Any) -> CredalNetwork | MarkovRandomField:
    """Read the file or the installed example that a command names."""
    if model.startswith(EXAMPLE_PREFIX):
        return cn.example(model.removeprefix(EXAMPLE_PREFIX))
    return cn.read(model, **read_options)


def load_network(model: str, epsilon: float = 0.0, keep_zeros: bool = False) -> CredalNetwork:
    """Read the network that a command names, and contaminate it if asked to."""
    if not isinstance(network := load_model(model), cn.CredalNetwork):
        raise CredalError(f"{model} holds a Markov random field; this command needs a network")
    return cn.contaminate(network, epsilon, keep_zeros=keep_zeros) if epsilon else network


def split_assignment(text: str, variables: tuple[str, ...]) -> tuple[str, str]:
    """Split NAME=STATE, where either may itself hold an equals sign, as ``CO2=>=7.5`` does."""
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, c in enumerate(text) if c == "="]
    if not splits:
        raise CredalError(f"expected NAME=STATE, not {text!r}")
    return next((split for split in splits if split[0] in variables), splits[0])


def split_target(text: str, variables: tuple[str, ...]) -> tuple[str, str | None]:
    """Split NAME[=STATE]."""
    if text in variables or "=" not in text:
        return text, None
    return split_assignment(text, variables)


def one_or_joint(items: Sequence[Any]) -> Any:
    """Return what a repeated option holds as the library takes it: one item, or a tuple."""
    return items[0] if len(items) == 1 else tuple(items)


def split_targets(texts: Sequence[str], variables: tuple[str, ...]) -> tuple[Any, Any]:
    """Split each NAME[=STATE], and return the library's `target` and `state`."""
    names, states = zip(*(split_target(text, variables) for text in texts), strict=True)
    if None in states and any(states):
        raise CredalError("give a state for every --target, or for none")
    return one_or_joint(names), None if None in states else one_or_joint(states)


def parse_event(assignments: list[str] | None, variables: tuple[str, ...]) -> dict[str, list[str]]:
    """Gather what several NAME=STATE assign to each name."""
    assigned: dict[str, list[str]] = {}
    for text in assignments or []:
        name, state = split_assignment(text, variables)
        assigned.setdefault(name, []).append(state)
    return assigned


def gather_evidence(
    model: CredalNetwork | MarkovRandomField, given: list[str] | None, file: Path | None
) -> dict[str, Any]:
    """Join the values of ``--given`` to the observations in the file of ``--evidence``."""
    from credalnet import io

    if file and "=" in file.name and not file.exists():
        raise CredalError(f"--evidence takes a file; for an observation, write --given {file}")
    evidence: dict[str, Any] = io.read_evidence(file, model) if file else {}
    for name, texts in parse_event(given, model.variables).items():
        finding = _finding(name, texts, model.states(name))
        if evidence.setdefault(name, finding) != finding:
            raise CredalError(f"--given and {file} disagree on {name!r}")
    return evidence


def _finding(name: str, texts: list[str], states: Sequence[str]) -> Any:
    """Read what is given for one variable. Text that is a state is that state, colon or not."""
    for text in texts:
        if text not in states and ":" not in text and re.search(",.*=", text):
            raise CredalError(f"{name!r} has no state {text!r}; repeat --given for each variable")
    weighted = [text for text in texts if text not in states and ":" in text]
    if not weighted:
        return texts if len(texts) > 1 else texts[0]
    if len(weighted) < len(texts):
        raise CredalError(f"--given has both states and likelihoods for {name!r}; give one kind")
    likelihoods: dict[str, Any] = {}
    rest = ",".join(weighted)
    while rest:
        if not (match := _LIKELIHOOD.match(rest)):
            raise CredalError(
                f"{rest!r} is neither a state of {name!r} nor a likelihood, such as "
                f"{states[0]}:0.8 or {states[0]}:0.1..0.3"
            )
        state, lower, upper = match[1].strip(), float(match[2]), match[3]
        if state in likelihoods:
            raise CredalError(f"the likelihood of {name}={state} is given twice")
        likelihoods[state] = (lower, float(upper)) if upper else lower
        rest = rest[match.end() :]
    return likelihoods
