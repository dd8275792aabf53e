"""Waits for a workflow run's measuring jobs, but not for those whose runner is down.

`needs` cannot do this: a job that no runner takes stays queued for a day.
"""

import os
import time

from flopwatch.nightly.github import GitHub

JOB_NAME = "measure"
QUEUED_SECONDS = 45 * 60
# A hosted job may last six hours, and publishing needs some of them.
RUNNING_SECONDS = 5 * 3600
POLL_SECONDS = 60


def wait(github: GitHub, run: str) -> list[str]:
    """The jobs that it gave up on. Their runners keep what they measure, and hand it in on the next night."""
    start = time.monotonic()
    while True:
        jobs = [job for job in github.every(f"/actions/runs/{run}/jobs", "jobs") if job["name"].startswith(JOB_NAME)]
        unfinished = [job for job in jobs if job["status"] != "completed"]
        patience = RUNNING_SECONDS if any(job["status"] == "in_progress" for job in jobs) else QUEUED_SECONDS
        if (jobs and not unfinished) or time.monotonic() - start > patience:
            return [job["name"] for job in unfinished]
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    print("Gave up on:", wait(GitHub(os.environ["GITHUB_REPOSITORY"]), os.environ["GITHUB_RUN_ID"]) or "none")
