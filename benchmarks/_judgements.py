"""Random sets of judgements that a hidden precise network satisfies."""

import itertools

import numpy as np

from credalnet.elicitation import SCALES

LEVELS = ["low", "medium", "high"]


def large_file(sentences: int, parents: int, seed: int, *, tied: str | None = None) -> list[str]:
    """Return the lines of a ``.credal`` file with ranges, words, ratios, sums and influences.

    Variables have two or three states and up to `parents` parents. With `tied`, a sentence also
    links each table to an earlier one: the "last", the "first" or "any".
    """
    rng = np.random.default_rng(seed)
    graph, said, states, earlier = [], [], {}, []
    while len(said) < sentences:
        name = f"x{len(states)}"
        count = min(len(states), int(rng.integers(1, parents + 1)))
        family = rng.choice(list(states), count, replace=False).tolist() if count else []
        states[name] = LEVELS if rng.random() < 0.5 else ["no", "yes"]
        graph.append(f"variable {name}: {', '.join(states[name])}")
        graph += [f"{parent} -> {name}" for parent in family]
        said += [f"{parent} raises {name}" for parent in family if rng.random() < 0.5]
        entries = _entries(name, family, states, rng)
        said += [_sentence(entries, at, rng) for at in range(len(entries)) if rng.random() < 0.8]
        if tied and earlier:
            other = rng.integers(len(earlier)) if tied == "any" else {"first": 0, "last": -1}[tied]
            said.append(_ratio(entries[0], earlier[other]))
        earlier.append(entries[0])
    return graph + said[:sentences]


def panel_member(parents: int, states: list[str], seed: int, *, fewer_arcs: bool) -> list[str]:
    """Return one expert's file on a variable y: which parents raise it, and its extreme rows."""
    rng, names = np.random.default_rng(seed), [f"x{at}" for at in range(parents)]
    raising = [name for name in names if rng.random() < 0.8]
    family = raising if fewer_arcs else names
    lines = [f"variables {', '.join(names)}: no, yes", f"variable y: {', '.join(states)}"]
    lines += [f"{name} -> y" for name in family] + [f"{name} raises y" for name in raising]
    for state, low in [("no", rng.uniform(0, 0.1)), ("yes", rng.uniform(0.6, 0.8))]:
        given = ", ".join(f"{name}={state}" for name in family)
        lines.append(f"P(y={states[-1]} | {given}) in [{low:.2f}, {low + 0.1:.2f}]")
    return lines


def plant_conflict(lines: list[str], seed: int) -> tuple[list[str], int]:
    """Return the lines with a sentence that contradicts some range, and that sentence's number."""
    rng = np.random.default_rng(seed)
    ranges = [line for line in lines if " in [" in line and not line.endswith(" 1.000]")]
    entry, bounds = ranges[rng.integers(len(ranges))].split(" in [")
    upper = float(bounds.strip("]").split(",")[1])
    at = int(rng.integers(len(lines)))
    return [*lines[:at], f"{entry} >= {(1 + upper) / 2:.4f}", *lines[at:]], at + 1


def _entries(name, family, states, rng):
    """Return each entry's text and value, in a table that every parent raises."""
    slopes, base = rng.uniform(0.1, 0.6, len(family)), rng.normal(size=len(states[name]))
    entries = []
    for row in itertools.product(*(range(len(states[parent])) for parent in family)):
        weights = np.exp(base + np.arange(len(base)) * (slopes @ row))
        given = ", ".join(f"{p}={states[p][state]}" for p, state in zip(family, row, strict=True))
        for state, value in zip(states[name], weights / weights.sum(), strict=True):
            entries.append((f"P({name}={state}{' | ' + given if given else ''})", value))
    return entries


def _sentence(entries, at, rng):
    (entry, value), kind = entries[at], rng.random()
    other = entries[(at + rng.integers(1, min(len(entries), 4))) % len(entries)]
    if kind < 0.45:
        low, high = value - rng.uniform(0.002, 0.1), value + rng.uniform(0.002, 0.1)
        return f"{entry} in [{max(low, 0):.3f}, {min(high, 1):.3f}]"
    if kind < 0.75:
        words = next(w for w, (low, high) in SCALES["default"].items() if low <= value <= high)
        return f"{entry} is {words}"
    if kind < 0.9:
        return _ratio(entries[at], other)
    return f"{entry} + {other[0]} <= {100 * (value + other[1]) + 2:.0f}%"


def _ratio(first, second):
    return f"{first[0]} >= {0.9 * first[1] / second[1]:.3g} * {second[0]}"
