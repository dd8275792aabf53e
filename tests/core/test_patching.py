import importlib.util
import sys
from types import SimpleNamespace

from flopwatch.core.patching import after_import


def test_a_module_is_patched_once_though_the_finders_are_wrapped_and_it_is_looked_for_first(tmp_path, monkeypatch):
    (tmp_path / "late_module.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    patched = []
    after_import("late_module", lambda _: patched.append("first"))
    after_import("late_module", lambda _: patched.append("second"))
    after_import("late_module", lambda _: patched.append("called off"))()
    sys.meta_path[:] = [SimpleNamespace(find_spec=finder.find_spec) for finder in sys.meta_path]
    assert importlib.util.find_spec("late_module") and not patched
    importlib.import_module("late_module")
    del sys.modules["late_module"]
    assert patched == ["first", "second"]
