"""Parsing XML safely, for XMLBIF, XDSL and Open-PSA."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException, ElementTree

from credalnet.data.files import PathLike, read_bytes
from credalnet.errors import FormatError

# JavaBayes opened its files of 1998 in capitals, which is not well-formed.
_OLD_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf)?\s*<\?XML[^>]*>")

_LINE = " line"
"""The key under which an element keeps its line. No attribute can have this name."""


def parse(path: PathLike, *root_tags: str) -> Element:
    """Return a file's root. Tags and attribute names are in lower case, without namespaces."""
    whole = read_bytes(path)
    content = whole.lstrip()
    skipped = whole.count(b"\n", 0, len(whole) - len(content))
    builder = TreeBuilder()
    parser = ElementTree.DefusedXMLParser(target=builder)
    expat = parser.parser

    def start(tag: str, words: list[str]) -> None:
        attributes = {words[at].lower(): words[at + 1] for at in range(0, len(words), 2)}
        attributes[_LINE] = str(skipped + expat.CurrentLineNumber)
        builder.start(tag.rpartition("}")[2].lower(), attributes)

    expat.StartElementHandler, expat.EndElementHandler = start, builder.end
    try:
        parser.feed(_OLD_DECLARATION.sub(b"", content))
        root = parser.close()
    except DefusedXmlException:
        raise FormatError("the file declares XML entities, which no network needs") from None
    except ParseError as error:
        reason = ErrorString(error.code)
        hint = (
            "; is the file cut short?" if reason in ("no element found", "unclosed token") else ""
        )
        place = f"line {skipped + error.position[0]}"
        raise FormatError(f"{place}: invalid XML ({reason}){hint}") from None
    except (LookupError, ValueError) as error:
        raise FormatError(f"cannot read the XML ({error}); save the file as UTF-8") from None
    if root.tag not in root_tags:
        wanted = " or ".join(f"<{tag}>" for tag in root_tags)
        raise FormatError(f"the outermost element is <{root.tag}>, not {wanted}")
    return root


def line(element: Element) -> int:
    """Return the line on which an element begins."""
    return int(element.attrib[_LINE])


def line_of(element: Element) -> str:
    return f"line {line(element)}"


def fault(element: Element, message: str) -> FormatError:
    """Return an error that begins with an element's line."""
    return FormatError(f"{line_of(element)}: {message}")


def texts(element: Element, tag: str) -> list[str]:
    """Return the text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def text(element: Element, tag: str, owner: str) -> str:
    """Return the text of the only child with this tag."""
    found = texts(element, tag)
    if len(found) != 1:
        raise FormatError(f"{owner} needs one <{tag}>, and has {len(found)}")
    return found[0]
