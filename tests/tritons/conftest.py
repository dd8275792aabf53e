import os

import pytest


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache, at a path that a shell would trip over."""
    path = tmp_path / "it's a $cache"
    monkeypatch.setenv("FLOPWATCH_CACHE", str(path))
    return path


@pytest.fixture
def index(tmp_path, monkeypatch, own_cache):
    """A folder of wheels that is all the index pip has."""
    path = tmp_path / "index"
    path.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path))
    return path
