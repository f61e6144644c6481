"""``credalnet classify``: evaluate a credal classifier on a file, or label another with it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet._results import Result, View, plain
from credalnet.cli import answers, options, table_options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError

if TYPE_CHECKING:
    import pandas as pd

    from credalnet.classifiers import Evaluation, Tuning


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


_NOTABLE, _USUAL_COVERAGE = 0.01, 0.9


def _columns(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{text} May be repeated.")


Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="The class. Default: the last.")]
Classifier = Annotated[
    Kind, typer.Option("--classifier", case_sensitive=False, help="The classifier.")
]
Label = Annotated[Path | None, typer.Option(metavar="FILE", help="Classify this file's rows.")]
Output = Annotated[Path | None, answers.to_write("Save the labelled rows.")]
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
Size = Annotated[float | None, typer.Option(help="Tune alpha, epsilon or s to this mean set size.")]
OpenInTraining = Annotated[list[str] | None, _columns("naive: gaps in DATA may hide any value.")]
OpenInTest = Annotated[list[str] | None, _columns("naive: the same, in the rows to classify.")]
Ignore = Annotated[list[str] | None, _columns("Leave it out, as for an identifier.")]
Categorical = Annotated[list[str] | None, _columns("Its numbers are codes.")]
Numeric = Annotated[list[str] | None, _columns("Its numbers are measurements.")]
Published = Annotated[
    bool, typer.Option("--published", help="Drop the likelihood's safeguards for small classes.")
]
KeepEmpty = Annotated[
    bool, typer.Option("--keep-empty-classes", help="Model the declared classes that no row has.")
]
Costs = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A row for each true class, and a column for each answer."),
]
Coverage = Annotated[
    float | None, typer.Option(help="Widen the sets to hold the true class this often.")
]
Explain = Annotated[bool, typer.Option("--explain", help="Say what keeps each row undecided.")]
Curve = Annotated[
    bool, typer.Option("--learning-curve", help="Cross-validate on ever more training rows.")
]
Folds = Annotated[int, typer.Option(min=2, help="Of the cross-validation.")]


def classify(
    data: table_options.Data,
    target: Target = None,
    kind: Classifier = Kind.naive,
    label: Label = None,
    output: Output = None,
    costs: Costs = None,
    coverage: Coverage = None,
    explain: Explain = False,
    learning_curve: Curve = False,
    weights: table_options.Weights = None,
    s: Strength = None,
    epsilon: Epsilon = None,
    alpha: Alpha = None,
    prior: Prior = None,
    weighting: Weighting = None,
    supervised: Supervised = False,
    published: Published = False,
    structure: Structure = None,
    network: Network = None,
    output_size: Size = None,
    conservative_train: OpenInTraining = None,
    conservative_test: OpenInTest = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    letter_case: table_options.LetterCase = None,
    keep_empty_classes: KeepEmpty = False,
    folds: Folds = 10,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    as_json: options.Json = False,
) -> None:
    """Cross-validate a credal classifier on DATA, or with --label train it there and apply it."""
    from credalnet import classifiers, io
    from credalnet.classifiers.evaluation.labelling import Labelling
    from credalnet.data.weights import checked_weights, weight_column

    if not label:
        refuse_idle("without --label", "--output", "--explain")
    else:
        refuse_idle("with --label", "--learning-curve")
    if label and output_size is None:
        seeded = [] if coverage is not None else ["--seed"]
        refuse_idle("with --label, unless --output-size is given", "--folds", *seeded, "--jobs")
    if output_size is not None:
        refuse_idle("with --output-size", "--coverage", "--learning-curve")
        tuned = {Kind.likelihood: alpha, Kind.sequential: alpha, Kind.tan: s, Kind.network: s}
        if tuned.get(Kind.network if structure else kind, epsilon) is not None:
            raise CredalError(
                "--output-size chooses alpha or epsilon, or else s; give one or the other"
            )
    if structure or network:
        if kind is not Kind.network:
            refuse_idle("with --structure or --network", "--classifier")
        kind = Kind.network
    read = partial(cn.read_table, decimal=decimal, encoding=encoding)
    frame = read(
        data,
        sheet=sheet,
        columns=[target] if target else [],
        numeric=[*(numeric or []), *filter(None, [weights])],
    )
    cases = checked_weights(frame, weights)
    if cases is not None:
        if coverage is not None or learning_curve:
            raise CredalError("--coverage and --learning-curve need rows that are one case each")
        frame = frame.drop(columns=[weight_column(frame, weights)])
    weighted: dict[str, Any] = {} if cases is None else {"sample_weight": cases}
    X, y = _features_and_class(frame, target, ignore, letter_case)
    named = partial(_labels, X)
    if both := set(named(numeric)) & set(named(categorical)):
        raise CredalError(f"{both.pop()!r} cannot be both --numeric and --categorical")
    kinds = dict.fromkeys(named(numeric), True) | dict.fromkeys(named(categorical), False)
    classifier = _build(
        kind,
        s=s,
        epsilon=epsilon,
        alpha=alpha,
        prior=prior,
        weighting=weighting,
        semi_supervised=False if supervised else None,
        published=published or None,
        structure=options.load_network(structure) if structure else None,
        network=options.load_network(network) if network else None,
        conservative_train=named(conservative_train) or None,
        conservative_test=named(conservative_test) or None,
        costs=_read_costs(read, costs) if costs else None,
        discretize=kinds or None,
        letter_case=letter_case,
        keep_empty_classes=keep_empty_classes or None,
    )
    if coverage is not None:
        classifier = classifiers.CalibratedCredalClassifier(classifier, coverage, random_state=seed)
    tuning = None
    with progress_bar("Cross-validating") as progress:
        folding: dict[str, Any] = {"cv": folds, "seed": seed, "n_jobs": jobs, "progress": progress}
        if output_size is not None:
            tuning = classifiers.tune_output_size(
                classifier, X, y, output_size, **weighted, **folding
            )
            classifier = tuning.classifier
        if label:
            measured = [name for name in X if kinds.get(name, X[name].dtype.kind in "if")]
            rows = read(label, text=True, numeric=measured, columns=list(X))
            answer: Result = Labelling.of(
                classifier.fit(X, y, **weighted), rows, y.name, explain, weights
            )
        elif learning_curve:
            answer = classifiers.learning_curve(classifier, X, y, **folding)
        else:
            answer = (
                tuning.evaluation
                if tuning
                else classifiers.evaluate(classifier, X, y, **weighted, **folding)
            )
    if output:
        io.write_table(answer.to_frame(), output)
    advice = _advise(answer, kind, coverage) if isinstance(answer, classifiers.Evaluation) else []
    print_results(_Classified(classifier, y.name, tuning, answer, output, advice), as_json=as_json)


@dataclass(frozen=True, repr=False)
class _Classified(Result):
    """An evaluation or a labelling, with the classifier that gave it. Saved rows are not shown."""

    classifier: Any
    target: str
    tuning: Tuning | None
    answer: Result
    written: Path | None
    advice: list[str]

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            "classifier": type(self.classifier).__name__,
            "target": self.target,
        }
        if tuning := self.tuning:
            document |= plain(
                {"tuned": {tuning.parameter: tuning.value, "reached": tuning.reached}}
            )
        document |= self.answer.to_dict() | {"advice": self.advice, "written": plain(self.written)}
        if self.written:
            del document["predictions"]
        return document

    def view(self) -> View:
        view = self.answer.view()
        if self.written:
            view = View(view.title, remarks=[*view.remarks, f"Wrote {self.written}."])
        classifier = f"{_described(self.classifier)} predicts {self.target!r}"
        titles = filter(None, [classifier, self.tuning, view.title])
        return view._replace(
            title="\n".join(map(str, titles)), remarks=[*view.remarks, *self.advice]
        )


def _described(classifier: Any) -> str:
    """Write a classifier on one line, without its table of costs."""
    from sklearn.base import clone

    costs = [n for n, v in classifier.get_params().items() if n.endswith("costs") and v is not None]
    text = " ".join(repr(clone(classifier).set_params(**dict.fromkeys(costs))).split())
    return f"{text} with costs" if costs else text


def _read_costs(read: Callable[..., pd.DataFrame], path: Path) -> pd.DataFrame:
    """Read a square table. The column that repeats the header's names has the true classes."""
    from credalnet.data.cases import match_column, refuse_gaps
    from credalnet.data.formats.layout import PLAIN_NUMBER

    def has_number(name: str) -> bool:
        return any(map(PLAIN_NUMBER.fullmatch, table[name].dropna()))

    table = read(path, text=True)
    header = list(table.columns)
    places = {name: match_column(table[name], header) for name in header}
    true = max(header, key=lambda name: (places[name] >= 0).sum())
    if (places[true] < 0).all():
        raise cn.FormatError(
            f"{path}: the costs need a column that names the true classes as the header names "
            "the answers"
        )
    # A further column holds remarks if it has no row of its own, and no cell is a number.
    answers = [
        name
        for at, name in enumerate(header)
        if name != true and (at in places[true] or has_number(name))
    ]
    table = read(path, text=True, numeric=answers)
    refuse_gaps(table, [true, *answers])
    return table.set_index(true)[answers]


def _advise(evaluation: Evaluation, kind: Kind, coverage: float | None) -> list[str]:
    """Say what the scores show of the choice of classifier."""
    scores = evaluation.scores
    advice: list[str] = []
    if coverage is not None:
        return advice
    if evaluation.costs is None and scores["u65"] < scores["precise_accuracy"] - _NOTABLE:
        advice.append(
            "By u65, the sets are worth less here than the precise model's single classes."
        )
    if (
        evaluation.costs is None
        and scores["determinacy"] < 1 - _NOTABLE
        and scores["accepted_accuracy"] >= scores["single_accuracy"]
    ):
        advice.append(
            "A rejection rule that abstains on as many rows is at least as accurate on the others "
            f"({scores['accepted_accuracy']:.3f} against {scores['single_accuracy']:.3f})."
        )
    if kind not in (Kind.aode, Kind.network):
        advice.append("On public data --classifier aode has the best mean u65, so try that too.")
    if evaluation.costs is None and scores["coverage"] < _USUAL_COVERAGE:
        advice.append(
            f"The sets miss the true class on {1 - scores['coverage']:.0%} of the rows. To promise "
            f"a rate, calibrate them with --coverage {_USUAL_COVERAGE}."
        )
    return advice


def _build(kind: Kind, **settings: Any) -> Any:
    from credalnet import classifiers

    classifier = getattr(classifiers, _CLASSES[kind])()
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in settings.keys() - classifier.get_params().keys():
        option = name.removeprefix("semi_").replace("_", "-")
        raise CredalError(f"--{option} does not apply to --classifier {kind}")
    return classifier.set_params(**settings)


def _labels(frame: pd.DataFrame, names: Iterable[str] | None) -> list[Hashable]:
    from credalnet.data.cases import find_columns

    return list(find_columns(frame, names or []).values())


def _features_and_class(
    frame: pd.DataFrame, target: str | None, ignore: list[str] | None, letter_case: str | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Split a table. The class is by default its last column, and its values become text."""
    from credalnet.data.cases import as_categorical

    frame = frame.drop(columns=_labels(frame, ignore))
    if frame.shape[1] < 2:
        raise CredalError("the table needs a class and at least one other column")
    y = frame.pop(frame.columns[-1] if target is None else _labels(frame, [target])[0])
    if y.dtype.kind == "f" and (y.dropna() % 1).any():
        raise CredalError(f"column {y.name!r} holds measurements; name the class with --target")
    return frame, as_categorical(y, letter_case)
