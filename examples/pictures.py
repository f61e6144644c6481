"""Draw the pictures of docs/tutorial.md and docs/pictures.md into the current folder.

To renew them: cd docs/images && python ../../examples/pictures.py
"""

import numpy as np
from sklearn.datasets import load_wine

import credalnet as cn
from credalnet import classifiers, plot, sensitivity, stats


def save(ax, name, dpi=100):
    ax.figure.savefig(f"{name}.png", dpi=dpi, metadata={"Software": None})
    print(f"{name}.png")


flu = cn.assess(
    cn.CredalNetwork(),
    """
    variable flu: yes, no
    variable test: positive, negative
    variable fever: high, mild, none
    flu -> test, fever
    P(flu=yes) is 5% to 15%
    P(test=positive | flu=yes) is 70% to 90%
    P(test=positive | flu=no) is 2% to 8%
    """,
)
flu.set_table("fever", [[0.5, 0.35, 0.15], [0.05, 0.15, 0.8]])
save(plot.network(flu, {"test": "positive"}, target="flu"), "tutorial-network", dpi=120)

flu.set_intervals("fever", [0, 0, 0], [1, 1, 1])
flu = cn.assess(
    flu,
    """
    P(fever=high | flu=yes) is more likely than P(fever=mild | flu=yes)
    P(fever=mild | flu=yes) is at least 20%
    P(fever=none | flu=yes) is 5% to 20%
    P(fever=high | flu=no) is 1% to 5%
    P(fever=none | flu=no) is likely
    """,
)
save(plot.credal_set(flu, "fever"), "tutorial-sets")

asia, evidence = cn.example("asia"), {"smoke": "yes", "xray": "yes"}
save(plot.network(asia, evidence, target="lung"), "asia", dpi=120)

posterior = cn.query(asia, "lung", evidence)
save(plot.posterior(posterior), "posterior")

match = cn.CredalNetwork({"venue": ["home", "away"]})
match.add_variable("result", ["win", "draw", "loss"], parents=["venue"])
win, draw, loss = (match.p("result", s, given={"venue": "home"}) for s in match.states("result"))
match.constrain(win >= 2 * loss, win >= draw, draw >= 0.15, loss >= 0.05)
match.set_intervals("result", [0.1, 0.2, 0.35], [0.35, 0.4, 0.6], given={"venue": "away"})
save(plot.credal_set(match, "result"), "credal-set")

precise = posterior["yes"].upper_witness
tornado = sensitivity.parameter_sensitivity(precise, {"lung": "yes"}, evidence).tornado(top=5)
save(plot.tornado(tornado), "tornado")

curve = sensitivity.posterior_curve(precise, "lung", evidence, epsilons=np.linspace(0, 0.8, 9))
robustness = sensitivity.diagnosis_robustness(precise, "lung", evidence)
save(plot.epsilon_curve(curve, robustness=robustness), "epsilon")

random, groups = np.random.default_rng(0), {}
for name, mean in {"placebo": 10, "treated": 25}.items():
    death, last_seen = random.exponential(mean, 40), random.uniform(5, 50, 40)
    groups[name] = stats.survival_curves(np.minimum(death, last_seen), death <= last_seen)
save(plot.survival(groups), "survival")

X, y = load_wine(return_X_y=True)
candidates = {
    "naive": classifiers.NaiveCredalClassifier(),
    "naive, s = 3": classifiers.NaiveCredalClassifier(s=3),
    "model averaging": classifiers.CredalModelAveraging(),
}
evaluations = {
    name: classifiers.evaluate(c, X[::3], y[::3], cv=5) for name, c in candidates.items()
}
save(plot.classifiers(evaluations), "classifiers")
