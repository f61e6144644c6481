"""The exact treatment of a few missing cells: one network for each way to fill them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from credalnet import inference
from credalnet._arrays import Bools, Floats
from credalnet._parallel import Progress
from credalnet._results import Result, View, plain
from credalnet.data.counts import EntryCounts
from credalnet.data.weights import Weights
from credalnet.errors import ConflictError, DataError, EvidenceError, LimitError
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.budget import Budget
from credalnet.inference.results import Bounds, Posterior
from credalnet.inference.solver import TIME_LIMIT, TOL
from credalnet.learning.estimators import Estimator
from credalnet.learning.inputs import CodedCases, Structure, known_network
from credalnet.learning.parameters import learnt_tables, narrowed
from credalnet.model import CredalNetwork, Event, Evidence, Variable
from credalnet.model.variables import entry_labels

MAX_COMPLETIONS = 4_096
MAX_ENTRIES = 2**24

_Result = TypeVar("_Result")
_Record = tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Completions(Result):
    """The networks learnt from each completion of a table. Queries range over them all.

    Attributes
    ----------
    networks : tuple of CredalNetwork
        Completions that give the same counts share one.
    """

    networks: tuple[CredalNetwork, ...]
    _learnt: list[Variable]

    def probability(
        self,
        event: Event,
        evidence: Evidence | None = None,
        *,
        tol: float = TOL,
        time_limit: float | None = TIME_LIMIT,
        progress: Progress | None = None,
    ) -> Bounds:
        """Do what `credalnet.probability` does. Each network is evaluated, even past the limit."""
        found = self._ask(inference.probability, event, evidence, tol, time_limit, progress)
        return _envelope(found, tol)

    def query(
        self,
        target: str | Sequence[str],
        evidence: Evidence | None = None,
        *,
        tol: float = TOL,
        time_limit: float | None = TIME_LIMIT,
        progress: Progress | None = None,
    ) -> Posterior:
        """Do what `probability` does for each state of a variable, or joint state of several."""
        found = self._ask(inference.query, target, evidence, tol, time_limit, progress)
        bounds = {state: _envelope([each[state] for each in found], tol) for state in found[0]}
        return replace(found[0], _items=bounds)

    def _ask(
        self,
        ask: Callable[..., _Result],
        about: Any,
        evidence: Evidence | None,
        tol: float,
        time_limit: float | None,
        progress: Progress | None,
    ) -> list[_Result]:
        found, impossible = [], None
        for network, seconds in Budget(time_limit, progress).split(self.networks, at_most=2):
            try:
                found.append(ask(network, about, evidence, tol=tol, time_limit=seconds))
            except EvidenceError as error:
                impossible = error
        if impossible and not found:
            raise impossible
        return found

    def view(self) -> View:
        title = f"{len(self.networks):,} networks, one for each completion of the data"
        return View(title, remarks=self.networks[0].notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the notes, and for each completion the intervals of every learnt table."""
        tables = [learnt_tables(network, self._learnt) for network in self.networks]
        return plain({"notes": self.networks[0].notes, "completions": tables})

    def to_frame(self) -> pd.DataFrame:
        """Return the bounds on each entry under each completion."""
        variables = self._learnt
        labels = entry_labels(variables)
        bounds = np.hstack(
            [np.reshape(n.intervals(v.name), (2, -1)) for n in self.networks for v in variables]
        )
        levels = [range(len(self.networks)), labels]
        index = pd.MultiIndex.from_product(levels, names=["completion", "entry"])
        return pd.DataFrame(bounds.T, index, ["lower", "upper"])


def _envelope(found: Sequence[Bounds], tol: float) -> Bounds:
    lower, upper = min(each.lower for each in found), max(each.upper for each in found)
    least = min(found, key=lambda each: each.attained_lower)
    greatest = max(found, key=lambda each: each.attained_upper)
    ends = (lower, least.attained_lower), (upper, greatest.attained_upper)
    is_closed = all(abs(bound - attained) <= exact_gap(attained, tol) for bound, attained in ends)
    return replace(
        least,
        lower=lower,
        upper=upper,
        attained_upper=greatest.attained_upper,
        exact=is_closed or all(each.exact for each in found),
        _witnesses=(least._witnesses[0], greatest._witnesses[1]),
    )


def learn_completions(
    structure: Structure,
    frame: pd.DataFrame,
    s: float = 1.0,
    *,
    variables: Iterable[str] | None = None,
    weights: Weights = None,
    missing_at_random: bool | Iterable[str] = (),
    letter_case: str | None = None,
) -> Completions:
    """Learn a network from each way to fill the gaps, where `learn` gives an outer approximation.

    The arguments are those of `learn`. A case with gaps must have a whole weight, and counts as
    that many cases, each filled on its own. Completions that clash with the structure's
    constraints are left out.

    Raises
    ------
    LimitError
        If there are more than 4,096 completions. Cases that are alike count as interchangeable.

    Examples
    --------
    >>> import networkx as nx, pandas as pd
    >>> frame = pd.DataFrame({"A": [0, 0, 0, 1, 1, None, None], "B": [0, 0, 1, 1, 0, 1, 0]})
    >>> bounds = learn_completions(nx.DiGraph([("A", "B")]), frame, s=0).probability({"B": "1"})
    >>> round(bounds.lower, 4), round(bounds.upper, 4)
    (0.4286, 0.4286)
    """
    estimator = Estimator(s, None, None)
    known, tables = known_network(structure, frame, letter_case, variables=variables)
    cases = CodedCases.checked(known, tables, frame, weights, missing_at_random)
    gaps = cases.open_gaps()
    varying = [v for v in tables if not {v.name, *v.parent_names}.isdisjoint(gaps)]
    settled = {v.name: estimator.intervals(cases.count(v)) for v in tables if v not in varying}
    known = narrowed(known, settled)
    known.notes = tuple(dict.fromkeys([*known.notes, *cases.notes]))
    if not gaps:
        return Completions((known,), tables)
    is_open = np.logical_or.reduce([cases.columns[name] < 0 for name in gaps])
    case_weights = np.ones(len(frame)) if cases.weights is None else cases.weights
    complete = replace(cases, weights=case_weights * ~is_open)
    base = [complete.count(variable).fewest_hits for variable in varying]
    distinct: dict[bytes, list[Floats]] = {}
    for filled in _fillings(known, cases, is_open, case_weights):
        hits = [b + filled.count(v).fewest_hits for b, v in zip(base, varying, strict=True)]
        distinct.setdefault(b"".join(table.tobytes() for table in hits), hits)
    networks = []
    for hits in distinct.values():
        intervals = (estimator.intervals(EntryCounts.complete(table)) for table in hits)
        try:
            networks.append(
                narrowed(known, {v.name: i for v, i in zip(varying, intervals, strict=True)})
            )
        except ConflictError as error:
            clash = error
    if not networks:
        message = f"every completion of the data clashes with the constraints; in one, {clash}"
        raise ConflictError(message, clash.constraints)
    return Completions(tuple(networks), tables)


def _fillings(
    network: CredalNetwork, cases: CodedCases, is_open: Bools, weights: Floats
) -> Iterator[CodedCases]:
    """Give the open cases with their gaps filled, in each way that differs by more than order."""
    is_open = is_open & (weights > 0)
    if (weights[is_open] % 1).any():
        raise DataError("completions need a whole weight for each case that has gaps")
    most = min(MAX_COMPLETIONS, MAX_ENTRIES // len(network.expanded().snapshot().lower))
    too_many = LimitError(
        f"the gaps have over {most:,} completions; learn() bounds them all at once"
    )
    if weights[is_open].sum() > most:  # Each open case adds at least one.
        raise too_many
    names = list(cases.columns)
    repeats: Counter[_Record] = Counter()
    rows = np.column_stack([cases.columns[name][is_open] for name in names])
    for record, weight in zip(rows.tolist(), weights[is_open].tolist(), strict=True):
        repeats[tuple(record)] += int(weight)
    choices, total = [], 1
    for record, count in repeats.items():
        cells = [
            range(len(network.states(name))) if code < 0 and name not in cases.at_random else [code]
            for name, code in zip(names, record, strict=True)
        ]
        ways = math.prod(map(len, cells))
        if ways > most or (total := total * math.comb(ways + count - 1, count)) > most:
            raise too_many
        choices.append(list(map(Counter, combinations_with_replacement(product(*cells), count))))
    for choice in product(*choices):
        records = np.array([record for part in choice for record in part], int)
        counts = np.array([count for part in choice for count in part.values()], float)
        columns = dict(zip(names, records.reshape(-1, len(names)).T, strict=True))
        yield replace(cases, columns=columns, weights=counts)
