"""The library's advice, reworded for someone who has commands and no Python."""

_FOR_COMMANDS = {
    (
        "mode_stability and decide answer for a credal model as it stands, and "
        "credalnet.elicitation.maximum_entropy chooses one of its networks"
    ): "'credalnet decide', and 'credalnet robustness' without --target, judge it as it stands",
    "credalnet.decide finds": "'credalnet decide' finds",
    "fix each decision with credalnet.intervene": "'credalnet policy' finds the best one",
    "take it with intervene, or follow a policy": "make it a variable with a table in the model",
    "intervene takes a decision, and follow a whole policy": "'credalnet policy' judges one way",
    "see expected_utility": "see 'credalnet policy'",
    "with best_policy": "with 'credalnet policy'",
    "with `remember` off": "in 'credalnet policy --no-remember'",
    "`remember=False`": "--no-remember",
    "retract it, or pass the witness of a query": "remove it from the model",
    "retract it, or use the conjunction": "remove it, or give --combine conjunction",
    "leave that table out of those to widen": "widen the ranges in the model instead",
    "the network's tabulated() gives it some": "ask about its inputs instead",
    "unroll one step's network first": "give it an 'unroll' line in a .credal file",
    "with `cn.unroll`": "with an 'unroll' line in a .credal file",
    "load it there, and use `from_pyagrum`": "save the network from pyAgrum as .bif",
    "with its max file given as `upper`": "by 'credalnet convert' with its max file as --upper",
    "read it as a fault tree, and give `mission_time`": (
        "give --mission-time to 'credalnet importance' or 'credalnet convert'"
    ),
    "in `ranges`": "with --range to 'credalnet importance' or 'credalnet convert'",
    "`read_evidence` reads them": "--evidence takes them from the file",
    "choose one with `case`": "save the one that you mean alone",
    "in the structure, or make the column categorical": "in a model given as --structure",
}
"""A test checks that the library still has each of these phrases."""


def for_commands(text: str) -> str:
    """Replace any advice in a message that only a program could follow."""
    for phrase, reworded in _FOR_COMMANDS.items():
        text = text.replace(phrase, reworded)
    return text
