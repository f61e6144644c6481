"""Work that is no longer wanted ends, however deep in an analysis it runs."""

import itertools

import pytest

import credalnet as cn
from credalnet.elicitation import what_to_ask
from credalnet.inference.budget import Interrupted, interruptible


def test_an_analysis_is_interrupted_between_its_searches():
    asia, calls = cn.example("asia"), itertools.count()
    with pytest.raises(Interrupted), interruptible(lambda: next(calls) >= 2):
        what_to_ask(asia, {"lung": "yes"}, {"dysp": "yes"})
    assert next(calls) == 3
    assert cn.query(asia, "lung").exact
