import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
WORKFLOWS = {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*.yml")}
ACTIONS = [
    yaml.safe_load(path.read_text()) for path in (ROOT / "action.yml", *ROOT.glob(".github/actions/*/action.yml"))
]
ACTIONLINT = shutil.which("actionlint") or shutil.which(Path(sys.prefix, "tools/bin/actionlint"))


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint")
def test_the_workflows_are_clean_under_actionlint():
    done = subprocess.run([ACTIONLINT], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_no_expression_is_expanded_into_a_shell_and_no_workflow_writes_by_default():
    jobs = [job for workflow in WORKFLOWS.values() for job in workflow["jobs"].values()] + [
        each["runs"] for each in ACTIONS
    ]
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert len(scripts) > 10
    assert not any("${{" in script for script in scripts)
    assert all("write" not in workflow["permissions"].values() for workflow in WORKFLOWS.values())


def test_what_a_pull_request_starts_has_no_gpu_and_no_secret():
    # YAML reads the key `on` as true.
    started = [str(workflow) for workflow in WORKFLOWS.values() if "pull_request" in str(workflow[True])]
    assert len(started) == 2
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
    steps = [step for workflow in WORKFLOWS.values() for job in workflow["jobs"].values() for step in job["steps"]]
    assert [step["with"]["require-check"] for step in steps if step.get("uses") == "./"] == ["true", "true"]


def test_the_actions_gate_passes_its_inputs_as_words_and_publishes_a_failure(tmp_path):
    (tmp_path / "flopwatch").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > gate.md\nexit 1\n')
    (tmp_path / "flopwatch").chmod(0o755)
    inputs = {"BASE": "$(touch x) y", "SUITE": "my suite.py", "TARGETS": "gfx950 gfx942", "REPORTS": "."}
    env = inputs | {"PATH": f"{tmp_path}:{os.defpath}", "GITHUB_STEP_SUMMARY": "summary", "REQUIRE_CHECK": "true"}
    assert subprocess.run(["bash", ROOT / "ci/gate.sh"], cwd=tmp_path, env=env).returncode == 1
    assert {"--base=$(touch x) y", "--suite=my suite.py", "--target=gfx942", "--require-check"} < set(
        (tmp_path / "summary").read_text().splitlines()
    )
