"""One small plant, into which any kinds of model can be built, each with a plain twin.

The twin says the same with tables, linear constraints and certain evidence alone, written out by
hand. The plant with no kind is what is left if a kind is ignored.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import credalnet as cn

WORDS = {
    "gates": "gate|at least 2",
    "noisy causes": "noisy|strength",
    "parameters": "parameter|rate|link",
    "time": "parameter|was=ok|link",
    "statements": "[sS]tatement|valve=stuck",
    "likelihoods": "likelihood",
    "decisions": "decision|drill",
}
"""Each kind, and the words by which a message or a description speaks of it."""
KINDS = tuple(WORDS)
TARGET = "wear[1]"
EVENT = {TARGET: "fail"}
BINARY = ["fail", "ok"]
INPUTS = {"wear[1]": "fail", "wear[2]": "fail", "valve": "stuck", "spare": "fail"}
BILL = {"yes": -1.0, "no": -0.5}


@dataclass(frozen=True)
class Case:
    """A network, and the evidence with which it is asked."""

    net: cn.CredalNetwork
    seen: dict
    kinds: tuple
    precise: bool

    def on(self, net):
        return replace(self, net=net)

    def twin(self):
        return plant(self.kinds, self.precise, twin=True)


def plant(kinds=(), precise=False, twin=False):
    case = _plant(tuple(kinds), precise, twin)
    return case.on(case.net.copy())


@cache
def _plant(kinds, precise, twin):
    built, written = ((), kinds) if twin else (kinds, ())

    def doubt(lower, upper):
        return (lower + upper) / 2 if precise else (lower, upper)

    net = _wear(doubt(0.2, 0.4), "time" in built)
    if "time" in written and not precise:
        first, second = (net.p(f"wear[{t}]", "fail", {f"wear[{t - 1}]": "ok"}) for t in (1, 2))
        net.constrain(first == second)

    net.add_variable("valve", ["stuck", "leaky", "ok"])
    net.add_variable("spare", BINARY)
    stuck, fails = doubt(0.1, 0.3), doubt(0.2, 0.4)
    if "parameters" in built:
        stuck = net.add_parameter("rate", *np.broadcast_to(stuck, 2))
        fails = 0.5 - stuck
    net.set_table("valve", [stuck, 0.1, None])
    net.set_table("spare", [fails, None])
    if "parameters" in written and not precise:
        net.constrain(net.p("valve", "stuck") + net.p("spare", "fail") == 0.5)

    if "gates" in built:
        net.add_gate("top", 2, INPUTS, BINARY)
    else:
        net.add_variable("top", BINARY, list(INPUTS))
        for states in itertools.product(*map(net.states, INPUTS)):
            count = sum(state in ("fail", "stuck") for state in states)
            chance = float(count >= 2) if "gates" in kinds else [0.02, 0.3, 0.7, 0.9, 0.95][count]
            net.set_table("top", [chance, 1 - chance], dict(zip(INPUTS, states, strict=True)))

    if "decisions" in built:
        net.add_decision("drill", ["yes", "no"])
        net.add_utility("bill", ["drill"], BILL)
    else:
        net.add_variable("drill", ["yes", "no"])
        if "decisions" not in kinds:
            net.set_table("drill", [0.25, 0.75])

    _add_alarm(net, doubt(0.7, 0.9) if "noisy causes" in kinds else 0.6, "noisy causes" in built)

    net.add_variable("call", ["yes", "no"], ["alarm"])
    seen, heard = {"call": "yes"}, [0.8, 0.3]
    if "likelihoods" in built:
        seen["alarm"] = {"on": doubt(0.6, 0.9), "off": 0.25}
    net.set_table("call", [[chance, None] for chance in heard])
    if "likelihoods" in written:
        on = np.multiply(doubt(0.6, 0.9), heard[0]).tolist()
        net.set_table("call", [[on if precise else tuple(on), None], [0.25 * heard[1], None]])

    # The two are independent, and the first has 0.1, but the engine does not use that.
    if "statements" in built:
        net.constrain(net.p({"wear[0]": "fail", "valve": "stuck"}).between(0.015, 0.026))
    if "statements" in written and not precise:
        net.constrain(net.p("valve", "stuck").between(0.15, 0.26))
    return Case(net, seen, kinds, precise)


def _wear(rate, is_unrolled):
    names = ["was", "wear"] if is_unrolled else ["wear[0]", "wear[1]", "wear[2]"]
    net = cn.CredalNetwork({names[0]: BINARY})
    net.set_table(names[0], [0.1, 0.9])
    for earlier, later in itertools.pairwise(names):
        net.add_variable(later, BINARY, [earlier])
        net.set_table(later, [[0.6, None], [rate, None]])
    return cn.unroll(net, 2, {"wear": "was"}, stationary=True) if is_unrolled else net


def _add_alarm(net, strength, is_noisy):
    if is_noisy:
        causes = {"top": {"fail": strength}, "drill": {"yes": 0.3}}
        net.add_noisy_or("alarm", causes, 0.05, ["on", "off"])
        return
    net.add_variable("alarm", ["on", "off"], ["top", "drill"])
    silent = np.sort(0.95 * (1 - np.broadcast_to(strength, 2)))
    both, alone = ((*(share * silent),) for share in (0.7, 1))
    net.set_table("alarm", [[[None, both], [None, alone]], [[None, 0.95 * 0.7], [None, 0.95]]])
    if isinstance(strength, tuple):
        both, alone = (net.p("alarm", "off", {"top": "fail", "drill": d}) for d in ("yes", "no"))
        net.constrain(both == 0.7 * alone)
