"""Whatever happens to a file, it gives a sound model or one of our errors."""

import re

import numpy as np
import pytest

import credalnet as cn
from tests.io.support import saved
from tests.io.test_bif import BNLEARN, JAVABAYES
from tests.io.test_diagrams import DIAGRAMS, mau
from tests.io.test_dsc import DSC
from tests.io.test_hugin import NET
from tests.io.test_netica import DNE, ROWS
from tests.io.test_xml import DYNAMIC, noisy, xdsl

FUNCTION = "discrete = FALSE; levels = (0, 5, 10); functable = (0, #1, *, 10, 1, on); value = 3;"
FILES = {
    **DIAGRAMS,
    "rows.bif": BNLEARN,
    "quoted.bif": JAVABAYES,
    "toy.dsc": DSC,
    "toy.net": NET,
    "toy.dne": DNE,
    "function.dne": DNE.replace(f"probs = {ROWS}", FUNCTION),
    "sum.xdsl": DIAGRAMS["m.xdsl"].replace("</nodes>", mau("all", "gain", "2") + "</nodes>"),
    "noisy.xdsl": xdsl(noisy("1 0 0 1 2", ".5 .5 0 1 .25 .75 0 1 0 1 .1 .9")).decode("latin-1"),
    "dynamic.xdsl": DYNAMIC,
    "interval.uai": "INTERVAL 2 2 2 2 1 0 2 0 1  2 .1 .3 .7 .9  4 .8 .9 .1 .2 .2 .4 .6 .8",
}
STRANGE = ["", "nan", "-1", "1e308", "1e999", "0", "99999999999", "#9", '"', "\0", "é", "²", "//"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused_clearly(tmp_path, name):
    rng, outcomes = np.random.default_rng(0), set()
    original = re.findall(r"[\w.#@]+|\s+|.", FILES[name])
    # In XML nearly all damage to a sign is bad syntax, which says little of our own code.
    is_xml = "</" in FILES[name]
    spots = [at for at, word in enumerate(original) if word[-1].isalnum() or not is_xml]
    for _ in range(150):
        words = original.copy()
        for at in rng.choice(spots, rng.integers(1, 3)):
            pool = STRANGE if rng.random() < 0.5 else [original[spot] for spot in spots]
            words[at] = pool[rng.integers(len(pool))]
        try:
            sets = cn.read(saved(tmp_path, name, "".join(words))).expanded().snapshot()
            outcomes.add(bool((sets.lower >= 0).all() and (sets.upper <= 1).all()))
        except cn.CredalError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("ending", ["bif", "dsc", "net", "dne"])
def test_too_many_blocks_are_refused_before_any_is_built(tmp_path, ending):
    with pytest.raises(cn.LimitError, match="over 4,000,000 blocks"):
        cn.read(saved(tmp_path, f"m.{ending}", "{}" * 4_000_001))


@pytest.mark.parametrize("name", ["toy.dsc", "m.dne", "m.net"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    for length in range(len(FILES[name].rstrip("; \n"))):
        with pytest.raises(cn.FormatError):
            cn.read(saved(tmp_path, name, FILES[name][:length]))
