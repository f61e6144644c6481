"""Reading a fault tree, and giving its basic events their ranges."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element

import numpy as np

from credalnet._arguments import as_amount
from credalnet.data.files import PathLike, located
from credalnet.errors import CredalError, FormatError, list_names, suggest
from credalnet.io.common import markup
from credalnet.io.common.markup import fault
from credalnet.io.open_psa.definitions import (
    BASIC_EVENT,
    HOUSE_EVENT,
    Definitions,
    name_of,
    only_part,
    parts_of,
    truth_of,
)
from credalnet.io.open_psa.gates import FAIL, STATES, add_constant, add_gates
from credalnet.io.open_psa.quantities import Evaluator, Quantity
from credalnet.model import CredalNetwork
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable

ROOT_TAG = "opsa-mef"

Range: TypeAlias = tuple[float, float]


def read_fault_tree(
    path: PathLike,
    *,
    error_factor: float | None = None,
    ranges: Range | Mapping[str, Range] | None = None,
    mission_time: float | None = None,
) -> CredalNetwork:
    """Read an Open-PSA file. Every event becomes a variable with the states ``fail`` and ``ok``.

    Basic events that take their probability or their rate from one parameter of the file, in the
    same way, have one and the same probability, however uncertain it is.

    Parameters
    ----------
    path : path
    error_factor : float, optional
        A probability p that `ranges` does not cover may lie anywhere from p / factor to p * factor.
    ranges : (lower, upper), or a mapping from names to such pairs, optional
        One pair is for the probability of every basic event, each on its own. A name is that of a
        basic event, of a parameter such as a rate, or of a common-cause group.
    mission_time : float, optional
        The value of ``<system-mission-time>``, in the unit of the rates.

    Raises
    ------
    CredalError
        If the file is malformed, or uses what is not read. The message names the line.
    """
    with located(path):
        return network_of(markup.parse(path, ROOT_TAG), error_factor, ranges, mission_time)


def network_of(
    root: Element,
    error_factor: float | None = None,
    ranges: Range | Mapping[str, Range] | None = None,
    mission_time: float | None = None,
) -> CredalNetwork:
    """Build the network of a parsed file."""
    if error_factor is not None and not 1 <= as_amount(error_factor, "error_factor") < math.inf:
        raise CredalError(f"error_factor must be a finite number from 1 up, not {error_factor!r}")
    if error_factor is not None and not isinstance(ranges, Mapping | None):
        raise CredalError("`error_factor` has no effect where one range covers every event")
    if mission_time is not None and as_amount(mission_time, "mission_time") == math.inf:
        raise CredalError("mission_time must be finite")
    defined = Definitions(root)
    if not defined.events:
        raise FormatError("the file defines no event")
    named = _ranges_by_name(defined, ranges)
    evaluator = Evaluator(defined.parameters, named, mission_time)
    events = _Events(defined, evaluator, named, error_factor or 1.0)
    add_gates(events.network, defined.events)
    if mission_time is not None and not evaluator.has_used_mission_time:
        raise CredalError("`mission_time` has no effect, as no probability depends on it")
    return events.network


def _ranges_by_name(defined: Definitions, ranges: Any) -> dict[str, Range]:
    events = [name for name, element in defined.events.items() if element.tag == BASIC_EVENT]
    if ranges is None:
        return {}
    if not isinstance(ranges, Mapping):
        return dict.fromkeys([*events, *defined.groups], _checked_range(ranges, "every event"))
    kinds = [set(events), defined.groups, defined.parameters]
    for name in ranges:
        if (count := sum(name in kind for kind in kinds)) > 1:
            raise CredalError(f"{name!r} names several things in the file, so its range is unclear")
        if not count:
            hint = suggest(name, [*events, *defined.groups, *defined.parameters])
            raise CredalError(f"there is no basic event, parameter or group {name!r}; {hint}")
    return {name: _checked_range(pair, repr(name)) for name, pair in ranges.items()}


def _checked_range(pair: Any, subject: str) -> Range:
    try:
        lower, upper = (as_amount(end, "each end") for end in pair)
    except (TypeError, ValueError):
        lower, upper = math.nan, math.nan
    if not lower <= upper < math.inf:
        raise CredalError(
            f"the range of {subject} must be (lower, upper) with 0 <= lower <= upper, not {pair!r}"
        )
    return lower, upper


class _Events:
    """Builds the part of the network that comes before the file's gates."""

    def __init__(
        self, defined: Definitions, evaluator: Evaluator, ranges: dict[str, Range], factor: float
    ) -> None:
        self._evaluator, self._ranges, self._factor = evaluator, ranges, factor
        self._taken: set[str] = set()
        self._sharing: dict[Hashable, Any] = {}
        basic = {name: each for name, each in defined.events.items() if each.tag == BASIC_EVENT}
        chances = {name: self._probability(name, each) for name, each in basic.items()}
        totals = {
            name: self._probability(name, _child(group, "distribution"))
            for name, group in defined.groups.items()
        }
        betas = {name: self._beta(name, group) for name, group in defined.groups.items()}
        self.network = _roots(chances)
        self._plan_sharing([*chances.values(), *totals.values(), *betas.values()])
        for name, chance in chances.items():
            if not isinstance(shared := self._stated(name, chance), tuple):
                self.network.set_table(name, [shared, 1 - shared])
        for name, element in defined.events.items():
            if element.tag == HOUSE_EVENT:
                is_true = bool(parts_of(element)) and truth_of(only_part(element, "constant"))
                add_constant(self.network, name, is_true)
        for name, group in defined.groups.items():
            with located(markup.line_of(group)):
                self._add_group(name, group, totals[name], betas[name])

    def _probability(self, name: str, holder: Element) -> Quantity:
        if name in self._ranges:
            value = Quantity(*self._ranges[name], None)
        else:
            value = self._evaluator.value(only_part(holder, "probability"), name)
        if not 0 <= value.lower <= value.upper <= 1:
            wrong = value.lower if value.lower < 0 else value.upper
            raise fault(holder, f"the probability of {name!r} must lie in [0, 1], not {wrong:g}")
        is_covered = name in self._ranges or not value.sources.isdisjoint(self._ranges)
        if is_covered or self._factor == 1:
            return value
        upper = min(value.upper * self._factor, 1.0)
        return value._replace(lower=value.lower / self._factor, upper=upper)

    def _plan_sharing(self, chances: list[Quantity]) -> None:
        """Find the probabilities that are one number, and note those that are only kin."""
        formulas: dict[str, set[Hashable]] = {}
        seen: set[Hashable] = set()
        for chance in chances:
            if chance.sources and not chance.is_precise:
                if chance.formula in seen:
                    self._sharing[chance.formula] = None
                seen.add(chance.formula)
                for source in chance.sources:
                    formulas.setdefault(source, set()).add(chance.formula)
        loose = {source for source, uses in formulas.items() if len(uses) > 1}
        if loose := loose.union(*(chance.repeated for chance in chances)):
            self.network.notes += (
                f"The file uses {list_names(sorted(loose))} in different ways. These vary apart "
                "from each other, so the bounds may be wider than one common value would give.",
            )

    def _stated(self, name: str, chance: Quantity) -> Any:
        """Return a probability as a network takes it: a range, or a parameter that others share."""
        if chance.is_precise or chance.formula not in self._sharing:
            return chance.lower, chance.upper
        if self._sharing[chance.formula] is None:
            label = chance.formula if isinstance(chance.formula, str) else f"{name} chance"
            self._sharing[chance.formula] = self._parameter(label, chance)
        return self._sharing[chance.formula]

    def _parameter(self, name: str, value: Quantity) -> Any:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return self.network.add_parameter(name, value.lower, value.upper)

    def _add_event(self, name: str, chance: Any) -> None:
        self.network.add_variable(name, STATES)
        self.network.set_table(name, [chance, 1 - chance])

    def _beta(self, name: str, group: Element) -> Quantity:
        if (model := group.get("model", "")).strip().lower() != "beta-factor":
            raise fault(group, f"the group {name!r} has the model {model!r}, not 'beta-factor'")
        factors = [*group.iterfind("factor"), *group.iterfind("factors/factor")]
        if len(factors) != 1:
            raise fault(group, f"the group {name!r} needs one <factor>, and has {len(factors)}")
        beta = self._evaluator.value(only_part(factors[0], "number"), name)
        if not 0 <= beta.lower <= beta.upper <= 1:
            raise fault(factors[0], f"the beta factor of {name!r} must lie in [0, 1]")
        return beta

    def _add_group(self, name: str, group: Element, total: Quantity, beta: Quantity) -> None:
        """Split each member's probability: a share beta of it is a failure of the whole group."""
        if not (beta.is_precise or total.is_precise):
            raise fault(group, f"only one of the probability and the beta of {name!r} can vary")
        if not beta.is_precise:
            self._sharing.setdefault(beta.formula, None)
            together = self._stated(f"{name} beta", beta) * total.lower
            alone = total.lower - together
        else:
            chance = total.lower if total.is_precise else self._stated(name, total)
            chance = self._parameter(f"{name} chance", total) if type(chance) is tuple else chance
            together, alone = beta.lower * chance, (1 - beta.lower) * chance
        self._add_event(common := f"{name}/common", together)
        for member in map(name_of, _child(group, "members")):
            self._add_event(own := f"{member}/alone", alone)
            self.network.add_gate(member, "or", {own: FAIL, common: FAIL}, states=STATES)


def _roots(chances: Mapping[str, Quantity]) -> CredalNetwork:
    """Make a network of basic events at once, which is much quicker than one edit for each."""
    variables = {name: Variable.checked(name, STATES) for name in chances}
    tables = {
        name: StatedTable(variables[name], *np.array([[[low, 1 - high]], [[high, 1 - low]]]))
        for name, (low, high, *_) in chances.items()
    }
    return CredalNetwork.assembled(variables, tables)


def _child(group: Element, tag: str) -> Element:
    if len(found := group.findall(tag)) != 1:
        raise fault(group, f"the group {name_of(group)!r} needs one <{tag}>, and has {len(found)}")
    return found[0]
