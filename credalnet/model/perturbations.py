"""Perturbations: sets around a field or network that grow with one number, epsilon."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import compress
from numbers import Real
from typing import Generic, Literal, TypeAlias, get_args

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.errors import ModelError, suggest
from credalnet.model.base import SomeModel, check_model, refuse_open_decisions
from credalnet.model.constraints.blocks import Block
from credalnet.model.constraints.resolution import tighten_rows
from credalnet.model.constraints.system import System
from credalnet.model.constructs.gates import Gate, table_names
from credalnet.model.expressions import Constraint, Entry
from credalnet.model.network import CredalNetwork
from credalnet.model.snapshot import Snapshot
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Heading, Variable, as_names

Perturbation: TypeAlias = Literal["multiplicative", "additive", "contamination"]

_SATISFIED = 1e-9


def perturb(
    model: SomeModel,
    epsilon: float,
    perturbation: Perturbation = "multiplicative",
    *,
    factors: Iterable[str] | None = None,
    keep_zeros: bool = False,
    rescale: bool = True,
) -> SomeModel:
    """Widen a field or network into the set of all models within epsilon of it.

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise, except that any network can be contaminated. A network's rows remain
        distributions under every perturbation. Its gates stay as they are, and of a noisy effect
        the strengths and the leak are perturbed.
    epsilon : float in [0, 1]
    perturbation : {"multiplicative", "additive", "contamination"}
        Each entry f may lie within ``(1 ± epsilon) f``; or within ``f ± epsilon``, cut at 0; or
        each row, along the last axis, keeps ``1 - epsilon`` of every entry and may spread the rest
        of its total anywhere.
    factors : names, optional
        The factors to perturb, or the variables whose tables are; by default all.
    keep_zeros : bool
        Whether entries that are zero stay so. They always do in a multiplicative box.
    rescale : bool
        Whether a field's additive epsilon is relative to each factor's largest entry. If not, it
        is absolute and may be as large as the largest entry.

    Examples
    --------
    >>> from credalnet import MarkovRandomField
    >>> field = MarkovRandomField({"A": ["on", "off"]})
    >>> name = field.add_factor(["A"], [6, 4])
    >>> perturb(field, 0.25).intervals(name)
    (array([4.5, 3. ]), array([7.5, 5. ]))
    """
    if isinstance(model, CredalNetwork) and model.is_diagram:
        factors = None if factors is None else as_names(factors)
        for name in filter(model.decisions.__contains__, factors or ()):
            raise ModelError(f"{name!r} is a decision, which has no table to perturb")
        chance = model.chance_alone()
        wide = perturb(chance, epsilon, perturbation, factors=factors, keep_zeros=keep_zeros)
        return wide.with_diagram(model.diagram)
    return Neighbourhood(
        model, perturbation, factors, keep_zeros, rescale, around_sets=True
    ).model_at(epsilon)


def contaminate(
    network: CredalNetwork,
    epsilon: float,
    *,
    keep_zeros: bool = False,
    variables: Iterable[str] | None = None,
) -> CredalNetwork:
    """Widen each row's set K to {(1 - epsilon) p + epsilon q : p in K, q any distribution}.

    This is `perturb` with the perturbation ``"contamination"``.

    Parameters
    ----------
    network : CredalNetwork
        Precise or credal. The tables to widen must have no constraint that links rows.
    epsilon : float in [0, 1]
    keep_zeros : bool
        Whether states that are impossible in a row stay so.
    variables : names, optional
        The tables to widen; by default all.

    Examples
    --------
    >>> net = CredalNetwork({"coin": ["heads", "tails"]})
    >>> net.set_table("coin", [0.5, 0.5])
    >>> contaminate(net, 0.1).intervals("coin")
    (array([0.45, 0.45]), array([0.55, 0.55]))
    """
    return perturb(network, epsilon, "contamination", factors=variables, keep_zeros=keep_zeros)


def kind_of(perturbation: str) -> str:
    """Name a perturbation as a noun."""
    return perturbation if perturbation == "contamination" else f"{perturbation} perturbation"


class Neighbourhood(Generic[SomeModel]):
    """The sets around a model, for every epsilon. See `perturb` for the parameters.

    Under each perturbation an entry's bounds are linear in epsilon, until they are cut.
    `constraints`, each on one table, hold at every epsilon. The model must be precise, unless
    `around_sets` allows a credal network to be contaminated.

    Attributes
    ----------
    nominal : Snapshot
        The sets of the expanded model at epsilon 0.
    perturbed : shape (tables,)
    limit : float
        The end of epsilon's range.
    notes : tuple of str
    """

    def __init__(
        self,
        model: SomeModel,
        perturbation: Perturbation,
        factors: Iterable[str] | None = None,
        keep_zeros: bool = False,
        rescale: bool = True,
        constraints: Iterable[Constraint] = (),
        *,
        around_sets: bool = False,
    ) -> None:
        check_model(model)
        refuse_open_decisions(model, "this analysis")
        if perturbation not in (kinds := get_args(Perturbation)):
            raise ModelError(
                f"there is no perturbation {perturbation!r}; {suggest(perturbation, kinds)}"
            )
        nominal = model.expanded().snapshot()
        self.model = model.copy()
        is_pinned = nominal.blocks or nominal.vertices or nominal.imprecise
        if nominal.is_precise and (is_pinned or model.expanded() is not model):
            # Constraints or vertices have pinned the entries, and must not hold them there.
            self.model = model.with_entries(nominal.centre)
            self.model.notes, nominal = model.notes, self.model.expanded().snapshot()
        if nominal.imprecise and not (
            around_sets and perturbation == "contamination" and model.is_network
        ):
            raise ModelError(
                "a perturbation needs a precise model, and this one holds sets; "
                "mode_stability and decide answer for a credal model as it stands, and "
                "credalnet.elicitation.maximum_entropy chooses one of its networks"
            )
        self.perturbation, self.limit, self.notes = perturbation, 1.0, model.notes
        moves = self.model.stated_entries()
        if factors is not None:
            chosen = np.zeros(len(nominal.headings), bool)
            for name in as_names(factors):
                chosen[[nominal.number[table] for table in _tables_of(model.heading(name))]] = True
            moves &= chosen.repeat(np.diff(nominal.entry_start))
        self.perturbed = np.logical_or.reduceat(moves, nominal.entry_start[:-1])
        self.nominal = nominal
        fall, rise = self._rates(rescale)
        moves &= (nominal.upper > 0) | (not keep_zeros)
        self._fall, self._rise = fall * moves, rise * moves
        self._constraints = self._by_table(constraints)

    def _rates(self, rescale: bool) -> tuple[Floats, Floats]:
        """Return how fast each bound falls and rises, and settle the totals and epsilon's range."""
        nominal = self.nominal
        lower, upper = nominal.lower, nominal.upper
        lengths = nominal.row_length.repeat(np.diff(nominal.row_start))
        if not nominal.is_network:
            kept = np.add.reduceat(lower, np.cumsum(lengths) - lengths)
            totals = kept if self.perturbation == "contamination" else np.full_like(kept, np.nan)
            self.nominal = replace(nominal, totals=totals)
        if self.perturbation == "multiplicative":
            return lower, upper
        if self.perturbation == "contamination":
            return lower, np.maximum(self.nominal.totals.repeat(lengths) - upper, 0.0)
        rate = np.ones(len(lower))
        if not nominal.is_network and rescale:
            largest = np.maximum.reduceat(upper, nominal.entry_start[:-1])
            rate = largest.repeat(np.diff(nominal.entry_start))
            self.notes += ("Epsilon is relative to each factor's largest entry.",)
        elif not nominal.is_network:
            self.limit = float(upper.max(initial=0.0))
        return rate, rate

    def extended_to(self, larger: SomeModel) -> Neighbourhood[SomeModel]:
        """Carry the sets over to the expanded `model` with more tables, which stay fixed."""
        other, nominal = copy.copy(self), larger.snapshot()
        totals = np.concatenate([self.nominal.totals, nominal.totals[len(self.nominal.totals) :]])
        other.nominal = replace(nominal, totals=totals)
        other.perturbed = np.pad(self.perturbed, (0, len(nominal.headings) - len(self.perturbed)))
        added = (0, len(nominal.lower) - len(self._fall))
        other._fall, other._rise = np.pad(self._fall, added), np.pad(self._rise, added)
        return other

    @property
    def moves_every_entry(self) -> bool:
        """Whether every ratio within a table, unless it stays 0, grows strictly with epsilon."""
        free = not self._constraints and bool(np.isnan(self.nominal.totals).all())
        return free and bool(self.perturbed.all())

    def checked(self, epsilon: float) -> float:
        """Refuse an epsilon that is out of range."""
        is_number = isinstance(epsilon, Real) and not isinstance(epsilon, bool)
        if not (is_number and 0 <= float(epsilon) <= self.limit):
            raise ModelError(f"epsilon must be between 0 and {self.limit:g}, not {epsilon!r}")
        return float(epsilon)

    def at(self, epsilon: float, needed: Ints | None = None) -> Snapshot:
        """Return the sets around a precise model at an epsilon.

        Given the entries `needed`, only their rows' bounds are tight. A table with `constraints`
        is one block, whose bounds do not take them into account.
        """
        return self.growth(needed)(epsilon)

    def growth(self, needed: Ints | None = None) -> Callable[[float], Snapshot]:
        """Return `at` as a function of epsilon alone, which is quicker to call many times."""
        nominal = self.nominal
        rows = np.arange(len(nominal.totals)) if needed is None else nominal.rows_holding(needed)
        return partial(self._sets, list(nominal.rows_with_totals(rows)))

    def _sets(self, rows: list[tuple[Ints, Floats]], epsilon: float) -> Snapshot:
        nominal = self.nominal
        lower = np.maximum(nominal.lower - epsilon * self._fall, 0.0)
        upper = nominal.upper + epsilon * self._rise
        sets = replace(nominal, lower=lower, upper=upper)
        if epsilon and rows:
            for entries, totals in rows:
                tighten_rows(sets, entries, totals)
            # Tightening rounds, and must neither lose the model itself nor narrow a fixed entry.
            np.minimum(lower, nominal.lower, out=lower)
            np.maximum(upper, nominal.upper, out=upper)
        if not self._constraints:
            return sets
        return replace(sets, blocks=tuple(self._block(sets, name) for name in self._constraints))

    def model_at(self, epsilon: float) -> SomeModel:
        """Return the credal model at an epsilon, without the `constraints`."""
        sets = self.at(self.checked(epsilon))
        names = list(compress(sets.headings, self.perturbed)) if epsilon else []
        self._refuse_links(set(names))
        tables = {name: _table_of(sets, name) for name in names}
        if isinstance(self.model, CredalNetwork):
            for name in filter(self.nominal.imprecise.__contains__, names):
                self._mix_vertices(self.model, tables[name], epsilon)
        return self.model.with_tables((tables[name], self._totals(name)) for name in names)

    def member(self, values: Floats) -> SomeModel:
        """Return the precise model that has the given flat entries, less those of any extension."""
        return self.model.with_entries(values[: len(self.model.expanded().snapshot().lower)])

    def _refuse_links(self, names: set[str]) -> None:
        for block in self.nominal.blocks:
            linked = [(name, row) for name, row in block.rows if name in names]
            if linked and len(block.rows) > 1:
                name, row = linked[0]
                raise ModelError(
                    f"cannot contaminate {self.nominal.headings[name].row_label(row)}, since a "
                    "constraint or a parameter links it to another row; leave that table out of "
                    "those to widen"
                )

    def _mix_vertices(self, network: CredalNetwork, table: StatedTable, epsilon: float) -> None:
        """List the vertices of the contaminated rows that their intervals do not describe.

        Intervals do where the lower bounds alone describe the row: that set is a simplex, and
        mixing it with the whole simplex gives a simplex again.
        """
        nominal, variable = self.nominal, network.heading(table.heading.name)
        name, count = variable.name, variable.row_length
        lower, upper, rise = (
            values[nominal.entries(name)].reshape(-1, count)
            for values in (nominal.lower, nominal.upper, self._rise)
        )
        reachable = (upper > 0) | (rise > 0)
        spare = 1 - lower.sum(axis=1, keepdims=True)
        capped = (upper < lower + spare - count * polytopes.ROUNDING) & reachable
        rows = set(np.flatnonzero(capped.any(axis=1) & (count > 2)).tolist())
        if nominal.vertices or nominal.blocks:
            rows |= {
                row
                for row in range(variable.row_count)
                if (name, row) in nominal.vertices or (name, row) in nominal.block_of
            }
        for row in rows:
            corners = np.eye(count)[reachable[row]]
            vertices = network.vertices(name, variable.given(row))
            points = ((1 - epsilon) * vertices[:, None] + epsilon * corners).reshape(-1, count)
            table.set_vertices(np.array([row]), points[polytopes.extreme_points(points)])

    def _totals(self, name: str) -> list[Constraint]:
        """Write the totals that a factor's rows keep as constraints."""
        nominal = self.nominal
        if nominal.is_network or self.perturbation != "contamination":
            return []
        heading = nominal.headings[name]
        totals = nominal.totals[nominal.row_start[nominal.number[name]] :][: heading.row_count]
        rows = np.arange(heading.size).reshape(-1, heading.row_length).tolist()
        return [
            Constraint({Entry(name, at): 1.0 for at in row}, total, total)
            for row, total in zip(rows, totals.tolist(), strict=True)
            if total > 0
        ]

    def _block(self, sets: Snapshot, name: str) -> Block:
        rows = tuple((name, row) for row in range(sets.headings[name].row_count))
        system = System(sets.variables, {name: _table_of(sets, name)})
        return Block(rows, np.r_[sets.entries(name)], tuple(self._constraints[name]), system)

    def _by_table(self, constraints: Iterable[Constraint]) -> dict[str, list[Constraint]]:
        """Check the constraints on the perturbation, and sort them by the table that each is on."""
        by_table: dict[str, list[Constraint]] = {}
        for constraint in [constraints] if isinstance(constraints, Constraint) else constraints:
            self.model.check_constraint(constraint)
            names = {name for name, _ in constraint.terms}
            if len(names) != 1:
                raise ModelError(
                    f"a constraint on a perturbation must mention one factor, not {len(names)}; "
                    "to link factors, constrain the result of perturb and call mode_stability"
                )
            (name,) = names
            table = self.nominal.centre[self.nominal.entries(name)]
            terms = np.array([weight * table[at] for (_, at), weight in constraint.terms.items()])
            slack = _SATISFIED * np.abs(terms).sum()
            if not constraint.lower - slack <= terms.sum() <= constraint.upper + slack:
                raise ModelError(f"the model itself breaks a constraint given for {name!r}")
            by_table.setdefault(name, []).append(constraint)
        return {name: [*group, *self._totals(name)] for name, group in by_table.items()}


def _tables_of(heading: Heading) -> list[str]:
    if isinstance(heading, Gate):
        raise ModelError(f"{heading.name!r} is a gate, whose logic cannot be perturbed")
    return table_names(heading) if isinstance(heading, Variable) else [heading.name]


def _table_of(sets: Snapshot, name: str) -> StatedTable:
    entries = sets.entries(name)
    return StatedTable.between(sets.headings[name], sets.lower[entries], sets.upper[entries])
