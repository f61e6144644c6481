"""Parsing XML safely, for XMLBIF and XDSL."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException, ElementTree

from credalnet.data.files import PathLike, read_bytes
from credalnet.errors import FormatError

# JavaBayes opened its files of 1998 in capitals, which is not well-formed.
_OLD_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf)?\s*<\?XML[^>]*>")


def parse(path: PathLike, root_tag: str) -> Element:
    """Return a file's root. Tags and attribute names are in lower case, without namespaces."""
    content = _OLD_DECLARATION.sub(b"", read_bytes(path).lstrip())
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException:
        raise FormatError("the file declares XML entities, which no network needs") from None
    except ParseError as error:
        reason = ErrorString(error.code)
        hint = (
            "; is the file cut short?" if reason in ("no element found", "unclosed token") else ""
        )
        raise FormatError(f"line {error.position[0]}: invalid XML ({reason}){hint}") from None
    except (LookupError, ValueError) as error:
        raise FormatError(f"cannot read the XML ({error}); save the file as UTF-8") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {name.lower(): value for name, value in element.attrib.items()}
    if root.tag != root_tag:
        raise FormatError(f"the outermost element is <{root.tag}>, not <{root_tag}>")
    return root


def texts(element: Element, tag: str) -> list[str]:
    """Return the text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def text(element: Element, tag: str, owner: str) -> str:
    """Return the text of the only child with this tag."""
    found = texts(element, tag)
    if len(found) != 1:
        raise FormatError(f"{owner} needs one <{tag}>, and has {len(found)}")
    return found[0]
