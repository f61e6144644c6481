"""Starting the workbench and a browser, for its benchmark and its tests."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks._support import ROOT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1280, "height": 720}


@contextmanager
def chromium() -> Iterator[Any]:
    """Give a headless browser."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def serving(*arguments: object) -> Iterator[str]:
    """Run ``credalnet serve``, and give the address that it prints."""
    command = [sys.executable, "-m", "credalnet", "serve", *map(str, arguments), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def card(page: Any, name: str) -> Any:
    return page.get_by_role("group", name=name, exact=True)


def state_button(page: Any, name: str, state: str) -> Any:
    return card(page, name).locator(".state").filter(has=page.get_by_text(state, exact=True))
