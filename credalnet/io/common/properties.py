"""The properties of JavaBayes that bear on a model's answers, in BIF and XMLBIF."""

from __future__ import annotations

from credalnet.io.common.outline import Outline


def add_property(outline: Outline, text: str, variable: str | None = None) -> None:
    """Take note of a variable's finding, or of a set of networks around the one in the file."""
    keyword, _, rest = " ".join(text.split()).partition(" ")
    if keyword == "observed" and variable and rest in outline.states[variable]:
        outline.add_finding(variable, rest)
    elif keyword == "credal-set":
        outline.notes.append(
            f"The file's property {text.strip()[:80]!r} was not applied to its precise tables."
        )
