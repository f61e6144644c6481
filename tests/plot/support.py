"""Small networks, and ways to read a picture."""

from itertools import combinations

from matplotlib.text import Text

import credalnet as cn

FORMULA, MARKUP = r"_$\nosuch{$", "<b>x</b>&amp;"


def clinic():
    """A precise network, in which P(ill=yes | test=+) is 9/13."""
    net = cn.CredalNetwork({"ill": ["yes", "no"], "test": ["+", "-"]}, {"test": ["ill"]})
    net.set_table("ill", [0.2, 0.8])
    net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    return net


def pumps(first="[0.0001, 0.01]", second="[0.001, 0.002]"):
    """A fault tree, whose top event needs both pumps to fail."""
    lines = [
        "variables a, b, top: f, ok",
        "a, b -> top",
        "P(top=f | a=f, b=f) = 1",
        "P(top=f | a=f, b=ok) = 0",
        "P(top=f | a=ok, *) = 0",
        f"P(a=f) in {first}",
        f"P(b=f) in {second}",
    ]
    return cn.assess(cn.CredalNetwork(), lines)


def oddly_named():
    """A precise network whose names would break a formula or a page."""
    net = cn.CredalNetwork(
        {FORMULA: [FORMULA, MARKUP, "肺"], MARKUP: ["$1", "$2"]}, {MARKUP: [FORMULA]}
    )
    net.set_table(FORMULA, [0.6, 0.3, 0.1])
    net.set_table(MARKUP, [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])
    return net


def drawn_texts(ax):
    """Draw the figure, and return the texts that were really put on it."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            drawn[id(text)] = text
        draw(text, renderer)

    ax.figure.draw_without_rendering()
    ax.figure.set_layout_engine("none")
    Text.draw = record
    try:
        ax.figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return list(drawn.values())


def words(ax):
    return [text.get_text() for text in drawn_texts(ax)]


def assert_legible(ax):
    """No text leaves the figure or touches another."""
    boxes = [(t.get_text(), t.get_window_extent().padded(-1)) for t in drawn_texts(ax)]
    page = ax.figure.bbox
    assert [t for t, box in boxes if not all(page.contains(*p) for p in box.get_points())] == []
    assert [(s, t) for (s, a), (t, b) in combinations(boxes, 2) if a.overlaps(b)] == []
