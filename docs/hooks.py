"""MkDocs hooks that bring the changelog and the example scripts into the site.

They lie outside docs/, and the pages link to them there, so that the links work in a clone too.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


def on_files(files: Files, config) -> Files:
    """Add a page for the changelog, and one for each script."""
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    pages = {"changelog.md": changelog.replace("](docs/", "](")}
    for script in (ROOT / "examples").glob("*.py"):
        code = script.read_text(encoding="utf-8")
        pages[f"examples/{script.stem}.md"] = f"# {script.name}\n\n```python\n{code}```\n"
    for path, text in pages.items():
        files.append(File.generated(config, path, content=text))
    return files


def on_page_markdown(markdown: str, **_) -> str:
    """Point the links that leave docs/ at those pages, and unescape the bars in tables' code."""
    markdown = re.sub(r"^\|.*", _unescape_bars, markdown, flags=re.MULTILINE)
    markdown = re.sub(r"\.\./(examples/\w+)\.py\)", r"\1.md)", markdown)
    return markdown.replace("../CHANGELOG.md", "changelog.md")


def _unescape_bars(row: re.Match[str]) -> str:
    # GitHub needs a backslash before a bar even in code, where MkDocs would print it.
    return re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), row[0])
