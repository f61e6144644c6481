"""What is done with a model in each row of docs/composition.md, and what that must equal.

A call takes a `Case`. Its result must be what its reference gives on the plain twin, and by default
the call is its own reference. A network stands for its answers.
"""

import contextlib
import html
import json
import re
from collections.abc import Callable
from functools import cache, partial
from io import StringIO
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from matplotlib.figure import Figure

import credalnet as cn
from credalnet import elicitation, inference, io, learning, plot, sensitivity
from credalnet._rounding import bounds_text
from credalnet.app import routes, views
from credalnet.app.session import Session
from credalnet.app.storage import Origin
from credalnet.classifiers import CredalNetworkClassifier
from credalnet.cli import main
from credalnet.io.registry import FORMATS
from tests.composition.models import BILL, EVENT, TARGET, WORDS, plant

MOVED = ["valve", TARGET]
"""The tables that are perturbed. They are tables in every kind, so the twin moves alike."""
LOSS = np.array([[-2.0, -2.5], [-10.0, 0.0]])


class Cell(NamedTuple):
    call: Callable
    reference: Callable | None = None
    on_twin: bool = True
    """If not, the reference is a function with a row of its own, and takes the model itself."""


def unchanged(case):
    return case.net


def asked(function, *arguments, **options):
    return lambda c: function(c.net, *arguments, c.seen, **options)


def fields(call, *names):
    return lambda c: [getattr(result, name) for result in [call(c)] for name in names]


def posterior(case):
    return cn.query(case.net, TARGET, case.seen)


def witnessed(case):
    """Return some bounds, and what their witnesses give."""
    found = cn.probability(case.net, EVENT, case.seen)
    sides = (found.lower_witness, found.lower_evidence), (found.upper_witness, found.upper_evidence)
    return [found, *(cn.probability(net, EVENT, seen).lower for net, seen in sides)]


def treated(case):
    """Add a treatment, whose effect depends on the target."""
    net = case.net.copy()
    net.add_variable("oil", ["yes", "no"])
    net.add_variable("runs", ["yes", "no"], ["oil", TARGET])
    net.set_table("oil", [0.5, 0.5])
    net.set_table("runs", [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]])
    return case.on(net)


def mentions(text):
    """Check that a description of the model speaks of each of its kinds."""
    return Cell(lambda c: all(re.search(WORDS[kind], text(c)) for kind in c.kinds), lambda _: True)


# Decisions


def bets(decision):
    """Offer a bet at prices just inside and outside the twin's bounds, and list the options."""

    def call(case):
        bounds = posterior(case.twin())["fail"]
        prices = [end + step for end in (bounds.lower, bounds.upper) for step in (-2e-4, 2e-4)]
        return [decision(case, {"bet": [1 - price, -price], "pass": [0, 0]}) for price in prices]

    return Cell(call, lambda _: [["bet"], ["bet", "pass"], ["bet", "pass"], ["pass"]])


def staked(case):
    net = case.net.copy()
    net.add_decision("act", ["go", "stay"], ["spare"])
    net.add_utility("loss", ["act", TARGET], LOSS)
    return net


def decided(case):
    return case.seen | {"drill": "no"}


def worth(case, actions):
    """Bound the utility of an action for each state of the spare, with no diagram."""
    bill = BILL["no"] * ("decisions" in case.kinds)
    found = cn.expectation(case.net, ["spare", TARGET], LOSS[list(actions)] + bill, decided(case))
    return found.lower, found.upper


def maximin(case):
    return max(worth(case, actions) for actions in np.ndindex(2, 2))[:1]


POLICY = {"act": {"fail": "go", "ok": "stay"}}


def followed(case):
    net = cn.follow(staked(case), POLICY | dict.fromkeys(case.net.decisions, "no"))
    return cn.probability(net, {"act": "go"} | EVENT, decided(case))


# Data


@cache
def cases():
    return learning.sample(plant(["gates"], precise=True, twin=True).net, 60, seed=1)


def classified(case):
    X, y = cases()[["call", "wear[0]"]], cases()[TARGET]
    fitted = CredalNetworkClassifier(network=case.net).fit(X, y)
    return fitted.predict_bounds(X.drop_duplicates()[:2])


def sampled(case):
    """Check that the cases are about as frequent as in some compatible network."""
    frame, twin = learning.sample(case.net, 20_000, seed=0), case.twin().net
    counts = frame.value_counts(["top", "alarm", "valve"], normalize=True)
    for states, bounds in cn.query(twin, ["top", "alarm", "valve"], tol=1e-3).items():
        assert bounds.lower - 0.01 <= counts.get(states, 0) <= bounds.upper + 0.01
    return list(frame)


def completed(case):
    frame = cases().copy()
    frame.loc[0, "spare"] = None
    return learning.learn_completions(case.net, frame, s=200).probability(EVENT, decided(case))


def checked(case):
    """Tell whether statements just inside and outside the twin's bounds can hold."""
    most = cn.probability(case.twin().net, EVENT, {"top": "fail"}).upper
    lines = (f"P({TARGET}=fail | top=fail) >= {most + step}" for step in (-0.002, 0.002))
    return [elicitation.check(case.net, line).consistent for line in lines]


def perturbed(case):
    net = case.net.copy()
    if not net.decisions:
        net.set_table("drill", [0.5, 0.5])  # The twin of a decision is a set.
    return cn.perturb(net, 0.1, factors=MOVED)


def slopes(case):
    return sensitivity.parameter_sensitivity(case.net, EVENT, case.seen)


def repeated(case):
    net = cn.unroll(case.net, 2, {}, stationary=False)
    assert len(net.utilities) == 2 * len(case.net.utilities)
    seen = {f"{name}[2]": finding for name, finding in case.seen.items()}
    return cn.query(net, f"{TARGET}[2]", seen)


def exported(peer):
    def call(case):
        pytest.importorskip(peer)
        return getattr(io, f"from_{peer}")(getattr(io, f"to_{peer}")(case.net))

    return Cell(call, unchanged)


def outline(case):
    net = case.net
    return [(name, net.parents(name), type(net.variable(name)).__name__) for name in net.variables]


def questioned(case):
    io.write_questions(case.net, "ask.credal")
    blank = cn.read("ask.credal")
    assert (blank.decisions, [*blank.utilities]) == (case.net.decisions, [*case.net.utilities])
    return outline(case.on(blank))


def evidence_read(case):
    at = case.net.variables.index
    Path("seen.evid").write_text(f"2 {at('valve')} 1 {at('drill')} 1")
    return io.read_evidence("seen.evid", case.net)


def varied(case):
    found = sensitivity.finding_sensitivity(case.net, TARGET, case.seen | {"wear[0]": "ok"})
    return [each for each in found.to_dict()["findings"] if each["finding"] == "wear[0]"]


def narrowed(case):
    return cn.assess(case.net, "P(valve=stuck) <= 0.25")


def observations(case):
    return cn.what_to_observe(case.net, TARGET, case.seen, candidates=["top"])


FUNCTIONS = {
    "probability": witnessed,
    "query": asked(cn.query, [TARGET, "top"]),
    "expectation": asked(cn.expectation, TARGET, [3, 1]),
    "lower_expectation": asked(inference.lower_expectation, TARGET, [3, 1]),
    "marginals": asked(cn.marginals, variables=[TARGET, "top", "valve"]),
    "query_cases": lambda c: list(cn.query_cases(c.net, TARGET, [c.seen, {}])),
    "timeline": asked(cn.timeline, "wear"),
    "expected_total": asked(cn.expected_total, "wear", [1, 0], steps=[0, 1]),
    "effect": lambda c: cn.effect(treated(c).net, {"runs": "yes"}, {"oil": "yes"}, c.seen),
    "importance": lambda c: cn.importance(c.net, "alarm", variables=["spare"], tol=1e-5),
    "conservative_probability": asked(learning.conservative_probability, EVENT, missing="wear[0]"),
    "conservative_query": asked(learning.conservative_query, TARGET, missing="wear[0]"),
    "QueryProgram": lambda c: inference.QueryProgram(c.net, EVENT, c.seen).solve().value,
    "decide": bets(lambda c, utility: cn.decide(c.net, TARGET, c.seen, utility=utility).options),
    "decide_cases": bets(
        lambda c, utility: cn.decide_cases(c.net, TARGET, [c.seen], utility=utility)[0].options
    ),
    "what_to_observe": observations,
    "best_policy": Cell(lambda c: [cn.best_policy(staked(c), decided(c)).utility.lower], maximin),
    "expected_utility": Cell(
        fields(lambda c: cn.expected_utility(staked(c), POLICY, decided(c)), "lower", "upper"),
        lambda c: worth(c, [0, 1]),
    ),
    "follow": Cell(
        followed, lambda c: cn.probability(c.net, {"spare": "fail"} | EVENT, decided(c))
    ),
    "mode": lambda c: [
        cn.mode(c.net, c.seen).log_value,
        cn.mode(c.net, c.seen, variables=[TARGET, "top"], top=2).explanations,
    ],
    "mode_stability": asked(sensitivity.mode_stability),
    "map_robustness": asked(sensitivity.map_robustness, factors=MOVED),
    "map_robustness_cases": lambda c: sensitivity.map_robustness_cases(
        c.net, [c.seen], factors=MOVED
    ),
    "derivatives": fields(asked(inference.derivatives, EVENT), "value"),
    "parameter_sensitivity": lambda c: [slopes(c).derivative("wear[0]")],
    "posterior_curve": asked(sensitivity.posterior_curve, TARGET, epsilons=[0.1], factors=MOVED),
    "diagnosis_robustness": asked(sensitivity.diagnosis_robustness, TARGET, factors=MOVED),
    "finding_sensitivity": varied,
    "contaminate": lambda c: cn.contaminate(c.net, 0.1, variables=MOVED),
    "perturb": perturbed,
    "intervene": lambda c: cn.intervene(c.net, {"spare": "ok"}),
    "unroll": Cell(repeated, posterior),
    "assess": narrowed,
    "check": Cell(checked, lambda _: [True, False]),
    "combine": lambda c: elicitation.combine({"a": c.net, "b": narrowed(c)}),
    "maximum_entropy": lambda c: elicitation.maximum_entropy(c.net),
    "closest": lambda c: elicitation.closest(c.net, plant(precise=True).net),
    "what_to_ask": Cell(
        lambda c: elicitation.what_to_ask(c.net, EVENT, c.seen, top=1).bounds,
        asked(cn.probability, EVENT),
    ),
    "read_evidence": Cell(evidence_read, lambda c: {"valve": "leaky", "drill": "no"}),
    "write_questions": Cell(questioned, outline, on_twin=False),
    "sample": sampled,
    "learn": lambda c: cn.learn(c.net, cases(), s=200),
    "learn_completions": completed,
    "CredalNetworkClassifier": classified,
    "to_pgmpy": exported("pgmpy"),
    "to_pyagrum": exported("pyagrum"),
}


# Edits


def edit(*steps):
    def call(case):
        net = case.net.copy()
        for method, *arguments in steps:
            getattr(net, method)(*arguments)
        return net

    return call


def there_and_back(method, *names):
    """Rename every part that some kind mentions, save the model, and rename it back."""

    def call(case):
        net = edit(*[(method, *name, f"new {name[-1]}") for name in names])(case)
        cn.write(net, "renamed.credal")
        back = [(method, *name[:-1], f"new {name[-1]}", name[-1]) for name in names]
        return edit(*back)(case.on(cn.read("renamed.credal")))

    return Cell(call, unchanged)


def cut(case):
    net = case.net.copy()
    net.add_arc("wear[2]", "valve")
    net.remove_arc("wear[2]", "valve")
    net.remove_arc("wear[0]", TARGET)
    return net


def merged(case):
    net = case.net.copy()
    net.remove_state("valve", "leaky", into="ok")
    return net


def constrained(case):
    net = case.net.copy()
    net.constrain(net.p("valve", "stuck") <= 0.25)
    return net


def retracted(case):
    net = constrained(case)
    net.retract(net.p("valve", "stuck") <= 0.25)
    return net


def harmless(*steps):
    """Make edits that must leave every answer as it was."""
    return Cell(edit(*steps), unchanged)


def extended(method, *arguments):
    return harmless((method, "extra", *arguments))


def graded(case):
    net = case.net.copy()
    net.add_noisy_max("extra", {"top": {"fail": {"much": 0.5}}}, states=["much", "some", "none"])
    return net


METHODS = {
    "rename": there_and_back("rename", ["valve"], ["top"], ["drill"], ["alarm"], [TARGET]),
    "rename_state": there_and_back(
        "rename_state", ["valve", "stuck"], ["top", "fail"], ["drill", "yes"], [TARGET, "ok"]
    ),
    "add_arc": edit(("add_arc", "valve", "spare"), ("add_arc", "spare", "wear[2]")),
    "remove_arc": cut,
    "add_state": edit(("add_state", "call", "maybe"), ("add_state", "wear[0]", "new")),
    "remove_state": merged,
    "remove_variable": edit(
        ("add_variable", "extra", ["a", "b"]),
        ("add_arc", "extra", "valve"),
        ("remove_variable", "extra"),
    ),
    "set_table": edit(("set_table", "spare", [0.25, 0.75])),
    "set_intervals": edit(("set_intervals", "spare", 0.25, 0.35)),
    "set_vertices": edit(("set_vertices", "spare", [[0.25, 0.75], [0.35, 0.65]])),
    "set_constraints": edit(("set_constraints", "spare", [[1, 0], [-1, 0]], [0.35, -0.25])),
    "constrain": constrained,
    "retract": Cell(retracted, unchanged),
    "add_variable": extended("add_variable", ["a", "b"], ["top", "drill"]),
    "add_gate": extended("add_gate", "or", {"top": "fail", "drill": "yes"}),
    "add_noisy_or": extended("add_noisy_or", {"top": {"fail": 0.5}, "drill": {"yes": 0.5}}),
    "add_noisy_max": Cell(graded, unchanged),
    "add_parameter": extended("add_parameter"),
    "set_parameter": harmless(("add_parameter", "extra"), ("set_parameter", "extra", 0.1, 0.2)),
    "set_strength": harmless(
        ("add_noisy_or", "extra", {"top": {"fail": 0.5}}), ("set_strength", "extra", 0.1)
    ),
    "add_decision": harmless(
        ("add_decision", "extra", ["a", "b"], ["top"]), ("remove_variable", "extra")
    ),
    "add_utility": harmless(
        ("add_utility", "extra", ["top"], [1, 2]), ("remove_variable", "extra")
    ),
    "set_utility": harmless(
        ("add_utility", "extra", ["top"]),
        ("set_utility", "extra", [1, 2]),
        ("remove_variable", "extra"),
    ),
    "copy": Cell(lambda c: c.net.copy(), unchanged),
    "tabulated": Cell(lambda c: c.net.tabulated(), unchanged),
    "intervals": lambda c: [c.net.intervals(name) for name in ("valve", "top", "alarm", "drill")],
    "vertices": lambda c: [
        sorted(c.net.vertices(*row).round(6).tolist())
        for row in [
            ("valve",),
            ("drill",),
            ("alarm", {"top": "fail", "drill": "no"}),
            (TARGET, {"wear[0]": "ok"}),
        ]
    ],
    "table": lambda c: [c.net.table(name) for name in ("valve", "top", "alarm", "drill")],
    "constraints": lambda c: c.net.constraints().labels,
    "_repr_html_": mentions(lambda c: c.net._repr_html_()),
}


# Files


def round_trip(format):
    def call(case):
        path = f"saved{(FORMATS[format].extensions or ['.uai'])[0]}"
        cn.write(case.net, path, format=format)
        net = cn.read(path)
        if "names" not in FORMATS[format].keeps:
            for number, name in zip(net.variables, case.net.variables, strict=True):
                net.rename(number, name)
                for digit, state in zip(net.states(name), case.net.states(name), strict=True):
                    net.rename_state(name, digit, state)
        elif net.variables != case.net.variables:  # The format has no brackets in its names.
            for name in net.variables:
                if (old := re.sub(r"_(\d)_?$", r"[\1]", name)) != name:
                    net.rename(name, old)
        return net

    return Cell(call, unchanged)


FILES = {name: round_trip(name) for name, format in FORMATS.items() if format.writer}


# Pictures


def drawn(picture, result=None):
    """Draw a result, and return where its lines and bars are."""

    def call(case):
        axes = Figure().subplots()
        picture(*result(case), ax=axes)
        shapes = [line.get_xydata() for line in axes.lines]
        shapes += [p.get_patch_transform().transform(p.get_path().vertices) for p in axes.patches]
        return shapes + [path.vertices for each in axes.collections for path in each.get_paths()]

    return call


def of(name):
    return lambda c: [FUNCTIONS[name](c)]


def shows(text, digits):
    """Check that a text has the bounds of the twin."""
    return Cell(
        lambda c: bounds_text(posterior(c.twin())["fail"], digits) in text(c),
        lambda _: True,
    )


def reported(request):
    """Return the posterior of what a request hands to `plot.report`, which has its own row."""

    def call(case):
        with mock.patch.object(plot, "report", return_value=any_report()) as report:
            request(case)
        return cn.query(*report.call_args.args)

    return Cell(call, posterior)


@cache
def any_report():
    return plot.report(plant(precise=True).net, "spare")


def network_text(case):
    axes = plot.network(case.net, case.seen, target=TARGET, ax=Figure().subplots())
    return " ".join(text.get_text() for text in axes.texts)


PICTURES = {
    "network": shows(network_text, 2),
    "credal_set": drawn(plot.credal_set, lambda c: (c.net, "valve")),
    "posterior": drawn(plot.posterior, lambda c: [posterior(c)]),
    "timeline": drawn(plot.timeline, of("timeline")),
    "importance": drawn(plot.importance, of("importance")),
    "candidates": drawn(plot.candidates, of("what_to_observe")),
    "epsilon_curve": drawn(plot.epsilon_curve, of("posterior_curve")),
    "tornado": drawn(plot.tornado, lambda c: [slopes(c).tornado(top=1, factors=[TARGET])]),
    "report": shows(lambda c: html.unescape(plot.report(c.net, TARGET, c.seen, top=1).html), 4),
}


# Commands


def given(seen):
    def text(finding):
        if isinstance(finding, str):
            return finding
        return ",".join(f"{s}:{'..'.join(map(str, np.ravel(v)))}" for s, v in finding.items())

    return " ".join(f"--given {name}={text(finding)}" for name, finding in seen.items())


def command(line, then=None):
    def call(case):
        cn.write(case.net, "model.json")
        if "cases.csv" in line:
            cases().to_csv("cases.csv", index=False)
        out, err = StringIO(), StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([*line.replace("SEEN", given(case.seen)).split(), "--json"])
        assert status in (0, 1), err.getvalue()
        if status:
            raise cn.CredalError(err.getvalue())
        return then(json.loads(out.getvalue())) if then else json.loads(out.getvalue())

    return call


def decided_by_command(case, utility):
    rows = (f"{action},{fail},{ok}\n" for action, (fail, ok) in utility.items())
    Path("utility.csv").write_text("".join(["action,fail,ok\n", *rows]))
    return command(f"decide model.json --target {TARGET} --utility utility.csv SEEN")(case)[
        "options"
    ]


def written(_):
    return cn.read("out.json")


FACTORS = " ".join(f"--factor {name}" for name in MOVED)
COMMANDS = {
    "query": command(f"query model.json --target {TARGET} SEEN"),
    "decide": bets(decided_by_command),
    "observe": command(f"observe model.json --target {TARGET} --candidate top SEEN"),
    "importance": command("importance model.json --target alarm --variable spare --tol 1e-5"),
    "effect": lambda c: command("effect model.json --target runs=yes --do oil=yes SEEN")(
        treated(c)
    ),
    "timeline": command("timeline model.json --target wear SEEN"),
    "policy": Cell(
        lambda c: command(
            "policy model.json SEEN --given drill=no", lambda r: [r["utility"]["lower"]]
        )(c.on(staked(c))),
        maximin,
    ),
    "robustness": command(f"robustness model.json {FACTORS} SEEN"),
    "sensitivity": command(f"sensitivity model.json --target {TARGET}=fail --factor wear[0] SEEN"),
    "report": reported(command(f"report model.json --target {TARGET} --output out.html SEEN")),
    "questions": Cell(
        command(
            f"questions model.json --target {TARGET}=fail --top 1 SEEN",
            itemgetter("lower", "upper"),
        ),
        fields(asked(cn.probability, EVENT), "lower", "upper"),
    ),
    "check": Cell(command("check model.json --output out.json", written), unchanged),
    "convert": Cell(command("convert model.json out.json", written), unchanged),
    "info": mentions(command("info model.json", json.dumps)),
    "learn": command("learn cases.csv --structure model.json --s 200 --output out.json", written),
    "classify": command(f"classify cases.csv --target {TARGET} --network model.json --folds 2"),
}


# The workbench


def sent(evidence):
    return json.loads(json.dumps(evidence))


def opened(case, *actions):
    cn.write(case.net, "model.json")
    session = Session(Origin.of_file(Path("model.json")))
    asking = [
        ("observe", {"evidence": sent(case.seen)}),
        ("aim", {"target": TARGET}),
    ]
    for action, arguments in [*asking, *actions]:
        session.act(action, arguments)
        assert not views.state(session)["faults"]
    return session


def work(kind, about=""):
    return lambda c: list(routes._WORK[kind](opened(c).step, about))


def action(name, /, **arguments):
    return lambda c: opened(c, (name, arguments)).step.network


def bars(case):
    step = opened(case).step
    next(each for each in routes._WORK["bars"](step, "") if "round" in each)
    return [(each["lower"], each["upper"]) for each in step.bars[TARGET]["states"]]


def greatest_gain(case):
    ranking = elicitation.what_to_ask(case.net, EVENT, case.seen, top=1)
    return ranking.narrowing_text(ranking.priorities[0].best_case)


def worth_of_top(case):
    """Return the most that observing one variable is worth. The others are not asked about."""
    only_top = partial(cn.what_to_observe, candidates=["top"])
    with mock.patch.object(inference, "what_to_observe", only_top):
        rows = work("observations")(case)[-1]["rows"]
    return float(rows[0][1].split()[-1]) if rows else 0.0


def planned(case):
    session = opened(case.on(staked(case)), ("observe", {"evidence": sent(decided(case))}))
    return next(routes._WORK["policy"](session.step, ""))["title"]


def widened(*actions):
    return Cell(
        lambda c: opened(c, ("widen", {"epsilon": 0.05}), *actions).step.network,
        lambda c: cn.contaminate(c.net, 0.05),
        on_twin=False,
    )


def typed(case, line):
    session = opened(case)
    session.act("write", {"text": f"{session.step.document.text}{line}\n"})
    return session


def repaired(case):
    session = typed(case, "P(spare=fail) >= 0.5")
    session.act("repair", {})
    return session.step.document.sound_network()


def downloaded(case):
    Path("copy.credal").write_text(opened(case).act("download", {"format": "credal"})["text"])
    return cn.read("copy.credal")


def saved(case):
    opened(case, ("answer", ANSWER), ("save", {}))
    return cn.read("model.json")


ANSWER = {"statement": "P(valve=stuck)", "answer": "0% to 25%"}
WORKBENCH = {
    "bars": bars,
    "table": lambda c: [work("table", name)(c) for name in ("valve", TARGET)],
    "questions": Cell(
        lambda c: work("questions")(c)[0]["rows"][0]["gain"], greatest_gain, on_twin=False
    ),
    "observations": Cell(
        worth_of_top,
        lambda c: float(bounds_text(observations(c)["top"].value, 4).split()[-1]),
        on_twin=False,
    ),
    "policy": Cell(
        planned, lambda c: cn.best_policy(staked(c), decided(c), top=1).view().title, on_twin=False
    ),
    "utilities": lambda c: work("utilities")(c.on(staked(c)))[0]["utilities"][-1],
    "review": lambda c: [work("review")(c)[0][key] for key in ("isDecided", "redundant")],
    "critical": Cell(
        lambda c: work("critical")(c)[0]["lower"],
        lambda c: sensitivity.diagnosis_robustness(c.net, TARGET, c.seen, "contamination").lower,
        on_twin=False,
    ),
    "report": reported(work("report")),
    "widen": widened(),
    "keep_widened": widened(("keep_widened", {})),
    "answer": Cell(action("answer", **ANSWER), constrained),
    "write": Cell(lambda c: typed(c, "P(valve=stuck) <= 0.25").step.network, constrained),
    "repair": repaired,
    "reopen": Cell(lambda c: opened(c, ("answer", ANSWER), ("reopen", {})).step.network, unchanged),
    "declare": Cell(action("declare", name="extra", states=["a", "b"], parents=["top"]), unchanged),
    "spell_out": Cell(action("spell_out"), unchanged),
    "save": Cell(saved, constrained),
    "download": Cell(downloaded, unchanged),
}

SECTIONS = {
    "Functions": FUNCTIONS,
    "Methods of a network": METHODS,
    "Formats": FILES,
    "Pictures": PICTURES,
    "Commands": COMMANDS,
    "The workbench": WORKBENCH,
}
CELLS = {
    (section, name): each if isinstance(each, Cell) else Cell(each)
    for section, cells in SECTIONS.items()
    for name, each in cells.items()
}
