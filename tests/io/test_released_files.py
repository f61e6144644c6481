"""Whatever a release saved opens whole in every later one.

The release itself wrote the files of samples/0.1.0/, and their `description` in samples/0.1.0.json.
Never change either.
"""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import credalnet as cn

FOLDER = Path(__file__).with_name("samples") / "0.1.0"
RECORDED = json.loads(FOLDER.with_name("0.1.0.json").read_bytes())


def description(model):
    """Return all that a model says, as plain data. The release recorded the same of each file."""
    is_network = isinstance(model, cn.CredalNetwork)
    tables = model.variables if is_network else model.factors
    sources = dict.fromkeys(each.source for each in model.statements if each.source)
    words = {
        "states": [[name, *model.states(name)] for name in model.variables],
        "tables": [[n, *(model.parents(n) if is_network else model.scope(n))] for n in tables],
        "notes": list(model.notes) if is_network else [],
        "sentences": [[source.text, source.line, source.expert] for source in sources],
    }
    numbers = [x for name in tables for x in np.ravel(model.intervals(name)).tolist()]
    return words, numbers + (least_costs(model) if is_network else [])


def least_costs(network):
    """Probe the joint set in five directions, which shows the constraints that intervals hide."""
    shapes = [network.intervals(name)[0].shape for name in network.variables]
    lengths = [shape[-1] for shape in shapes for _ in range(math.prod(shape[:-1]))]
    sums, system = np.repeat(np.eye(len(lengths)), lengths, axis=1), network.constraints()
    costs = np.sin(np.outer(np.arange(1, 6), np.arange(sum(lengths)) ** 2))
    return [linprog(c, system.A.toarray(), system.b, sums, np.ones(len(sums))).fun for c in costs]


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_file_opens_whole(name):
    upper = FOLDER / "pair_max.bif" if name == "pair_min.bif" else None
    words, numbers = description(cn.read(FOLDER / name, upper=upper))
    assert words == RECORDED[name][0]
    np.testing.assert_allclose(numbers, RECORDED[name][1], rtol=1e-6, atol=1e-11)


@pytest.mark.parametrize("name", ["elicited.json", "field.json"])
def test_a_released_json_file_loses_nothing_when_it_is_saved_again(tmp_path, name):
    cn.write(cn.read(FOLDER / name), tmp_path / name)
    assert json.loads((tmp_path / name).read_bytes()) == json.loads((FOLDER / name).read_bytes())
