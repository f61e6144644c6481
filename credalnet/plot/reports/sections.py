"""The words and tables of a report, as plain text."""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import NamedTuple

from credalnet._results import Result, View, figure
from credalnet._rounding import bounds_text
from credalnet.elicitation import Ranking
from credalnet.elicitation.questionnaire import what_is_known
from credalnet.inference import Bounds
from credalnet.inference.results import State, state_text
from credalnet.model import Constraint
from credalnet.model.constraints.system import sentences_of
from credalnet.model.constructs.gates import table_names
from credalnet.model.evidence import likelihood_text
from credalnet.model.expressions import EventConstraint
from credalnet.model.variables import with_ancestors
from credalnet.plot.reports.analysis import Analysis
from credalnet.sensitivity import DiagnosisRobustness

_DIGITS = 4
_STATES_IN_OPENING = 3
_OPTIONS_LISTED = 12
_ROWS_LISTED = 20


class Statement(NamedTuple):
    """An expert's sentence, or a constraint that has none, and where it comes from."""

    text: str
    source: str


def quoted(state: State) -> str:
    return state_text(state) if isinstance(state, tuple) else f"“{state}”"


def observations(found: Analysis) -> str:
    """Say what the evidence is."""
    parts = []
    for name, finding in found.evidence.items():
        if isinstance(finding, dict):
            listed = ", ".join(f"{likelihood_text(value)} if {s}" for s, value in finding.items())
            parts.append(f"a finding on {name}, whose likelihood is {listed}")
        else:
            states = [finding] if isinstance(finding, str) else finding
            parts.append(f"{name} is {' or '.join(states)}")
    return f"Observed: {'; '.join(parts)}." if parts else "Nothing is observed."


def conclusion(found: Analysis) -> list[str]:
    """Give the bounds, and then the most probable state, unless that would distract from them.

    Of a fault tree, "the most probable state is ok" is true, and would pass for a safety verdict.
    """
    if found.chosen is not None:
        states = [found.chosen]
    else:
        states = [*([] if found.is_lopsided else [found.leader]), *found.rivals]
    sentences = [_bounds_sentence(found, state) for state in states[:_STATES_IN_OPENING]]
    return sentences if is_about_unlikely(found) else [*sentences, _comparison(found)]


def is_about_unlikely(found: Analysis) -> bool:
    """Tell whether the page is about a state that is known not to be the most probable."""
    return found.is_lopsided or (len(found.decision.options) == 1 and found.state != found.leader)


def _bounds_sentence(found: Analysis, state: State) -> str:
    bounds = found.posterior[state]
    verb = "lies in the range" if "–" in (text := bounds_text(bounds)) else "is"
    caveat = "" if bounds.exact else ", which more time may narrow"
    event = [f"{name} is {quoted(each)}" for name, each in found.targets.event(state).items()]
    return f"The probability that {' and '.join(event)} {verb} {text}{caveat}."


def _comparison(found: Analysis) -> str:
    """Say which state is the most probable, and claim no more than was proved."""
    decision, target = found.decision, state_text(found.target)
    if len(decision.options) == 1:
        scope = "" if found.is_single else ", in every network that fits the model"
        return f"The most probable state of {target} is {quoted(found.leader)}{scope}."
    options = ", ".join(map(quoted, decision.options[:_OPTIONS_LISTED]))
    if (more := len(decision.options) - _OPTIONS_LISTED) > 0:
        options += f", and {more:,} more"
    if decision.undecided:
        remain = f"No rival was proved always to beat these: {options}."
        return f"Time ran out before the most probable state of {target} was settled. {remain}"
    remain = f"No rival always beats these: {options}."
    return f"The model does not settle the most probable state of {target}. {remain}"


def bounds_table(found: Analysis) -> View:
    posterior = found.posterior
    remark = (
        "The bounds are proved exact."
        if posterior.exact
        else "Time ran out before the bounds were proved exact. The true range lies inside the "
        "guaranteed one, and holds the attained one."
    )
    passed = found.targets.size - len(posterior)
    remarks = [remark, f"Other joint states, not listed: {passed:,}."] if passed else [remark]
    header = [state_text(found.target), "probability"]
    return _ranges(header, dict(posterior))._replace(remarks=remarks)


def leads_table(found: Analysis) -> View:
    """Tabulate how far the leading state is ahead of each close rival."""
    title = (
        f"The lead of {quoted(found.leader)} is its probability less that of a rival. It can stay "
        "above 0 in every network that fits the model, even where the two ranges overlap."
    )
    remarks = []
    if passed := found.targets.size - 1 - len(found.leads):
        remarks.append(f"Weaker rivals, not listed: {passed:,}.")
    view = _ranges(["rival", "lead"], found.leads)
    answers = map(_stays_ahead, found.leads.values())
    rows = [[*row, answer] for row, answer in zip(view.rows, answers, strict=True)]
    return View(title, [*view.header, "stays ahead"], rows, remarks)


def robustness_lines(robustness: DiagnosisRobustness) -> list[str]:
    meaning = (
        "Here any share epsilon of each row may be replaced by another distribution."
        if robustness.perturbation == "contamination"
        else "Here all numbers may be wrong at once, each by the share epsilon of itself."
    )
    first, *rest = robustness.view().title.split("\n")
    return [f"With the tables as stated, {first}", *rest, meaning]


def first_rows(found: Analysis, result: Result, what: str) -> View:
    """Tabulate the rows that matter most. The page has shown the notes already."""
    view = result.view()
    remarks = [remark for remark in view.remarks if remark not in found.network.notes]
    if (passed := len(view.rows) - _ROWS_LISTED) > 0:
        remarks.append(f"Further {what}, not listed: {passed:,}.")
    return view._replace(rows=view.rows[:_ROWS_LISTED], remarks=remarks)


def rows_table(found: Analysis) -> View:
    """Tabulate the ranking, or for a precise network the numbers of its tornado chart."""
    if not isinstance(found.rows, Ranking):
        return found.rows.view()
    network, ranking = found.network, found.rows
    if network.has_one_distribution:
        return View("The tables are precise, so the whole range comes from the likelihoods.")
    rows = []
    for priority, (label, best, _, central) in zip(
        ranking.priorities, ranking.view().rows, strict=True
    ):
        known = "\n".join(what_is_known(network, priority.row))
        rows.append([label, known, best, central])
    header = ["row", "what is known", "by the best answer found", "by a central answer"]
    title = f"How much a precise answer about one row would narrow {ranking.bounds.subject}:"
    return View(title, header, rows, ranking.remarks)


def statements(found: Analysis) -> tuple[list[Statement], list[Statement]]:
    """Return the sentences that may bear on the query, and those that cannot."""
    system = found.stated.system()
    events = found.stated.event_statements
    named = [atom.variable for each in events for chance in each.chances for atom in chance.atoms]
    asked = [*found.targets.names, *found.evidence, *named]
    relevant = with_ancestors(found.stated.system().variables, asked)
    relevant = {table for name in relevant for table in table_names(system.variables[name])}
    sentences = sentences_of(found.stated.statements)
    relevant |= {name for each in events for name, _ in each.on_entries().terms}
    linear = [s for s in sentences if not any(isinstance(each, EventConstraint) for each in s)]
    idle = {
        id(sentence)
        for group in system.linked(linear)
        if not any(name in relevant for each in group for name, _ in system.rows_of(each))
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
        [statement(each[0]) for each in sentences if id(each) not in idle],
        [statement(each[0]) for each in sentences if id(each) in idle],
    )


def _ranges(header: list[str], bounds: dict[State, Bounds]) -> View:
    rows = [[state_text(name), bounds_text(b, _DIGITS)] for name, b in bounds.items()]
    if all(each.exact for each in bounds.values()):
        return View("", header, rows)
    for row, each in zip(rows, bounds.values(), strict=True):
        attained = each.attained_lower, each.attained_upper
        row.append(" to ".join(figure(value, _DIGITS) for value in attained))
    return View("", [header[0], f"{header[1]}, guaranteed", "attained"], rows)


def _stays_ahead(lead: Bounds) -> str:
    if lead.lower > 0:
        return "always"
    return "not always" if lead.attained_lower <= 0 else "not settled"
