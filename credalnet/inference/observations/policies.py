"""The open decisions of an influence diagram, as one table of utilities with a row for each policy.

Let every open decision be taken at random. A policy's expected utility is then that of the cases in
which the random actions happen to follow it, divided by the chance that they do. A variable that no
open decision affects keeps its distribution, so the same holds after each of its outcomes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, product

import networkx as nx
import numpy as np

from credalnet._arrays import Bools, Ints
from credalnet.errors import LimitError, ModelError
from credalnet.inference.decisions.criteria import SMALLEST_ADVANTAGE, TIE
from credalnet.inference.observations.stakes import MAX_OPTIONS, Stakes
from credalnet.inference.policies.following import Total, followed
from credalnet.inference.policies.induction import induced
from credalnet.inference.policies.kernels import UNREACHED
from credalnet.inference.policies.results import Policy
from credalnet.inference.policies.setting import Choice, Choices, Scenario, Setting
from credalnet.inference.results import Question, State, Witness
from credalnet.inference.solver import Solver
from credalnet.model import CredalNetwork, Rewrite

MAX_SITUATIONS = 2_048

_COARSEST = 1e-3
"""No advantage above this share of the utilities' usual size may pass for a tie."""


def out_of_reach(network: CredalNetwork, setting: Setting, decision: str) -> dict[str, str]:
    """Check that a decision is the next one, and say why some variables are no candidates."""
    if decision not in setting.knows:
        raise ModelError(f"the evidence gives the action of {decision!r}, so it is taken already")
    graph, reasons = network.graph(), dict[str, str]()
    for name in reversed(setting.knows):
        later = nx.descendants(graph, name)
        reasons |= dict.fromkeys(later, f"comes after the decision {name!r}")
    if decision in reasons:
        raise ModelError(f"{decision!r} {reasons[decision]}; give that one's action as evidence")
    seen = set.intersection(*map(set, setting.knows.values()))
    return reasons | dict.fromkeys(seen, f"is seen before {decision!r} anyway")


def stakes_of(setting: Setting) -> Stakes:
    """List the policies. The targets are the open decisions, what they know, and the utility."""
    names = list(dict.fromkeys(n for name, known in setting.knows.items() for n in (*known, name)))
    shape = [setting.sizes[name] for name in names]
    if math.prod(shape) > MAX_SITUATIONS:
        raise _too_many(f"{MAX_SITUATIONS:,} joint states of what they know and do")
    blind = {name: Choice((), np.array(0)) for name in setting.knows}
    rewrite = Rewrite(followed(setting, [blind], tremble=1.0), with_statements=True)
    rewrite.observed = dict(setting.observed)
    paths = math.prod(setting.sizes[name] for name in setting.knows)
    sign, utilities = _direction(setting, paths), setting.utilities.items()
    ends = {n: (u.lower, u.upper) if sign > 0 else (-u.upper, -u.lower) for n, u in utilities}
    total = Total(setting, rewrite, ends)
    question = Question.of(rewrite, [*names, total.link])
    question = question._replace(back=question.back._replace(notes=setting.plain.notes))
    # Without any statements on events, the centre allows all that some network does.
    outer = question._replace(back=question.back._replace(statements=None))
    possible = Solver(outer, setting.options, setting.limits).centre.reshape(-1, 2).sum(1) > 0
    states = dict(zip(names, np.indices(shape).reshape(len(shape), -1), strict=True))
    listed = list(islice(_policies(setting, states, possible, {}), MAX_OPTIONS + 1))
    if len(listed) > MAX_OPTIONS:
        raise _too_many(f"{MAX_OPTIONS:,} policies")
    table = np.kron([follows for _, follows in listed], [0.0, sign * total.spread * paths])

    def restored(witness: Witness) -> Witness:
        flat, values = total.scenario(witness.question, witness.flat)
        return setting.witness(Scenario(flat, {n: sign * each for n, each in values.items()}))

    options = [_named(setting, choices) for choices, _ in listed]
    return Stakes.of(question, options, table)._replace(restored=restored)


def _direction(setting: Setting, paths: int) -> int:
    """Return 1 to measure the utility from its least value, or -1 from its greatest.

    A tie is relative to that measure, so it starts from the end that good policies are nearer to.
    """
    ideal, terms = induced(setting, setting.centre, {}), setting.utilities.values()
    above = ideal.total - sum(float(each.lower.min()) for each in terms)
    below = sum(float(each.upper.max()) for each in terms) - ideal.total
    blur = TIE * min(above, below) + SMALLEST_ADVANTAGE * paths * (above + below)
    if blur > _COARSEST * (ideal.magnitude or 1.0):
        raise LimitError(
            f"the utilities range over {above + below:g}, which is too much beside their usual "
            f"size of {ideal.magnitude:g} to value an observation; make the extreme ones smaller"
        )
    return 1 if above <= below else -1


def _policies(
    setting: Setting, states: dict[str, Ints], reached: Bools, made: Choices
) -> Iterator[tuple[Choices, Bools]]:
    """Complete a policy in every way that matters, and mark the joint states that follow it."""
    if len(made) == len(setting.knows):
        yield made, reached
        return
    name, known = list(setting.knows.items())[len(made)]
    shape, situation = [setting.sizes[each] for each in known], np.zeros(len(reached), int)
    for each in known:
        situation = situation * setting.sizes[each] + states[each]
    arising = np.unique(situation[reached])
    for chosen in product(range(setting.sizes[name]), repeat=len(arising)):
        actions = np.full(math.prod(shape), UNREACHED)
        actions[arising] = chosen
        choices = {**made, name: Choice(known, actions.reshape(shape))}
        follows = reached & (actions[situation] == states[name])
        yield from _policies(setting, states, follows, choices)


def _named(setting: Setting, choices: Choices) -> State:
    """Name a policy. One that is a single action is that action."""
    policy = Policy({n: each.simplified() for n, each in choices.items()}, setting.sets.variables)
    (name, known), *others = setting.knows.items()
    return policy if known or others else policy.action(name)


def _too_many(what: str) -> LimitError:
    return LimitError(
        f"the open decisions have over {what}, which is the limit for valuing an observation; "
        "give what is known by now as evidence, or compare two diagrams with best_policy"
    )
