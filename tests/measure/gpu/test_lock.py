"""Each container is a folder that stands for its root. What two of them share is a link to the host's."""

import tempfile
import threading
import time

import pytest

from flopwatch.core.errors import UserError
from flopwatch.measure.gpu import lock

AMD, NVIDIA = "0000:C5:00.0", "0000:3B:00.0"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.delenv(lock.FOLDER_VARIABLE)

    def container(name, shared=None):
        root = tmp_path / name
        for folder in ("dev", "run/lock", "tmp"):
            (source := tmp_path / ("host" if folder == shared else name) / folder).mkdir(parents=True, exist_ok=True)
            if folder == shared:
                (root / folder).parent.mkdir(parents=True, exist_ok=True)
                (root / folder).symlink_to(source)
        for folder in ("dev/dri", "sys/bus/pci/devices/0000:c5:00.0/drm", "proc/driver/nvidia/gpus/0000:3b:00.0"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for file in ("dev/dri/renderD136", "dev/nvidia2", "sys/bus/pci/devices/0000:c5:00.0/drm/renderD136"):
            (root / file).touch()
        (root / "proc/driver/nvidia/gpus/0000:3b:00.0/information").write_text("IRQ: \t 7\nDevice Minor: \t 2\n")
        monkeypatch.setattr(lock, "ROOT", root)
        monkeypatch.setattr(tempfile, "tempdir", str(root / "tmp"))
        return root

    return container


@pytest.mark.parametrize(
    ("shared", "first", "second", "waits"),
    [
        ("dev", AMD, AMD, True),
        ("dev", NVIDIA, NVIDIA, True),
        ("run/lock", AMD, AMD, True),
        ("tmp", AMD, AMD, True),
        ("dev", AMD, NVIDIA, False),
        ("run/lock", AMD, "0000:05:00.0", False),
    ],
)
def test_two_containers_that_share_anything_take_turns_on_one_gpu(enter, caplog, shared, first, second, waits):
    def use():
        with lock.exclusive(second):
            turns.append("second")

    turns, other = [], threading.Thread(target=use, daemon=True)
    caplog.set_level("INFO", lock.log.name)
    enter("one", shared)
    with lock.exclusive(first):
        enter("two", shared)
        other.start()
        while other.is_alive() and "Waiting" not in caplog.text:
            time.sleep(0.005)
        turns.append("first")
    other.join(10)
    assert turns == (["first", "second"] if waits else ["second", "first"])


def test_a_folder_with_two_names_is_locked_once(enter, monkeypatch):
    root = enter("one")
    monkeypatch.setattr(tempfile, "tempdir", str(root / "tmp/../run/lock"))
    with lock.exclusive(AMD):
        assert [path.name for path in (root / "run/lock").iterdir()] == ["flopwatch-gpu-0000-c5-00-0.lock"]


def test_with_nothing_to_lock_the_error_names_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv(lock.FOLDER_VARIABLE, str(tmp_path / "absent"))
    with pytest.raises(UserError, match=r"absent\. Set FLOPWATCH_LOCKS"), lock.exclusive("no address"):
        pass
