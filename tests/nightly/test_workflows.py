import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
import yaml

from flopwatch.cli import app
from flopwatch.tritons import Provider
from tests.tritons.fakes import COPY, commit, write

ROOT = Path(__file__).parents[2]
WORKFLOWS = {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*.yml")}
ACTIONS = {
    path.parent.name: yaml.safe_load(path.read_text())["runs"]
    for path in (ROOT / "action.yml", *ROOT.glob(".github/actions/*/action.yml"))
}
JOBS = [job for workflow in WORKFLOWS.values() for job in workflow["jobs"].values()]
STEPS = [step for job in (*JOBS, *ACTIONS.values()) for step in job.get("steps", [])]
NIGHT = WORKFLOWS["nightly"]["jobs"]
HOSTILE = "--a $(touch hacked) * 'b'"


def step_with(text, steps=STEPS):
    (step,) = (step for step in steps if text in step.get("run", ""))
    return step


@pytest.fixture
def run(tmp_path):
    """Runs a script as GitHub does. `flopwatch` and `python` only note their arguments, and exit with $STATUS."""
    note = f"#!{sys.executable} -S\nimport os, sys\nprint(sys.argv[1:], file=open('calls', 'a'))\n"
    for name in ("flopwatch", "python"):
        write(tmp_path / "bin", {name: note + "sys.exit(int(os.getenv('STATUS', 0)))"})
        (tmp_path / "bin" / name).chmod(0o755)

    def run_script(script, **variables):
        write(tmp_path, {"calls": "", "outputs": ""})
        env = {"PATH": f"{tmp_path}/bin:{os.defpath}", "HOME": str(tmp_path), "GITHUB_OUTPUT": "outputs", **variables}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        calls = list(map(ast.literal_eval, (tmp_path / "calls").read_text().splitlines()))
        outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
        return SimpleNamespace(status=done.returncode, said=done.stdout + done.stderr, calls=calls, outputs=outputs)

    return run_script


@pytest.mark.parametrize("command", [["actionlint"], ["shellcheck", *ROOT.glob("ci/**/*.sh")]], ids=lambda c: c[0])
def test_the_workflows_and_scripts_are_clean_under_their_linters(command, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/tools/bin", prepend=os.pathsep)
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_no_expression_is_expanded_into_a_shell_and_no_workflow_writes_by_default():
    scripts = [step["run"] for step in STEPS if "run" in step]
    assert len(scripts) > 10
    assert not any("${{" in script for script in scripts)
    assert all("write" not in workflow["permissions"].values() for workflow in WORKFLOWS.values())


def test_what_a_pull_request_starts_has_no_gpu_and_no_secret():
    # YAML reads the key `on` as true.
    started = [str(workflow) for workflow in WORKFLOWS.values() if "pull_request" in str(workflow[True])]
    assert len(started) == 3
    assert not any(re.search("self-hosted|secrets|'write'|pull_request_target", text) for text in started)


@pytest.mark.parametrize(
    ("event", "ref", "status"),
    [
        ("schedule", "refs/heads/main", 0),
        ("workflow_run", "refs/heads/main", 0),
        ("pull_request", "refs/pull/7/merge", 1),
        ("workflow_dispatch", "refs/heads/x@refs/heads/main", 1),
    ],
)
def test_a_gpu_runner_admits_only_the_default_branchs_workflows(event, ref, status):
    env = {
        "GITHUB_EVENT_NAME": event,
        "GITHUB_WORKFLOW_REF": f"us/kernels/.github/workflows/a.yml@{ref}",
        "PATH": os.defpath,
    }
    assert subprocess.run([ROOT / "ci/runner/admit-job.sh"], env=env).returncode == status


def test_our_own_gates_require_a_check():
    assert [step["with"]["require-check"] for step in STEPS if step.get("uses") == "./"] == ["true", "true"]


def test_the_actions_gate_passes_its_inputs_as_words_and_publishes_a_failure(tmp_path):
    (tmp_path / "flopwatch").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > gate.md\nexit 1\n')
    (tmp_path / "flopwatch").chmod(0o755)
    inputs = {"BASE": "$(touch x) y", "SUITE": "my suite.py", "TARGETS": "gfx950 gfx942", "REPORTS": "."}
    env = inputs | {"PATH": f"{tmp_path}:{os.defpath}", "GITHUB_STEP_SUMMARY": "summary", "REQUIRE_CHECK": "true"}
    assert subprocess.run(["bash", ROOT / "ci/gate.sh"], cwd=tmp_path, env=env).returncode == 1
    assert {"--base=$(touch x) y", "--suite=my suite.py", "--target=gfx942", "--require-check"} < set(
        (tmp_path / "summary").read_text().splitlines()
    )


@pytest.mark.parametrize(("status", "commands"), [("0", ["-P", "gate"]), ("1", ["-P"])])
def test_the_action_installs_its_default_triton_and_leaves_a_pin_in_force(run, status, commands):
    done = run(f"bash {ROOT}/ci/gate.sh", BASE="main", REPORTS=".", DEFAULT_TRITON="3.8.0", STATUS=status)
    assert [call[0] for call in done.calls] == commands
    assert done.calls[0][-1] == "triton===3.8.0"
    assert not any(word.startswith("--triton") for call in done.calls for word in call)
    assert (done.status, "Cannot install" in done.said) == ((0, False) if status == "0" else (2, True))


@pytest.mark.parametrize(
    ("variable", "only", "targets"),
    [
        ("gfx942", "", ["gfx942"]),
        (" gfx950\n gfx942 ", "", ["gfx950", "gfx942"]),
        ("gfx950 gfx942", "gfx942", ["gfx942"]),
        ("gfx942", "gfx950", None),
        ("MI300X", "", None),
        ("gfx942 gfx942", "", None),
        (HOSTILE, "", None),
    ],
)
def test_the_targets_come_from_one_variable_and_a_wrong_one_fails_at_once(run, variable, only, targets):
    done = run(step_with("read -rd")["run"], TARGETS=variable, ONLY=only)
    if targets:
        assert (json.loads(done.outputs["list"]), done.outputs["words"].split()) == (targets, targets)
    else:
        assert (done.status, done.outputs, "FLOPWATCH_TARGETS" in done.said) == (1, {}, True)


def test_no_job_waits_for_a_gpu_that_the_variable_does_not_name():
    on_gpus = [job for job in JOBS if "self-hosted" in job.get("runs-on", "")]
    assert len(on_gpus) == 3
    assert all("needs.targets.outputs.list" in str([job["runs-on"], job.get("strategy")]) for job in on_gpus)
    assert not any("gfx" in str(job) for job in (*on_gpus, *NIGHT.values()))


def test_each_target_of_the_variable_gets_a_status_even_without_a_report(run, tmp_path):
    write(tmp_path, {"reports/gfx942/conclusion": "success\n"})
    script = step_with('"$target" "$conclusion"')["run"]
    for targets, statuses in [("gfx942", ["success"]), ("gfx950 gfx942", ["failure", "success"])]:
        calls = run(script, TARGETS=targets, COMMIT="c", RUNNER_TEMP=".").calls
        assert [(call[2], call[3]) for call in calls] == list(zip(targets.split(), statuses, strict=True))


def test_no_step_or_job_of_a_night_is_skipped_because_another_failed():
    for name in ("build", "measure", "publish"):
        _checkout, _install, *steps = NIGHT[name]["steps"]
        assert all("!cancelled()" in step["if"] for step in steps)
    assert all("!cancelled()" in NIGHT[name]["if"] for name in ("measure", "publish", "deploy"))
    assert "needs.build" not in NIGHT["measure"]["if"]


@pytest.mark.parametrize("text", ["", HOSTILE])
def test_the_command_line_takes_what_the_workflows_give_it_and_text_stays_text(run, tmp_path, text):
    variables = dict.fromkeys(["FOLLOW", "INDEX", "GOOD", "BAD", "CASE", "GITHUB_REPOSITORY"], text)
    variables |= {"TARGETS": "gfx942", "TARGET": "gfx942", "BACKFILL": "0", "GITHUB_STEP_SUMMARY": "summary"}
    scripts = [step["run"] for step in STEPS if re.search("(?m)^flopwatch ", step.get("run", ""))]
    calls = [call for script in scripts for call in run(script, RESULTS="~/results", **variables).calls]
    commands = typer.main.get_command(app).commands
    given = [commands[name].make_context(name, arguments).params for name, *arguments in calls]
    phases = {str(options["phase"]): options for options in given if "phase" in options}

    assert len(calls) == len(scripts) > 8
    assert all((phases[phase]["follow"], phases[phase]["index"]) == (text, text) for phase in ("build", "bisect"))
    assert [*phases["build"]["targets"], *phases["report"]["runners"]] == ["gfx942", "gfx942"]
    assert str(phases["outbox"]["results"]) == str(tmp_path / "results")
    assert not (tmp_path / "hacked").exists()


def test_a_hosted_runner_saves_llvm_anew_only_when_triton_moves_to_another(run, tmp_path, monkeypatch):
    monkeypatch.setenv("FLOPWATCH_CACHE", str(tmp_path / ".cache/flopwatch"))
    monkeypatch.delenv("TRITON_HOME", raising=False)
    script = step_with(".pins")["run"]
    assert run(script).outputs == {}
    keys = []
    for night, llvm in enumerate("aab"):
        Provider(str(tmp_path / "repo"), COPY).get(commit(tmp_path / "repo", str(night), {"cmake/llvm-hash.txt": llvm}))
        keys.append(run(script).outputs["downloads"])
    assert keys[0] == keys[1] != keys[2]
