"""Carrying variables, tables and statements over to other names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from credalnet.model.constructs.gates import NoisyMax, Rule
from credalnet.model.expressions import Constraint, Entry
from credalnet.model.variables import Variable


def renamed_variables(
    variables: Iterable[Variable], names: Mapping[str, str], known: Mapping[str, Variable]
) -> dict[str, Variable]:
    """Remake variables, parents first, by their old names. Those `known` are made already."""
    made = dict(known)
    for old in variables:
        if old.name not in made:
            parents = tuple([made[name] for name in old.parent_names])
            made[old.name] = replace(old, name=names.get(old.name, old.name), parents=parents)
    return made


def table_names(variables: Iterable[Variable], made: Mapping[str, Variable]) -> dict[str, Variable]:
    """Return the new heading of each table of some old variables, by the table's old name."""
    headings: dict[str, Variable] = {}
    for old in variables:
        new = made[old.name]
        if isinstance(old, NoisyMax) and isinstance(new, NoisyMax):
            names = (heading.name for heading in old.mechanisms.values())
            headings |= zip(names, new.mechanisms.values(), strict=True)
        elif not isinstance(old, Rule):
            headings[old.name] = new
    return headings


def moved(statement: Constraint, tables: Mapping[str, str]) -> Constraint:
    """Return a statement on other tables of the same shapes, without its sentence."""
    terms = {Entry(tables.get(name, name), at): w for (name, at), w in statement.terms.items()}
    if terms.keys() == statement.terms.keys():
        return statement
    return Constraint(terms, statement.lower, statement.upper)
