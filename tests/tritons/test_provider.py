import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flopwatch.core.errors import UserError
from flopwatch.tritons import Provider, Unbuildable, content, default_spec, linker
from tests.tritons import fakes


def get(spec):
    return Provider().get(str(spec))


def test_the_same_files_have_one_id_however_they_arrive(tmp_path, index, monkeypatch):
    wheel = fakes.wheel(index, "3.1.0")
    folder = fakes.write(tmp_path / "folder", fakes.package("3.1.0"))
    release, from_wheel, from_folder = get("3.1.0"), get(wheel), get(folder)
    monkeypatch.delitem(sys.modules, "triton", raising=False)
    monkeypatch.syspath_prepend(folder)

    assert release.info.id == from_wheel.info.id
    assert from_wheel.info == from_folder.info == get("installed").info
    assert (release.info.name, release.info.kind) == ("3.1.0", "release")
    assert (from_wheel.info.name, from_wheel.info.kind) == (f"3.1.0+{release.info.id[:8]}", "local")
    assert list(release.path.glob("triton/__pycache__/*.pyc"))

    wheel.unlink()
    assert get("v3.1.0") == get(" 3.1 ") == release


def test_an_installed_release_is_reused_until_it_is_edited(tmp_path, index, monkeypatch):
    wheel = fakes.wheel(index, "3.1.0")
    site = Path(shutil.copytree(get("3.1.0").path, tmp_path / "site"))
    wheel.unlink()
    monkeypatch.delitem(sys.modules, "triton", raising=False)
    monkeypatch.syspath_prepend(site)
    assert default_spec() == "installed"
    assert get("installed").info.name == "3.1.0"
    assert get("3.1.0").path == site

    (site / "triton/backends/amd/compiler.py").write_text("patched = True")
    assert get("installed").info.kind == "local"
    assert get("3.1.0").path != site


def test_with_none_installed_the_default_is_the_newest_release(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    assert default_spec() == "3.9.0"
    with pytest.raises(UserError, match="No Triton is installed"):
        get("installed")


def test_an_edit_changes_the_id_but_use_does_not(tmp_path, own_cache):
    folder = fakes.write(tmp_path / "folder", fakes.package(mark="a"))
    before = get(folder)
    fakes.write(folder, {"triton/__pycache__/x.pyc": "", "triton/.x.swp": ""})
    assert get(folder) == get(folder / "triton") == before
    fakes.write(folder, fakes.package(mark="b"))
    assert get(folder).info.id != before.info.id


def test_settled_files_are_read_once(tmp_path, own_cache, monkeypatch):
    monkeypatch.setattr(content, "SETTLED_NS", 0)
    folder = fakes.write(tmp_path / "folder", fakes.package() | {"triton/lib.so": "x" * (2 << 20)})
    get(folder)
    opened, original = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path.name) or original(path, *a, **k))
    get(folder)
    assert "driver.py" not in opened
    fakes.write(folder, {"triton/new.py": ""})
    get(folder)
    assert "driver.py" in opened
    assert "lib.so" not in opened


def test_links_count_as_what_they_lead_to(tmp_path, own_cache):
    real = fakes.write(tmp_path / "real", fakes.package())
    overlay = tmp_path / "overlay/triton"
    overlay.mkdir(parents=True)
    for child in (real / "triton").iterdir():
        (overlay / child.name).symlink_to(child)
    (overlay / "circle").symlink_to(overlay)
    (overlay / "dangling").symlink_to("nowhere")
    assert get(overlay.parent).info == get(real).info


def test_a_bare_folder_gets_entry_points_for_its_own_backends(tmp_path, own_cache):
    triton = get(fakes.write(tmp_path / "folder", fakes.package()))
    code = "from importlib.metadata import *; print([p.value for p in entry_points(group='triton.backends')])"
    assert fakes.python(code, triton.environment("gfx950")) == "['triton.backends.amd']"


def test_a_failed_download_says_why_and_leaves_nothing(index, own_cache):
    with pytest.raises(Unbuildable, match=r"(?s)Cannot download Triton 3\.1\.7.*No matching distribution"):
        get("3.1.7")
    assert not [path for path in (own_cache / "tritons").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    ("spec", "message"),
    [("", "empty"), ("./nowhere", "no Triton in"), ("missing.whl", "Cannot read"), ("/" + "x" * 5000, "no Triton in")],
    ids=["empty", "folder", "wheel", "long"],
)
def test_a_bad_spec_is_a_user_error(spec, message, own_cache):
    with pytest.raises(UserError, match=message):
        get(spec)


def test_a_wheel_of_something_else_is_refused(index):
    with pytest.raises(Unbuildable, match="holds no triton package"):
        get(fakes.wheel(index, files={"other.py": ""}, name="other"))


def test_without_pip_uv_installs(tmp_path, own_cache, monkeypatch):
    uv = fakes.write(tmp_path / "bin", {"uv": '#!/bin/sh\necho "uv $@"; exit 1\n'}) / "uv"
    uv.chmod(0o755)
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "pip" else find_spec(name))
    monkeypatch.setenv("PATH", str(uv.parent))
    with pytest.raises(Unbuildable, match=r"uv pip install --python .* --no-deps .* triton===3\.1\.0"):
        get("3.1.0")
    uv.unlink()
    with pytest.raises(UserError, match="ensurepip"):
        get("3.1.0")


@pytest.fixture
def needs_linker(tmp_path, monkeypatch, index):
    monkeypatch.delenv(linker.VARIABLE, raising=False)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    files = fakes.package() | {"triton/backends/amd/compiler.py": "def path_to_rocm_lld(): ..."}
    return get(fakes.write(tmp_path / "folder", files))


def test_the_best_linker_on_the_machine_is_used(tmp_path, needs_linker):
    for name in ("bin/ld.lld-9", "bin/ld.lld-19", "bin/ld.lld", "rocm/llvm/bin/ld.lld"):
        (fakes.write(tmp_path, {name: ""}) / name).chmod(0o755)
        assert needs_linker.environment("gfx942")[linker.VARIABLE] == str(tmp_path / name)


def test_a_linker_that_is_too_old_for_amd_code_is_passed_over(tmp_path, needs_linker):
    for name, version in (("bin/ld.lld", 14), ("bin/ld.lld-15", 15)):
        (fakes.write(tmp_path, {name: f"#!/bin/sh\necho Debian LLD {version}.0.6"}) / name).chmod(0o755)
    assert needs_linker.environment("gfx942")[linker.VARIABLE] == str(tmp_path / "bin/ld.lld-15")


def test_no_linker_is_an_error_for_amd_targets_alone(needs_linker):
    assert linker.VARIABLE not in needs_linker.environment("sm90")
    with pytest.raises(UserError, match="apt install lld"):
        needs_linker.environment("gfx950")


@pytest.mark.parametrize("release", ["3.5.1", "3.6.0"])
def test_a_real_release_imports_with_its_backends_even_as_a_bare_folder(release, tmp_path):
    fetched = get(release)
    (tmp_path / "triton").symlink_to(fetched.path / "triton")
    bare = get(tmp_path)
    code = "import json, triton; print(json.dumps([triton.__version__, sorted(triton.backends.backends)]))"
    # Without site-packages, no other Triton can lend its entry points.
    output = subprocess.check_output([sys.executable, "-S", "-c", code], env=bare.environment("gfx950"))
    assert json.loads(output) == [release, ["amd", "nvidia"]]
    assert bare.info.id == fetched.info.id
