import numpy as np
import pytest
from scipy.special import entr, rel_entr

import credalnet as cn
from credalnet.elicitation import closest, maximum_entropy
from tests.elicitation.support import CHAIN, grid, random_judgements


def free_numbers(network):
    return np.array([network.table("a")[0], *network.table("b")[:, 0]])[:, None]


@pytest.mark.parametrize("seed", range(16))
def test_no_point_of_a_grid_beats_the_representatives(seed):
    rng, points, holds = np.random.default_rng(seed), grid(), np.zeros((1, 1), bool)
    while not holds.all(axis=0).any():
        sentences, holds = random_judgements(rng, 3, points)
    chain = cn.assess(cn.CredalNetwork(), CHAIN)
    network, target = cn.assess(chain, sentences), chain.copy()
    target.set_table("a", rng.dirichlet([1, 1]))
    target.set_table("b", rng.dirichlet([1, 1], 2))
    q = free_numbers(target)
    for chosen, cost in [
        (maximum_entropy(network), lambda p: -entr(p) - entr(1 - p)),
        (closest(network, target), lambda p: (p - q) ** 2),
        (closest(network, target, "kl"), lambda p: rel_entr(p, q) + rel_entr(1 - p, 1 - q)),
    ]:
        best = cost(points[:, holds.all(axis=0)]).sum(axis=0).min()
        assert cost(free_numbers(chosen)).sum() <= best + 1e-7
        assert cn.assess(chosen, sentences).is_precise


def test_a_loaded_die_gets_the_gibbs_distribution():
    die = cn.CredalNetwork({"die": range(1, 7)})
    mean = " + ".join(f"{face} * P(die={face})" for face in range(1, 7))
    table = maximum_entropy(cn.assess(die, f"{mean} = 4.5")).table("die")
    np.testing.assert_allclose(table[1:] / table[:-1], 1.44925, rtol=1e-5)


def test_vertices_zeros_and_precise_rows():
    net = cn.CredalNetwork({"x": list("abc"), "y": list("abc"), "z": list("abc")})
    net.set_vertices("x", [[1, 0, 0], [0, 0.5, 0.5], [0.9, 0.1, 0]])
    net.set_intervals("y", [0, 0.1, 0], [0.2, 1, 0])
    net.set_table("z", [1e-20, 0.25, 0.75])
    chosen = maximum_entropy(net)
    np.testing.assert_allclose(chosen.table("x"), 1 / 3, atol=1e-6)
    assert chosen.table("y") == pytest.approx([0.2, 0.8, 0])
    assert chosen.table("z").tolist() == [1e-20, 0.25, 0.75]


@pytest.mark.parametrize("distance", ["euclidean", "kl"])
def test_a_compatible_target_is_its_own_closest(distance):
    asia = maximum_entropy(cn.example("asia-judgements"))
    chosen = closest(cn.contaminate(asia, 0.1), asia, distance)
    for name in asia.variables:
        np.testing.assert_allclose(chosen.table(name), asia.table(name), atol=1e-11)


def test_the_target_must_be_precise():
    with pytest.raises(cn.ModelError, match="not precise"):
        closest(cn.example("asia-judgements"), cn.example("asia-judgements"))


@pytest.mark.parametrize("rate", [1e-3, 1e-9, 1e-13])
def test_linked_rare_events_keep_their_digits(rate):
    lines = ["variables a, b, c, d: f, ok", "P(a=f) = 3 * P(b=f)", "P(c=f) = 3 * P(d=f)"]
    net = cn.assess(cn.CredalNetwork(), [*lines, f"P(a=f) in [{rate / 10}, {30 * rate}]"])
    reference = maximum_entropy(net)
    assert reference.table("b")[0] == pytest.approx(10 * rate, rel=1e-3, abs=0)
    reference.set_table("a", [rate, 1 - rate])
    reference.set_table("b", [7 * rate, 1 - 7 * rate])
    reference.set_table("c", [0.1, 0.9])
    # With a = 3 b, the squares are least at b = (3 + 7) / 10, and the divergences at b^4 = 7 / 27.
    for distance, expected in (("euclidean", 1), ("kl", (7 / 27) ** 0.25)):
        nearest = closest(net, reference, distance)
        assert nearest.table("b")[0] == pytest.approx(expected * rate, rel=3e-3, abs=0)
        assert nearest.table("a")[0] == pytest.approx(3 * nearest.table("b")[0], rel=1e-8, abs=0)
