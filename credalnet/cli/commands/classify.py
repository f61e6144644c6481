"""``credalnet classify``: evaluate a credal classifier on a file, or label another with it."""

from __future__ import annotations

import math
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet._results import View
from credalnet.cli import options, table_options
from credalnet.cli.output import print_json, progress_bar
from credalnet.errors import CredalError

if TYPE_CHECKING:
    import pandas as pd

    from credalnet.classifiers import CredalClassifier, Evaluation


class Kind(StrEnum):
    naive = "naive"
    likelihood = "likelihood"
    sequential = "sequential"
    lazy = "lazy"
    tan = "tan"
    averaging = "averaging"
    aode = "aode"
    network = "network"


_CLASSES = {
    Kind.naive: "NaiveCredalClassifier",
    Kind.likelihood: "LikelihoodCredalClassifier",
    Kind.sequential: "SequentialCredalClassifier",
    Kind.lazy: "LazyCredalClassifier",
    Kind.tan: "CredalTAN",
    Kind.averaging: "CredalModelAveraging",
    Kind.aode: "CredalAODE",
    Kind.network: "CredalNetworkClassifier",
}
_SET_SEPARATOR = " | "


def _columns(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{text} May be repeated.")


Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="The class. Default: the last.")]
Classifier = Annotated[
    Kind, typer.Option("--classifier", case_sensitive=False, help="The classifier.")
]
Label = Annotated[Path | None, typer.Option(metavar="FILE", help="Classify this file's rows.")]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the labelled rows.")]
Strength = Annotated[float | None, typer.Option("--s", help="The strength of the prior.")]
Epsilon = Annotated[float | None, typer.Option(help="The classifier's epsilon.")]
Alpha = Annotated[float | None, typer.Option(help="The least relative likelihood.")]
Prior = Annotated[str | None, typer.Option(help="naive: global or local. tan: local or extreme.")]
Weighting = Annotated[str | None, typer.Option(help="aode: compression or bma.")]
Supervised = Annotated[
    bool, typer.Option("--supervised", help="Leave the row itself out of the likelihood.")
]
Structure = Annotated[
    str | None, typer.Option(metavar="MODEL", help="network: learn the tables of this graph.")
]
Network = Annotated[str | None, typer.Option(metavar="MODEL", help="network: use this as it is.")]
Size = Annotated[float | None, typer.Option(help="Tune alpha or epsilon to this mean set size.")]
OpenInTraining = Annotated[list[str] | None, _columns("naive: gaps in DATA may hide any value.")]
OpenInTest = Annotated[list[str] | None, _columns("naive: the same, in the rows to classify.")]
Ignore = Annotated[list[str] | None, _columns("Leave it out, as for an identifier.")]
Categorical = Annotated[list[str] | None, _columns("Its numbers are codes.")]
Numeric = Annotated[list[str] | None, _columns("Its numbers are measurements.")]
Folds = Annotated[int, typer.Option(min=2, help="Of the cross-validation.")]


def classify(
    data: table_options.Data,
    target: Target = None,
    kind: Classifier = Kind.naive,
    label: Label = None,
    output: Output = None,
    s: Strength = None,
    epsilon: Epsilon = None,
    alpha: Alpha = None,
    prior: Prior = None,
    weighting: Weighting = None,
    supervised: Supervised = False,
    structure: Structure = None,
    network: Network = None,
    output_size: Size = None,
    conservative_train: OpenInTraining = None,
    conservative_test: OpenInTest = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    letter_case: table_options.LetterCase = None,
    folds: Folds = 10,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    as_json: options.Json = False,
) -> None:
    """Cross-validate a credal classifier on DATA, or with --label train it there and apply it."""
    from credalnet import classifiers
    from credalnet.cli.class_tables import column_labels, training_columns

    if output and not label:
        raise CredalError("--output saves the rows of --label FILE, which is not given")
    if (
        output_size is not None
        and (epsilon if kind not in ("likelihood", "sequential") else alpha) is not None
    ):
        raise CredalError("--output-size chooses alpha or epsilon; give one or the other")
    options.refuse_overwriting([data, label, structure, network], [output])
    read = partial(cn.read_table, decimal=decimal, encoding=encoding)
    frame = read(data, sheet=sheet, columns=[target] if target else [], numeric=numeric or [])
    X, y = training_columns(frame, target, ignore or [], letter_case)
    named = partial(column_labels, X)
    kinds = dict.fromkeys(named(numeric), True) | dict.fromkeys(named(categorical), False)
    classifier = _build(
        Kind.network if kind is Kind.naive and (structure or network) else kind,
        s=s,
        epsilon=epsilon,
        alpha=alpha,
        prior=prior,
        weighting=weighting,
        semi_supervised=False if supervised else None,
        structure=options.load_network(structure) if structure else None,
        network=options.load_network(network) if network else None,
        conservative_train=named(conservative_train) or None,
        conservative_test=named(conservative_test) or None,
        discretize=kinds or None,
    )
    with progress_bar("Cross-validating") as progress:
        folding: dict[str, Any] = {"cv": folds, "seed": seed, "n_jobs": jobs, "progress": progress}
        if output_size is not None:
            tuning = classifiers.tune_output_size(classifier, X, y, output_size, **folding)
            classifier, evaluation = tuning.classifier, tuning.evaluation
        elif not label:
            evaluation = classifiers.evaluate(classifier, X, y, **folding)
    title = f"{' '.join(repr(classifier).split())} predicts {y.name!r}"
    document: dict[str, Any] = {"classifier": type(classifier).__name__, "target": y.name}
    if output_size is not None:
        document["tuned"] = {tuning.parameter: tuning.value, "reached": tuning.reached}
        title += f"\n{tuning}"
    if label:
        classifier.fit(X, y)
        measured = [name for name in X if kinds.get(name, X[name].dtype.kind in "if")]
        rows = read(label, text=True, numeric=measured, columns=list(X))
        text, details = _label(classifier, rows, X, y, output)
    else:
        text, details = str(evaluation), _described(evaluation)
    if as_json:
        print_json(document | details)
    else:
        print(title, text, sep="\n")


def _build(kind: Kind, **settings: Any) -> CredalClassifier:
    from credalnet import classifiers

    classifier = getattr(classifiers, _CLASSES[kind])()
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in settings.keys() - classifier.get_params().keys():
        option = name.removeprefix("semi_").replace("_", "-")
        raise CredalError(f"--{option} does not apply to --classifier {kind}")
    return classifier.set_params(**settings)


def _described(evaluation: Evaluation) -> dict[str, Any]:
    scores = {name: None if math.isnan(x) else x for name, x in evaluation.scores.items()}
    return {"classes": evaluation.classes, "rows": len(evaluation.truth), "scores": scores}


def _label(
    classifier: CredalClassifier,
    rows: pd.DataFrame,
    X: pd.DataFrame,
    y: pd.Series,
    output: Path | None,
) -> tuple[str, dict[str, Any]]:
    """Classify the rows, and score those whose class the file gives. Return text and JSON."""
    from credalnet.classifiers import Evaluation
    from credalnet.classifiers.base import named_sets
    from credalnet.classifiers.contest import best_among
    from credalnet.classifiers.export import unused_name
    from credalnet.cli.class_tables import columns_like, true_classes
    from credalnet.data.formats.tables import write_table

    features, classes = columns_like(rows, X), classifier.classes_
    truth = true_classes(rows, y)
    sets = classifier.predict_set(features)
    names = named_sets(sets, classes)
    best = classes[best_among(classifier.predict_log_proba(features), sets)]
    joined = list(map(_SET_SEPARATOR.join, names))
    details: dict[str, Any] = {
        "classes": classes,
        "rows": len(rows),
        "written": output and str(output),
    }
    summary = f"{(sets.sum(axis=1) == 1).sum():,} of {len(rows):,} rows get a single class."
    if output:
        added = {f"{y.name}_set": joined, f"{y.name}_predicted": best}
        write_table(
            rows.assign(**{unused_name(n, rows.columns): v for n, v in added.items()}), output
        )
        text = f"{summary} Wrote {output}."
    else:
        lines = list(zip(rows.index, joined, best, strict=True))
        text = View("", ("line", "classes", "predicted"), lines, [summary]).text()
        details["predictions"] = [
            {"line": line, "classes": each, "predicted": one}
            for line, each, one in zip(rows.index.tolist(), names, best, strict=True)
        ]
    if (known := truth.notna().to_numpy()).any():
        posteriors = classifier.predict_proba(features[known])
        evaluation = Evaluation(classes, truth.to_numpy()[known], sets[known], posteriors)
        text, details["scores"] = f"{text}\n{evaluation}", _described(evaluation)["scores"]
    return text, details
