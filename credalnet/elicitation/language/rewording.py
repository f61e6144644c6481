"""Sentences that follow an edit of their network: new names, and parents that come or go."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from credalnet.elicitation.language.phrases.entries import ConditionPlace, Mention, Vocabulary
from credalnet.elicitation.language.scanner import quote, quote_parameter
from credalnet.elicitation.language.sentences import recover_claims
from credalnet.elicitation.language.wording import sentence_for
from credalnet.errors import FormatError
from credalnet.model.constraints.system import Sentence, System
from credalnet.model.edits.carrying import Renaming
from credalnet.model.expressions import Constraint, Source
from credalnet.model.network import CredalNetwork


def worded(system: System, constraints: Iterable[Constraint]) -> list[Constraint]:
    """Give a sentence to each constraint that has none."""
    return [
        c if c.source else c.said(Source(sentence_for(system, c), reworder=Rewording))
        for c in constraints
    ]


class Rewording:
    """Changes a sentence's names in place, and checks that it then reads as its new constraints.

    One that does not, such as an influence whose child has gained a state, is written anew in
    numbers. A remark that is no sentence of the language stays as it is.
    """

    def __init__(self, before: CredalNetwork, after: CredalNetwork) -> None:
        self._before, self._after = Vocabulary(before), Vocabulary(after)

    def __call__(
        self, old: Sentence, new: Sentence, renaming: Renaming, is_whole: bool = True
    ) -> Sentence | None:
        source = old[0].source
        mentions: list[Mention | ConditionPlace] = []
        self._before.mentions = mentions
        if source is None or not recover_claims(old, self._before):
            return new if is_whole else None
        try:
            text = source.text
            for mention in sorted(mentions, key=lambda each: -each.start):
                if (words := self._words(mention, renaming)) is not None:
                    text = text[: mention.start] + words + text[mention.end :]
            said = [constraint.said(replace(source, text=text)) for constraint in new]
            if said and recover_claims(said, self._after):
                return said
            system = self._after.network.system()
            said = [each.said(replace(source, text=sentence_for(system, each))) for each in new]
        except FormatError:  # A new name cannot stand in a sentence.
            said = [replace(constraint, source=None) for constraint in new]
        return said if is_whole else None

    def _words(self, mention: Mention | ConditionPlace, renaming: Renaming) -> str | None:
        """Return what to write in a place, or None to leave it."""
        if isinstance(mention, ConditionPlace):
            return self._condition(mention, renaming)
        if mention.variable is None:
            title = renaming.parameters.get(mention.name)
            return None if title is None else quote_parameter(title)
        if mention.is_state:
            name = renaming.states.get((mention.variable, mention.name))
        else:
            name = renaming.variables.get(mention.name)
        return None if name is None else quote(name)

    def _condition(self, condition: ConditionPlace, renaming: Renaming) -> str | None:
        """Write a condition anew if its table's parents have changed. No name has changed then."""
        old, network = condition.child, self._after.network
        if renaming.variables or old.name not in network:
            return None
        if (parents := network.parents(old.name)) == old.parent_names:
            return None
        given = {
            parent.name: quote(parent.states[at])
            for parent, at in condition.given.items()
            if at is not None
        }
        states = ", ".join(f"{quote(name)}={given.get(name, '*')}" for name in parents)
        return f" | {states}" if states else ""
