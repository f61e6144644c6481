"""Evidence files of UAI, Crema and aGrUM, and the findings that a model's own file stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import FormatError, suggest
from credalnet.io.common.text import as_floats
from credalnet.io.registry import FORMATS, format_of, function
from credalnet.io.uai.tokens import Tokens
from credalnet.model.base import Model

Case: TypeAlias = dict[str, Any]


def read_evidence(path: PathLike, model: Model, *, case: int | None = None) -> Case:
    """Read observations from a UAI, Crema or aGrUM evidence file, or from a model's file.

    Parameters
    ----------
    path : path
        A DNE, XDSL, BIF or XMLBIF file goes by its extension, and any other by its contents.
    model : CredalNetwork or MarkovRandomField
        UAI and Crema number its variables and states from 0, in the order of their declaration.
    case : int, optional
        Which case to read, counting from 0. It is needed if the file holds several.

    Returns
    -------
    dict
        For each variable a state, a list of possible states, or the likelihood of each state.
    """
    with located(path):
        cases = _cases(path, model)
        if case is None and len(cases) != 1:
            raise FormatError(f"the file holds {len(cases)} cases; choose one with `case`")
        if not 0 <= (case or 0) < len(cases):
            raise FormatError(f"there is no case {case}; the file holds {len(cases)}, from 0")
        return cases[case or 0]


def _cases(path: PathLike, model: Model) -> list[Case]:
    if (format := format_of(path)) and FORMATS[format].outline:
        return list(function(FORMATS[format].outline)(path).cases.values()) or [{}]
    text = read_text(path)
    is_agrum = "[evidence]" in text.lower() or "[query]" in text.lower()
    return [_likelihoods(text, model)] if is_agrum else _numbered_cases(Tokens(text), model)


def _numbered_cases(tokens: Tokens, model: Model) -> list[Case]:
    """Read one case, or a count of cases as Crema and the UAI competitions until 2011 write."""
    if tokens.accept("EVID"):
        cases = _counted_cases(tokens, tokens.integer("the number of cases"), model)
    else:
        count = tokens.integer("the number of observations")
        if count == 1 and tokens.remaining % 2:
            cases = _counted_cases(tokens, count, model)
        else:
            cases = [_numbered_case(tokens, count, model)]
    tokens.finish()
    return cases


def _counted_cases(tokens: Tokens, count: int, model: Model) -> list[Case]:
    return [
        _numbered_case(tokens, tokens.integer("the number of observations"), model)
        for _ in range(count)
    ]


def _numbered_case(tokens: Tokens, count: int, model: Model) -> Case:
    names = model.variables
    case: Case = {}
    for _ in range(count):
        name = names[tokens.integer("an observed variable", below=len(names))]
        states = model.states(name)
        state = states[tokens.integer(f"the state of variable {name}", below=len(states))]
        if case.setdefault(name, state) != state:
            tokens.fail(f"variable {name} is observed in two states")
    return case


def _likelihoods(text: str, model: Model) -> Case:
    """Read aGrUM's lines of a name and one likelihood for each state. Its queries are skipped."""
    names = dict.fromkeys(model.variables)
    case: Case = {}
    section = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        with located(f"line {number}"):
            if line.upper() in ("[EVIDENCE]", "[QUERY]"):
                section = line.upper()
            elif line and section is None:
                raise FormatError(f"expected [EVIDENCE] or [QUERY], not {line[:40]!r}")
            elif line and section == "[EVIDENCE]":
                name, *words = line.split()
                if name not in names:
                    raise FormatError(f"there is no variable {name!r}; {suggest(name, names)}")
                if name in case:
                    raise FormatError(f"{name!r} is observed twice")
                case[name] = _finding(name, model.states(name), words)
    return case


def _finding(name: str, states: Sequence[str], words: Sequence[str]) -> Any:
    """Return likelihoods by state, or just the possible states if none of them is favoured."""
    likelihoods = as_floats(words, f"the evidence on {name!r}")
    if len(likelihoods) != len(states):
        raise FormatError(f"{name!r} has {len(states)} states but {len(words)} likelihoods")
    if not (np.isfinite(likelihoods).all() and likelihoods.min() >= 0 and likelihoods.any()):
        raise FormatError(f"the likelihoods of {name!r} must be 0 or more, and not all 0")
    if len(set(likelihoods[likelihoods > 0])) > 1:
        return dict(zip(states, likelihoods.tolist(), strict=True))
    possible = [state for state, likelihood in zip(states, likelihoods, strict=True) if likelihood]
    return possible if len(possible) > 1 else possible[0]
