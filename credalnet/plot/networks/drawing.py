"""The picture of a network, with interval bars and the evidence marked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from credalnet import inference
from credalnet._parallel import Progress
from credalnet.errors import LimitError, ModelError
from credalnet.inference.budget import Budget
from credalnet.model import CredalNetwork, Evidence, Findings
from credalnet.model.constraints.sharing import followed_parameters
from credalnet.model.constructs.diagram import Utility
from credalnet.model.constructs.gates import Rule, table_names
from credalnet.model.network import as_network
from credalnet.model.variables import as_names
from credalnet.plot import style
from credalnet.plot.networks.canvas import Canvas, text_width
from credalnet.plot.networks.cards import (
    DECISION_FILL,
    OBSERVED_FILL,
    UTILITY_FILL,
    WEIGHED_FILL,
    Card,
)
from credalnet.plot.networks.placement import MAX_VARIABLES, lay_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARGIN, _KEY_LINE, _SWATCH = 6.0, 14.0, 14.0
_LONGEST_LIST = 24
_LEAST_WIDTH = 220.0
_GREATEST_INCHES, _LARGE_AREA, _RIM = 80.0, 200.0, 0.5
_SHARE_OF_TARGET = 0.75
"""The target is solved first, and may take this much of the time."""


def network(
    network: CredalNetwork,
    evidence: Evidence | None = None,
    *,
    target: str | Iterable[str] | None = None,
    variables: Iterable[str] | None = None,
    bars: bool = True,
    tol: float = style.TOL,
    time_limit: float | None = 10.0,
    progress: Progress | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a network, with the bounds on each state's probability given the evidence.

    Parameters
    ----------
    network, evidence, tol, time_limit, progress
        As in `credalnet.marginals`.
    target : a name or several, optional
        Variables to highlight. They are solved first, with up to three quarters of the time.
    variables : names, optional
        Draw only these, and the arcs among them. The bounds are still the whole network's.
    bars : bool
        If false, draw the graph alone, which takes no inference.
    ax : Axes, optional
        The drawing is scaled to fit, text included. By default it gets a figure of its own size.
    """
    as_network(network)
    names = _checked_names(network, network.variables if variables is None else variables)
    if not names:
        raise ModelError("there is no variable to draw")
    if len(names) > MAX_VARIABLES:
        raise LimitError(
            f"a picture holds at most {MAX_VARIABLES:,} variables, not {len(names):,}; "
            "choose some with `variables`"
        )
    highlighted = [] if target is None else _checked_names(network, target)
    if hidden := [name for name in highlighted if name not in names]:
        raise ModelError(f"the target {hidden[0]!r} is not among the `variables` to draw")
    findings, budget = Findings.of(network, evidence), Budget(time_limit)
    posteriors: dict[str, inference.Posterior] = {}
    solve = partial(inference.marginals, network, evidence, tol=tol, progress=progress)
    others = [name for name in names if name not in highlighted]
    if bars and highlighted:
        share = _SHARE_OF_TARGET if others else 1.0
        posteriors |= solve(variables=highlighted, time_limit=share * budget.left)
    if bars and others:
        posteriors |= solve(variables=others, time_limit=budget.left)
    return Drawing(network, names, posteriors, findings, highlighted).on(ax)


def _checked_names(network: CredalNetwork, names: str | Iterable[str]) -> list[str]:
    return list(dict.fromkeys(network.variable(name).name for name in as_names(names)))


class Drawing:
    """Some variables of a network, laid out, with a key beneath them."""

    def __init__(
        self,
        network: CredalNetwork,
        names: Sequence[str],
        posteriors: Mapping[str, inference.Posterior],
        evidence: Evidence | Findings | None,
        targets: Sequence[str],
    ) -> None:
        findings = Findings.of(network, evidence)
        named = findings.by_name()
        captions = _captions(network)
        cards = [
            Card(n, posteriors.get(n, {}), named.get(n), n in targets, captions.get(n, ""))
            for n in names
        ]
        for at, name in enumerate(names):
            if name in network.decisions:
                actions = style.shortened(", ".join(network.states(name)), 2 * _LONGEST_LIST)
                cards[at] = replace(cards[at], bounds={}, caption=actions, kind="decision")
        parents = {name: network.parents(name) for name in names}
        for name, utility in network.utilities.items():
            if not utility.parents or not {*names}.isdisjoint(utility.parents):
                cards.append(Card(name, {}, None, False, _span(utility), "utility"))
                parents[name] = utility.parents
        number = {name: at for at, name in enumerate(parents)}
        arcs = [(number[p], number[n]) for n in parents for p in parents[n] if p in number]
        layout = lay_out(np.array([card.size for card in cards]), arcs)
        self._canvas = Canvas()
        for card, corner in zip(cards, layout.corners, strict=True):
            card.draw(self._canvas, *corner)
        for curve in layout.curves:
            self._canvas.arrow(curve)
        self._width, self._height = layout.size
        self._add_key(_key(network, cards, findings))

    @property
    def inches(self) -> tuple[float, float]:
        """The size at which the text is as large as it was meant to be, or else the largest."""
        size = (np.array([self._width, self._height]) + 2 * _MARGIN) / 72
        width, height = size * min(1.0, _GREATEST_INCHES / size.max())
        return width, height

    def on(self, ax: Axes | None) -> Axes:
        """Show the drawing, which can be done once."""
        size = np.array(self.inches)
        if ax is None and size.prod() > _LARGE_AREA:
            # Automatic layout draws everything twice. A rim leaves room for a title instead.
            whole = size + 2 * _RIM
            ax = style.axes_or_new(None, whole[0], whole[1], layout=None)
            ax.set_position((*(_RIM / whole), *(size / whole)))
        ax = style.axes_or_new(ax, *self.inches)
        self._canvas.show(ax, self._width, self._height, _MARGIN)
        return ax

    def _add_key(self, entries: list[tuple[str | None, str]]) -> None:
        room, x = max(self._width, _LEAST_WIDTH), np.inf
        self._height += _MARGIN * bool(entries)
        for colour, label in entries:
            indent = _SWATCH + 4 if colour else 0
            width = indent + text_width(label)
            if x + width > room:
                x, self._height = 0.0, self._height + _KEY_LINE
            middle = self._height - _KEY_LINE / 3
            if colour:
                self._canvas.box(x, middle - 4, _SWATCH, 8, colour)
            self._canvas.text(x + indent, middle, label, style.GREY)
            self._width = max(self._width, x + width)
            x += width + _SWATCH


def _span(utility: Utility) -> str:
    least, most = float(utility.lower.min()), float(utility.upper.max())
    if np.isnan(least):
        return "not stated in full"
    return f"{least:g} to {most:g}" if least < most else f"{least:g}"


def _captions(network: CredalNetwork) -> dict[str, str]:
    """Name the rule of each gate and noisy effect, and the parameters that each table follows."""
    stated, captions = network.system(), {}
    followed = followed_parameters(stated, network.without_event_statements().statements)
    for name, variable in stated.variables.items():
        shared = dict.fromkeys(
            p for table in table_names(variable) for p in followed.get(table, ())
        )
        parts = [variable.wording.upper()] if isinstance(variable, Rule) else []
        if shared:
            listed = ", ".join(shared)
            parts.append(f"follows {listed if len(listed) <= _LONGEST_LIST else 'parameters'}")
        captions[name] = ", ".join(parts)
    return captions


def _key(
    network: CredalNetwork, cards: list[Card], findings: Findings
) -> list[tuple[str | None, str]]:
    """List a colour, or None, and a label for all that the picture needs explained."""
    bounds = [each for card in cards for _, each, _ in card.rows]
    marked = [card for card in cards if card.finding is not None]
    entries: list[tuple[str | None, str]] = []
    if not all(each.exact for each in bounds):
        entries += [(style.BLUE, style.ATTAINED), (style.PALE_BLUE, style.UNSETTLED)]
    elif bounds:
        is_precise = network.has_one_distribution and findings.is_precise
        what = "probability" if is_precise else "range of the probability"
        entries.append((style.BLUE, f"{what}, on a scale from 0 to 1"))
    if any(not card.is_weighed for card in marked):
        entries.append((OBSERVED_FILL, "observed"))
    if any(card.is_weighed for card in marked):
        entries.append((WEIGHED_FILL, "likelihood of the evidence, state by state"))
    kinds = Counter(card.kind for card in cards)
    entries += [
        (
            DECISION_FILL,
            "decision; the bars cover every choice from its parents" if bounds else "decision",
        )
    ] * bool(kinds["decision"])
    entries += [(UTILITY_FILL, "utility")] * bool(kinds["utility"])
    if hidden := len(network.variables) - len(cards) + kinds["utility"]:
        unmarked = len(findings.variables) - len(marked)
        among = f", {unmarked:,} of them observed" if unmarked else ""
        entries.append((None, f"Variables not drawn: {hidden:,}{among}."))
    return entries + [(None, style.shortened(note, 160)) for note in network.notes if bounds]
