"""What a build of a commit is given, what it keeps, and how it ends."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from flopwatch.core import pruning
from flopwatch.core.files import GIB
from flopwatch.tritons import Provider, Unbuildable, source
from flopwatch.tritons.lean import lean_variables
from flopwatch.tritons.memory import available_bytes
from flopwatch.tritons.mirror import Mirror
from flopwatch.tritons.tools import TAIL_CHARS, run_logged
from tests.tritons import fakes
from tests.tritons.fakes import COPY, commit

TOOLS = os.pathsep.join([os.environ["PATH"], f"{sys.prefix}/tools/bin"])
# As ninja does, it starts work outside its process group. Then it tells the test who that is.
ENDLESS = 'mktemp -d; (setsid sleep 600 & echo $$ $! > "$STARTED"); sleep 600; : {out}'

# Driven as Triton is: CMake and ninja in the checkout, with headers from a build requirement and from a download.
BACKEND = """
import os, pathlib, shutil, subprocess, binder
def build_wheel(to, *_):
    llvm = pathlib.Path(os.environ["TRITON_HOME"], ".triton/llvm")
    llvm.mkdir(parents=True, exist_ok=True)
    (llvm / "llvm.h").write_text("int llvm();")
    folders = [f"-DLLVM={llvm}", f"-DBINDER={binder.__path__[0]}"]
    subprocess.check_call(["cmake", "-GNinja", "-Bbuild", "-DCMAKE_C_COMPILER_LAUNCHER=ccache", *folders])
    subprocess.check_call(["cmake", "--build", "build", "-j" + os.environ["MAX_JOBS"]])
    return os.path.basename(shutil.copy(os.environ["WHEEL"], to))
"""
PROJECT = {
    "backend.py": BACKEND,
    "pyproject.toml": "[build-system]\nrequires = ['binder']\nbuild-backend = 'backend'\nbackend-path = ['.']",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(triton C)\nfile(GLOB all lib/*.c)\n"
    "include_directories(${LLVM} ${BINDER} ${PROJECT_BINARY_DIR})\nadd_library(triton SHARED ${all})",
    **{f"lib/{n}.c": f'#include "llvm.h"\n#include "binder.h"\nconst char *name{n} = __FILE__;' for n in range(10)},
}


@pytest.fixture
def repo(tmp_path, own_cache, monkeypatch):
    for name in os.environ:
        if name.startswith(("TRITON_", "CCACHE_", "MAX_JOBS")):
            monkeypatch.delenv(name)
    commit(tmp_path / "repo", "first")
    return tmp_path / "repo"


@pytest.fixture
def started(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "started")
    monkeypatch.setenv("STARTED", str(tmp_path / "started"))
    return tmp_path / "started"


def leftovers(cache):
    return [*cache.glob("tritons/*.partial"), *cache.glob("checkouts/*/")]


@pytest.mark.parametrize(
    ("cores", "memory", "jobs", "links"), [(2, 7, 2, 1), (4, 15, 4, 1), (64, 30, 10, 3), (8, 1, 1, 1)]
)
def test_the_jobs_fit_the_cores_and_the_memory(monkeypatch, cores, memory, jobs, links):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
    variables = lean_variables(memory * GIB, {"CXX"})
    assert (variables["MAX_JOBS"], variables["TRITON_PARALLEL_LINK_JOBS"]) == (str(jobs), str(links))


@pytest.mark.parametrize(
    ("membership", "files", "gib"),
    [
        ("0::/job/step", {"job/step/memory.max": "max"}, 60),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 8 * GIB}, 5),
        ("0::/", {"memory.max": 16 * GIB, "memory.high": 12 * GIB}, 9),
        ("5:cpu:/\n4:memory:/docker/unseen\n0::/", {"memory/memory.limit_in_bytes": 8 * GIB}, 5),
    ],
)
def test_a_containers_limit_counts_but_its_cached_files_do_not(tmp_path, membership, files, gib):
    fakes.write(
        tmp_path, {"proc/meminfo": f"MemFree: 1 kB\nMemAvailable:  {60 << 20} kB", "proc/self/cgroup": membership}
    )
    for name, limit in files.items():
        path = tmp_path / "sys/fs/cgroup" / name
        usage = dict.fromkeys(["memory.current", "memory.usage_in_bytes"], str(4 * GIB))
        statistics = f"inactive_file {GIB}\ntotal_inactive_file {GIB}"
        fakes.write(path.parent, {path.name: f"{limit}\n", "memory.stat": statistics, **usage})
    assert available_bytes(tmp_path) == gib * GIB


@pytest.mark.parametrize(("status", "given", "is_used"), [(0, [], True), (1, [], False), (0, ["CXX"], False)])
def test_clang_is_used_if_it_works_and_no_compiler_is_named(tmp_path, monkeypatch, status, given, is_used):
    fakes.write(tmp_path, {"clang++": f"#!/bin/sh\nexit {status}"})
    (tmp_path / "clang++").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ("TRITON_BUILD_WITH_CLANG_LLD" in lean_variables(GIB, given)) == is_used


def test_the_build_is_lean_except_where_the_user_says_otherwise(repo, tmp_path, monkeypatch):
    home = fakes.write(tmp_path / "home", {".triton/llvm/mine": ""})
    own = {"MAX_JOBS": "99", "TRITON_HOME": str(home), "CCACHE_DIR": str(tmp_path / "ccache")}
    for name, value in (own | {"TRITON_APPEND_CMAKE_ARGS": "-DTRITON_BUILD_UT=ON"}).items():
        monkeypatch.setenv(name, value)
    show = f"{sys.executable} -c 'import json, os; print(json.dumps(dict(os.environ)))'"
    seen = json.loads(
        (Provider(str(repo), f"{COPY}; CXX=g++ {show} > {{out}}/env").get("main").path / "env").read_text()
    )
    pruning.prune(max_bytes=0)

    assert own.items() < seen.items()
    assert (seen["TRITON_BUILD_PROTON"], seen["TRITON_BUILD_WITH_O1"]) == ("OFF", "1")
    assert seen["TRITON_APPEND_CMAKE_ARGS"] == "-DTRITON_BUILD_UT=OFF -DTRITON_BUILD_UT=ON"
    assert not {"CCACHE_MAXSIZE", "TRITON_BUILD_WITH_CLANG_LLD"} & seen.keys()
    assert (home / ".triton/llvm/mine").exists()


def test_downloads_are_counted_and_kept_until_a_commit_asks_for_others(repo, tmp_path, own_cache):
    def downloads_after(subject, llvm, ending=COPY):
        commit(repo, subject, {"cmake/llvm-info.json": llvm})
        fetch = f'[ -e "$TRITON_HOME/{llvm}" ] || echo {subject} > "$TRITON_HOME/{llvm}"'
        try:
            Provider(str(repo), f"{fetch}; {ending}").get("main")
        except Unbuildable:
            assert ending != COPY
        return {path.name: path.read_text().strip() for path in own_cache.glob("downloads/*/files/llvm*")}

    assert downloads_after("a", "llvm1") == downloads_after("b", "llvm1", "false {out}") == {"llvm1": "a"}
    assert downloads_after("cut-short", "llvm2", "false {out}") == {"llvm2": "cut-short"}
    assert downloads_after("c", "llvm2") == downloads_after("d", "llvm2") == {"llvm2": "c"}
    assert "downloads" in {item.kind for item in pruning.contents() if item.bytes}


@pytest.mark.skipif(
    not all(shutil.which(tool, path=TOOLS) for tool in ("ccache", "cmake", "ninja")), reason="needs ccache and CMake"
)
def test_ccache_has_all_that_the_next_commit_left_alone(repo, index, tmp_path, monkeypatch, caplog):
    # CMake cannot work at a path such as that of `own_cache`.
    monkeypatch.setenv("FLOPWATCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", TOOLS)
    monkeypatch.setenv("WHEEL", str(fakes.wheel(tmp_path)))
    fakes.wheel(index, files={"binder/__init__.py": "", "binder/binder.h": "int bind();"}, name="binder")
    caplog.set_level(logging.INFO, "flopwatch")
    for files in (PROJECT, {"lib/0.c": "int changed;"}):
        Provider(str(repo)).get(commit(repo, "next", files))
    reports = [message for message in caplog.messages if message.startswith("ccache")]
    assert reports == ["ccache had 0 of its 10 compilations.", "ccache had 9 of its 10 compilations."]
    assert "ccache" in {item.kind for item in pruning.contents() if item.bytes}


def test_a_build_is_stopped_at_its_limit(repo, tmp_path, own_cache):
    mirror = Mirror(str(repo))
    with pytest.raises(Unbuildable, match=r"limit of 0\.005 minutes\. Raise build_minutes"):
        source.build(mirror, mirror.resolve("main"), "sleep 600; : {out}", tmp_path / "out", tmp_path, minutes=0.005)
    assert not [child for child in psutil.Process().children(recursive=True) if child.name() == "sleep"]
    assert not leftovers(own_cache)


@pytest.mark.parametrize(
    ("number", "afterwards"),
    [(signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGKILL, "prune"), (signal.SIGKILL, "build")],
)
def test_a_build_dies_with_flopwatch_and_leaves_nothing(repo, tmp_path, own_cache, started, number, afterwards):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    options = ["--triton", "main", "--triton-repo", repo, "--build-command", ENDLESS]
    with subprocess.Popen(
        [sys.executable, "-m", "flopwatch", "build", *options],
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A test run that was started in the background ignores it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as flopwatch:
        build = [psutil.Process(int(pid)) for pid in started.read_text().split()]
        os.killpg(flopwatch.pid, number)
        assert b"Traceback" not in flopwatch.stderr.read()
    assert flopwatch.returncode == (-number if afterwards else 128 + number)
    assert psutil.wait_procs(build, timeout=60 if afterwards else 0)[1] == []
    if afterwards:
        assert len(leftovers(own_cache)) == 2
        pruning.prune(older_than_days=14) if afterwards == "prune" else Provider(str(repo), COPY).get("main")
    assert not [*leftovers(own_cache), *temporary.iterdir()]


def test_no_part_of_a_password_is_shown(tmp_path):
    script = f"print('https://me:hunter2@example.invalid'.ljust({TAIL_CHARS + 11}, '.')); exit(1)"
    with pytest.raises(Unbuildable, match=r"example\.invalid") as raised:
        run_logged([sys.executable, "-c", script], tmp_path, "Not at https://me:hunter2@example.invalid.")
    assert "hunter2" not in str(raised.value)


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(Unbuildable, match=r"status 127.*\n.*no-such-program"):
        run_logged([Path("no-such-program")], tmp_path, "It failed.")
