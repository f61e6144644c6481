"""Models with shared parameters, of the kinds that risk analysts build."""

import numpy as np

import credalnet as cn
from tests.diagrams import machine

EVENT = ["fail", "ok"]


def maintenance(
    steps: int, slack: float = 0.0, sensor: bool = False, stationary: bool = False
) -> cn.CredalNetwork:
    """Return a machine that may be repaired at each step."""
    return cn.unroll(machine(slack, sensor), steps, {"wear": "was"}, stationary=stationary)


def wear(steps: int, stationary: bool = True) -> cn.CredalNetwork:
    """Return a machine that wears out in three stages."""
    states = ["good", "worn", "bad", "failed"]
    step = cn.CredalNetwork({"was": states, "wear": states}, {"wear": ["was"]})
    step.set_table("was", [1, 0, 0, 0])
    rows = [[None, (0.01, 0.04), 0, 0], [0, None, (0.02, 0.06), 0], [0, 0, None, (0.04, 0.1)]]
    step.set_table("wear", [*rows, [0, 0, 0, 1]])
    return cn.unroll(step, steps, {"wear": "was"}, stationary=stationary)


def hidden_chain(
    parameters: int, seed: int, stationary: bool = True, steps: int = 100
) -> tuple[cn.CredalNetwork, dict[str, str]]:
    """Return a hidden chain with two or six parameters, and a reading at each step."""
    states = ["a", "b"] if parameters == 2 else ["a", "b", "c"]
    step = cn.CredalNetwork(dict.fromkeys(["was", "x", "y"], states), {"x": ["was"], "y": ["x"]})
    step.set_table("was", [1 / len(states)] * len(states))
    if parameters == 2:
        step.set_table("x", [[None, (0.05, 0.25)], [(0.1, 0.4), None]])
        step.set_table("y", [[0.8, 0.2], [0.3, 0.7]])
    else:
        moves = [[None, (0.05, 0.2), 0.02], [0.05, None, (0.1, 0.3)], [(0.1, 0.3), 0.05, None]]
        reads = [[None, (0.1, 0.25), 0.05], [0.1, None, (0.1, 0.25)], [0.05, (0.15, 0.3), None]]
        step.set_table("x", moves)
        step.set_table("y", reads)
    rng, state, readings = np.random.default_rng(seed), 0, {}
    for time in range(1, steps + 1):
        state = state if rng.random() < 0.8 else (state + 1) % len(states)
        readings[f"y[{time}]"] = states[state if rng.random() < 0.75 else rng.integers(len(states))]
    return cn.unroll(step, steps, {"x": "was"}, stationary=stationary), readings


def bow_tie(seed: int, repeats: bool = False) -> cn.CredalNetwork:
    """Return four subsystems that lead to a top event, and three barriers that come after it.

    A subsystem has redundant trains of a pump and a valve, a vote among sensors, and two single
    parts. Its pumps are identical, as are its valves and its sensors. With `repeats`, two power
    supplies each feed two subsystems, and two subsystems each stand in two places.
    """
    rng, net = np.random.default_rng(seed), cn.CredalNetwork()

    def group(kind: str, count: int) -> list[str]:
        typical = 10 ** rng.uniform(-2.5, -1.3)
        rate = net.add_parameter(kind, typical / 2, 2 * typical)
        for number in range(count):
            net.add_variable(f"{kind} {number}", EVENT)
            net.set_table(f"{kind} {number}", [rate, 1 - rate])
        return [f"{kind} {number}" for number in range(count)]

    def single(name: str) -> str:
        typical = 10 ** rng.uniform(-3.5, -2)
        net.add_variable(name, EVENT)
        net.set_intervals(name, typical / 3, 3 * typical)
        return name

    def gate(name: str, kind: str | int, *inputs: str) -> str:
        net.add_gate(name, kind, dict.fromkeys(inputs, "fail"), EVENT)
        return name

    supplies = [single("power 0"), single("power 1")] if repeats else []
    for at, part in enumerate("ABCD"):
        count = int(rng.integers(2, 5))
        trains = [
            [*pair]
            for pair in zip(
                group(f"pump {part}", count), group(f"valve {part}", count), strict=True
            )
        ]
        trains[0] += supplies[at % 2 :][:1]
        flow = gate(
            f"flow {part}",
            "and",
            *(gate(f"train {part} {n}", "or", *each) for n, each in enumerate(trains)),
        )
        vote = gate(f"vote {part}", 2, *group(f"sensor {part}", 3))
        gate(part, "or", flow, vote, single(f"pipe {part}"), single(f"tank {part}"))
    pairs = ["AB", "CD", "AD"] if repeats else ["AB", "CD"]
    reached = gate("top", "or", *(gate(pair, "and", *pair) for pair in pairs))
    for number, barrier in enumerate(group("barrier", 3)):
        reached = gate(f"consequence {number}", "and", reached, barrier)
    return net


def open_psa_tree(events: int) -> str:
    """Return the file of a random tree of AND and OR gates, in which each event stands once."""
    rng, unused = np.random.default_rng(events), [f"e{number}" for number in range(events)]
    lines = [
        f'<define-basic-event name="{name}"><float value="{rng.uniform(0.001, 0.05)}"/>'
        "</define-basic-event>"
        for name in unused
    ]
    while len(unused) > 1:
        kind, inputs = rng.choice(["and", "or", "or"]), (f'<event name="{n}"/>' for n in unused[:3])
        unused = [*unused[3:], name := f"g{len(lines)}"]
        lines.append(f'<define-gate name="{name}"><{kind}>{"".join(inputs)}</{kind}></define-gate>')
    return "\n".join(["<opsa-mef>", *lines, "</opsa-mef>"])
