"""Many cases of evidence, from a table or a list, with those that are alike taken once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Ints
from credalnet.errors import DataError, EvidenceError, ModelError, list_names
from credalnet.model.evidence import Findings
from credalnet.model.variables import Evidence, Variable, look_up

if TYPE_CHECKING:
    import pandas as pd

Cases: TypeAlias = "pd.DataFrame | Iterable[Evidence]"


class Distinct(NamedTuple):
    """The findings of the distinct cases, and which of them each labelled case is."""

    evidence: Sequence[Findings]
    evidence_of: Ints
    labels: Sequence[Hashable]
    notes: tuple[str, ...] = ()


class _Names(NamedTuple):
    variables: Mapping[str, Variable]

    def variable(self, name: str) -> Variable:
        return look_up(self.variables, name)


def distinct_cases(
    variables: Mapping[str, Variable], cases: Any, targets: Sequence[str] = ()
) -> Distinct:
    """Check the cases and merge equal ones. The columns of the `targets` are not evidence."""
    is_table = hasattr(cases, "columns")
    distinct = _of_table(variables, cases, targets) if is_table else _of_list(variables, cases)
    # Cases that observe the same variables share a plan, so they go one after another.
    patterns = [sorted(findings.variables) for findings in distinct.evidence]
    order = sorted(range(len(patterns)), key=patterns.__getitem__)
    return distinct._replace(
        evidence=[distinct.evidence[at] for at in order],
        evidence_of=np.argsort(order)[distinct.evidence_of],
    )


def _of_list(variables: Mapping[str, Variable], cases: Any) -> Distinct:
    listed = list(cases) if isinstance(cases, Iterable) else [cases]
    if not all(isinstance(case, Mapping | Findings) for case in listed):
        raise DataError("the cases must be a DataFrame, or a list of mappings to states")
    positions: dict[frozenset[Any], int] = {}
    evidence: list[Findings] = []
    evidence_of = np.empty(len(listed), np.int64)
    for at, case in enumerate(listed):
        try:
            findings = Findings.of(_Names(variables), case)
        except (ModelError, EvidenceError) as error:
            raise DataError(f"case {at}: {error}") from None
        key = frozenset(
            [(name, tuple(states)) for name, states in findings.observed.items()]
            + [(name, bounds.tobytes()) for name, bounds in findings.likelihoods.items()]
        )
        if key not in positions:
            positions[key] = len(evidence)
            evidence.append(findings)
        evidence_of[at] = positions[key]
    return Distinct(evidence, evidence_of, range(len(listed)))


def _of_table(
    variables: Mapping[str, Variable], frame: pd.DataFrame, targets: Sequence[str]
) -> Distinct:
    import pandas as pd

    from credalnet.data.cases import MISSING, code_cases, find_columns

    columns = find_columns(frame, variables, required=False)
    if not columns:
        raise DataError(
            f"no column of the cases names a variable; they are {list_names(frame.columns)}, "
            f"and the variables are {list_names(variables)}"
        )
    columns = {name: label for name, label in columns.items() if name not in targets}
    used = set(columns.values())
    unused = [label for label in frame.columns if label not in used]
    notes = (f"Columns not used as evidence: {list_names(unused)}.",) if unused else ()
    codes = code_cases(frame, {name: variables[name].states for name in columns})
    # Hashing one column at a time is far faster than sorting whole rows.
    evidence_of = np.zeros(len(frame), np.int64)
    for name, column in zip(columns, codes.T, strict=True):
        evidence_of, _ = pd.factorize(evidence_of * (len(variables[name].states) + 1) + column)
    _, firsts = np.unique(evidence_of, return_index=True)
    evidence = []
    for row in codes[firsts].tolist():
        seen = {name: (code,) for name, code in zip(columns, row, strict=True) if code != MISSING}
        evidence.append(Findings({name: variables[name] for name in seen}, seen, {}))
    return Distinct(evidence, evidence_of, frame.index, notes)
