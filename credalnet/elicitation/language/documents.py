"""Many lines of the language: declarations of the graph, settings, and sentences."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from credalnet.elicitation.language.claims import MAX_TERMS
from credalnet.elicitation.language.declarations import Declarations, Unrolling, is_declaration
from credalnet.elicitation.language.phrases.entries import Vocabulary
from credalnet.elicitation.language.phrases.ranges import read_probabilities
from credalnet.elicitation.language.rewording import Rewording
from credalnet.elicitation.language.scales import Scale, as_scale, plain
from credalnet.elicitation.language.scanner import JudgementError, Scanner, token
from credalnet.elicitation.language.sentences import read_sentence
from credalnet.errors import LimitError, ModelError
from credalnet.model.expressions import Constraint, Source
from credalnet.model.network import CredalNetwork

Judgements: TypeAlias = str | Iterable[str | Source]
"""A text, or texts, or lines that know their file and number."""

_FAULTS_SHOWN = 10

_EXPERT = token(r"expert\s*:")
_SCALE = token(r"scale\s*:")
_WORD = token(r"word (?=\S)([^:]++):")


def as_lines(judgements: Judgements, file: str | None = None) -> Iterator[Source]:
    """Split texts into numbered lines."""
    if not isinstance(judgements, Iterable):
        raise ModelError(f"judgements must be text, or a list of texts, not {judgements!r}")
    numbers = itertools.count(1)
    for item in [judgements] if isinstance(judgements, str) else judgements:
        if isinstance(item, Source):
            yield item
        elif isinstance(item, str):
            yield from (Source(line, next(numbers), file) for line in re.split("\r\n?|\n", item))
        else:
            raise ModelError(f"a judgement must be text, not {item!r}")


class Compiled(NamedTuple):
    """A network with any parts declared, the sentences' constraints, and any line to unroll it."""

    network: CredalNetwork
    constraints: list[Constraint]
    unrolling: Unrolling | None


def compile_lines(
    network: CredalNetwork, judgements: Judgements, scale: str | Scale, expert: str | None
) -> Compiled:
    """Read judgements against a copy of a network.

    The constraints are not yet added, so they may contradict each other.
    """
    if not isinstance(network, CredalNetwork):
        raise ModelError(f"judgements need a CredalNetwork, not {type(network).__name__}")
    scanners = [line for line in map(Scanner, as_lines(judgements)) if not line.finished]
    declarations = Declarations(network)
    _read_each(filter(is_declaration, scanners), declarations.read)
    declared, unrolling = declarations.build()
    reader = _Reader(Vocabulary(declared), as_scale(scale), expert)
    sentences = [line for line in scanners if not line.finished]
    if not declared.variables:
        for line in (line for line in sentences if ":" not in line.outline):
            line.fail(
                "there is no graph to judge; declare one, as in 'variables a, b: yes, no' and "
                "'a -> b', or give a network as well"
            )
    _read_each(sentences, reader.read)
    return Compiled(declared, reader.constraints, unrolling)


def final_scale(judgements: Judgements) -> Scale:
    """Return the words that a further sentence could use, after the settings among some lines."""
    reader = _Reader(Vocabulary(CredalNetwork()), as_scale("default"), None)
    lines = map(Scanner, as_lines(judgements))
    _read_each((line for line in lines if line.sees(_SCALE) or line.sees(_WORD)), reader.read)
    return reader.scale


def _read_each(scanners: Iterable[Scanner], read: Callable[[Scanner], None]) -> None:
    """Go on past a faulty line, so that one run shows several faults."""
    faults: list[JudgementError] = []
    for scanner in scanners:
        try:
            read(scanner)
        except JudgementError as fault:
            faults.append(fault)
            if len(faults) == _FAULTS_SHOWN:
                break
    if len(faults) > 1:
        count = f"at least {len(faults)}" if len(faults) == _FAULTS_SHOWN else len(faults)
        message = "\n  ".join([f"{count} lines cannot be read:", *map(str, faults)])
        raise JudgementError(message, [each for error in faults for each in error.faults])
    if faults:
        raise faults[0]


class _Reader:
    """Turns sentences into constraints, under the settings that stand above them in their file."""

    def __init__(self, vocabulary: Vocabulary, scale: Scale, expert: str | None) -> None:
        self.constraints: list[Constraint] = []
        self._vocabulary = vocabulary
        self._initial = (scale, expert)
        self._terms = 0
        self._begin(None)

    def _begin(self, file: str | None) -> None:
        self._file = file
        self.scale, self._expert = dict(self._initial[0]), self._initial[1]
        self._own_words: dict[str, tuple[float, float]] = {}

    def read(self, scanner: Scanner) -> None:
        if scanner.source.file != self._file:
            self._begin(scanner.source.file)
        if not (":" in scanner.outline and self._read_setting(scanner)):
            self._read_sentence(scanner)

    def _read_setting(self, scanner: Scanner) -> bool:
        if scanner.take(_EXPERT):
            rest = scanner.outline[scanner.at :]
            if rest in ("", "?"):
                self._expert = self._initial[1]
            else:
                is_quoted = not rest.strip("_")
                self._expert = scanner.name("a name") if is_quoted else scanner.text[scanner.at :]
        elif scanner.take(_SCALE):
            with scanner.blaming(scanner.at):
                self.scale = {**as_scale(scanner.text[scanner.at :]), **self._own_words}
        elif word := scanner.take(_WORD):
            start, name = scanner.at, plain(word[1]).strip("\"'“”")
            bounds = read_probabilities(scanner, self.scale)
            with scanner.blaming(start):
                self._own_words |= as_scale({name: bounds})
            self.scale[name] = bounds
        else:
            return False
        return True

    def _read_sentence(self, scanner: Scanner) -> None:
        line = scanner.source
        expert = line.expert or self._expert
        source = Source(scanner.text.strip(), line.line, line.file, expert, Rewording)
        for claim in read_sentence(scanner, self._vocabulary, self.scale):
            self._terms += claim.size
            if self._terms > MAX_TERMS:
                raise LimitError(
                    f"with their wildcards written out, the sentences pass {MAX_TERMS:,} terms "
                    f"at {source}"
                )
            for constraint in claim.constraints(source):
                if not (constraint.lower <= 0 <= constraint.upper or constraint.quantity.terms):
                    scanner.fail("this can never hold, whatever the probabilities", 0)
                if (network := self._vocabulary.network).decisions:
                    with scanner.blaming(0):
                        network.check_constraint(constraint)
                self.constraints.append(constraint)
