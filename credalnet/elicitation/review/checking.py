"""A review of judgements: what conflicts, what adds nothing, and what is still unsaid."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._results import Result, View, plain
from credalnet.elicitation.experts import conjoined
from credalnet.elicitation.language.documents import Judgements, compile_lines
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.scales import Scale
from credalnet.elicitation.review.conflicts import Conflict, diagnose
from credalnet.elicitation.review.redundancy import redundant_sentences
from credalnet.elicitation.review.repair import Change
from credalnet.errors import ConflictError
from credalnet.model.constraints.system import sentences_of
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.expressions import Constraint, Source
from credalnet.model.network import CredalNetwork
from credalnet.polytopes.intervals import ROUNDING

if TYPE_CHECKING:
    import pandas as pd

_ITEMS_SHOWN = 20
_COLUMNS = ("entry", "lower", "upper")


@dataclass(frozen=True, repr=False)
class Review(Result):
    """What `check` found.

    Attributes
    ----------
    network : CredalNetwork
        The network that the judgements give. If they conflict, it is that with `repair` applied,
        and so are `redundant`, `vacuous` and the intervals. If they unroll it, those three are of
        the one step.
    conflicts : tuple of Conflict
        Up to 20, of which no two share a sentence.
    repair : tuple of Change
        The least change of numbers that removes every conflict.
    redundant : tuple of Source
        Sentences that can all be left out together without widening any set.
    vacuous : tuple of str
        Rows that could still be any distribution, as in ``P(lung | smoke=no)``.
    """

    network: CredalNetwork
    conflicts: tuple[Conflict, ...]
    repair: tuple[Change, ...]
    redundant: tuple[Source, ...]
    vacuous: tuple[str, ...]
    _reviewed: CredalNetwork = field(compare=False)

    @property
    def consistent(self) -> bool:
        """Whether the judgements can all hold as they stand."""
        return not self.conflicts

    def intervals(self) -> list[tuple[str, float, float]]:
        """List each entry with the least and the greatest value that the judgements leave it."""
        found: list[tuple[str, float, float]] = []
        for heading, rows in self._reviewed.system().stated_rows():
            lower, upper = (
                each.ravel().tolist() for each in self._reviewed.intervals(heading.name)
            )
            states = range(1 if isinstance(heading, Parameter) else heading.row_length)
            entries = (row * heading.row_length + state for row in rows for state in states)
            found += [(heading.entry_label(at), lower[at], upper[at]) for at in entries]
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return the conflicts and their repair, or if there is none, the other findings."""
        if self.conflicts:
            conflicts, repair = plain(self.conflicts), plain(self.repair)
            return {"consistent": False, "conflicts": conflicts, "repair": repair}
        return {
            "consistent": True,
            "redundant": plain(self.redundant),
            "vacuous": list(self.vacuous),
            "intervals": [dict(zip(_COLUMNS, each, strict=True)) for each in self.intervals()],
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the implied intervals, with a row for each entry."""
        import pandas as pd

        return pd.DataFrame(self.intervals(), columns=_COLUMNS).set_index("entry")

    def view(self) -> View:
        if self.conflicts:
            title = f"The judgements conflict in {_count(len(self.conflicts), 'place')}."
            return View(title, remarks=list(self._conflict_lines()))
        sentences = _count(len(sentences_of(self._reviewed.statements)), "sentence")
        variables = _count(len(self._reviewed.variables), "variable")
        return View(
            f"No conflict among {sentences} on {variables}.",
            _COLUMNS,
            self.intervals(),
            [
                *_listing("Sentences that add nothing", self.redundant),
                *_listing("Rows that could still be anything", self.vacuous),
            ],
        )

    def _conflict_lines(self) -> Iterator[str]:
        for number, conflict in enumerate(self.conflicts, 1):
            yield f"Conflict {number}: without any one of these, the rest can hold."
            proposals = {change.sentence: change.proposal for change in conflict.alternatives}
            for sentence in conflict.sentences:
                yield f"  {sentence}"
                if proposal := proposals.get(sentence):
                    yield f"    would fit as: {proposal}"
            yield from (f"  {stated}" for stated in conflict.stated_sets)
        yield "The least change that repairs it all:"
        yield from (f"  {change}" for change in self.repair)


def check(
    network: CredalNetwork | Mapping[str, CredalNetwork],
    judgements: Judgements = (),
    *,
    scale: str | Scale = "default",
    expert: str | None = None,
) -> Review:
    """Review a network's sentences, and any further ones. A conflict is reported, not raised.

    Parameters
    ----------
    network : CredalNetwork, or mapping from expert to network
        Several experts' networks are reviewed as their conjunction.
    judgements, scale, expert
        As for `assess`.

    Examples
    --------
    >>> net = CredalNetwork({"rain": ["yes", "no"]})
    >>> review = check(net, ["P(rain=yes) is likely", "P(rain=no) >= 40%"])
    >>> [change.proposal for change in review.conflicts[0].alternatives]
    ['P(rain=yes) is between 0.6 and 0.9', 'P(rain=no) >= 34%']
    """
    network, constraints = conjoined(network) if isinstance(network, Mapping) else (network, [])
    network, further, unrolling = compile_lines(network, judgements, scale, expert)
    constraints += further
    conflicts: list[Conflict] = []
    repair: list[Change] = []
    try:
        network.constrain(*constraints)
    except ConflictError:
        conflicts, repair = diagnose(network, constraints)
        changed: dict[Source | None, Sequence[Constraint]] = {
            change.sentence: change.constraints for change in repair
        }
        sentences = sentences_of(worded(network.system(), [*network.statements, *constraints]))
        network = network.without_statements()
        network.constrain(*(c for s in sentences for c in changed.get(s[0].source, s)))
    return Review(
        unrolling.applied_to(network) if unrolling else network,
        tuple(conflicts),
        tuple(repair),
        tuple(
            source for sentence in redundant_sentences(network) if (source := sentence[0].source)
        ),
        tuple(
            heading.row_label(row)
            for heading, _ in network.system().stated_rows()
            for row in vacuous_rows(network, heading.name)
        ),
        network,
    )


def vacuous_rows(network: CredalNetwork, name: str) -> list[int]:
    """Return the rows of a table in which every state could be certain."""
    count = network.heading(name).row_length
    lower, upper = (bound.reshape(-1, count) for bound in network.intervals(name))
    is_vacuous = ((lower == 0) & (upper >= 1 - ROUNDING)).all(axis=1) & (count > 1)
    return np.flatnonzero(is_vacuous).tolist()


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _listing(heading: str, items: tuple[object, ...]) -> list[str]:
    if not items:
        return []
    more = [f"  ... and {len(items) - _ITEMS_SHOWN:,} more"] if len(items) > _ITEMS_SHOWN else []
    return [f"{heading}:", *(f"  {item}" for item in items[:_ITEMS_SHOWN]), *more]
