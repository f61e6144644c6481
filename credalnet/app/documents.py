"""A model as it is edited: tables that came from a file, and a text of sentences on top of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from credalnet import io
from credalnet.app.layout import Layout, layout_of
from credalnet.data.files import read_text
from credalnet.elicitation import JudgementError, Review, assess, check
from credalnet.elicitation.language.scanner import Fault
from credalnet.elicitation.language.wording import as_text, statement_lines
from credalnet.errors import ConflictError, CredalError
from credalnet.io.registry import format_of
from credalnet.model import CredalNetwork


@dataclass(frozen=True, eq=False)
class Document:
    """A text, and what it makes of a network.

    Attributes
    ----------
    base : CredalNetwork
        What the text is added to. It is empty if the text says everything.
    network : CredalNetwork
        What the two give. While the text has `faults` or a `conflict`, it is the last that held.
    """

    base: CredalNetwork
    text: str
    network: CredalNetwork
    layout: Layout
    faults: tuple[Fault, ...] = ()
    conflict: Review | None = None

    @classmethod
    def of_text(cls, text: str, notes: tuple[str, ...] = ()) -> Document:
        """Start from sentences alone, and any notes, which no sentence can hold."""
        nothing = CredalNetwork.assembled({}, {}, notes=notes)
        return cls(nothing, "", nothing, layout_of(nothing)).with_text(text)

    @classmethod
    def of_network(cls, network: CredalNetwork) -> Document:
        """Put a network's sentences in the text, and keep the rest as the base."""
        text = "".join(f"{line}\n" for line in statement_lines(network)).lstrip("\n")
        base = network.without_statements()
        return cls(base, "", base, layout_of(network)).with_text(text)

    @classmethod
    def read(cls, path: Path) -> Document:
        """Open a model file. Sentences are taken as they stand, even if they need mending."""
        if format_of(path) == "credal":
            return cls.of_text(read_text(path))
        if not isinstance(model := io.read(path), CredalNetwork):
            raise CredalError(f"{path} holds a Markov random field; the workbench needs a network")
        return cls.of_network(model)

    @property
    def is_sound(self) -> bool:
        return not (self.faults or self.conflict)

    @property
    def is_precise(self) -> bool:
        """Whether every set and utility is a point, in a model that has some."""
        return bool(self.network.variables) and self.network.is_precise

    @property
    def is_all_text(self) -> bool:
        return not self.base.variables

    def with_text(self, text: str) -> Document:
        """Read another text. Whatever is wrong with it is recorded, and the text is kept."""
        edited = replace(self, text=text, faults=(), conflict=None)
        try:
            try:
                network = assess(self.base, text)
            except ConflictError:
                return replace(edited, conflict=check(self.base, text))
            return replace(edited, network=network, layout=layout_of(network))
        except JudgementError as error:
            return replace(edited, faults=error.faults)
        except CredalError as error:
            return replace(edited, faults=(Fault(None, 1, str(error)),))

    def with_lines(self, *lines: str) -> Document:
        """Add lines at the end."""
        return self.with_text("\n".join([*filter(None, [self.text.rstrip("\n")]), *lines, ""]))

    def sound_network(self) -> CredalNetwork:
        """Return the network, unless it lags behind the text."""
        if not self.is_sound:
            raise CredalError("some sentences are faulty or in conflict; mend them first")
        return self.network

    def spelt_out(self) -> Document:
        """Write the base as sentences too, above the others."""
        return Document.of_text(as_text(self.base) + self.text, self.base.notes)
