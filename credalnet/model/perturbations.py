"""Perturbations: sets around a precise field or network that grow with one number, epsilon."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Literal, TypeAlias, TypeVar, cast, get_args

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.errors import ModelError, suggest
from credalnet.model.expressions import Constraint, Entry
from credalnet.model.field import MarkovRandomField
from credalnet.model.field_factors import Factor, Region
from credalnet.model.field_sets import FactorSets, Model, Part
from credalnet.model.network import CredalNetwork

Perturbation: TypeAlias = Literal["multiplicative", "additive", "contamination"]

AnyModel = TypeVar("AnyModel", MarkovRandomField, CredalNetwork)

_SATISFIED = 1e-9


def perturb(
    model: AnyModel,
    epsilon: float,
    perturbation: Perturbation = "multiplicative",
    *,
    factors: Iterable[str] | None = None,
    keep_zeros: bool = False,
    rescale: bool = True,
) -> AnyModel:
    """Widen a precise field or network into the set of all models within epsilon of it.

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise. A network's rows remain distributions under every perturbation.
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
    >>> field = MarkovRandomField({"A": ["on", "off"]})
    >>> name = field.add_factor(["A"], [6, 4])
    >>> perturb(field, 0.25).intervals(name)
    (array([4.5, 3. ]), array([7.5, 5. ]))
    """
    neighbourhood = Neighbourhood(model, perturbation, factors, keep_zeros, rescale)
    return cast(AnyModel, neighbourhood.model_at(epsilon))


def kind_of(perturbation: str) -> str:
    """Name a perturbation as a noun."""
    return perturbation if perturbation == "contamination" else f"{perturbation} perturbation"


class Neighbourhood:
    """The sets around a precise model, for every epsilon. See `perturb` for the parameters.

    Under each perturbation an entry's bounds are linear in epsilon, until they are cut.
    `constraints`, each on one factor, hold at every epsilon.

    Attributes
    ----------
    nominal : FactorSets
    perturbed : shape (factors,)
    limit : float
        The end of epsilon's range.
    notes : tuple of str
    """

    def __init__(
        self,
        model: Model,
        perturbation: Perturbation,
        factors: Iterable[str] | None = None,
        keep_zeros: bool = False,
        rescale: bool = True,
        constraints: Iterable[Constraint] = (),
    ) -> None:
        if perturbation not in (kinds := get_args(Perturbation)):
            raise ModelError(
                f"there is no perturbation {perturbation!r}; {suggest(perturbation, kinds)}"
            )
        nominal = replace(FactorSets.of(model), parts=())
        if not nominal.is_precise:
            raise ModelError(
                "a perturbation needs a precise model, and this one holds sets; "
                "mode_stability and decide answer for a credal model as it stands"
            )
        is_field = isinstance(model, MarkovRandomField)
        values, sizes = nominal.centre, np.diff(nominal.entry_start)
        self.perturbation = perturbation
        self.perturbed = np.full(len(sizes), factors is None)
        for name in [factors] if isinstance(factors, str) else () if factors is None else factors:
            found = (
                model.factor(name) if isinstance(model, MarkovRandomField) else model.variable(name)
            )
            self.perturbed[nominal.number[found.name]] = True
        self.limit, self.notes = 1.0, tuple(getattr(model, "notes", ()))
        totals = np.full_like(nominal.row_total, np.nan if is_field else 1.0)
        fall = rise = values
        if perturbation == "contamination":
            if is_field:
                totals = np.add.reduceat(values, nominal.row_start[:-1])
            rise = np.maximum(totals.repeat(np.diff(nominal.row_start)) - values, 0.0)
        elif perturbation == "additive" and is_field and rescale:
            fall = rise = np.maximum.reduceat(values, nominal.entry_start[:-1]).repeat(sizes)
            self.notes += ("Epsilon is relative to each factor's largest entry.",)
        elif perturbation == "additive":
            fall = rise = np.ones(len(values))
            self.limit = float(values.max(initial=0.0)) if is_field else 1.0
        moves = self.perturbed.repeat(sizes) & ((values > 0) | (not keep_zeros))
        self._fall, self._rise = fall * moves, rise * moves
        self.nominal = replace(nominal, row_total=totals)
        self._regions = self._constrained_regions(constraints)

    @property
    def moves_every_entry(self) -> bool:
        """Whether every ratio within a factor, unless it stays 0, grows strictly with epsilon."""
        free = not self._regions and bool(np.isnan(self.nominal.row_total).all())
        return free and bool(self.perturbed.all())

    def checked(self, epsilon: float) -> float:
        """Refuse an epsilon that is out of range."""
        if not (isinstance(epsilon, Real) and 0 <= float(epsilon) <= self.limit):
            raise ModelError(f"epsilon must be between 0 and {self.limit:g}, not {epsilon!r}")
        return float(epsilon)

    def at(self, epsilon: float, needed: Ints | None = None) -> FactorSets:
        """Return the sets at an epsilon. Given the entries `needed`, only theirs are tight."""
        values = self.nominal.centre
        lower = np.maximum(values - epsilon * self._fall, 0.0)
        upper = values + epsilon * self._rise
        parts = tuple(
            Part(entries, replace(region, lower=lower[entries], upper=upper[entries]).minimiser)
            for entries, region in self._regions
        )
        sets = replace(self.nominal, lower=lower, upper=upper, parts=parts)
        has_total = sets.row_total > 0
        if epsilon and has_total.any():
            sets.tighten(np.flatnonzero(has_total) if needed is None else sets.rows_of(needed))
            # Tightening rounds, and must neither lose the model itself nor widen a fixed entry.
            fixed = self._fall + self._rise == 0
            lower[:] = np.where(fixed, values, np.minimum(lower, values))
            upper[:] = np.where(fixed, values, np.maximum(upper, values))
        return sets

    def model_at(self, epsilon: float) -> Model:
        """Return the bounds and row totals at an epsilon as a credal model."""
        sets = self.at(self.checked(epsilon))
        model = sets.model(sets.lower, sets.upper)
        if isinstance(model, CredalNetwork):
            model.notes = self.notes
        else:
            names = [name for name, moves in zip(sets.scopes, self.perturbed, strict=True) if moves]
            model.constrain(*(total for name in names for total in self._totals(name)))
        return model

    def _rows(self, name: str) -> tuple[Ints, Floats]:
        """Return where a factor's rows begin and end within it, and their totals."""
        entries = self.nominal.entries(name)
        first, end = np.searchsorted(self.nominal.row_start, [entries.start, entries.stop])
        edges = self.nominal.row_start[first : end + 1] - entries.start
        return edges, self.nominal.row_total[first:end]

    def _totals(self, name: str) -> list[Constraint]:
        edges, totals = self._rows(name)
        return [
            Constraint({Entry(name, at): 1.0 for at in range(first, end)}, total, total)
            for first, end, total in zip(edges, edges[1:], totals.tolist(), strict=False)
            if total > 0
        ]

    def _constrained_regions(self, constraints: Iterable[Constraint]) -> list[tuple[Ints, Region]]:
        by_factor: dict[str, list[Constraint]] = {}
        for constraint in [constraints] if isinstance(constraints, Constraint) else constraints:
            by_factor.setdefault(self._factor_of(constraint), []).append(constraint)
        regions = []
        for name, group in by_factor.items():
            entries = np.r_[self.nominal.entries(name)]
            table = self.nominal.centre[entries]
            region = Region.of([Factor(name, (), table, table)], group)
            value, slack = region.matrix @ table, _SATISFIED * (abs(region.matrix) @ table)
            if not ((region.at_least - slack <= value) & (value <= region.at_most + slack)).all():
                raise ModelError(f"the model itself breaks a constraint given for {name!r}")
            edges, totals = self._rows(name)
            regions.append((entries, region.with_totals(np.diff(edges), totals)))
        return regions

    def _factor_of(self, constraint: Constraint) -> str:
        if not isinstance(constraint, Constraint):
            raise ModelError(f"expected a constraint on a factor's entries, not {constraint!r}")
        names = list(dict.fromkeys(name for name, _ in constraint.terms))
        if len(names) != 1:
            raise ModelError(
                f"a constraint on a perturbation must mention one factor, not {len(names)}; "
                "to link factors, constrain the result of perturb and call mode_stability"
            )
        entries = self.nominal.entries(names[0]) if names[0] in self.nominal.number else slice(0, 0)
        if not all(0 <= at < entries.stop - entries.start for _, at in constraint.terms):
            raise ModelError(f"a constraint names an entry of {names[0]!r} that the model lacks")
        return names[0]
