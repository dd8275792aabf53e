import time

import pytest

from figures.github_stand_in import Hub, serving
from tests.tritons.fakes import git


@pytest.fixture
def hub(monkeypatch):
    with serving(Hub()) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def waits(monkeypatch):
    """Sleeps pass at once, on a clock that counts them."""
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + sum(taken))
    return taken
