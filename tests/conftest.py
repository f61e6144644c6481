"""Fixtures for the whole suite, and seeded, quick Hypothesis settings."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from credalnet.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
# Hypothesis also draws the constants of whichever of our modules are loaded, and that depends on
# how the tests were shared among workers. Without them, every run draws the same examples.
providers.is_local_module_file = lambda _: False

# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("CREDALNET_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("external") and not DATA.is_dir():
        pytest.skip("set CREDALNET_DATA to the folder of public data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data, for tests marked `external`."""
    return DATA


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return its status, out and err."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
