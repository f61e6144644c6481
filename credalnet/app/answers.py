"""The work that takes time. Each function yields its findings as they come."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from credalnet import inference, plot
from credalnet._results import View
from credalnet._rounding import bounds_text, rounded_down, rounded_up
from credalnet.app.session import Step
from credalnet.app.views import shown
from credalnet.elicitation import what_to_ask
from credalnet.elicitation.questionnaire import Topic, questionnaire, what_is_known
from credalnet.elicitation.review.checking import vacuous_rows
from credalnet.errors import CredalError
from credalnet.io import example
from credalnet.model import contaminate
from credalnet.sensitivity import diagnosis_robustness

Message: TypeAlias = dict[str, Any]

_TOL = 1e-4
"""A gap that is too small to see."""

_ROUNDS = (0.3, 2.0, 10.0)
"""The seconds for the target, and as many again for the rest, in each pass over the unsettled."""

_PATIENT_ROUNDS = (60.0,)
_BATCH = 10
_ROWS_ASKED = _POLICIES_LISTED = 5
_SECONDS_TO_GLANCE, _SECONDS_TO_SKETCH, _SECONDS_TO_ANALYSE = 0.5, 2.0, 5.0


def bars(step: Step, patient: bool = False) -> Iterator[Message]:
    """Bound every variable in ever longer rounds, the target first in each."""
    before = step.before if step.document.is_sound else None
    if before:
        yield {"before": list(before.bars.items())}
    yield {"bars": list(step.bars.items())}
    targets = [step.target] if step.target else []
    others = [name for name in step.document.network.variables if name not in targets]
    for seconds in _PATIENT_ROUNDS if patient else _ROUNDS:
        if _unsettled(step, targets):
            yield {"bars": _solve(step, targets, seconds)}
        yield from _rest(step, _unsettled(step, others), seconds)
        # An exact answer deserves an exact one to compare it with.
        is_wanted = before and (step.target not in before.bars or not _unsettled(step, targets))
        if before and is_wanted and _unsettled(before, targets):
            with suppress(CredalError):  # It may have lacked the target, or ruled the evidence out.
                yield {"before": _solve(before, targets, seconds)}
        yield {"round": seconds}


def _rest(step: Step, names: Sequence[str], seconds: float) -> Iterator[Message]:
    """Give every card a bar at first, and report in batches once all have one."""
    if all(name in step.bars for name in names):
        for at in range(0, len(names), _BATCH):
            batch = names[at : at + _BATCH]
            yield {"bars": _solve(step, batch, seconds * len(batch) / len(names))}
        return
    found = _solve(step, names, seconds)
    yield {"bars": [(name, answer) for name, answer in found if not answer["skipped"]]}
    if passed_over := [name for name, answer in found if answer["skipped"]]:
        yield {"bars": _solve(step, passed_over, _SECONDS_TO_SKETCH, sketch=True)}


def _unsettled(step: Step, names: Sequence[str]) -> list[str]:
    return [name for name in names if not step.bars.get(name, {}).get("exact")]


def _solve(
    step: Step, names: Sequence[str], seconds: float, sketch: bool = False
) -> list[tuple[str, Message]]:
    """Solve some variables, and keep for each the better of the old answer and the new."""
    found = inference.marginals(
        step.network, step.evidence, variables=names, tol=_TOL, time_limit=seconds, sketch=sketch
    )
    for name, posterior in found.items():
        new, old = _bars_of(posterior, found.skipped.get(name)), step.bars.get(name)
        if old is None or new["exact"] or _doubt(new) <= _doubt(old):
            step.bars[name] = new
    return [(name, step.bars[name]) for name in names]


def _bars_of(posterior: inference.Posterior, skipped: str | None) -> Message:
    states = [
        {"state": state, "short": bounds_text(each, 2), "text": bounds_text(each), **each.to_dict()}
        for state, each in posterior.items()
    ]
    return {"exact": posterior.exact, "skipped": skipped, "states": states}


def _doubt(answer: Mapping[str, Any]) -> tuple[float, bool]:
    return sum(each["upper"] - each["lower"] for each in answer["states"]), bool(answer["skipped"])


def questions(step: Step, state: str = "") -> Iterator[Message]:
    """Ask about the rows that narrow the target most, and then about any that are still unsaid."""
    network = step.document.network
    gains: dict[Topic, str | None] = {}
    remarks: list[str] = []
    if step.target and not step.document.is_precise:
        event = {step.target: state or network.states(step.target)[0]}
        ranking = what_to_ask(
            network, event, step.evidence, top=_ROWS_ASKED, time_limit=_SECONDS_TO_ANALYSE
        )
        gains |= {each.row: ranking.narrowing_text(each.best_case) for each in ranking.priorities}
        remarks = [] if ranking.exact and gains else ranking.remarks[:1]
    unsaid = (
        (heading.name, row)
        for heading, stated in network.system().stated_rows()
        for row in sorted({*stated} & {*vacuous_rows(network, heading.name)})
    )
    others = (row for row in unsaid if row not in gains)
    gains |= dict.fromkeys(list(itertools.islice(others, _ROWS_ASKED)))
    rows = [
        {
            "gain": gain,
            "questions": [line._asdict() for line in questionnaire(network, [topic])],
            "known": ", ".join(what_is_known(network, topic)),
        }
        for topic, gain in gains.items()
    ]
    yield {"rows": rows, "remarks": remarks}


def observations(step: Step) -> Iterator[Message]:
    """Rank what could be observed for the target: at a glance, and then with more time."""
    for seconds in (_SECONDS_TO_GLANCE, _SECONDS_TO_ANALYSE):
        found = inference.what_to_observe(
            step.network, _target(step), step.evidence, tol=_TOL, time_limit=seconds
        )
        view = found.view() if found else View("", remarks=["Nothing is left to observe."])
        yield shown(view)
        if found.exact:
            return


def policy(step: Step, remember: bool = True) -> Iterator[Message]:
    """Find the best policy, and then its rivals, which take longer."""
    network, evidence, seconds = step.network, step.evidence, _SECONDS_TO_ANALYSE
    if not step.open_decisions:
        yield shown(inference.expected_utility(network, {}, evidence, time_limit=seconds).view())
        return
    for top in (1, _POLICIES_LISTED):
        found = inference.best_policy(
            network, evidence, remember=remember, top=top, time_limit=seconds
        )
        yield shown(found.view().abridged())
        if found.complete or not found.optimal:
            return


def critical(step: Step) -> Iterator[Message]:
    """Find how much contamination the target's most probable state can bear."""
    found = diagnosis_robustness(
        step.document.network,
        _target(step),
        step.evidence,
        "contamination",
        keep_zeros=step.keep_zeros,
        time_limit=_SECONDS_TO_ANALYSE,
    )
    lower, upper = rounded_down(100 * found.lower), rounded_up(100 * found.upper)
    yield {**found.to_dict(), "lowerPercent": lower, "upperPercent": upper}


def report(step: Step) -> Iterator[Message]:
    """Write the report on the target."""
    page = plot.report(
        step.document.sound_network(),
        _target(step),
        step.evidence,
        epsilon=step.epsilon,
        keep_zeros=step.keep_zeros and step.epsilon > 0,
    )
    yield {"name": f"{step.origin.stem}-report.html", "text": page.html}


def warm_up() -> None:
    """Load the engine's kernels, or compile them, before the user's first click needs them."""
    for network in (example("asia-judgements"), contaminate(example("asia"), 0.02)):
        inference.marginals(network, {"xray": "yes", "dysp": "yes"})


def _target(step: Step) -> str:
    if step.target is None:
        raise CredalError("choose a target first")
    return step.target
