"""Finding the sentences that follow from the others."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

import numpy as np

from credalnet import polytopes
from credalnet.elicitation.language.rewording import worded
from credalnet.inference.budget import Budget
from credalnet.model.constraints.system import Group, Sentence, batches, flatten, sentences_of
from credalnet.model.network import CredalNetwork


def redundant_sentences(network: CredalNetwork, budget: Budget) -> tuple[Group, Group]:
    """Return sentences that can all be left out together, and those of which that is undecided.

    Of two that say the same, the later is returned. Only statements on events use the `budget`.
    """
    idle = _among_entries(network.without_event_statements())
    if not network.event_statements:
        return idle, []
    from credalnet.elicitation.review.searches import Searches, is_on_events

    sentences = sentences_of(worded(network.system(), network.statements))
    known = {sentence[0].source for sentence in idle}
    known -= {sentence[0].source for sentence in sentences if is_on_events(sentence)}
    rest = [sentence for sentence in sentences if sentence[0].source not in known]
    more, undecided = Searches(network.without_statements(), budget).redundant(rest)
    known |= {sentence[0].source for sentence in more}
    unknown = {sentence[0].source for sentence in undecided}
    return (
        [sentence for sentence in sentences if sentence[0].source in known],
        [sentence for sentence in sentences if sentence[0].source in unknown],
    )


def _among_entries(network: CredalNetwork) -> Group:
    system = network.system()
    sentences = sentences_of(worded(system, network.statements))
    groups = system.linked([sentence for sentence in sentences if system.rows_of(sentence)])
    needed = {id(s) for batch in batches(groups, len) for s in _needed(network, batch)}
    return [sentence for sentence in sentences if id(sentence) not in needed]


def _needed(network: CredalNetwork, groups: list[Group]) -> Iterator[Sentence]:
    system, snapshot = network.system(), network.expanded().snapshot()
    sentences = [sentence for group in groups for sentence in group]
    rows = system.rows_of(constraints := flatten(sentences))
    entries = snapshot.entries_of(rows)
    is_needed = polytopes.needed_sentences(
        system.polytope(rows, constraints),
        np.array([len(sentence) for sentence in sentences]),
        np.arange(len(groups)).repeat([len(group) for group in groups]),
        (snapshot.lower[entries], snapshot.upper[entries], snapshot.centre[entries]),
    )
    return compress(sentences, is_needed)
