"""Every function and command

Each public function, estimator and command runs on seeded random inputs of two sizes, which
nothing was tuned to. The large input is ten times a usual one.

| Input | Small | Large |
| --- | --- | --- |
| Network: 2 or 3 states, 1 or 2 parents among the last ten variables, epsilon 0.02 | 10 variables | 300 |
| Table of cases: a column for each variable, 2% gaps | 1,000 rows | 30,000 |
| Judgements | 100 sentences | 3,000 |
| Labelled data: 10 measurements, 3 classes | 300 rows | 9,000 |
| Each of two samples | 100 values | 3,000 |

A query has three observations, two of them at the far end of the network. A search has a time
limit of 1 s (0.05 s for each distinct case or epsilon); "limit" marks an answer that was not
exact by then. An estimator is fitted and applied to the same rows, and a picture is drawn and
rendered. Every call has run once before, so imports and compilation are not in its time. A command
is a whole process, with Python's bytecode and numba's code already cached.

The last table has a network's methods, and the kinds of model and question that have no function
of their own. An edit works on a copy, at the middle variable. The statements are on the marginals
of a tenth of the variables, from the fifth on, since the last ones of the large network have more
ancestors than statements may. A gate or a noisy-OR has as many causes as the network has variables,
and those share one parameter.
"""  # noqa: E501

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import credalnet as cn
from benchmarks._inputs import Inputs
from benchmarks._risk_models import maintenance, wear
from benchmarks._support import duration, median_seconds, table, timed
from credalnet import classifiers, elicitation, inference, io, learning, plot, sensitivity, stats

SMALL, LARGE = 10, 300
LIMIT: dict[str, Any] = {"time_limit": 1}
PER_CASE: dict[str, Any] = {"time_limit": 0.05}

Call = Callable[[Any, Inputs], object]
"""Given the function or class that is timed, and the inputs."""


def on_target(function, i):
    return function(i.network, i.target, i.evidence, **LIMIT)


def on_event(function, i):
    return function(i.network, i.event, i.evidence, **LIMIT)


def on_values(function, i):
    return function(
        i.network, i.target, range(len(i.network.states(i.target))), i.evidence, **LIMIT
    )


def on_idleness(function, i):
    diagram = maintenance(i.size, 0.05)
    return function(diagram, dict.fromkeys(diagram.decisions, "no"))


def on_cases(function, i):
    return function(i.network, i.target, i.cases, **PER_CASE)


def on_costly_sets(f, i):
    return on_sets(partial(f, costs=1 - np.eye(len(i.naive.classes_))), i)


def on_sets(function, i):
    return function(i.y, i.evaluation.sets, i.evaluation.classes)


def fit_and_predict(estimator, i):
    return estimator().fit(i.X, i.y).predict_set(i.X)


def fit_and_transform(estimator, i):
    return estimator().fit(i.X, i.X["f0"] > 0).transform(i.X)


def fit_a_conjunction(estimator, i):
    X = (i.X > 0).astype(int)
    return estimator().fit(X, X["f0"] & X["f1"]).predict_set(X)


def build_network(kind, i):
    network = kind()
    for name in i.network.variables:
        network.add_variable(name, i.network.states(name), i.network.parents(name))
        network.set_intervals(name, *i.network.intervals(name))
    return network.constraints()


def build_field(kind, i):
    field = kind({name: i.precise.states(name) for name in i.precise.variables})
    for name in i.precise.variables:
        field.add_factor([*i.precise.parents(name), name], i.precise.table(name))


def rendered(arguments: Callable[[Inputs], tuple], **options: Any) -> Call:
    def call(function, i):
        figure = function(*arguments(i), **options).figure
        figure.savefig(BytesIO(), format="svg")
        plt.close(figure)

    return call


CALLS: dict[Any, Call] = {
    cn.CredalNetwork: build_network,
    cn.MarkovRandomField: build_field,
    cn.contaminate: lambda f, i: f(i.precise, 0.1),
    cn.perturb: lambda f, i: f(i.precise, 0.1),
    cn.intervene: lambda f, i: f(i.network, {"v1": "a"}),
    cn.unroll: lambda f, i: f(i.network, 10, {}, stationary=False),
    cn.probability: on_event,
    cn.query: on_target,
    cn.decide: on_target,
    cn.expectation: on_values,
    inference.lower_expectation: on_values,
    cn.marginals: lambda f, i: f(i.network, **LIMIT),
    cn.what_to_observe: lambda f, i: f(i.network, i.target, i.evidence, **LIMIT),
    cn.best_policy: lambda f, i: f(maintenance(i.size, 0.05), **LIMIT),
    cn.expected_utility: on_idleness,
    cn.follow: on_idleness,
    cn.effect: lambda f, i: f(i.network, i.event, {"v0": "a"}, **LIMIT),
    cn.timeline: lambda f, i: f(wear(i.size), "wear", **LIMIT),
    cn.expected_total: lambda f, i: f(wear(i.size), "wear", "failed", **LIMIT),
    cn.importance: lambda f, i: f(
        cn.read_fault_tree(i.folder / "tree.xml", error_factor=3), **LIMIT
    ),
    cn.read_fault_tree: lambda f, i: f(i.folder / "tree.xml", error_factor=3),
    cn.query_cases: on_cases,
    cn.decide_cases: on_cases,
    cn.mode: lambda f, i: f(i.precise, i.evidence, **LIMIT),
    inference.derivatives: lambda f, i: f(i.precise, i.event, i.evidence),
    inference.QueryProgram: lambda f, i: f(i.network, {"v9": "a"}, {"v1": "b"}),
    cn.example: lambda f, i: f("asia"),
    cn.read: lambda f, i: f(i.folder / "network.json"),
    cn.write: lambda f, i: f(i.network, i.folder / "written.json"),
    cn.read_table: lambda f, i: f(i.folder / "cases.csv"),
    io.write_table: lambda f, i: f(i.frame, i.folder / "written.csv"),
    io.read_evidence: lambda f, i: f(i.folder / "all.evid", i.network),
    io.read_judgements: lambda f, i: f(i.folder / "expert.credal"),
    io.write_questions: lambda f, i: f(i.network, i.folder / "questions.xlsx"),
    io.to_pgmpy: lambda f, i: f(i.precise),
    io.from_pgmpy: lambda f, i: f(i.pgmpy),
    io.to_pyagrum: lambda f, i: f(i.precise),
    io.from_pyagrum: lambda f, i: f(i.pyagrum),
    cn.assess: lambda f, i: f(cn.CredalNetwork(), i.lines),
    elicitation.check: lambda f, i: f(cn.CredalNetwork(), i.lines),
    elicitation.what_to_ask: on_event,
    elicitation.combine: lambda f, i: f({"physician": i.network, "radiologist": i.precise}, "hull"),
    elicitation.maximum_entropy: lambda f, i: f(i.elicited),
    elicitation.closest: lambda f, i: f(i.network, i.precise),
    cn.learn: lambda f, i: f(i.precise.graph(), i.frame),
    learning.learn_completions: lambda f, i: f(i.precise.graph(), i.few_gaps),
    learning.chow_liu: lambda f, i: f(i.frame),
    learning.sample: lambda f, i: f(i.network, len(i.frame), seed=0),
    learning.conservative_probability: lambda f, i: f(
        i.network, i.event, i.evidence, missing=["v2", "v3"], **LIMIT
    ),
    learning.conservative_query: lambda f, i: f(
        i.network, i.target, i.evidence, missing=["v2", "v3"], **LIMIT
    ),
    sensitivity.map_robustness: lambda f, i: f(i.precise, i.evidence, **LIMIT),
    sensitivity.map_robustness_cases: lambda f, i: f(i.precise, i.cases, **PER_CASE),
    sensitivity.mode_stability: lambda f, i: f(i.network, i.evidence, **LIMIT),
    sensitivity.diagnosis_robustness: lambda f, i: f(i.precise, i.target, i.evidence, **LIMIT),
    sensitivity.finding_sensitivity: lambda f, i: f(i.network, i.target, i.evidence, **LIMIT),
    sensitivity.posterior_curve: lambda f, i: f(i.precise, i.target, i.evidence, **PER_CASE),
    sensitivity.parameter_sensitivity: lambda f, i: f(i.precise, i.event, i.evidence).tornado(),
    classifiers.NaiveCredalClassifier: fit_and_predict,
    classifiers.LikelihoodCredalClassifier: fit_and_predict,
    classifiers.SequentialCredalClassifier: fit_and_predict,
    classifiers.LazyCredalClassifier: fit_and_predict,
    classifiers.CredalTAN: fit_and_predict,
    classifiers.CredalModelAveraging: fit_and_predict,
    classifiers.CredalAODE: fit_and_predict,
    classifiers.CredalNetworkClassifier: fit_and_predict,
    classifiers.CalibratedCredalClassifier: lambda f, i: f(i.naive).fit(i.X, i.y).predict_set(i.X),
    classifiers.learning_curve: lambda f, i: f(i.naive, i.X, i.y),
    classifiers.coverage: on_sets,
    classifiers.average_cost: on_costly_sets,
    classifiers.cost65: on_costly_sets,
    classifiers.cost80: on_costly_sets,
    classifiers.MDLDiscretizer: fit_and_transform,
    classifiers.evaluate: lambda f, i: f(i.naive, i.X, i.y),
    classifiers.tune_output_size: lambda f, i: f(i.naive, i.X, i.y, 1.1),
    classifiers.predict_set: lambda f, i: f(i.naive, i.X),
    classifiers.set_scorer: lambda f, i: f("u65")(i.naive, i.X, i.y),
    classifiers.determinacy: on_sets,
    classifiers.single_accuracy: on_sets,
    classifiers.set_accuracy: on_sets,
    classifiers.output_size: on_sets,
    classifiers.indeterminate_output_size: on_sets,
    classifiers.discounted_accuracy: on_sets,
    classifiers.u65: on_sets,
    classifiers.u80: on_sets,
    stats.rank_sum_test: lambda f, i: f(*i.times),
    stats.survival_test: lambda f, i: f(i.times[0], i.deaths[0], i.times[1], i.deaths[1]),
    stats.survival_curves: lambda f, i: f(i.times[0], i.deaths[0]),
    stats.ImpreciseTestSelector: fit_and_transform,
    stats.MonotoneClassifier: fit_a_conjunction,
    stats.RectangleClassifier: fit_a_conjunction,
    stats.RuleClassifier: fit_a_conjunction,
    stats.bernoulli_parameter: lambda f, i: f(i.deaths[0].sum(), len(i.deaths[0])),
    stats.exponential_rate: lambda f, i: f(i.times[0]),
    stats.regression_region: lambda f, i: f(*i.times),
    stats.error_bound: lambda f, i: f(len(i.y), 4, i.size),
    stats.sample_size: lambda f, i: f(1 / i.size, 4),
    stats.svm_error_bound: lambda f, i: f(i.svm),
    plot.network: rendered(lambda i: (i.network,), **LIMIT),
    plot.posterior: rendered(lambda i: (i.posterior,)),
    plot.credal_set: rendered(
        lambda i: (i.network, next(v for v in i.network.variables if "c" in i.network.states(v)))
    ),
    plot.tornado: rendered(lambda i: (i.tornado,)),
    plot.epsilon_curve: rendered(lambda i: (i.curve,)),
    plot.timeline: rendered(lambda i: (cn.timeline(wear(i.size, False), "wear", **LIMIT),)),
    plot.candidates: rendered(lambda i: (cn.what_to_observe(i.precise, i.target),)),
    plot.importance: rendered(lambda i: (cn.importance(cn.read(i.folder / "tree.xml")),)),
    plot.survival: rendered(lambda i: (i.curves,)),
    plot.classifiers: rendered(lambda i: ({"naive": i.evaluation},)),
    plot.determinacy: rendered(lambda i: (i.evaluation,)),
    plot.learning_curve: rendered(lambda i: (i.learning_curve,)),
    plot.report: lambda f, i: on_target(f, i).html,
}


def edit(method: str, *arguments: str) -> Callable[[Inputs], object]:
    """Return an edit of a copy, whose arguments may name the `{target}` and its `{parent}`."""

    def call(i):
        names = {"target": i.target, "parent": i.network.parents(i.target)[0]}
        getattr(i.network.copy(), method)(*(each.format_map(names) for each in arguments))

    return call


def with_rule(i, is_noisy):
    network = cn.CredalNetwork()
    rate, causes = network.add_parameter("rate", 0.001, 0.002), i.network.variables
    for name in causes:
        network.add_variable(name, ["yes", "no"])
        network.set_table(name, [rate, 1 - rate])
    if is_noisy:
        strengths = {name: {"yes": (0.6, 0.8)} for name in causes}
        network.add_noisy_or("effect", strengths, leak=0.01, states=["yes", "no"])
    else:
        network.add_gate("effect", 2, dict.fromkeys(causes, "yes"), ["yes", "no"])
    return cn.probability(network, {"v0": "yes"}, {"effect": "yes"}, **LIMIT)


FEATURES: dict[str, Callable[[Inputs], object]] = {
    "`rename`": edit("rename", "{target}", "other"),
    "`rename_state`": edit("rename_state", "{target}", "a", "z"),
    "`add_arc`": edit("add_arc", "v4", "v9"),
    "`remove_arc`": edit("remove_arc", "{parent}", "{target}"),
    "`add_state`": edit("add_state", "{target}", "z"),
    "`remove_state`": edit("remove_state", "{target}", "a", "b"),
    "`remove_variable`": edit("remove_variable", "{target}"),
    "`add_gate`, and a query": partial(with_rule, is_noisy=False),
    "`add_noisy_or`, and a query": partial(with_rule, is_noisy=True),
    "`constrain` with statements on any probability": lambda i: i.with_statements(),
    "A query under those": lambda i: cn.probability(i.stated, i.event, i.evidence, **LIMIT),
    "All marginals under those": lambda i: cn.marginals(i.stated, **LIMIT),
    "A query with interval likelihoods": lambda i: cn.query(
        i.network, i.target, i.likelihoods, **LIMIT
    ),
    "A joint query": lambda i: cn.query(i.network, [i.target, "v2"], i.evidence, **LIMIT),
    "The mode of three variables": lambda i: cn.mode(
        i.precise, i.evidence, variables=[i.target, "v2", "v3"], **LIMIT
    ),
    "A classifier's `explain`": lambda i: i.naive.explain(i.X),
}

GIVEN = "--given {observed[1]}=b --given {observed[2]}=b --given v1=b"
QUERY = f"{GIVEN} --time-limit 1"
COMMANDS = {
    "info": "network.json",
    "convert": "precise.bif converted.json",
    "query": f"network.json --target {{target}} {QUERY}",
    "decide": f"network.json --target {{target}} {QUERY}",
    "robustness": f"precise.bif {QUERY}",
    "sensitivity": f"precise.bif --target {{target}}=a {GIVEN}",
    "report": f"network.json --target {{target}} {QUERY} --output report.html",
    "importance": "tree.xml --error-factor 3 --time-limit 1",
    "observe": "network.json --target {target} --time-limit 1",
    "effect": "network.json --target {target}=a --do v0=a --time-limit 1",
    "policy": "maintenance.json --time-limit 1",
    "timeline": "wear.json --target wear --time-limit 1",
    "check": "expert.credal",
    "questions": "network.json",
    "learn": "cases.csv --output learnt.json",
    "classify": "labelled.csv",
    "compare": "trial.csv --group arm --value days --event died",
}
STARTS = {
    'python -c "import credalnet"': (["-c", "import credalnet"], "0.4 s"),
    "credalnet --help": (["-m", "credalnet", "--help"], "0.3 s"),
    (readme := "credalnet query example:asia --target lung --given dysp=yes"): (
        ["-m", *readme.split()],
        "1.5 s",
    ),
}


def time_call(call: Callable[[Inputs], object], inputs: Inputs) -> str:
    """Time a call on its second run, since the first may build an input or load a kernel."""
    call(inputs)
    result, seconds = timed(partial(call, inputs))
    return duration(seconds) + ("" if getattr(result, "exact", True) else " (limit)")


def function_rows(small: Inputs, large: Inputs) -> list[list[str]]:
    rows = []
    for function, call in CALLS.items():
        is_at_top = getattr(cn, function.__name__, None) is function
        package = "cn" if is_at_top else function.__module__.split(".")[1]
        name = f"`{package}.{function.__name__}`"
        rows.append([name, *(time_call(partial(call, function), i) for i in (small, large))])
    return rows


def process(arguments: list[str], folder: Path, **settings: str) -> Callable[[], object]:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    options = {
        "cwd": folder,
        "env": environment | settings,
        "check": True,
        "stdout": subprocess.DEVNULL,
    }
    return lambda: subprocess.run([sys.executable, *arguments], **options)


def command_rows(small: Inputs, large: Inputs) -> list[list[str]]:
    rows = []
    for name, line in COMMANDS.items():
        first, second = (
            process(["-m", "credalnet", name, *line.format_map(vars(i)).split()], i.folder)
            for i in (small, large)
        )
        rows.append([f"`{name}`", duration(median_seconds(first, 1)), duration(timed(second)[1])])
    return rows


def run() -> str:
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = Inputs(SMALL, Path(first)), Inputs(LARGE, Path(second))
        small.write_files()
        large.write_files()
        starts = [
            [f"`{line}`", duration(median_seconds(process(arguments, small.folder))), target]
            for line, (arguments, target) in STARTS.items()
        ]
        query, _ = list(STARTS.values())[-1]
        _, compiling = timed(process(query, small.folder, NUMBA_CACHE_DIR=f"{first}/numba"))
        starts.append(["The same with nothing compiled, one run", duration(compiling), "20 s"])
        functions = function_rows(small, large)
        features = [
            [name, *(time_call(c, i) for i in (small, large))] for name, c in FEATURES.items()
        ]
        commands = command_rows(small, large)
    return "\n\n".join(
        [
            table(["Start-up, median of five", "Time", "Target"], starts),
            table(["Command", "Small", "Large"], commands),
            table(["Function", "Small", "Large"], functions),
            table(["Method or kind of model", "Small", "Large"], features),
        ]
    )
