"""Small influence diagrams for the tests."""

import credalnet as cn


def oil():
    net = cn.CredalNetwork({"oil": ["dry", "wet", "soaking"]})
    net.set_table("oil", [0.5, 0.3, 0.2])
    net.add_variable("seismic", ["closed", "open", "diffuse"], ["oil"])
    net.set_table("seismic", [[0.1, 0.3, 0.6], [0.3, 0.4, 0.3], [0.5, 0.4, 0.1]])
    net.add_decision("test", ["yes", "no"])
    net.add_variable("result", ["closed", "open", "diffuse", "none"], ["test", "seismic"])
    net.set_table("result", [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], {"test": "yes"})
    net.set_table("result", [0, 0, 0, 1], {"test": "no"})
    net.add_decision("drill", ["yes", "no"], ["result"])
    net.add_utility("cost", ["test"], {"no": 0, "yes": -10})
    net.add_utility("profit", ["drill", "oil"], [[-70, 50, 200], [0, 0, 0]])
    return net


def vague_oil(epsilon=0.05):
    return cn.perturb(oil(), epsilon, "additive", factors=["oil", "seismic"])


def machine(slack=0.0, sensor=False):
    """Return one step of a machine that wears, and may be repaired."""
    levels = ["good", "worn", "bad"]
    step = cn.CredalNetwork({"was": levels})
    step.set_table("was", [1, 0, 0])
    if sensor:
        step.add_variable("noise", ["low", "high"], ["was"])
        step.set_table("noise", [[0.9, 0.1], [0.4, 0.6], [0.1, 0.9]])
    step.add_decision("repair", ["no", "yes"], ["noise" if sensor else "was"])
    step.add_variable("wear", levels, ["repair", "was"])
    step.set_table("wear", [[0.8, 0.2, 0], [0, 0.7, 0.3], [0, 0, 1]], {"repair": "no"})
    step.set_table("wear", [0.95, 0.05, 0], {"repair": "yes"})
    step.add_utility("output", ["wear"], [100, 80, 20])
    step.add_utility("bill", ["repair"], [0, -65])
    return cn.contaminate(step, slack, keep_zeros=True) if slack else step
