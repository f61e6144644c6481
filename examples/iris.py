"""Classify Fisher's irises from few examples, and see when a credal classifier withholds a verdict.

Run it with no arguments. The data come with scikit-learn.
"""

import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import credalnet as cn
from credalnet import classifiers as cc

iris = load_iris(as_frame=True)
X = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)"))
y = pd.Series(iris.target_names[iris.target], name="species")
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=24, stratify=y, random_state=0)

naive = cc.NaiveCredalClassifier().fit(X_train, y_train)
print("The states of petal length, from 24 flowers:", *naive.states_["petal length"])

is_doubtful = naive.predict_set(X_test).sum(axis=1) > 1
is_right = naive.predict(X_test) == y_test
print(f"\n{is_doubtful.sum()} of {len(X_test)} other flowers get more than one species.")
print(f"Naive Bayes is right on {is_right[is_doubtful].mean():.0%} of those,", end=" ")
print(f"and on {is_right[~is_doubtful].mean():.0%} of the rest.\n")

doubtful = X_test[is_doubtful].head(5)
print(naive.predict_bounds(doubtful))

print("\nThe likelihood resolves them; the smaller the critical alpha, the more surely:")
resolved = cc.SequentialCredalClassifier().fit(X_train, y_train).explain(doubtful)
print(
    resolved[["first_stage", "classes", "critical_alpha"]].assign(truth=y_test).round(3).to_string()
)

print("\nWith the local prior the classifier is a credal network, and the engine agrees with it:")
local = cc.NaiveCredalClassifier(prior="local").fit(X_train, y_train)
evidence = local.to_cases(doubtful).iloc[0].to_dict()
print(local.predict_labels(doubtful)[0])
print(cn.decide(local.to_network(), "species", evidence))

print("\nTen-fold cross-validation on all 150 flowers:")
candidates = {
    "naive": cc.NaiveCredalClassifier(),
    "likelihood": cc.LikelihoodCredalClassifier(),
    "lazy": cc.LazyCredalClassifier(),
    "TAN": cc.CredalTAN(),
    "model averaging": cc.CredalModelAveraging(),
    "AODE": cc.CredalAODE(),
}
scores = pd.DataFrame({name: cc.evaluate(each, X, y).scores for name, each in candidates.items()}).T
print(scores[["determinacy", "single_accuracy", "u65", "precise_accuracy"]].round(3).to_string())
