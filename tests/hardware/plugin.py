"""The options that point the hardware tests at a real rig."""

from pathlib import Path

import pytest


def pytest_addoption(parser):
    group = parser.getgroup("rotascan")
    group.addoption(
        "--rig", metavar="RIG.toml", help="run tests/hardware on this rig, not on the simulators"
    )
    group.addoption(
        "--allow-motion",
        action="store_true",
        help="let the tests home and turn that rig's antennas; nobody may be on the table",
    )


def pytest_configure(config):
    """With a rig and no tests named, run those that use it."""
    if config.getoption("--rig") and config.args_source != pytest.Config.ArgsSource.ARGS:
        config.args = [str(Path(__file__).parent)]
