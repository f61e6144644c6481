"""Classification with any credal network, through the inference engine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from credalnet._arguments import check_between
from credalnet._arrays import Codes, Floats, Ints
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import Contest
from credalnet.classifiers.inputs import labelled_rows
from credalnet.classifiers.network.blanket import Tables
from credalnet.classifiers.network.contest import Classification, NetworkContest
from credalnet.data.cases import find_columns, state_named, unused_name
from credalnet.data.counts import count_complete
from credalnet.data.encoding import (
    Encoding,
    Labelled,
    Table,
    column_names,
    column_of,
    learn_features,
)
from credalnet.data.features import Categories, Feature, declared_feature
from credalnet.errors import DataError, ModelError, list_names, suggest
from credalnet.learning import learn
from credalnet.model import CredalNetwork

if TYPE_CHECKING:
    import networkx as nx

ArcsOrNetwork: TypeAlias = "CredalNetwork | nx.DiGraph | Sequence[tuple[str, str]] | None"

_SINGLE_STATE = ("any",)
_DEFAULTS_OF_LEARNING: dict[str, Any] = {"s": 1.0, "missing_at_random": True, "discretize": "auto"}


@dataclass(eq=False, repr=False)
class CredalNetworkClassifier(CredalClassifier):
    """Maximality in a credal network of any structure, learnt from the data or given by an expert.

    Rows that observe the class's parents, its children and their parents are classified together,
    in closed form, unless constraints link the network's rows or an entry must be 0. Each other
    distinct row takes a query of the engine, which is far slower. The precise counterpart is the
    network at the centre of the sets. A row that the network holds impossible gets every class.

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    structure : list of (parent, child) pairs, networkx.DiGraph or CredalNetwork, optional
        A graph over the class and some of the columns, whose tables `credalnet.learn` fills in.
        A network's states and constraints are kept. By default, naive Bayes.
    network : CredalNetwork, optional
        Instead of `structure`, a network to use as it is. Each column must be one of its
        variables, and `fit` only checks them; `y` may be left out.
    target : str, optional
        The class variable. By default the name of `y`, or else the one variable that is no column.
    s : float
        The strength of the imprecise Dirichlet prior of each row of a learnt table.
    missing_at_random : bool or list of columns
        Whose gaps learning ignores. The other gaps may hide any value.
    time_limit : float or None
        Seconds for each query. A class that is not proved dominated by then is kept.
    n_jobs : int, optional
        Queries to run at once.

    Attributes
    ----------
    target_ : str
    """

    structure: ArcsOrNetwork = None
    _: KW_ONLY
    network: CredalNetwork | None = None
    target: str | None = None
    s: float = 1.0
    missing_at_random: bool | Iterable[str] = True
    time_limit: float | None = 10.0
    n_jobs: int | None = None

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn the structure's tables, or check the columns against the given network."""
        return super().fit(X, y, sample_weight)  # type: ignore[arg-type]

    def to_network(self) -> CredalNetwork:
        """Return the network in use. `to_cases` turns rows into its evidence."""
        check_is_fitted(self)
        return self._network.copy()

    def _check_parameters(self) -> None:
        check_between(self.s, "s", *STRENGTHS)
        if self.network is None:
            return
        if self.structure is not None:
            raise ModelError("give a `structure` to learn or a `network` to use, but not both")
        for name, default in _DEFAULTS_OF_LEARNING.items():
            if not np.array_equal(getattr(self, name), default):
                raise ModelError(f"`{name}` has no effect on a `network` that is used as it is")
        if not isinstance(self.network, CredalNetwork):
            raise ModelError(
                f"`network` must be a CredalNetwork, not {type(self.network).__name__}"
            )

    def _take_table(self, table: Table, y: ArrayLike | None, weights: ArrayLike | None) -> None:
        if self.network is None:
            self._fit_structure(self._training_cases(table, y, weights), getattr(y, "name", None))
        elif weights is None:
            self._adopt(self.network, table, y)
        else:
            raise ModelError("`sample_weight` has no effect on a `network` that is used as it is")

    def _adopt(self, network: CredalNetwork, table: Table, y: ArrayLike | None) -> None:
        columns = self._find_target(network.variables, table, getattr(y, "name", None))
        names = column_names(table)
        if strangers := sorted(set(range(len(names))) - set(columns.values())):
            name, variables = names[strangers[0]], set(network.variables) - {self.target_}
            raise DataError(
                f"column {name!r} is no feature in the network; {suggest(name, sorted(variables))}"
            )
        features = {
            at: declared_feature(column_of(table, at), name, network.states(name))
            for name, at in columns.items()
        }
        self._encoding, self._network = Encoding(names, features), network.copy()
        labels = None if y is None else labelled_rows(table, y, self.letter_case).classes
        self._match_classes(network, labels)

    def _fit_structure(self, cases: Labelled, name_of_y: object) -> None:
        names = column_names(cases.table)
        graph = _as_graph(self.structure, names, self.target or name_of_y)
        columns = self._find_target(list(graph), cases.table, name_of_y)
        for name in graph:
            if name not in columns and name != self.target_:
                raise DataError(
                    f"the structure has {name!r}, which is no column; {suggest(name, names)}"
                )
        declared = dict(graph.nodes(data="states"))
        learnt = learn_features(
            cases,
            self.discretize,
            self.letter_case,
            [at for n, at in columns.items() if declared[n] is None],
        )
        features: dict[int, Feature] = {}
        for name, at in columns.items():
            if at not in learnt:
                features[at] = declared_feature(column_of(cases.table, at), name, declared[name])
            elif learnt[at].states and not learnt[at].is_identifier:
                features[at] = replace(learnt[at], name=name)
            else:
                features[at] = Categories(name, _SINGLE_STATE, values_recur=False)
        identifiers = [feature.name for feature in learnt.values() if feature.is_identifier]
        self._encoding = Encoding(names, features, identifiers)

        if (class_states := declared[self.target_]) is None:
            class_states = cases.classes.tolist()
        states = {self.target_: class_states, **self._encoding.states}
        known = self.structure
        if not isinstance(known, CredalNetwork):
            known = CredalNetwork(states, {name: list(graph.predecessors(name)) for name in graph})
        every_class, modelled = self.classes_, self._modelled
        labels = self._match_classes(known, cases.classes)[cases.labels]
        if declared[self.target_] is None:
            self.classes_, self._modelled = every_class, modelled
        frame = self._encoding.cases(cases.table)
        frame[self.target_] = pd.Categorical.from_codes(labels, known.states(self.target_))
        self._known, self._cases, self._weights = known, frame, cases.weights

    def _form_set(self) -> None:
        if self.network is None:
            self._network = learn(
                self._known,
                self._cases,
                self.s,
                weights=self._weights,
                missing_at_random=self.missing_at_random,
            )
        features = list(self._encoding.states)
        self._tables = Tables(self._network, self.target_, self._states_of_classes, features)

    def _caution_ranges(self, column_count: int) -> dict[str, tuple[float, float]]:
        return super()._caution_ranges(column_count) if self.network is None else {}

    def _conditions(self, feature: str) -> list[str]:
        return [name for name in self._network.parents(feature) if name != self.target_]

    def _counts(self) -> dict[str, Floats]:
        """Count the complete cases behind each feature's table, if the tables were learnt."""
        counts = {}
        for name in self._encoding.states if self.network is None else ():
            variable = self._network.variable(name)
            columns = [self._cases[n].array.codes for n in (*variable.parent_names, name)]
            counts[name] = count_complete(columns, variable.shape, self._weights)
        return counts

    def _find_target(
        self, variables: Sequence[str], table: Table, name_of_y: object
    ) -> dict[str, int]:
        """Set `target_`, and return the position of each other variable's column, if it has one."""
        names = column_names(table)
        found = find_columns(pd.DataFrame(columns=names), variables, required=False)
        others = [name for name in variables if name not in found]
        named = None if name_of_y is None else state_named(str(name_of_y), others)
        if self.target is not None:
            if str(self.target) not in variables:
                raise ModelError(
                    f"there is no variable {self.target!r}; {suggest(self.target, variables)}"
                )
            self.target_ = str(self.target)
        elif named is not None or len(others) == 1:
            self.target_ = others[named or 0]
        else:
            choices = suggest(name_of_y, others or variables)
            raise ModelError(f"say with `target` which variable is the class; {choices}")
        if self.target_ in found:
            raise DataError(f"the class {self.target_!r} is among the columns of X; leave it out")
        return {name: names.index(str(label)) for name, label in found.items()}

    def _match_classes(self, network: CredalNetwork, labels: NDArray[Any] | None) -> Ints:
        """Make the target's states the classes, spelt as the labels, and return each label's."""
        states = network.states(self.target_)
        classes: list[Any] = list(states)
        positions = []
        for label in [] if labels is None else labels.tolist():
            if (position := state_named(label, states)) is None or position in positions:
                raise DataError(
                    f"{label!r} is not a state of {self.target_!r}; {suggest(label, states)}"
                )
            classes[position] = label
            positions.append(position)
        dtype = np.dtype(object) if labels is None else labels.dtype
        try:
            values = _as_labels(classes, states, dtype)
        except (KeyError, ValueError):
            raise DataError(
                f"y does not hold text, and has no way to name all the states of {self.target_!r}, "
                f"which are {list_names(states)}"
            ) from None
        self._states_of_classes = np.argsort(values)
        self.classes_, self._modelled = values[self._states_of_classes], np.arange(len(values))
        return np.array(positions, np.int64)

    def _contest(self, codes: Codes) -> Contest:
        states = self._network.states(self.target_)
        classes = [states[at] for at in self._states_of_classes]
        task = Classification(self._network, self.target_, classes, self.time_limit, self.n_jobs)
        return NetworkContest(task, self._tables, self._encoding.states, codes, self._counts)


def _as_labels(classes: list[Any], states: Sequence[str], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Convert classes, each given as a label or as its state's name, to the labels' kind."""
    if dtype.kind == "b":
        truths = {state_named(truth, states): truth for truth in (False, True)}
        return np.array([truths[position] for position in range(len(states))])
    # The labels' own width may be too small for a class that they lack.
    kind = {"U": str, "i": int, "u": int}.get(dtype.kind, dtype)
    return np.array(classes, object).astype(kind)


def _as_graph(structure: ArcsOrNetwork, columns: list[str], class_name: object) -> nx.DiGraph:
    import networkx as nx

    if isinstance(structure, CredalNetwork):
        return structure.graph()
    if structure is None:
        target = unused_name("class" if class_name is None else str(class_name), columns)
        structure = [(target, column) for column in columns]
    if not isinstance(structure, nx.DiGraph):
        arcs = list(structure) if isinstance(structure, Sequence) else [None]
        if not all(isinstance(arc, tuple | list) and len(arc) == 2 for arc in arcs):
            raise ModelError(
                "`structure` must be a list of (parent, child) pairs, a networkx.DiGraph "
                f"or a CredalNetwork, not {structure!r}"
            )
        structure = nx.DiGraph(arcs)
    return nx.relabel_nodes(structure, str)
