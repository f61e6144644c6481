"""What to observe next, on the alarm network

Each row is one call of `cn.what_to_observe` on all the unobserved variables, with 2% contamination,
`tol=1e-3` and `time_limit=5`. The findings are leaves, in their states in a sampled case that has
the first target in a rare state. *Treat* is a choice among treating, testing and waiting, in which
a missed fault costs ten times a needless treatment. The others are diagnoses.

A verdict is *yes* with a witness, *no* with a proof, or *open*. A candidate's *gap* is the larger
distance from a guaranteed to an attained end of its value, as a share of the greatest regret, which
is 1 for a diagnosis. The *excess* is the guaranteed over the attained greatest value of the
candidate that ranks first. A bracket is inconsistent if it misses the precise network's value.
"""

import statistics

import numpy as np

import credalnet as cn
from benchmarks._queries import real_network, warm_up
from benchmarks._support import duration, median_seconds, table, timed
from credalnet.learning import sample

TOL, SECONDS = 1e-3, 5.0
TREAT = {"treat": [0, -0.1], "test": [-0.2, -0.03], "wait": [-1, 0]}
QUESTIONS = [
    (["HYPOVOLEMIA"], 0, None),
    (["HYPOVOLEMIA"], 3, None),
    (["LVFAILURE"], 2, None),
    (["LVFAILURE"], 6, TREAT),
    (["ANAPHYLAXIS"], 4, TREAT),
    (["INSUFFANESTH"], 5, None),
    (["PULMEMBOLUS"], 4, None),
    (["PULMEMBOLUS"], 8, TREAT),
    (["INTUBATION"], 4, None),
    (["INTUBATION"], 9, None),
    (["KINKEDTUBE"], 3, TREAT),
    (["KINKEDTUBE"], 8, None),
    (["DISCONNECT"], 6, None),
    (["HYPOVOLEMIA", "LVFAILURE"], 5, None),
    (["INTUBATION", "KINKEDTUBE", "DISCONNECT"], 7, None),
]


def _findings(network: cn.CredalNetwork, target: str, count: int, seed: int) -> dict:
    cases = sample(network, 2000, seed=seed)
    case = cases[cases[target] != cases[target].mode()[0]].iloc[0]
    leaves = [name for name, arcs in network.graph().out_degree if not arcs]
    return {name: case[name] for name in np.random.default_rng(seed).permutation(leaves)[:count]}


def _credal(precise: cn.CredalNetwork) -> str:
    network, rows, all_gaps, inconsistent = cn.contaminate(precise, 0.02), [], [], 0
    cn.what_to_observe(network, "KINKEDTUBE", {"PRESS": "ZERO"}, time_limit=1)
    for seed, (targets, count, utility) in enumerate(QUESTIONS, 700):
        question = targets, _findings(precise, targets[0], count, seed)
        found, seconds = timed(
            lambda q=question, u=utility: cn.what_to_observe(
                network, *q, utility=u, tol=TOL, time_limit=SECONDS
            )
        )
        values = [each.value for each in found.values()]
        gaps = [max(v.attained_lower - v.lower, v.upper - v.attained_upper) for v in values]
        all_gaps += gaps
        for name, own in cn.what_to_observe(precise, *question, utility=utility).items():
            value = found[name].value
            inconsistent += not value.lower - 1e-12 <= own.value.lower <= value.upper + 1e-12
        verdicts = [each.can_change for each in found.values()]
        best = values[0]
        rows.append(
            [
                ", ".join(targets) + " (treat)" * bool(utility),
                count,
                *map(verdicts.count, (True, False, None)),
                sum(value.exact for value in values),
                f"{statistics.median(gaps):.2g}",
                f"{max(gaps):.2g}",
                f"{best.upper / best.attained_upper:.3f}" if best.attained_upper else "",
                duration(seconds),
            ]
        )
    sums = [sum(row[at] for row in rows) for at in range(2, 6)]
    rows.append(
        ["**All**", "", *sums, f"{statistics.median(all_gaps):.2g}", f"{max(all_gaps):.2g}", "", ""]
    )
    header = ["Targets", "Findings", "Yes", "No", "Open", "Exact", "Median gap", "Worst gap"]
    close = f"Gaps within 0.01: {sum(gap <= 0.01 for gap in all_gaps)} of {len(all_gaps)}."
    return f"{table([*header, 'Excess', 'Time'], rows)}\n\n{close} Inconsistent: {inconsistent}."


def _by_diagrams(net, target: str, evidence: dict, names: list[str]) -> list[float]:
    """Solve pyAgrum's influence diagram with an arc from each candidate to the decision."""
    import pyagrum as gum
    from pyagrum.influence_diagram import InfluenceDiagram, ShaferShenoyLIMIDInference

    diagram, size = InfluenceDiagram(), net[target].domainSize()
    for node in net.nodes():
        diagram.addChanceNode(net.variable(node))
    for name in net.names():
        for parent in net.cpt(name).names[1:]:
            diagram.addArc(parent, name)
        diagram.cpt(name)[:] = net.cpt(name)[:]
    diagram.addDecisionNode(gum.LabelizedVariable("guess", "", size))
    diagram.addUtilityNode(gum.LabelizedVariable("reward", "", 1))
    diagram.addArc("guess", "reward")
    diagram.addArc(target, "reward")
    diagram.utility("reward").fillWith(np.eye(size).ravel().tolist())

    def utility(seen: list[str]) -> float:
        informed = InfluenceDiagram(diagram)
        for name in seen:
            informed.addArc(name, "guess")
        engine = ShaferShenoyLIMIDInference(informed)
        engine.setEvidence(evidence)
        engine.makeInference()
        return engine.MEU()["mean"]

    blind = utility([])
    return [utility([name]) - blind for name in names]


def _by_posteriors(net, target: str, evidence: dict, names: list[str]) -> list[float]:
    """Write the formula by hand, on pyAgrum's posteriors given each state of the target."""
    import pyagrum as gum

    engine, joints = gum.LazyPropagation(net), []
    engine.setEvidence(evidence)
    prior = engine.posterior(target).toarray()
    for state, chance in enumerate(prior):
        engine.setEvidence({**evidence, target: state})
        joints.append([chance * engine.posterior(name).toarray() for name in names])
    return [np.max(rows, axis=0).sum() - prior.max() for rows in zip(*joints, strict=True)]


def _precise(precise: cn.CredalNetwork) -> str:
    net, rows = cn.io.to_pyagrum(precise), []
    for seed, (target, count) in enumerate([("HYPOVOLEMIA", 0), ("INTUBATION", 4)], 800):
        evidence = _findings(precise, target, count, seed)
        found = cn.what_to_observe(precise, target, evidence)
        ours = [each.value.lower for each in found.values()]
        times = [median_seconds(lambda q=(target, evidence): cn.what_to_observe(precise, *q))]
        errors = []
        for peer in (_by_diagrams, _by_posteriors):
            question = net, target, evidence, list(found)
            errors.append(np.abs(np.subtract(peer(*question), ours)).max())
            times.append(median_seconds(lambda f=peer, q=question: f(*q)))
        rows.append([target, count, *map(duration, times), f"{max(errors):.0e}"])
    header = ["Target", "Findings", "credalnet", "pyAgrum's diagrams", "pyAgrum's posteriors"]
    return table([*header, "Greatest difference"], rows)


def run() -> str:
    warm_up()
    precise = real_network("alarm")
    return f"""{_credal(precise)}

## The precise network

pyAgrum has no call for the value of information. One way to get it is to solve an influence diagram
with and without an arc from each candidate to the decision. A quicker one is to write the formula
by hand, on the posteriors given each state of the target.

{_precise(precise)}"""
