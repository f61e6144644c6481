"""Judgements in ``.credal`` text files and in sheets, and blank questionnaires of both kinds."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from credalnet.data.files import PathLike, extension, located, read_text, write_text
from credalnet.elicitation.assessment import assess
from credalnet.elicitation.editing import GAP, answered
from credalnet.elicitation.language.documents import as_lines
from credalnet.elicitation.language.scanner import masked, outside_brackets
from credalnet.elicitation.language.wording import as_text
from credalnet.elicitation.questionnaire import Topic, blank_form
from credalnet.errors import ConflictError, FormatError, LimitError, list_names
from credalnet.io.loading import EXAMPLES
from credalnet.model import CredalNetwork, Source

if TYPE_CHECKING:
    import pandas as pd

MAX_CHARACTERS = 2**25

_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_HEADINGS = {
    "statement": ("statement", "judgement", "judgment", "sentence"),
    "answer": ("answer", "probability", "value"),
    "lower": ("lower", "lower bound", "low", "min", "minimum"),
    "upper": ("upper", "upper bound", "high", "max", "maximum"),
    "expert": ("expert",),
    "remark": ("question", "note", "comment"),
}
_ROLES = {name + s: role for role, names in _HEADINGS.items() for name in names for s in ("", "s")}
_BARE = re.compile(r"(?:Pr?|odds|strength|leak)\s*(?:/\s*(?:Pr?|odds)\s*)?", re.IGNORECASE)
_DENOMINATOR = re.compile(r"(?:/|\b(?:in|per|of|every) )[1-9][0-9]{0,2}$", re.IGNORECASE)
_THOUSANDS = re.compile(r"00[0-9]\b|[0-9]{3}(?:$|\s*-|\s+(?:to|and|within)\b)", re.IGNORECASE)
_NO_ANSWER = re.compile(r"\?|n/a|no idea|(?:I )?do(?:n['’]?t| not) know", re.IGNORECASE)
_CELL_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def read(path: PathLike) -> CredalNetwork:
    """Read a sheet or a text file that declares its own graph."""
    return _network(read_judgements(path), path)


def read_sheet(path: PathLike) -> CredalNetwork:
    """Read a sheet, whatever its extension."""
    return _network(_lines_of_sheet(path), path)


def read_text_file(path: PathLike) -> CredalNetwork:
    """Read a ``.credal`` file, whatever its extension."""
    return _network(_lines_of_text(path), path)


def _network(lines: list[Source], path: PathLike) -> CredalNetwork:
    network = assess(CredalNetwork(), lines)
    if not network.variables:
        raise FormatError(f"{path}: it declares no variable, as 'variable smoke: yes, no' would")
    return network


def dumps(network: CredalNetwork) -> str:
    """Return the text of a ``.credal`` file, unless that file would not open."""
    try:
        if network.event_statements:  # A table that was set later may contradict one.
            network.copy().constrain()
    except ConflictError as error:
        raise FormatError(f"{error}; only JSON holds the network as it is") from None
    return as_text(network)


def read_judgements(path: PathLike) -> list[Source]:
    """Read the lines of a ``.credal`` file or the rows of a sheet, for `assess` or `check`.

    A sheet (``.csv``, ``.tsv``, ``.xlsx``) has a column ``statement``, and may have ``answer``,
    ``lower``, ``upper`` and ``expert``. Any other file is text.
    """
    return _lines_of_sheet(path) if extension(path) in _SHEETS else _lines_of_text(path)


def _lines_of_text(path: PathLike) -> list[Source]:
    with located(path):
        if len(text := read_text(path)) > MAX_CHARACTERS:
            raise LimitError(f"a file of judgements may have {MAX_CHARACTERS:,} characters")
    # An installed example goes by its name, so that saving it does not record where it lies.
    return list(as_lines(text, Path(path).name if Path(path).parent == EXAMPLES else str(path)))


def _lines_of_sheet(path: PathLike) -> list[Source]:
    from credalnet.data.formats.tables import read_table

    try:
        frame = read_table(path, text=True, columns=_ROLES, empty_rows="skip", ragged=True)
    except FormatError as error:  # No reader of judgements has the arguments that it may advise.
        message = str(error).replace(", or give its `encoding`", "")
        raise FormatError(message.replace("name one as `sheet`", "keep only one")) from None
    with located(path):
        return _sheet_lines(frame, str(path))


def write_questions(
    network: CredalNetwork, path: PathLike, rows: Iterable[Topic] | None = None
) -> None:
    """Write a blank questionnaire, which `credalnet.read` opens once it is filled in.

    Parameters
    ----------
    network : CredalNetwork
        Only its graph is used.
    path : path
        Ends in ``.xlsx``, ``.csv``, ``.tsv`` or ``.credal``.
    rows : optional
        The rows to ask about, such as ``what_to_ask(...).rows``. By default all, and the arcs.
    """
    questions = blank_form(network, rows)
    if extension(path) == ".credal":
        parts = ((text and f"\n# {text}", line) for text, line in questions)
        write_text(path, "\n".join(line for part in parts for line in part if line).strip() + "\n")
        return
    import pandas as pd

    from credalnet.data.formats.tables import write_table

    frame = pd.DataFrame(questions).assign(answer="", note="")
    write_table(frame[["question", "answer", "note", "statement"]], path)


def _sheet_lines(frame: pd.DataFrame, file: str) -> list[Source]:
    headings, unknown = _headings(frame)
    cells = {
        role: frame[headings[role]].astype(object).fillna("").tolist()
        if role in headings
        else [""] * len(frame)
        for role in ("statement", "answer", "lower", "upper", "expert")
    }
    if unknown and not any(cells["answer"] + cells["lower"] + cells["upper"]):
        outlines = map(masked, cells["statement"])
        if any(GAP.search(text) or _is_bare(text) for text in outlines):
            raise FormatError(
                f"nothing is answered; answers belong in the column 'answer', "
                f"not in {list_names(unknown)}"
            )
    _refuse_split_numbers(frame, headings)
    lines = []
    for line, *texts, expert in zip(frame.index.tolist(), *cells.values(), strict=True):
        with located(f"line {line}"):
            sentences = _sentences(*(re.sub("[\r\n]+", " ", text) for text in texts))
        lines += [Source(sentence, line, file, expert or None) for sentence in sentences]
    return lines


def _refuse_split_numbers(frame: pd.DataFrame, headings: dict[str, str]) -> None:
    """Refuse a ``1/10,000`` whose comma was taken to end its cell, which would read as 1/10."""
    for first, second in itertools.pairwise(frame.columns):
        if first not in (headings.get(role) for role in ("statement", "answer", "lower", "upper")):
            continue
        for line, head, tail in frame[[first, second]].dropna().itertuples():
            is_bound = second == headings.get("upper") and not tail.startswith("0")
            if _THOUSANDS.match(tail) and _DENOMINATOR.search(head) and not is_bound:
                raise FormatError(
                    f"line {line}: a comma has split '{head},{tail}' over two columns; put it in "
                    "quotes, or leave the comma out"
                )


def _headings(frame: pd.DataFrame) -> tuple[dict[str, str], list[str]]:
    """Return the heading of each role, and the other headings that have something under them."""
    headings: dict[str, str] = {}
    unknown = []
    for heading in frame.columns:
        name = " ".join(heading.casefold().replace("_", " ").split())
        role = _ROLES.get(name)
        if role in headings and role != "remark":
            raise FormatError(f"the columns {headings[role]!r} and {heading!r} mean the same")
        if role:
            headings[role] = heading
        elif frame[heading].notna().any():
            unknown.append(heading)
            close = get_close_matches(name, _ROLES, n=1, cutoff=0.7)
            if close and _ROLES[close[0]] in ("answer", "lower", "upper"):
                raise FormatError(
                    f"call the column {heading!r} {close[0]!r}, or 'note' to have it ignored"
                )
    if "statement" not in headings:
        raise FormatError(
            f"judgements need a column 'statement', not just {list_names(frame.columns)}"
        )
    return headings, unknown


def _is_bare(outline: str) -> bool:
    """Whether a statement is just a quantity, which awaits its answer."""
    return outline.endswith(")") and _BARE.fullmatch(outside_brackets(outline)) is not None


def _sentences(statement: str, answer: str, lower: str, upper: str) -> list[str]:
    """Put a row's answers into its statement."""
    for cell in filter(_CELL_ERROR.fullmatch, (statement, answer, lower, upper)):
        raise FormatError(f"a cell holds the spreadsheet's error {cell}; mend its formula")
    for cell in filter(_DATE.fullmatch, (answer, lower, upper)):
        raise FormatError(
            f"the spreadsheet made the answer a date, {cell}; write '1 in 20' or '10% to 20%'"
        )
    answer, lower, upper = ("" if _NO_ANSWER.fullmatch(x) else x for x in (answer, lower, upper))
    if lower and upper:
        bounds = f"between {lower} and {upper}"
    else:
        bounds = f"at least {lower}" if lower else upper and f"at most {upper}"
    answers = [text for text in (answer, bounds) if text]
    outline = masked(statement)
    if not answers:
        return [] if _is_bare(outline) else [statement]
    if not outline:
        raise FormatError(f"the answer {answers[0]!r} stands beside no statement")
    return [answered(statement, text) for text in answers]
