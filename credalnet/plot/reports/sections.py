"""The words and tables of a report, as plain text."""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import NamedTuple

from credalnet._results import View
from credalnet.elicitation import Ranking
from credalnet.inference import Bounds
from credalnet.model import Constraint
from credalnet.model.constraints.system import sentences_of
from credalnet.plot.reports.analysis import Analysis, ancestry
from credalnet.plot.style import bounds_text, range_text
from credalnet.sensitivity import DiagnosisRobustness

_DIGITS = 4


class Statement(NamedTuple):
    """An expert's sentence, or a constraint that has none, and where it comes from."""

    text: str
    source: str


def conclusion(found: Analysis) -> str:
    """Say which state is the most probable, and claim no more than was proved."""
    decision, target = found.decision, found.posterior.target
    if len(decision.options) == 1:
        scope = "" if found.network.is_precise else ", in every network that fits the model"
        return f"The most probable state of {target} is “{found.leader}”{scope}."
    options = ", ".join(f"“{option}”" for option in decision.options)
    if decision.undecided:
        remain = f"No rival was proved always to beat these: {options}."
        return f"Time ran out before the most probable state of {target} was settled. {remain}"
    remain = f"No rival always beats these: {options}."
    return f"The model does not settle the most probable state of {target}. {remain}"


def subject_sentence(found: Analysis) -> str:
    text = bounds_text(found.posterior[found.state], 3)
    verb = "lies in the range" if "–" in text else "is"
    return f"The probability of “{found.state}” {verb} {text}."


def bounds_table(found: Analysis) -> View:
    posterior = found.posterior
    remark = (
        "The bounds are proved exact."
        if posterior.exact
        else "Time ran out before the bounds were proved exact. The true range lies inside the "
        "guaranteed one, and holds the attained one."
    )
    return _ranges([posterior.target, "probability"], dict(posterior))._replace(remarks=[remark])


def leads_table(found: Analysis) -> View:
    """Tabulate how far the leading state is ahead of each close rival."""
    title = (
        f"The lead of “{found.leader}” is its probability less that of a rival. A lead that stays "
        "above 0 in every network that fits the model is safe, even where the two ranges overlap."
    )
    remarks = []
    if passed := len(found.posterior) - 1 - len(found.leads):
        remarks.append(f"Weaker rivals, not listed: {passed:,}.")
    view = _ranges(["rival", "lead"], found.leads)
    verdicts = map(_verdict, found.leads.values())
    rows = [[*row, verdict] for row, verdict in zip(view.rows, verdicts, strict=True)]
    return View(title, [*view.header, "verdict"], rows, remarks)


def robustness_lines(robustness: DiagnosisRobustness) -> list[str]:
    meaning = (
        "Here any share epsilon of each row may be replaced by another distribution."
        if robustness.perturbation == "contamination"
        else "Here all numbers may be wrong at once, each by the share epsilon of itself."
    )
    first, *rest = robustness.view().title.split("\n")
    return [f"With the tables as stated, {first}", *rest, meaning]


def rows_table(found: Analysis) -> View:
    """Tabulate the ranking, or for a precise network the numbers of its tornado chart."""
    if not isinstance(found.rows, Ranking):
        return found.rows.view()
    network, ranking = found.network, found.rows
    rows = []
    for priority in ranking.priorities:
        snapshot, states = network.snapshot(), network.states(priority.row[0])
        entries = snapshot.row_entries(priority.row)
        ranges = zip(states, snapshot.lower[entries], snapshot.upper[entries], strict=True)
        known = "\n".join(f"{state}: {range_text(low, high, 3)}" for state, low, high in ranges)
        narrowings = (f"{gain:.4f}" for gain in (priority.best_case, priority.central))
        rows.append([priority.label, known, *narrowings])
    header = ["row", "what is known", "by the best answer found", "by a central answer"]
    remarks = [remark for remark in ranking.view().remarks if remark not in network.notes]
    title = f"How much a precise answer about one row would narrow {ranking.bounds.subject}:"
    return View(title, header, rows, remarks)


def statements(found: Analysis) -> tuple[list[Statement], list[Statement]]:
    """Return the sentences that may bear on the query, and those that cannot."""
    system = found.stated.system()
    relevant = ancestry(found.stated, [found.posterior.target, *found.evidence])
    sentences = sentences_of(found.stated.statements)
    bearing = {
        id(sentence)
        for group in (system.linked(sentences) if sentences else [])
        if any(name in relevant for each in group for name, _ in system.rows_of(each))
        for sentence in group
    }

    def statement(constraint: Constraint) -> Statement:
        if not (source := constraint.source):
            return Statement(system.describe(constraint), "")
        # A page gets passed on, so it does not tell the author's folders, on any system.
        file = source.file and PureWindowsPath(source.file).name
        place = [source.expert, file, source.line and f"line {source.line}"]
        return Statement(source.text, ", ".join(part for part in place if part))

    return (
        [statement(each[0]) for each in sentences if id(each) in bearing],
        [statement(each[0]) for each in sentences if id(each) not in bearing],
    )


def _ranges(header: list[str], bounds: dict[str, Bounds]) -> View:
    rows = [[name, bounds_text(b, _DIGITS)] for name, b in bounds.items()]
    if all(each.exact for each in bounds.values()):
        return View("", header, rows)
    for row, each in zip(rows, bounds.values(), strict=True):
        row.append(f"{each.attained_lower:.{_DIGITS}g} to {each.attained_upper:.{_DIGITS}g}")
    return View("", [header[0], f"{header[1]}, guaranteed", "attained"], rows)


def _verdict(lead: Bounds) -> str:
    if lead.lower > 0:
        return "safe"
    return "can be lost" if lead.attained_lower <= 0 else "not settled"
