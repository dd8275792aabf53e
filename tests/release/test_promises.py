"""Holds this flopwatch to each pinned release. Never edit a pinned folder to make these pass."""

import gzip
import json
import shutil
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from flopwatch.core import cache
from flopwatch.core.settings import load_settings
from flopwatch.history import load_history
from flopwatch.history.changes import analyse
from flopwatch.nightly.alerts import culprit_alerts
from flopwatch.nightly.troubles import troubles
from flopwatch.nightly.webhook import post_news
from flopwatch.store.folder import Store
from tests.release import interface


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("format*")), ids=lambda path: path.name)
def release(request):
    return SimpleNamespace(folder=request.param, **json.loads((request.param / "interface.json").read_text()))


@pytest.fixture(scope="module")
def answers(release, flopwatch, stand_in, tmp_path_factory):
    project = shutil.copytree(release.folder, tmp_path_factory.mktemp("release") / "project")
    # The stand-in looks in the cache for the assembly that goes with each binary.
    cache.put_blob(zipfile.Path(project / "builds.zip", "manifest.json").read_bytes())
    return interface.json_answers(flopwatch, project, release.commits, stand_in)


def lost(stored, read, path=""):
    """The places where something that was stored is not in what was read."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [place for key, value in stored.items() for place in lost(value, read.get(key), f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(read, list | tuple) and len(stored) == len(read):
        return [place for pair in zip(stored, read, strict=True) for place in lost(*pair, f"{path}[]")]
    return [] if stored == read else [path]


@pytest.mark.parametrize("part", ["imports", "options", "pages"])
def test_every_import_option_and_page_is_still_there(release, part):
    assert set(getattr(release, part)) - set(getattr(interface, part)()) == set()


def test_no_option_or_parameter_has_become_required(release):
    def required(facts):
        kinds = (" takes a value", " is a flag")
        given = {fact.removesuffix(kind) for fact in facts for kind in kinds if fact.endswith(kind)}
        return {name for name in given if f"{name} is optional" not in facts}

    added = required(set(interface.options())) - required(set(release.options))
    assert {name for name in added if name.partition(" -")[0].partition(" argument")[0] in release.options} == set()


def test_every_json_field_is_still_printed_with_its_type(release, answers):
    assert set(release.json) - set(interface.json_fields(answers)) == set()


def test_records_samples_and_loops_open_whole(release):
    store = Store(release.folder / "results")
    assert len(store.record_files()) == 4
    for path in store.record_files():
        record = store.read(path)
        assert lost(json.loads(path.read_bytes()), msgspec.to_builtins(record)) == []
        assert all(store.loop(result.loop) for result in record.results if result.loop)
        if record.machine.gpu:
            samples = json.loads(gzip.decompress(path.with_suffix(".samples.json.gz").read_bytes()))["samples"]
            assert lost(samples, msgspec.to_builtins(store.samples(record.id))) == []
    assert store.damaged == {}


def test_the_history_shows_the_same_losses_and_decisions(release, answers):
    def essence(changes):
        return [[change[key] for key in ("series", "at", "state", "notes", "links")] for change in changes]

    assert essence(answers["changes"]) == essence(release.changes) != []
    sizes = [change["change"] for change in release.changes]
    assert [change["change"] for change in answers["changes"]] == pytest.approx(sizes, abs=0.01)
    assert lost(release.triage, answers["triage"]) == []


def test_a_stored_bisection_names_its_commit_and_its_alert_is_not_posted_again(release, tmp_path):
    results = shutil.copytree(release.folder / "results", tmp_path / "results")
    history = load_history(results)
    alerts = culprit_alerts(troubles(history, analyse(history)), results)
    (alert,) = (alert for alert in alerts if f"at Triton {release.commits[2][:10]}" in alert.title)
    assert f"First bad: `{release.commits[2]}`" in alert.body
    post_news("a post would fail here", [alert], results)


def test_a_stored_bundle_runs_compares_and_bisects(release, answers, flopwatch, tmp_path):
    assert [(row["status"], row["checked"]) for row in answers["run"]] == [("ok", "gpu")] * 2
    assert [row["verdict"] for row in answers["compare"]] == ["slower", "identical"]
    assert (answers["bisect"]["first_bad"], answers["bisect"]["timed"]) == ([release.commits[2]], 2)
    options = ["--bundle", "builds.zip", "--triton", release.commits[0], "--results", tmp_path, "--json"]
    rows = flopwatch("run", *options, cwd=release.folder).json
    assert [(row["status"], row["checked"]) for row in rows] == [("ok", "emulator")] * 2


def test_the_settings_file_means_the_same(release):
    stored = tomllib.loads((release.folder / "flopwatch.toml").read_text())
    stored |= {key: str(release.folder / stored[key]) for key in ("suite", "results")}
    assert lost(stored, msgspec.to_builtins(load_settings(release.folder))) == []
