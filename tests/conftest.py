import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = (
    ["tests.hardware.plugin"]
    if Path(__file__).with_name("hardware").joinpath("plugin.py").exists()
    else []
)

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must run this test")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    if not SHARED.is_dir():
        _missing("needs the outside data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """program("storescp") gives the path of a system program."""
    return lambda name: shutil.which(name) or _missing(f"needs the program {name}")


@pytest.fixture(scope="session")
def peer():
    """peer("qcodes") imports a package of the `peers` extra."""

    def load(name):
        try:
            return __import__(name, fromlist=["_"])
        except ModuleNotFoundError:
            return _missing(f"needs {name}: pip install '.[peers]'")

    return load


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Keeps every test out of the user's own data folder."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("ROTASCAN_HOME", str(folder))
    return folder
