import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.core.errors import UserError
from flopwatch.tritons import Provider, Unbuildable
from flopwatch.tritons.mirror import Mirror
from flopwatch.tritons.source import fill_in
from tests.tritons import fakes
from tests.tritons.fakes import COPY, commit, git

GET = "import sys; from flopwatch.tritons import Provider; print(Provider(*sys.argv[1:]).get('main').path)"


@pytest.fixture
def repo(tmp_path, own_cache):
    path = tmp_path / "my triton"
    commit(path, "first")
    return path


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_a_commit_is_built_once_and_the_repository_is_untouched(repo, tmp_path):
    second = commit(repo, "second")
    git(repo, "remote", "add", "origin", "git@github.com:someone/triton.git")
    fakes.write(repo / "python", fakes.package(mark="uncommitted"))
    before = snapshot(repo)
    provider = Provider(str(repo), f"echo built >> {tmp_path}/builds && {COPY}")
    triton = provider.get("main")

    assert fakes.mark(triton) == "second"
    assert provider.get(second[:8]) == provider.get("HEAD") == triton
    assert (tmp_path / "builds").read_text() == "built\n"
    assert snapshot(repo) == before
    info = triton.info
    assert (info.name, info.kind, info.version, info.subject, info.depth) == (second, "commit", "3.6.0", "second", 1)
    assert info.url == f"https://github.com/someone/triton/commit/{second}"


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_branches_move_and_side_branch_tags_resolve(repo, scheme):
    location = f"{scheme}{repo}"
    first = Mirror(location).resolve("main")
    git(repo, "checkout", "-qb", "release")
    tagged = commit(repo, "release")
    git(repo, "tag", "-am", "release", "v3.6.0")
    git(repo, "checkout", "-q", "--detach", "main")
    loose = commit(repo, "on no branch")
    git(repo, "checkout", "-q", "main")
    newer = commit(repo, "newer")

    provider = Provider(location)
    names = ["main", "HEAD", "main~1", "v3.6.0", loose, "3.6.0", "v3.5.1"]
    assert [provider.commit_named(name) for name in names] == [newer, newer, first, tagged, loose, None, None]
    assert provider.mirror.repo.merge_base(tagged, newer)[0].hexsha == first


def test_a_known_commit_needs_no_network(repo):
    first = Mirror(repo.as_uri()).resolve("main")
    shutil.rmtree(repo)
    assert Mirror(repo.as_uri()).resolve(first[:10]) == first
    with pytest.raises(UserError, match="Cannot fetch from"):
        Mirror(repo.as_uri()).resolve("main")


def test_a_shallow_clone_builds_but_has_no_depth(repo, tmp_path):
    commit(repo, "second")
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    info = Provider(str(tmp_path / "shallow"), COPY).get("HEAD").info
    assert (info.subject, info.depth) == ("second", None)


@pytest.mark.parametrize("name", ["mian", "--all", "deadbeef", "main..main", "HEAD:python"])
def test_an_unknown_name_is_not_unbuildable(repo, name):
    with pytest.raises(UserError, match="no commit, tag or branch") as raised:
        Provider(str(repo), COPY).get(name)
    assert not isinstance(raised.value, Unbuildable)


def test_bad_options_are_user_errors(tmp_path, own_cache):
    with pytest.raises(UserError, match="not a git repository"):
        Provider(str(tmp_path / "nowhere")).get("main")
    with pytest.raises(UserError, match="has to name"):
        Provider(build_command="make")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{COPY}; seq 9999; echo no such header >&2; exit 3", r"status 3.*9999\nno such header$"),
        ("touch {out}/x", "left none"),
        (f"{COPY}; echo 'import absent' >> {{out}}/triton/__init__.py", "cannot be imported.*absent"),
        (
            "echo a.cpp:3:1: error: no such type; seq 9999; false {out}",
            "first error is:\na.cpp:3:1: error: no such type",
        ),
        ("echo c++: fatal error: Killed signal terminated program; false {out}", "Set MAX_JOBS lower"),
        ("echo No space left on device; false {out}", "flopwatch cache prune"),
        (None, "no setup.py"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(repo, own_cache, command, message):
    with pytest.raises(Unbuildable, match=f"(?s){message}"):
        Provider(str(repo), command).get("main")
    assert not [*own_cache.glob("tritons/*/"), *own_cache.glob("checkouts/*/")]


@pytest.mark.parametrize(
    "command",
    [
        'ln -s "$PWD/python/triton" {out}',
        'cp -rs "$PWD/python/triton" {out}',
        'cp -r python/triton "$TRITON_HOME" && ln -s "$TRITON_HOME/triton" {out}',
    ],
)
def test_links_into_the_checkout_and_the_downloads_outlive_them(repo, own_cache, command):
    triton = Provider(str(repo), command).get("main")
    shutil.rmtree(own_cache / "downloads")
    assert fakes.mark(triton) == "first"


@pytest.mark.parametrize("project", [".", "python"])
def test_the_default_build_is_the_commits_own_wherever_it_keeps_setup_py(repo, index, project):
    wheel = fakes.wheel(index, files=fakes.package(mark=project))
    backend = f"import shutil\ndef build_wheel(to, *_): shutil.copy({str(wheel)!r}, to); return {wheel.name!r}"
    system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    files = {"setup.py": "", "backend.py": backend, "pyproject.toml": system}
    commit(repo, "buildable", {"pyproject.toml": "[tool.ruff]"} | {f"{project}/{k}": v for k, v in files.items()})
    assert fakes.mark(Provider(str(repo)).get("main")) == project


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text("a '\"\\$`;*{}\n", min_size=1), st.sampled_from(["{out}/x", '"{out}/x"', "'{out}'/x"]))
def test_out_reaches_the_command_as_one_word(name, word):
    command = fill_in(f"printf '%s|' \\\" {word}", Path(name))
    assert subprocess.check_output(["/bin/sh", "-c", command], text=True) == f'"|{name}/x|'


@pytest.mark.parametrize(
    "victim", ["tritons/*/files/triton/__init__.py", "tritons/*/label.json", "mirrors/*/files/HEAD"]
)
def test_a_damaged_entry_is_made_again(repo, own_cache, caplog, victim):
    before = Provider(str(repo), COPY).get("main")
    next(own_cache.glob(victim)).write_text("")
    assert Provider(str(repo), COPY).get("main") == before
    assert fakes.mark(before) == "first"
    assert "is damaged" in caplog.text


def test_processes_that_start_together_share_one_build(repo, tmp_path):
    command = [sys.executable, "-c", GET, repo, f"echo built >> {tmp_path}/builds; sleep 1; {COPY}"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert (tmp_path / "builds").read_text() == "built\n"
