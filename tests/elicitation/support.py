"""A small graph, garbled sentences about it, and random judgements with a dense-grid reference."""

import itertools
import re

import numpy as np

GRAPH = """
variables smoke, lung, xray, mood: yes, no
variable age: young, middle, old
variable result: win, draw, loss
smoke, age -> lung -> xray
result -> mood
"""

_SOUND = [
    "0.1 <= P(smoke=yes) <= 60%",
    "P(smoke=no) in [0.1, 1/3]",
    "P(smoke=yes) = 0.3",
    "P(lung=yes | smoke=yes, *) >= 2 * P(lung=yes | smoke=no, age=old) + 0.1",
    "P(lung=yes | *) is very unlikely",
    'P("xray"=yes | lung=yes) is unlikely to likely # so they say',
    "P(xray=yes | lung=yes) / (P(xray=yes | lung=no) + P(smoke=yes)) <= 0.5",
    "P(xray=yes | lung=no) is at least 3 times as likely as P(xray=yes | lung=yes)",
    "P(result=win or draw) = 2 * P(result!=win)",
    "P(age=old) is 30 ± 5%",
    "smoke raises lung by at least 20% when age=old",
    "age=old and smoke have a negative synergy on lung",
    "lung has no effect on xray",
    "P(lung=yes or not (xray=no, age=old or young) | smoke=*) <= 9 in 10",
    "odds(lung=yes | smoke=yes) / odds(lung=yes | no other cause, age=old) in [2, 3]",
    "P(xray=yes) is 1/1,000 within a factor of 3",
    "variable extra: a, b",
    "smoke, age -> lung",
    "word rare: between 0 and 2%",
    "scale: ipcc",
    "expert: physician",
]
_TOKENS = [re.findall(r"[\w.]+|\s+|[<>!-]?[=>]|.", line) for line in _SOUND]
_ODD = "0 1 1e9 1e-300 1e999 nan ? ' “ ” \\ \0 ² ٣ İ ß"
_SPARE = [*itertools.chain(*_TOKENS), *_ODD.split()]


def garbage(random):
    """Return a few sound lines in which some tokens are dropped, doubled or replaced."""
    lines = []
    for _ in range(random.randint(1, 4)):
        tokens = list(random.choice(_TOKENS))
        for _ in range(random.choice([0, 0, 0, 1, 1, 2, 6])):
            at = random.randrange(len(tokens) + 1)
            tokens[at : at + random.randint(0, 2)] = random.choices(_SPARE, k=random.randint(0, 2))
        lines.append("".join(tokens))
    return "\n".join(lines)


CHAIN = "variables a, b: yes, no\na -> b\n"
_ENTRIES = ["P(a=yes)", "P(b=yes | a=yes)", "P(b=yes | a=no)"]
_COMPLEMENTS = [entry.replace("=yes", "=no", 1) for entry in _ENTRIES]
STEPS = 60


def grid():
    """Return the three free numbers of `CHAIN` at every point of a grid, shape (3, points)."""
    return np.indices([STEPS + 1] * 3).reshape(3, -1) / STEPS


def random_judgements(rng, count, points, *, across_tables=True):
    """Return sentences about `CHAIN`, and for each the points at which it holds.

    The verdicts come from plain arithmetic, without the parser or a linear program.
    """
    sentences, verdicts = [], []
    for _ in range(count):
        kind = rng.integers(6)
        i, j = rng.choice(3 if across_tables or kind < 2 else [1, 2], 2, replace=False)
        (x, p), (y, q) = (
            (_COMPLEMENTS[k], 1 - points[k]) if rng.random() < 0.3 else (_ENTRIES[k], points[k])
            for k in (i, j)
        )
        low, high = np.sort(rng.integers(0, 11, 2)) / 10
        factor = rng.choice([0.5, 1, 2])
        text, margin = [
            (f"{x} in [{low}, {100 * high:.0f}%]", np.minimum(p - low, high - p)),
            (f"{x} is at least {low}", p - low),
            (f"{x} >= {factor} * {y}", p - factor * q),
            (f"{x} + {y} <= {low + high:.1f}", low + high - p - q),
            (f"{x} is as likely as {y}", -np.abs(p - q)),
            (f"a raises b by at least {low}", points[1] - points[2] - low),
        ][kind]
        sentences.append(text)
        verdicts.append(margin >= -1e-12)
    return sentences, np.array(verdicts)


def event_judgements(rng, points):
    """Return sentences about any events of `CHAIN`, and for each the points at which it holds."""
    a, true, false = points
    b = a * true + (1 - a) * false
    entries = dict(zip(_ENTRIES, points, strict=True))
    odds_ratio = true / (1 - true) / (false / (1 - false))
    others = {
        "P(b=yes)": b,
        "P(a=yes | b=yes)": a * true / b,
        "P(a=no | b=no)": (1 - a) * (1 - false) / (1 - b),
        "P(a=yes, b=no)": a * (1 - true),
        "P(a=yes or b=yes)": a + (1 - a) * false,
        "P(b=yes) / P(a=yes)": b / a / 4,
        "odds(b=yes | a=yes) / odds(b=yes | a=no)": odds_ratio / 4,
    }
    sentences, verdicts = [], []
    for subject in [*entries, *rng.choice(list(others), rng.integers(1, 4))]:
        low, high = np.sort(rng.choice(np.arange(1, 20), 2, replace=False)) / 20
        value, scale = (entries | others)[subject], 4 if "/" in subject else 1
        sentences.append(f"{subject} in [{scale * low:g}, {scale * high:g}]")
        verdicts.append((low - 1e-12 <= value) & (value <= high + 1e-12))
    return sentences, np.array(verdicts)


def is_irreducible(holds):
    """Whether some sentences hold together at no point, but do so without any one of them."""
    others = (np.delete(holds, i, axis=0) for i in range(len(holds)))
    return not holds.all(axis=0).any() and all(rest.all(axis=0).any() for rest in others)


ASIA_TIES = [
    "P(xray=yes | either=yes) >= P(dysp=yes | bronc=no, either=yes) + 0.05",
    "P(xray=yes | either=no) = P(dysp=yes | bronc=no, either=no)",
    "P(lung=yes | smoke=no) = 2 * P(tub=yes | asia=no)",
]
"""Three sentences across the tables of the Asia example."""
