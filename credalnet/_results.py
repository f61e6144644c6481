"""The base of every result: how it shows itself, and how it becomes a table or plain data."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import pandas as pd

Key = TypeVar("Key")
Value = TypeVar("Value")

_ROWS_SHOWN = 200
_ROUNDING = 1e-12

NO_MATH = "tex2jax_ignore mathjax_ignore"
"""The HTML classes that keep a notebook from reading ``$`` in a name as a formula."""


def figure(value: float, digits: int = 6) -> str:
    """Write a number to so many significant digits, and never a near certainty as 1.

    >>> figure(1.626e-8, 3), figure(1 - 1.626e-8, 3)
    ('1.63e-08', '0.9999999837')
    """
    text, rest = f"{value:.{digits}g}", 1 - value
    if text == "1" and rest > _ROUNDING:
        return f"{value:.{2 - math.floor(math.log10(rest))}f}".rstrip("0")
    return text


def plain(value: Any) -> Any:
    """Turn a value into what strict JSON holds. A number that is not finite becomes None.

    >>> plain({"range": (0.5, math.inf)})
    {'range': [0.5, None]}
    """
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        return _public_fields(value)
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, int) else str(value)


def _public_fields(record: Any) -> dict[str, Any]:
    shown = (f.name for f in dataclasses.fields(record) if f.repr and not f.name.startswith("_"))
    return {name: plain(getattr(record, name)) for name in shown}


class View(NamedTuple):
    """A title, a table and closing remarks. Any of them may be empty. All are plain text."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    remarks: Sequence[str] = ()

    def text(self) -> str:
        """Lay the view out in aligned columns."""
        table = self.cells()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join(filter(None, [self.title, *lines, *self.remarks]))

    def html(self) -> str:
        """Write the view as HTML, in which all its text stays text."""
        rows = []
        for number, row in enumerate(self.cells()):
            tag = "th" if number == 0 and self.header else "td"
            cells = "".join(
                f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in row
            )
            rows.append(f"<tr>{cells}</tr>")
        table = f"<table>{''.join(rows)}</table>" if rows else ""
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        lines = escape(self.title).replace("\n", "<br>")
        title = f"<p><strong>{lines}</strong></p>" if lines else ""
        return f'<div class="{NO_MATH}">{title}{table}{remarks}</div>'

    def cells(self) -> list[list[str]]:
        """Return the header, if any, and the rows as text."""
        rows = [self.header, *self.rows] if self.header else self.rows
        return [[figure(c) if isinstance(c, float) else str(c) for c in row] for row in rows]

    def abridged(self) -> View:
        """Cut a long table short, and say so."""
        if len(self.rows) <= _ROWS_SHOWN:
            return self
        remark = f"... and {len(self.rows) - _ROWS_SHOWN:,} more rows; to_frame() has them all."
        return self._replace(rows=self.rows[:_ROWS_SHOWN], remarks=[remark, *self.remarks])


class Result:
    """Base of the results. Each prints itself, and gives a DataFrame and plain data.

    A result is a frozen dataclass with ``repr=False``. Its one `view` serves ``print``, the prompt
    and the notebook. A field that is private, or has ``repr=False``, stays out of `to_dict`.
    """

    def view(self) -> View:
        """Return what the result shows of itself."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, fit for strict JSON."""
        return _public_fields(self)

    def to_frame(self) -> pd.DataFrame:
        """Return the result's table."""
        import pandas as pd

        view = self.view()
        columns = [name.replace(" ", "_") for name in view.header]
        return pd.DataFrame(list(view.rows), columns=columns or None)

    def __str__(self) -> str:
        return self.view().text()

    def __repr__(self) -> str:
        return self.view().abridged().text()

    def _repr_html_(self) -> str:
        return self.view().abridged().html()


class Keyed(Result, Mapping[Key, Value]):
    """A result that is a mapping. The dataclass declares `_items` among its fields."""

    _items: Mapping[Key, Value]

    def __getitem__(self, key: Key) -> Value:
        return self._items[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


class Listed(Result, Sequence[Value]):
    """A result that is a sequence. The dataclass declares `_items` among its fields."""

    _items: Sequence[Value]

    def __getitem__(self, position: Any) -> Any:
        return self._items[position]

    def __len__(self) -> int:
        return len(self._items)


class Record(Result):
    """A result of a few numbers."""

    def to_frame(self) -> pd.DataFrame:
        """Return the attributes as one row."""
        import pandas as pd

        return pd.DataFrame([vars(self)])
