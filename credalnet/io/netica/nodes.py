"""What the fields of one Netica node say: its states, its numbers and its finding."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import located
from credalnet.errors import FormatError, LimitError, suggest
from credalnet.io.common.braces import Piece, Script
from credalnet.io.common.outline import refuse_node
from credalnet.io.common.table_order import as_table
from credalnet.io.common.text import MAX_STATES, as_floats, is_number, range_names
from credalnet.model import Variable

_Table: TypeAlias = Floats | tuple[Floats, Floats]

_UNKNOWN = frozenset(["*", "@undef", "@imposs"])
"""Entries that were left empty, or whose row has parents' states that cannot occur together."""

_STATE_NUMBER = re.compile(r"#(\d{1,9})")
_ESCAPE = re.compile(r"\\(?:([0-9A-F]{2})|\n\t*+|(.))")


def _escaped_sign(escape: re.Match[str]) -> str:
    """Return what an escape stands for. One that only continues a line stands for nothing."""
    if escape[1]:
        return chr(int(escape[1], 16))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[2], escape[2] or "")


class NeticaNode:
    """The fields of a node, by their keys in lower case."""

    def __init__(self, name: str, fields: Mapping[str, Piece], script: Script) -> None:
        self.name, self.fields, self._script = name, fields, script

    def words(self, key: str) -> list[str]:
        """Return the words of a field, however its lists are nested."""
        text = self.fields[key].text if key in self.fields else ""
        return text.replace("(", " ").replace(")", " ").replace(",", " ").split()

    def word(self, key: str, default: str) -> str:
        return " ".join(self.words(key)).upper() or default

    def names(self, key: str) -> list[str]:
        """Return a list in which an entry may be empty, and still keep its place."""
        if not self.words(key):
            return []
        entries = self.fields[key].text.strip().removeprefix("(").removesuffix(")").split(",")
        if any(len(entry.split()) > 1 for entry in entries):
            self.fields[key].fail(f"the `{key}` of {self.name!r} need commas between them")
        return [self._name(entry.strip()) for entry in entries]

    def _name(self, word: str) -> str:
        """Netica escapes any byte beyond ASCII, and writes some strings in UTF-16 that way."""
        if "\\" not in (name := self._script.name(word)):
            return name
        name = _ESCAPE.sub(_escaped_sign, self._script.written(word))
        if name.startswith("\xff\xfe"):
            return name.encode("latin-1", "replace").decode("utf-16", "replace")
        return name

    @property
    def is_continuous(self) -> bool:
        return self.word("discrete", "TRUE") == "FALSE"

    @cached_property
    def states(self) -> list[str]:
        """The first of the states' names, titles and levels that tells them all apart."""
        if named := self.names("states"):
            return named
        levels = [word.lower().replace("infinity", "inf") for word in self.words("levels")]
        if self.is_continuous and not levels:
            advice = "discretize it in Netica, and convert any equations to tables"
            refuse_node(self.name, "a continuous node without ranges", advice)
        titles, levels = (
            self.names("statetitles"),
            range_names(levels) if self.is_continuous else levels,
        )
        count = len(levels) or len(titles) or self._count()
        for names in (titles, levels):
            if len(set(names) - {""}) == count:
                return names
        return list(map(str, range(count)))

    def _count(self) -> int:
        count = self.word("numstates", "")
        if not (count.isdecimal() and len(count) < 20 and int(count)):
            raise FormatError(f"{self.name!r} needs its `states`")
        if int(count) > MAX_STATES:
            raise LimitError(
                f"{self.name!r} has {int(count):,} states; the limit is {MAX_STATES:,}"
            )
        return int(count)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {state: at for at, state in enumerate(self.states)}

    def position(self, word: str) -> int:
        """Return the state that a word stands for: a name, ``#2``, or a value of the quantity."""
        if "levels" in self.fields and is_number(word) and not word.isidentifier():
            return self._position_of_value(float(word))
        if (at := self._positions.get(self._name(word))) is not None:
            return at
        number = _STATE_NUMBER.fullmatch(word if word.startswith("#") else f"#{word}")
        if number and int(number[1]) < len(self.states):
            return int(number[1])
        raise FormatError(f"{self.name!r} has no state {word[:40]!r}; {suggest(word, self.states)}")

    @cached_property
    def _levels(self) -> Floats:
        levels = as_floats(self.words("levels"), f"the list of levels of {self.name!r}")
        if len(levels) != len(self.states) + self.is_continuous:
            raise FormatError(f"the levels of {self.name!r} do not match its states in number")
        return levels

    def _position_of_value(self, value: float) -> int:
        """A range holds its lower end. A range of one point comes first, and an upper end last."""
        low = high = self._levels
        if self.is_continuous:
            low, high = np.minimum(low[:-1], low[1:]), np.maximum(low[:-1], low[1:])
        holds = (low <= value) & (value <= high)
        for chosen in (holds & (low == high), holds & (value < high), holds):
            if chosen.any():
                return int(chosen.argmax())
        raise FormatError(f"no state of {self.name!r} has the value {value:g}")

    def utilities(self, variable: Variable) -> Floats:
        """Return the values, with nan for those that are not stated."""
        if _UNKNOWN.issuperset(words := self.words("functable")):
            return np.full(variable.shape, np.nan)
        with located(f"line {self.fields['functable'].line}"):
            return as_table(variable, ["nan" if word in _UNKNOWN else word for word in words])

    def probabilities(self, variable: Variable) -> _Table:
        """Return the table, or its bounds if it leaves entries open."""
        is_function = "functable" in self.fields and (
            "probs" not in self.fields or self.word("chance", "CHANCE") == "DETERMIN"
        )
        key = "functable" if is_function else "probs"
        if _UNKNOWN.issuperset(words := self.words(key)):
            return np.zeros(variable.shape), np.ones(variable.shape)
        with located(f"line {self.fields[key].line}"):
            if is_function:
                if len(words) != variable.row_count:
                    raise FormatError(
                        f"{self.name!r} has {len(words)} results for {variable.row_count} rows"
                    )
                return self._certain(words, variable)
            if "#" in self.fields[key].text:
                words = self._with_certain_rows(words, variable)
            if _UNKNOWN.isdisjoint(words):
                return as_table(variable, words)
            lower, upper = ([end if w in _UNKNOWN else w for w in words] for end in "01")
            return as_table(variable, lower), as_table(variable, upper)

    def _certain(self, words: Sequence[str], variable: Variable) -> _Table:
        positions = {
            word: -1 if word in _UNKNOWN else self.position(word) for word in dict.fromkeys(words)
        }
        chosen = np.reshape([positions[word] for word in words], (*variable.shape[:-1], 1))
        lower = chosen == np.arange(len(self.states))
        return lower * 1.0 if chosen.min() >= 0 else (lower * 1.0, (lower | (chosen < 0)) * 1.0)

    def _with_certain_rows(self, words: Sequence[str], variable: Variable) -> list[str]:
        """Write out each ``#2``, which stands for a whole row that is certain of that state."""

        def row(word: str) -> list[str]:
            at = self.position(word)
            return ["0"] * at + ["1"] + ["0"] * (len(self.states) - at - 1)

        rows = (row(word) if word.startswith("#") else [word] for word in words)
        return list(itertools.islice(itertools.chain.from_iterable(rows), 2 * variable.size))

    def finding(self) -> Any:
        """Return the state or the likelihoods that were entered, if any."""
        for key in ("evidence", "value"):
            if (words := self.words(key)) and words[0] not in _UNKNOWN:
                return self.states[self.position(words[0])]
        if not (words := self.words("likelihood")):
            return None
        likelihoods = as_floats(words, f"the likelihood of {self.name!r}").tolist()
        if len(likelihoods) != len(self.states):
            raise FormatError(f"{self.name!r} needs a likelihood for each of its states")
        return dict(zip(self.states, likelihoods, strict=True))
