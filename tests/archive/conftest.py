import pytest


@pytest.fixture
def folder(tmp_path):
    """An empty folder for a backup."""
    (tmp_path / "backup").mkdir()
    return tmp_path / "backup"
