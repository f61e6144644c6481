"""Reading the project's own JSON format, which holds any model as it was stated."""

from __future__ import annotations

import math
from typing import Any

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located, read_text
from credalnet.errors import FormatError
from credalnet.io.native.records import JsonObject, parse
from credalnet.model import (
    Constraint,
    CredalNetwork,
    Entry,
    MarkovRandomField,
    Model,
    Source,
    Variable,
)
from credalnet.model.constructs.gates import NOISY, NoisyMax, Recipe
from credalnet.model.events import MAX_DEPTH, Chance, Proposition
from credalnet.model.expressions import EventConstraint
from credalnet.model.network import as_network

FORMAT = "credalnet"
VERSION = 2

_DOCUMENT_KEYS = ["format", "version", "kind", "notes", "variables", "constraints"]
_NETWORK_KEYS = ["parameters", "decisions", "utilities"]
_BOUND_KEYS = ["table", "lower", "upper"]
_SET_KEYS = [*_BOUND_KEYS, "vertices"]


def read(path: PathLike) -> CredalNetwork | MarkovRandomField:
    """Read a model that this or any earlier version saved."""
    with located(path):
        document = parse(read_text(path))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise FormatError(f'this JSON file lacks "format": "{FORMAT}", so it is not a model')
        # The version comes first, since a later one may have any keys.
        header = JsonObject(document, document.keys())
        if not 1 <= (version := header.get("version", int)) <= VERSION:
            raise FormatError(
                f"the file has format version {version}, and this credalnet reads versions "
                f"up to {VERSION}; upgrade credalnet"
            )
        model: CredalNetwork | MarkovRandomField
        if (kind := header.get("kind", str, "network")) == "network":
            model = _network(JsonObject(document, [*_DOCUMENT_KEYS, *_NETWORK_KEYS]))
        elif kind == "field":
            model = _field(JsonObject(document, [*_DOCUMENT_KEYS, "factors"]))
        else:
            raise FormatError(f"'kind' must be 'network' or 'field', not {kind!r}")
        model.notes = tuple(header.texts("notes", []))
        constraints = []
        for number, item in enumerate(header.get("constraints", list, []), 1):
            with located(f"constraint {number}"):
                constraints.append(_constraint(item, model))
        linear = [each for each in constraints if not isinstance(each, EventConstraint)]
        if len(linear) == len(constraints):
            model.constrain(*constraints)
            return model
        # Tables set later can contradict a statement on events, and such a file must still open.
        model.copy().constrain(*linear)
        return as_network(model).with_statements(constraints)


def _named(document: JsonObject, kind: str, keys: list[str]) -> dict[str, JsonObject]:
    """Return a record's variables, factors, parameters, inputs or utilities by name."""
    records, plural = {}, "utilities" if kind == "utility" else f"{kind}s"
    for number, item in enumerate(document.get(plural, list), 1):
        with located(f"{kind} {number}"):
            record = JsonObject(item, ["name", *keys])
            if (name := record.get("name", str)) in records:
                raise FormatError(f"there is already a {kind} {name!r}")
            records[name] = record
    return records


def _lists(records: dict[str, JsonObject], key: str) -> dict[str, list[str]]:
    lists = {}
    for name, record in records.items():
        with located(repr(name)):
            lists[name] = record.texts(key, [])
    return lists


def _network(document: JsonObject) -> CredalNetwork:
    keys = ["states", "parents", *_SET_KEYS, "rule", "inputs", "leak"]
    network, records = CredalNetwork(), _named(document, "variable", keys)
    parameters = (
        _named(document, "parameter", ["lower", "upper"]) if "parameters" in document else {}
    )
    for name, record in parameters.items():
        with located(f"parameter {name!r}"):
            network.add_parameter(name, record.get("lower", float), record.get("upper", float))
    rules = {}
    for name, record in records.items():
        with located(f"variable {name!r}"):
            if recipe := _recipe(record):
                rules[name] = recipe
    decisions = document.texts("decisions", [])
    network.add_graph(_lists(records, "states"), _lists(records, "parents"), rules, decisions)
    if "utilities" in document:
        _add_utilities(network, _named(document, "utility", ["parents", *_BOUND_KEYS]))
    for name, record in records.items():
        with located(f"variable {name!r}"):
            if isinstance(variable := network.variable(name), NoisyMax):
                _set_strengths(network, variable, record)
            else:
                _set_rows(network, variable, record)
    return network


def _add_utilities(network: CredalNetwork, records: dict[str, JsonObject]) -> None:
    for name, record in records.items():
        with located(f"utility {name!r}"):
            parents = record.texts("parents", [])
            shape = tuple(len(network.states(parent)) for parent in parents)
            lower, upper = _bounds(record, (math.prod(shape),))
            network.add_utility(name, parents, lower.reshape(shape), upper=upper.reshape(shape))


def _recipe(record: JsonObject) -> Recipe | None:
    """Return a variable's rule if it has one, and refuse the keys that do not go with its kind."""
    kind = record.get("rule", object, None)
    foreign = ["inputs", "leak"] if kind is None else ["parents", *_SET_KEYS]
    foreign += ["leak"] if kind != NOISY else []
    for key in filter(record.__contains__, foreign):
        raise FormatError(f"{key!r} does not go with {f'the rule {kind!r}' if kind else 'a table'}")
    if kind is None:
        return None
    inputs = _named(record, "input", ["active", *(_SET_KEYS if kind == NOISY else ())])
    return Recipe(kind, {name: each.texts("active") for name, each in inputs.items()})


def _set_strengths(network: CredalNetwork, effect: NoisyMax, record: JsonObject) -> None:
    causes = _named(record, "input", ["active", *_SET_KEYS]).values()
    leak = JsonObject(record.get("leak", dict, {}), _SET_KEYS)
    blank = effect.blank_tables()
    for heading, sets in zip(effect.mechanisms.values(), [*causes, leak], strict=True):
        _set_rows(network, heading, sets)
        if (network.system().tables[heading.name].upper > blank[heading.name].upper).any():
            raise FormatError(f"{heading.label} gives a strength to a state that is not active")


def _set_rows(network: CredalNetwork, variable: Variable, record: JsonObject) -> None:
    if any(key in record for key in _BOUND_KEYS):
        lower, upper = _bounds(record, variable.shape)
        if lower is upper:
            network.set_table(variable.name, lower)
        else:
            network.set_intervals(variable.name, lower, upper)
    for item in record.get("vertices", list, []):
        hull = JsonObject(item, ["row", "points"])
        if not 0 <= (row := hull.get("row", int)) < variable.row_count:
            raise FormatError(f"there is no row {row}; they run from 0 to {variable.row_count - 1}")
        network.set_vertices(variable.name, hull.numbers("points"), variable.given(row))


def _field(document: JsonObject) -> MarkovRandomField:
    field = MarkovRandomField(_lists(_named(document, "variable", ["states"]), "states"))
    for name, record in _named(document, "factor", ["scope", *_BOUND_KEYS]).items():
        with located(f"factor {name!r}"):
            scope = record.texts("scope")
            lower, upper = _bounds(record, tuple(len(field.states(each)) for each in scope))
            field.add_factor(scope, lower, name)
            if lower is not upper:
                field.set_intervals(name, lower, upper)
    return field


def _bounds(record: JsonObject, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds, which for a precise table are one array."""
    if "table" not in record:
        return _table(record, "lower", shape), _table(record, "upper", shape)
    if "lower" in record or "upper" in record:
        raise FormatError("give either 'table', or 'lower' and 'upper'")
    table = _table(record, "table", shape)
    return table, table


def _table(record: JsonObject, key: str, shape: tuple[int, ...]) -> Floats:
    values, rows = record.numbers(key), (math.prod(shape[:-1]), math.prod(shape[-1:]))
    if values.shape not in (rows, shape):
        raise FormatError(f"{key!r} must have the shape {rows}, not {values.shape}")
    return values.reshape(shape)


def _table_name(reference: str | dict[str, object], model: Model) -> str:
    """Return the name of the table that a term refers to."""
    if isinstance(reference, str):
        return reference
    network, record = as_network(model), JsonObject(reference, ["parameter", "effect", "cause"])
    if "parameter" in record:
        ((name, _),) = network.parameter(record.get("parameter", str)).terms
        return name
    effect, cause = network.variable(record.get("effect", str)), record.get("cause", str, None)
    if not (isinstance(effect, NoisyMax) and cause in effect.mechanisms):
        raise FormatError(
            f"{effect.name!r} has no {f'strengths of {cause!r}' if cause else 'leak'}"
        )
    return effect.mechanisms[cause].name


def _event(item: object, depth: int = 1) -> Proposition:
    match item:
        case _ if depth > MAX_DEPTH:
            raise FormatError(f"an event may be nested at most {MAX_DEPTH} deep")
        case {"not": part, **rest} if not rest:
            return ~_event(part, depth + 1)
        case {"and": list(parts), **rest} if not rest:
            return Proposition.all_of(_event(part, depth + 1) for part in parts)
        case {"or": list(parts), **rest} if not rest:
            return Proposition.any_of(_event(part, depth + 1) for part in parts)
    record = JsonObject(item, ["variable", "states"])
    return Proposition.of(record.get("variable", str), record.texts("states"))


def _chance(item: dict[str, object]) -> Chance:
    kind = "odds" if "odds" in item else "probability"
    record = JsonObject(item, [kind, "given"])
    given = _event(record.get("given", dict, {"and": []}))
    return Chance(_event(record.get(kind, dict)), given, kind == "odds")


def _constraint(item: object, model: Model) -> Constraint:
    record = JsonObject(item, ["terms", "lower", "upper", "source"])
    terms: dict[Any, float] = {}
    for term in record.get("terms", list):
        match term:
            case [str() | dict() as table, int(position), int(coefficient) | float(coefficient)]:
                entry = Entry(_table_name(table, model), position)
                terms[entry] = terms.get(entry, 0.0) + coefficient
            case [dict() as written, int(coefficient) | float(coefficient)]:
                chance = _chance(written)
                terms[chance] = terms.get(chance, 0.0) + coefficient
            case _:
                raise FormatError(
                    "each term must be [name, position, coefficient] or [probability, coefficient]"
                )
    source = None
    if "source" in record:
        from credalnet.elicitation.language.rewording import Rewording

        said = JsonObject(record.get("source", dict), ["text", "line", "file", "expert"])
        source = Source(
            said.get("text", str),
            said.get("line", int, None),
            said.get("file", str, None),
            said.get("expert", str, None),
            Rewording,
        )
    lower, upper = record.get("lower", float, -math.inf), record.get("upper", float, math.inf)
    if Chance in map(type, terms):
        return EventConstraint(weights=terms, lower=lower, upper=upper, source=source)
    return Constraint(terms, lower, upper, source)
