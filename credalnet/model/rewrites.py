"""From what users state to a plain model, and back.

The engine knows only tables and observed states. Anything richer, such as a gate, a parameter or a
likelihood, is written with *helper* variables on a copy of the model. A `Rewrite` holds that copy,
and takes the helpers off whatever comes back from it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import ModelError
from credalnet.model.constraints.chances import EventSystem
from credalnet.model.constructs.diagram import open_decisions_note
from credalnet.model.evidence import Findings, Observed
from credalnet.model.field import MarkovRandomField
from credalnet.model.network import CredalNetwork
from credalnet.model.snapshot import Snapshot
from credalnet.model.tables import StatedTable
from credalnet.model.variables import HELPER, Evidence, Variable

AnyModel = TypeVar("AnyModel", CredalNetwork, MarkovRandomField)

FALSE, TRUE = "false", "true"

_DENSE_EVENT = 256
"""An event over more joint states than this is tested one variable at a time."""


class Rewrite(Generic[AnyModel]):
    """A plain model and plain observations that stand for a user's model and evidence.

    A likelihood becomes an observed child in a network, and a factor in a field. Such helpers come
    last, so the entries of ``model.expanded()`` keep their places in the flat arrays.

    Attributes
    ----------
    model : the plain model, which is the user's own until something is added
    findings : Findings
        The user's evidence, checked.
    observed : mapping from variable to the positions of its possible states
        The evidence in the plain model.
    statements : EventSystem, or None
        The statements on events, which the plain model lacks. A network that has any is refused,
        unless the caller takes them on by passing `with_statements`.

    Examples
    --------
    >>> net = CredalNetwork({"wet": ["yes", "no"]})
    >>> rewrite = Rewrite(net, {"wet": {"yes": 0.8, "no": (0.1, 0.2)}})
    >>> len(rewrite.model.variables), str(rewrite.findings)
    (2, 'wet ~ {yes: 0.8, no: [0.1, 0.2]}')
    """

    def __init__(
        self,
        model: AnyModel,
        evidence: Evidence | Findings | None = None,
        *,
        with_statements: bool = False,
    ) -> None:
        self.statements: EventSystem | None = None
        if with_statements and isinstance(model, CredalNetwork) and model.event_statements:
            self.statements, model = model.event_system(), model.without_event_statements()
        self.model: AnyModel = model.expanded()
        self._decisions = model.system().decisions
        self._is_copy = self._is_reordered = False
        self._replaced: list[str] = []
        # A witness is built on demand, by when the user may have edited the network.
        self._stated = self.model.snapshot()
        self._own = None if self.model is model else dict(model.system().variables)
        self.findings = Findings.of(model, evidence)
        self.observed: dict[str, Sequence[int]] = dict(self.findings.observed)
        self._likelihood_tables = {
            name: self.add_likelihood([name], *bounds)
            for name, bounds in self.findings.likelihoods.items()
        }

    @property
    def evidence(self) -> dict[str, list[str]]:
        """`observed` by the names of the states, for a public function on the plain model."""
        return {
            name: [self.model.states(name)[at] for at in positions]
            for name, positions in self.observed.items()
        }

    def editable(self) -> AnyModel:
        """Return the plain model for editing, which leaves the user's own as it is."""
        if not self._is_copy:
            self.model, self._is_copy = self.model.copy(), True
        return self.model

    def add_helper(
        self: Rewrite[CredalNetwork], states: Sequence[str], parents: Sequence[str] = ()
    ) -> str:
        """Add a variable with a vacuous table, and return its name."""
        network = self.editable()
        name = f"{HELPER}{len(network.system().variables)}"
        network.add_variable(name, states, parents)
        return name

    def add_likelihood(self, names: Sequence[str], lower: Floats, upper: Floats) -> str:
        """Weigh the joint states of some variables, and return the name of the new table.

        The bounds have an axis for each variable, and are at most 1.
        """
        model = self.editable()
        if isinstance(model, MarkovRandomField):
            factor = model.add_factor(names, lower, f"{HELPER}{len(model.factors)}")
            model.set_intervals(factor, lower, upper)
            return factor
        child = self.add_binary(names, lower, upper)
        self.observed[child] = [1]
        return child

    def replace_table(self: Rewrite[CredalNetwork], name: str, table: Floats) -> None:
        """Stand a precise table in for one that cannot move the answer, and is tied to no other."""
        self.editable().set_table(name, table)
        self._replaced.append(name)

    def indicator(self: Rewrite[CredalNetwork], event: Observed) -> tuple[list[str], Floats]:
        """Return some variables of the plain network, and the event's flat indicator on them.

        A long conjunction becomes a chain of helpers, each of them true if all so far hold.
        """
        if not event:
            raise ModelError("the event must name at least one variable")
        holds = {
            name: np.bincount(states, minlength=len(self.model.states(name))).astype(float)
            for name, states in event.items()
        }
        if len(holds) == 1 or math.prod(map(len, holds.values())) <= _DENSE_EVENT:
            return list(holds), reduce(lambda a, b: np.outer(a, b).ravel(), holds.values())
        previous: list[str] = []
        for name in sorted(holds, key=self._stated.number.__getitem__):
            true = np.outer([0, 1], holds[name]) if previous else holds[name]
            previous = [self.add_binary([*previous, name], true, true)]
        return previous, np.array([0.0, 1.0])

    def add_mixture(
        self: Rewrite[CredalNetwork], terms: Sequence[tuple[Sequence[str], Floats, float]]
    ) -> str:
        """Add a helper that is true with the weighted mean of some shares.

        Each term has some variables, a share for each of their joint states, and a weight. The
        helper ends a chain, each link of which takes its own term's share or else copies the link
        before. So the cost is linear in the terms.
        """
        link: list[str] = []
        total = 0.0
        names: Sequence[str]
        for names, shares, weight in terms:
            own = weight * shares
            true = np.stack([own, total + own]) / (total + weight) if link else shares
            link, total = [self.add_binary([*link, *names], true, true)], total + weight
        return link[0]

    def add_switch(self: Rewrite[CredalNetwork], interventions: Sequence[Observed]) -> str:
        """Add a helper that picks one of some interventions, each with the same probability.

        A variable that one of them sets keeps its table, and its children read a helper in its
        place: the state that the picked intervention gives it, or else its own.
        """
        stated, count = self.model.system(), len(interventions)
        switch = Variable(f"{HELPER}{len(stated.variables)}", tuple(map(str, range(count))))
        tables = {switch: np.full((1, count), 1 / count)}
        stand_ins = {}
        for name in dict.fromkeys(name for settings in interventions for name in settings):
            own, same = stated.variables[name], np.eye(len(stated.variables[name].states))
            is_read = any(name not in settings for settings in interventions)
            parents: tuple[Variable, ...] = (switch, own) if is_read else (switch,)
            stand_ins[name] = Variable(f"{switch.name} {name}", own.states, parents)
            rows = [
                same[[settings[name][0]] * (len(same) if is_read else 1)]
                if name in settings
                else same
                for settings in interventions
            ]
            tables[stand_ins[name]] = np.concatenate(rows)
        plain = dict(stated.tables)
        for name, child in stated.variables.items():
            if not stand_ins.keys().isdisjoint(child.parent_names):
                parents = tuple(stand_ins.get(parent.name, parent) for parent in child.parents)
                plain[name] = replace(plain[name].copy(), heading=replace(child, parents=parents))
        plain |= {each.name: StatedTable(each, table, table) for each, table in tables.items()}
        variables = {name: cast(Variable, table.heading) for name, table in plain.items()}
        self.model = self.model.assembled(variables, plain, self.model.statements, self.model.notes)
        self._is_copy = self._is_reordered = True
        return switch.name

    def add_binary(
        self: Rewrite[CredalNetwork], parents: Sequence[str], lower: Floats, upper: Floats
    ) -> str:
        """Add a helper, given bounds on the probability that it is true."""
        name = self.add_helper([FALSE, TRUE], parents)
        self.model.set_intervals(
            name, np.stack([1 - upper, lower], axis=-1), np.stack([1 - lower, upper], axis=-1)
        )
        return name

    def own(self, by_name: Mapping[str, Any]) -> dict[str, Any]:
        """Leave the helpers out of a mapping from variables or factors."""
        return {name: value for name, value in by_name.items() if not name.startswith(HELPER)}

    def way_back(self, targets: Sequence[str] | None = None) -> WayBack:
        """Return what turns a witness of the plain network into the user's own."""
        plain = self.model.snapshot()
        chosen = {name: plain.entries(child) for name, child in self._likelihood_tables.items()}
        moved = plain if self._is_reordered else None
        left_open: list[str] = open_decisions_note(
            self._decisions, plain.variables, self.observed, targets
        )
        notes = (*self.model.notes, *left_open)
        parts = self._stated, self.findings, notes, self._replaced, chosen, self._own
        return WayBack(*parts, moved, self.statements)


class WayBack(NamedTuple):
    """The user's question as it was asked. A result keeps this, and no model that could change.

    A *flat* witness is an array of all the entries of the plain network.
    """

    stated: Snapshot
    findings: Findings
    notes: tuple[str, ...]
    replaced: Sequence[str]
    likelihood_entries: Mapping[str, slice]
    own: Mapping[str, Variable] | None = None
    """The user's variables, if `stated` is the expansion of a network that is not plain."""
    reordered: Snapshot | None = None
    """The plain network, if some of its helpers come before tables of `stated`."""
    statements: EventSystem | None = None
    """What a witness must satisfy, beyond the sets of `stated`."""

    def network(self, flat: Floats) -> CredalNetwork:
        """Return a flat witness as a network on the user's graph."""
        if self.reordered:
            flat = np.concatenate(
                [flat[self.reordered.entries(name)] for name in self.stated.number]
            )
        entries = flat[: len(self.stated.centre)].clip(0, 1)
        for table in map(self.stated.entries, self.replaced):
            entries[table] = self.stated.centre[table]
        plain = CredalNetwork.from_arrays(self.stated, entries, entries)
        return plain if self.own is None else plain.folded(self.own)

    def model(self, flat: Floats) -> CredalNetwork | MarkovRandomField:
        """Return a flat witness as a network or a field, whichever the user gave."""
        if self.stated.is_network:
            return self.network(flat)
        entries = flat[: len(self.stated.centre)]
        return MarkovRandomField.from_arrays(self.stated, entries, entries)

    def evidence(self, flat: Floats) -> dict[str, Any]:
        """Return the user's evidence, with the likelihoods that a flat witness has chosen."""
        observed = np.s_[1::2] if self.stated.is_network else np.s_[:]
        chosen = {name: flat[table][observed] for name, table in self.likelihood_entries.items()}
        return self.findings.with_likelihoods(chosen).by_name()
