"""Writing the project's own JSON format. Every number is read back to the last bit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from credalnet._arrays import Floats
from credalnet._results import plain
from credalnet.io.native.reader import FORMAT, VERSION
from credalnet.io.native.records import lay_out
from credalnet.model import Constraint, CredalNetwork, Entry, MarkovRandomField, Variable
from credalnet.model.constraints.system import System
from credalnet.model.constructs.diagram import Utility
from credalnet.model.constructs.gates import NoisyMax, Rule, Strengths, table_names
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.events import Chance, Proposition
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Heading


def dumps(model: CredalNetwork | MarkovRandomField) -> str:
    """Write a model as it was stated."""
    document = {
        "format": FORMAT,
        "version": 1 if _fits_version_1(model) else VERSION,
        **(_network(model) if isinstance(model, CredalNetwork) else _field(model)),
        "constraints": [_constraint(each, model.system()) for each in model.statements],
    }
    return lay_out(document, depth=3) + "\n"


def _fits_version_1(model: CredalNetwork | MarkovRandomField) -> bool:
    if isinstance(model, CredalNetwork):
        return model.is_plain and not (model.is_diagram or model.event_statements)
    return not model.notes


def _network(network: CredalNetwork) -> dict[str, object]:
    stated = network.system()
    document: dict[str, object] = {"kind": "network", "notes": list(network.notes)}
    if parameters := [(each.title, stated.tables[each.name]) for each in stated.parameters()]:
        document["parameters"] = [
            {"name": title, "lower": table.lower.item(0), "upper": table.upper.item(0)}
            for title, table in parameters
        ]
    document["variables"] = [_variable(v, stated) for v in stated.variables.values()]
    if network.decisions:
        document["decisions"] = network.decisions
    if network.utilities:
        document["utilities"] = [_utility(each) for each in network.utilities.values()]
    return document


def _utility(utility: Utility) -> dict[str, object]:
    sides = {"lower": utility.lower, "upper": utility.upper}
    return {"name": utility.name, "parents": utility.parents} | {
        key: np.where(np.isnan(values), np.array(None), values).ravel().tolist()
        for key, values in ({"table": utility.lower} if utility.is_precise else sides).items()
    }


def _variable(variable: Variable, stated: System) -> dict[str, object]:
    record: dict[str, object] = {"name": variable.name, "states": variable.states}
    if not isinstance(variable, Rule):
        return record | {"parents": variable.parent_names} | _sets(stated.tables[variable.name])
    inputs = [{"name": name, "active": states} for name, states in variable.inputs.items()]
    record |= {"rule": variable.kind, "inputs": inputs}
    if isinstance(variable, NoisyMax):
        *causes, record["leak"] = (_sets(stated.tables[name]) for name in table_names(variable))
        record["inputs"] = [each | sets for each, sets in zip(inputs, causes, strict=True)]
    return record


def _sets(table: StatedTable) -> dict[str, Any]:
    record: dict[str, object] = {}
    if table.lower.any() or (table.upper < 1).any():
        record |= _bounds(table.lower, table.upper)
    if table.vertices:
        hulls = sorted(table.vertices.items())
        record["vertices"] = [{"row": row, "points": points.tolist()} for row, points in hulls]
    return record


def _field(field: MarkovRandomField) -> dict[str, object]:
    return {
        "kind": "field",
        **({"notes": list(field.notes)} if field.notes else {}),
        "variables": [{"name": name, "states": field.states(name)} for name in field.variables],
        "factors": [
            {"name": name, "scope": field.scope(name), **_bounds(table.lower, table.upper)}
            for name, table in field.system().tables.items()
        ],
    }


def _bounds(lower: Floats, upper: Floats) -> dict[str, object]:
    tables = {"table": lower} if np.array_equal(lower, upper) else {"lower": lower, "upper": upper}
    row_length = math.prod(lower.shape[-1:])
    return {key: table.reshape(-1, row_length).tolist() for key, table in tables.items()}


def _reference(heading: Heading) -> object:
    """Name a table in a term."""
    if isinstance(heading, Parameter):
        return {"parameter": heading.title}
    if isinstance(heading, Strengths):
        return {"effect": heading.effect, "cause": next(iter(heading.parent_names), None)}
    return heading.name


def _event(event: Proposition) -> dict[str, object]:
    if event.kind == "is":
        return {"variable": event.variable, "states": event.states}
    parts = [_event(part) for part in event.parts]
    return {event.kind: parts[0] if event.kind == "not" else parts}


def _term(term: Entry | Chance, coefficient: float, stated: System) -> list[object]:
    if not isinstance(term, Chance):
        return [_reference(stated.tables[term[0]].heading), int(term[1]), coefficient]
    given = {"given": _event(term.given)} if term.given.atoms else {}
    return [{"odds" if term.is_odds else "probability": _event(term.event), **given}, coefficient]


def _constraint(constraint: Constraint, stated: System) -> dict[str, object]:
    terms = [_term(term, float(value), stated) for term, value in constraint.quantity.terms.items()]
    limits = {"lower": float(constraint.lower), "upper": float(constraint.upper)}
    record: dict[str, object] = {"terms": terms}
    record |= {side: limit for side, limit in limits.items() if math.isfinite(limit)}
    if constraint.source:
        record["source"] = {k: v for k, v in plain(constraint.source).items() if v is not None}
    return record
