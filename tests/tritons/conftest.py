import os

import pytest


@pytest.fixture
def index(tmp_path, monkeypatch, own_cache):
    """A folder of wheels that is all the index pip has."""
    path = tmp_path / "index"
    path.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path))
    return path
