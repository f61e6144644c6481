"""Pictures of a posterior: as it stands, and against epsilon."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D

from credalnet._arrays import Floats
from credalnet._rounding import bounds_text, rounded_down, rounded_up
from credalnet.errors import CredalError
from credalnet.inference import Bounds, Marginals, Posterior
from credalnet.inference.results import State, state_text
from credalnet.model.perturbations import kind_of
from credalnet.plot import style
from credalnet.plot.charts.bars import bar_key, draw_bars, fit_axis, numbers_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from credalnet.sensitivity import DiagnosisRobustness, PosteriorCurve

_MOST_DOTS = 40


def posterior(result: Posterior | Marginals | Bounds, *, ax: Axes | None = None) -> Axes:
    """Draw the bounds on each state, with what is attained apart from what is guaranteed.

    The dark bar lies between the two witnesses' values. The whiskers are the guaranteed bounds,
    and the true ends lie in the pale stretches between the two, which vanish if it is exact.

    Parameters
    ----------
    result : from `credalnet.query`, `marginals`, `probability` or `expectation`
    ax : Axes, optional
    """
    rows: dict[State, Bounds]
    if isinstance(result, Bounds):
        rows = {"": result}
    elif isinstance(result, Marginals):
        rows = {f"{name}={state}": each[state] for name, each in result.items() for state in each}
    else:
        rows = dict(style.expect(result, Posterior, "credalnet.query or credalnet.probability"))
    lower, upper, _, _ = numbers = numbers_of(rows.values())
    ax = style.axes_or_new(ax, *inches_for(rows.values()))
    if isinstance(result, Bounds) and not result.subject.startswith("P("):
        fit_axis(ax, numbers)
        ax.set_xlabel("expectation")
    else:
        style.scale_probabilities(ax, "x", lower[:, None], upper[:, None])
    draw_bars(ax, rows, map(bounds_text, rows.values()))
    ax.tick_params(axis="y", pad=8)
    if ax.get_xscale() == "log":
        ax.locator_params(axis="x", numticks=7)
    else:
        ax.locator_params(axis="x", nbins=5)
    style.add_title(ax, result.subject)
    if np.allclose(lower, upper, rtol=1e-12, atol=0):
        ax.plot(
            lower.clip(min=ax.get_xlim()[0]), range(len(rows)), "o", color=style.BLUE, clip_on=False
        )
    else:
        style.add_legend(ax, bar_key(result.exact))
    return ax


def inches_for(rows: Collection[Bounds]) -> tuple[float, float]:
    """Return a size for the picture of a posterior."""
    longest = max(len(bounds_text(bounds)) for bounds in rows)
    return max(6.4, 5.2 + 0.09 * longest), 1.5 + 0.34 * len(rows)


def epsilon_curve(
    curve: PosteriorCurve,
    *,
    states: Iterable[State] | None = None,
    robustness: DiagnosisRobustness | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the bounds on each state against epsilon. Dots mark the epsilons that were solved.

    Parameters
    ----------
    curve : from `credalnet.sensitivity.posterior_curve`
    states : names, optional
        By default all.
    robustness : from `credalnet.sensitivity.diagnosis_robustness`, optional
        Marks the epsilon at which the diagnosis can fail, if that is within the curve's range.
    ax : Axes, optional
    """
    from credalnet.sensitivity import PosteriorCurve

    style.expect(curve, PosteriorCurve, "credalnet.sensitivity.posterior_curve")
    epsilons, first = list(curve), next(iter(curve.values()))
    names = chosen_states(states, first)
    numbers = {name: _nested(numbers_of(each[name] for each in curve.values())) for name in names}
    if robustness is not None:
        _check_same_question(curve, robustness)
    ax = style.axes_or_new(ax, 6.4, 4.0)
    entries = draw_bands(ax, epsilons, numbers, curve.exact)
    if robustness is not None:
        entries += _mark_failure(ax, robustness, epsilons[-1])
    ax.set_xlabel(f"epsilon of the {kind_of(curve.perturbation)}")
    style.add_title(ax, first.subject)
    style.add_legend(ax, entries, columns=3)
    return ax


def chosen_states(states: Iterable[str] | None, first: Iterable[str]) -> list[str]:
    """Return the states that were asked for, or else all those of a posterior."""
    names = [states] if isinstance(states, str) else list(first if states is None else states)
    if not names:
        raise CredalError("states must name at least one state")
    return names


def draw_bands(
    ax: Axes, x: Sequence[float], numbers: Mapping[str, Floats], exact: bool
) -> list[tuple[Artist, str]]:
    """Draw each state's bounds, as `numbers_of` gives them, and return the legend's entries."""
    entries: list[tuple[Artist, str]] = []
    dot = "." if len(x) <= _MOST_DOTS else ""
    style.scale_probabilities(ax, "y", *np.array(list(numbers.values())).swapaxes(0, 1)[:2])
    for (name, values), colour in zip(numbers.items(), cycle(style.SERIES)):
        lower, upper, low, high = values.clip(min=ax.get_ylim()[0])
        band = ax.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
        entries.append((band, style.shortened(state_text(name))))
        for guaranteed, attained in ((lower, low), (upper, high)):
            ax.plot(x, attained, dot + "-", color=colour, linewidth=1.2, clip_on=False)
            if not exact:
                ax.plot(x, guaranteed, dot + ":", color=colour, linewidth=1.2, clip_on=False)
    if not exact:
        entries.append((Line2D([], [], color=style.INK), "attained"))
        entries.append((Line2D([], [], color=style.INK, linestyle=":"), "guaranteed"))
    ax.margins(x=0)
    ax.spines[["top", "right"]].set_visible(False)
    return entries


def _check_same_question(curve: PosteriorCurve, robustness: DiagnosisRobustness) -> None:
    ours, theirs = (
        f"P({each._findings.given(state_text(each.target))}) under {kind_of(each.perturbation)}"
        for each in (curve, robustness)
    )
    first, second = (
        (each.target, each.perturbation, each._findings.by_name()) for each in (curve, robustness)
    )
    if first != second:
        raise CredalError(f"the curve is of {ours}, but the robustness is of {theirs}")


def _mark_failure(ax: Axes, found: DiagnosisRobustness, end: float) -> list[tuple[Artist, str]]:
    if found.threshold is not None:
        ax.axhline(found.threshold, color=style.GREY, linewidth=0.8)
    if found.lower >= end:
        return []
    line = ax.axvline(found.lower, color=style.INK, linestyle="--", linewidth=1)
    if found.exact:
        return [(line, f"the diagnosis can fail from {rounded_up(found.upper)}")]
    return [(line, f"the diagnosis is proved up to {rounded_down(found.lower)}")]


def _nested(numbers: Floats) -> Floats:
    """The sets are nested, so a guarantee serves all smaller epsilons, and a witness all larger."""
    lower, upper, low, high = numbers
    guaranteed = np.maximum.accumulate(lower[::-1])[::-1], np.minimum.accumulate(upper[::-1])[::-1]
    return np.array([*guaranteed, np.fmin.accumulate(low), np.fmax.accumulate(high)])
