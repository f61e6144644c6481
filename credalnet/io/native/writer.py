"""Writing the project's own JSON format. Every number is read back to the last bit."""

from __future__ import annotations

import math
from dataclasses import asdict

import numpy as np

from credalnet._arrays import Floats
from credalnet.io.native.reader import FORMAT, VERSION
from credalnet.io.native.records import lay_out
from credalnet.model import Constraint, CredalNetwork, MarkovRandomField, Variable
from credalnet.model.tables import StatedTable


def dumps(model: CredalNetwork | MarkovRandomField) -> str:
    """Write a model as it was stated."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        **(_network(model) if isinstance(model, CredalNetwork) else _field(model)),
        "constraints": list(map(_constraint, model.statements)),
    }
    return lay_out(document, depth=3) + "\n"


def _network(network: CredalNetwork) -> dict[str, object]:
    stated = network.system()
    variables = [_variable(v, stated.tables[v.name]) for v in stated.variables.values()]
    return {"kind": "network", "notes": list(network.notes), "variables": variables}


def _variable(variable: Variable, table: StatedTable) -> dict[str, object]:
    record: dict[str, object] = {
        "name": variable.name,
        "states": variable.states,
        "parents": variable.parent_names,
    }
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


def _constraint(constraint: Constraint) -> dict[str, object]:
    terms = [[name, int(at), float(value)] for (name, at), value in constraint.terms.items()]
    limits = {"lower": float(constraint.lower), "upper": float(constraint.upper)}
    record: dict[str, object] = {"terms": terms}
    record |= {side: limit for side, limit in limits.items() if math.isfinite(limit)}
    if constraint.source:
        record["source"] = {k: v for k, v in asdict(constraint.source).items() if v is not None}
    return record
