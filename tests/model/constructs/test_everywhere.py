"""Every public function honours gates, noisy causes and parameters, or refuses with the reason."""

import inspect
import json

import numpy as np
import pytest

import credalnet as cn
from credalnet import elicitation, inference, io, learning, plot, sensitivity
from credalnet.classifiers import CredalNetworkClassifier

EVENT, SEEN = {"pump": "fail"}, {"alarm": "on"}


def plant(form):
    """Return a small plant, in which `form` says what is uncertain."""
    net = cn.CredalNetwork({name: ["fail", "ok"] for name in ("pump", "spare", "valve")})
    rate = net.add_parameter("rate", 0.2, 0.3 if form == "parameter" else 0.2)
    net.set_table("pump", [rate, 1 - rate])
    net.set_table("spare", [rate, 1 - rate])
    net.set_intervals("valve", 0.1, 0.15 if form == "table" else 0.1)
    net.add_gate("top", 2, dict.fromkeys(net.variables, "fail"), ["fail", "ok"])
    causes = {"top": {"fail": (0.8, 0.9 if form == "strength" else 0.8)}, "valve": {"fail": 0.3}}
    net.add_noisy_or("alarm", causes, 0.05, ["on", "off"])
    return net


def cases():
    return learning.sample(plant("precise").tabulated(), 200, seed=1)


def twice(net):
    return cn.unroll(net, 2, {}, stationary=False)


def saved(ending, **options):
    def run(net):
        cn.write(net, f"plant.{ending}", **options)
        return cn.probability(cn.read(f"plant.{ending}"), EVENT, SEEN)

    return run


def staked(net):
    """Make a network an influence diagram, whose decision bears on nothing else."""
    net = net.copy()
    net.add_decision("act", ["go", "stay"], ["alarm"])
    net.add_utility("loss", ["act", "top"], [[-2, -1], [(-10, -5), 0]])
    return net


def drawn(axes):
    axes.figure.canvas.draw()
    return repr(axes.findobj())


FORMS = ["precise", "table", "strength", "parameter"]
TABLES = "full tables"
PRECISE = "precise"
UNCERTAIN = {"table": PRECISE, "strength": PRECISE, "parameter": PRECISE}
UNTABLED = {"strength": TABLES, "parameter": TABLES}
LINKED = {"parameter": "a parameter links it"}


def always(reason):
    return dict.fromkeys(FORMS, reason)


# Each call, whether full tables must give the same result, and the forms that it refuses.
CALLS = {
    "probability": (lambda n: cn.probability(n, EVENT, {"alarm": {"on": 2, "off": 1}}), True, {}),
    "query": (lambda n: cn.query(n, ["pump", "top"], SEEN), True, {}),
    "expectation": (lambda n: cn.expectation(n, "top", [3, 1], SEEN), True, {}),
    "lower_expectation": (lambda n: inference.lower_expectation(n, "top", [3, 1]), True, {}),
    "marginals": (lambda n: cn.marginals(n, SEEN), True, {}),
    "decide": (lambda n: cn.decide(n, ["top", "valve"], SEEN).options, True, {}),
    "what_to_observe": (
        lambda n: [
            (each.name, each.can_change, each.value)
            for each in cn.what_to_observe(n, "pump", SEEN, candidates=["spare", "top"]).values()
        ],
        True,
        {},
    ),
    "query_cases": (lambda n: cn.query_cases(n, "top", [SEEN, {}]), True, {}),
    "decide_cases": (lambda n: [d.options for d in cn.decide_cases(n, "top", [SEEN])], True, {}),
    "mode": (lambda n: (cn.mode(n, SEEN), cn.mode(n, SEEN, variables=["top"])), True, UNCERTAIN),
    "QueryProgram": (
        lambda n: inference.QueryProgram(n, EVENT, SEEN).solve().value,
        True,
        {"parameter": "link"},
    ),
    "derivatives": (lambda n: inference.derivatives(n, EVENT, SEEN).value, True, UNCERTAIN),
    "conservative_probability": (
        lambda n: learning.conservative_probability(n, EVENT, SEEN, missing=["valve", "top"]),
        True,
        {},
    ),
    "conservative_query": (
        lambda n: learning.conservative_query(n, "spare", missing="alarm"),
        True,
        {},
    ),
    "sample": (lambda n: list(learning.sample(n, 5, seed=0)), True, {}),
    "learn": (lambda n: cn.learn(n, cases()), False, always("cannot be counted")),
    "learn_completions": (
        lambda n: learning.learn_completions(n, cases()),
        False,
        always("cannot be counted"),
    ),
    "classifier": (
        lambda n: (
            CredalNetworkClassifier(network=n)
            .fit(cases()[["alarm"]], cases()["pump"])
            .predict(cases()[["alarm"]])
            .tolist()
        ),
        True,
        {},
    ),
    "contaminate": (lambda n: cn.query(cn.contaminate(n, 0.01), "top"), False, LINKED),
    "perturb": (lambda n: cn.query(cn.perturb(n, 0.01), "alarm"), False, UNCERTAIN),
    "intervene": (
        lambda n: cn.query(cn.intervene(n, {"top": "ok", "pump": "ok"}), "spare", SEEN),
        True,
        {},
    ),
    "effect": (lambda n: cn.effect(n, SEEN, {"pump": "fail"}, versus={"pump": "ok"}), True, {}),
    "best_policy": (lambda n: cn.best_policy(staked(n)).utility, True, {}),
    "expected_utility": (lambda n: cn.expected_utility(staked(n), {"act": "stay"}), True, {}),
    "follow": (
        lambda n: cn.query(cn.follow(staked(n), {"act": {"on": "go", "off": "stay"}}), "act"),
        True,
        {},
    ),
    "importance": (lambda n: cn.importance(n, "top", tol=1e-6), True, {}),
    "timeline": (lambda n: cn.timeline(twice(n), "alarm"), True, {}),
    "expected_total": (lambda n: cn.expected_total(twice(n), "alarm", [1, 0]), True, {}),
    "unroll": (lambda n: cn.query(twice(n), "alarm[2]"), True, {}),
    "posterior_curve": (
        lambda n: sensitivity.posterior_curve(n, "top", SEEN, epsilons=[0.1]),
        False,
        UNCERTAIN,
    ),
    "diagnosis_robustness": (
        lambda n: sensitivity.diagnosis_robustness(n, "top", SEEN),
        False,
        UNCERTAIN,
    ),
    "parameter_sensitivity": (
        lambda n: sensitivity.parameter_sensitivity(n, EVENT, SEEN),
        False,
        {},
    ),
    "smallest_changes": (
        lambda n: [
            sensitivity.parameter_sensitivity(n, EVENT, SEEN).smallest_changes(
                at_least=0.6, within=w
            )
            for w in ("entry", "table")
        ],
        False,
        UNCERTAIN,
    ),
    "finding_sensitivity": (lambda n: sensitivity.finding_sensitivity(n, "top", SEEN), True, {}),
    "map_robustness": (
        lambda n: ((r := sensitivity.map_robustness(n, SEEN)), r.scores()),
        False,
        UNCERTAIN | UNTABLED,
    ),
    "map_robustness_cases": (
        lambda n: sensitivity.map_robustness_cases(n, [SEEN]),
        False,
        UNCERTAIN | UNTABLED,
    ),
    "mode_stability": (lambda n: sensitivity.mode_stability(n, SEEN).mode, True, UNTABLED),
    "assess": (lambda n: cn.query(cn.assess(n, "P(valve=fail) <= 0.12"), "top"), True, {}),
    "check": (lambda n: elicitation.check(n), False, {}),
    "combine": (
        lambda n: [
            cn.query(elicitation.combine({"a": n, "b": n}, how), "alarm")
            for how in ("conjunction", "hull")
        ],
        True,
        {},
    ),
    "maximum_entropy": (lambda n: cn.query(elicitation.maximum_entropy(n), "alarm"), True, {}),
    "closest": (lambda n: elicitation.closest(n, plant("precise")), False, always(TABLES)),
    "what_to_ask": (lambda n: elicitation.what_to_ask(n, {"alarm": "on"}), False, {}),
    "write_questions": (
        lambda n: (io.write_questions(n, "ask.credal"), cn.read("ask.credal")),
        False,
        {},
    ),
    "write": (saved("json"), True, {}),
    "write .credal": (saved("credal"), True, {}),
    "write .bif": (saved("bif"), True, UNCERTAIN | UNTABLED),
    "write .xml": (saved("xml"), True, UNCERTAIN | UNTABLED),
    "write .uai": (lambda n: cn.write(n, "plant.uai", format="h-credal"), False, UNTABLED),
    "to_pgmpy": (
        lambda n: io.to_pgmpy(n).get_cpds("alarm").values.tolist(),
        True,
        UNCERTAIN | UNTABLED,
    ),
    "to_pyagrum": (lambda n: type(io.to_pyagrum(n)).__name__, True, UNTABLED),
    "constraints": (lambda n: n.constraints().labels, True, UNTABLED),
    "display": (lambda n: n._repr_html_(), False, {}),
    "network": (lambda n: drawn(plot.network(n, SEEN)), False, {}),
    "credal_set": (lambda n: plot.credal_set(n, "alarm"), False, always("needs 3 states")),
    "report": (lambda n: plot.report(n, "top", SEEN).html, False, {}),
}

SLOW = {"report", "network"}
"""These are tried on two forms only."""


def leaves(result):
    """List the texts and numbers of a result."""
    if hasattr(result, "to_dict"):
        result = json.loads(json.dumps(result.to_dict()))
    if isinstance(result, dict):
        result = list(result.items())
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in leaves(item)]
    return [result]


@pytest.mark.filterwarnings("ignore::credalnet.FormatWarning")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CALLS)
def test_a_function_honours_the_constructs_or_refuses(name, form, tmp_path, monkeypatch):
    if name in SLOW and form in ("table", "strength"):
        return
    if name.startswith("to_"):
        pytest.importorskip(name.removeprefix("to_"))
    monkeypatch.chdir(tmp_path)
    (call, is_comparable, refusals), net = CALLS[name], plant(form)
    if form in refusals:
        with pytest.raises(cn.CredalError, match=refusals[form]) as refusal:
            call(net)
        assert "\0" not in str(refusal.value) and "\\x00" not in str(refusal.value)
        return
    result = call(net)
    text = f"{result} {leaves(result)} {[path.read_text() for path in tmp_path.iterdir()]}"
    assert not any(mark in text for mark in ("\0", "\\x00", "\\u0000"))
    if is_comparable and form in ("precise", "table"):
        assert leaves(result) == pytest.approx(leaves(call(net.tabulated())), abs=1e-5)


HONOURING = {
    *("probability", "query", "expectation", "lower_expectation", "marginals", "effect"),
    *("best_policy", "expected_utility"),
    *("query_cases", "decide_cases", "finding_sensitivity", "assess", "write", "write .credal"),
}
"""These give with a statement on an event what they give with a linear one that says the same."""

UNCOMPARED = {
    *("check", "display", "write_questions", "what_to_ask", "what_to_observe", "network", "report"),
    *("decide", "follow"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_honours_statements_on_events_or_refuses(name, tmp_path, monkeypatch):
    if name.startswith("to_"):
        pytest.importorskip(name.removeprefix("to_"))
    monkeypatch.chdir(tmp_path)
    call, net, linear = CALLS[name][0], plant("table"), plant("table")
    net.constrain(net.p({"pump": "fail", "valve": "fail"}) >= 0.022)
    linear.constrain(linear.p("valve", "fail") >= 0.11)
    if name in UNCOMPARED:
        assert "\0" not in str(call(net))
    elif name in HONOURING:
        assert leaves(call(net)) == pytest.approx(leaves(call(linear)), abs=1e-3)
    else:
        with pytest.raises(cn.CredalError):
            call(net)


def test_the_table_has_every_function_that_takes_a_network():
    takers = {
        name
        for package in (cn, elicitation, inference, io, learning, plot, sensitivity)
        for name in package.__all__
        if inspect.isfunction(function := getattr(package, name))
        and {"network", "model", "tree"} & {*list(inspect.signature(function).parameters)[:1]}
    }
    assert takers - {"from_pgmpy", "from_pyagrum"} <= CALLS.keys()


def test_perturbations_move_strengths_and_leave_logic():
    wide = cn.contaminate(plant("precise"), 0.1)
    assert wide.table("top")[0, 0, 1].tolist() == [1, 0]
    assert wide.strengths("alarm")["strength(alarm=on | top=fail)"] == pytest.approx((0.72, 0.82))
    assert wide.intervals("pump")[0][0] == pytest.approx(0.18)
    quiet = cn.probability(wide, {"alarm": "on"}, {"top": "ok", "valve": "ok"})
    assert (quiet.lower, quiet.upper) == pytest.approx((0.045, 0.145))
    with pytest.raises(cn.ModelError, match="'top' is a gate"):
        cn.contaminate(wide, 0.1, variables=["top"])


@pytest.mark.parametrize(
    ("form", "label"), [("parameter", "rate"), ("strength", "strength(alarm | top=fail)")]
)
def test_the_ranking_asks_for_parameters_and_strengths(form, label):
    (priority,) = elicitation.what_to_ask(plant(form), {"alarm": "on"}).priorities
    bounds = cn.probability(plant(form), {"alarm": "on"})
    assert priority.label == label
    assert priority.best_case == pytest.approx(bounds.upper - bounds.lower, rel=1e-2)


def test_the_tornado_and_the_changes_speak_of_parameters_and_strengths():
    bounds = cn.probability(plant("parameter"), SEEN)
    (bar,) = sensitivity.parameter_sensitivity(plant("parameter"), SEEN).tornado()
    assert bar.entry == "rate"
    assert (bar.at_low, bar.at_high) == pytest.approx((bounds.lower, bounds.upper), abs=1e-5)
    slopes = sensitivity.parameter_sensitivity(plant("precise"), SEEN)
    change = slopes.smallest_changes(at_least=0.2, factors=["alarm"])[0]
    assert change.variable == "alarm" and change.sentence.startswith("Raise leak(alarm=on)")
    assert cn.probability(change.network, SEEN).lower == pytest.approx(0.2)
    with pytest.raises(cn.ModelError, match="'top' is a gate"):
        slopes.derivative("top")


def test_samples_obey_the_rules():
    frame = learning.sample(plant("parameter"), 4000, seed=0)
    failures = (frame[["pump", "spare", "valve"]] == "fail").sum(axis=1)
    assert ((failures >= 2) == (frame["top"] == "fail")).all()
    quiet = frame[(frame["top"] == "ok") & (frame["valve"] == "ok")]
    assert (quiet["alarm"] == "on").mean() == pytest.approx(0.05, abs=0.015)


def test_learning_keeps_gates_and_narrows_parameters():
    net = plant("parameter")
    net.remove_variable("alarm")
    net.set_table("valve", [None, None])
    frame = cases().assign(spare=lambda frame: frame["pump"])
    learnt = cn.learn(net, frame, s=20)
    failed = (frame["pump"] == "fail").sum()
    expected = np.clip([failed / 220, (failed + 20) / 220], 0.2, 0.3)
    assert learnt.parameters["rate"] == pytest.approx(tuple(expected))
    assert learnt.variable("top").wording == "at least 2"
    assert len(learning.learn_completions(net, frame, s=20).to_frame()) == 6


NEEDS_A_POLICY = {"mode", "derivatives", "posterior_curve", "diagnosis_robustness"}
NEEDS_A_POLICY |= {"parameter_sensitivity", "smallest_changes", "map_robustness"}
NEEDS_A_POLICY |= {"map_robustness_cases"}
NO_DIAGRAMS = {"write .bif", "write .xml", "write .uai", "to_pgmpy", "to_pyagrum"}
OTHERWISE_TESTED = {"best_policy", "expected_utility", "follow", "closest", "credal_set", *SLOW}


@pytest.mark.filterwarnings("ignore::credalnet.FormatWarning")
@pytest.mark.parametrize(
    "name", [n for n in CALLS if n not in OTHERWISE_TESTED and "learn" not in n]
)
def test_a_function_honours_a_diagram_or_refuses(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call, diagram = CALLS[name][0], staked(plant("precise"))
    if name in NEEDS_A_POLICY | NO_DIAGRAMS:
        with pytest.raises(cn.CredalError, match=r"\bact\b|'loss'"):
            call(diagram)
    elif isinstance(result := call(diagram), cn.Bounds | cn.Posterior):
        assert leaves(result) == pytest.approx(leaves(call(plant("precise"))), abs=1e-5)
