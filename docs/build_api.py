"""Write api.md from the docstrings of the public names: ``python docs/build_api.py``."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
PACKAGES = ["inference", "io", "elicitation", "learning", "sensitivity", "classifiers", "stats"]
PACKAGES += ["plot", "model"]
INTERNAL = {"Block", "Snapshot", "Entry", "snapshot", "system", "statements_on", "with_bounds"}
INTERNAL |= {"Findings", "Rewrite"}
"""Names that the packages share among themselves."""

PREFACE = """\
# API reference

The names on this page and in the guides are public; all others may change. Tables have the axes
(parents..., child). A result prints as a table, and `to_frame()` gives that table to pandas.
`python docs/build_api.py` writes this page from the docstrings; `help(name)` adds examples."""

_SECTION = re.compile(r"^([A-Z][\w ]+)\n-{3,}$", re.MULTILINE)
_LISTS = {"Parameters", "Attributes", "Returns", "Raises"}


def public_names() -> dict[str, dict[str, Any]]:
    """Return the functions and classes by package. One that `credalnet` exports is listed there."""
    listed: dict[str, dict[str, Any]] = {}
    for package in ["credalnet", *(f"credalnet.{name}" for name in PACKAGES)]:
        module, earlier = importlib.import_module(package), listed.get("credalnet", {})
        found = {name: getattr(module, name) for name in module.__all__ if name not in INTERNAL}
        listed[package] = {
            name: item
            for name, item in sorted(found.items(), key=lambda pair: pair[0].casefold())
            if getattr(item, "__qualname__", None) == name and earlier.get(name) is not item
        }
    return listed


def signature(item: Any) -> str:
    """Write the parameters with their defaults, and without types, which the docstring gives."""
    parameters = inspect.signature(item).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def markdown(docstring: str) -> Iterator[str]:
    """Yield the paragraphs of a NumPy-style docstring, without its examples."""
    opening, *sections = _SECTION.split(docstring.replace("``", "`"))
    yield opening.partition(">>>")[0].strip()
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in _LISTS:
            items = re.findall(r"^(\S.*)((?:\n+ .*)*)", body, re.MULTILINE)
            yield f"{title}:\n\n" + "\n".join(list_item(title, *item) for item in items)
        elif title != "Examples":
            yield f"{title}: {body.strip()}"


def list_item(title: str, head: str, details: str) -> str:
    name, _, kind = head.partition(" : ")
    is_prose = title == "Returns" and not kind
    label = head if is_prose else f"`{name}`: {kind}" if kind else f"`{name}`"
    details = "\n  - ".join(" ".join(part.split()) for part in re.split(r"\n +- ", details))
    return f"- {label}{'.' if kind or is_prose else ':'} {details}" if details else f"- {label}"


def members(kind: type) -> Iterator[str]:
    """Describe the methods and properties that a class has from us, unless a public base does."""
    public = {item for names in public_names().values() for item in names.values()} - {kind}
    seen = {"view", *INTERNAL}
    for base in kind.__mro__:
        if base in public or not base.__module__.startswith("credalnet."):
            break
        for name, member in vars(base).items():
            if name.startswith("_") or name in seen:
                continue
            seen.add(name)
            if isinstance(member, property | cached_property):
                label = name
            elif inspect.isfunction(member) and member.__module__.startswith("credalnet."):
                label = name + signature(member)
            else:
                continue
            text = "\n\n".join(markdown(inspect.getdoc(getattr(kind, name)) or ""))
            yield f"- `{label}`" + (f": {textwrap.indent(text, '  ').lstrip()}" if text else "")


def is_built_by_users(kind: type) -> bool:
    return not (hasattr(kind, "__dataclass_fields__") or issubclass(kind, tuple | Exception))


def entry(name: str, item: Any) -> Iterator[str]:
    yield f"### {name}"
    if not inspect.isclass(item) or is_built_by_users(item):
        yield f"`{name}{signature(item)}`"
    yield from markdown(inspect.getdoc(item) or "")
    if inspect.isclass(item) and (listed := "\n".join(members(item))):
        yield f"Methods and properties:\n\n{listed}"


def page() -> str:
    """Return the text of api.md."""
    listed = public_names()
    contents = [f"- [{package}](#{package.replace('.', '')})" for package in listed]
    parts = [PREFACE, "\n".join(contents)]
    for package, names in listed.items():
        parts += [f"## {package}", inspect.getdoc(importlib.import_module(package)).split("\n")[0]]
        for name, item in names.items():
            parts += entry(name, item)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
