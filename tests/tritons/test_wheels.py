import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from figures.github_stand_in import serving
from flopwatch.compare.bisect.lines import line_between
from flopwatch.core.errors import UserError
from flopwatch.history import load_history
from flopwatch.nightly.plan import plan_night
from flopwatch.tritons import RELEASES, Provider
from flopwatch.tritons.versions import releases, versions_of
from tests.history.nights import Nights
from tests.tritons import fakes


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, index, monkeypatch):
    """An index in HTML, with no dates. Its pages are the listings of the folders of `tmp_path / "simple"`."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path))) as server:
        yield f"http://user:secret@127.0.0.1:{server.server_port}/simple"


def publish(tmp_path, version, files=None):
    files = files or fakes.package(version.partition("+")[0], mark=version)
    return fakes.wheel(tmp_path / "simple/amd-triton", version, files, name="amd_triton")


def test_a_version_comes_from_the_named_index_or_by_its_address_and_keeps_its_commit(tmp_path, served):
    wheel = publish(tmp_path, "3.7.0+git1a2b3c4d")
    named = Provider(index=served).get(" AMD_Triton == 3.7.0+git1a2b3c4d")
    by_address = Provider().get(f"{served}/amd-triton/{wheel.name}")
    assert (named.info.name, named.info.package) == ("amd-triton==3.7.0+git1a2b3c4d", "amd-triton")
    assert by_address.info == Provider().get(str(wheel)).info
    assert by_address.info.name == f"3.7.0+git1a2b3c4d.{named.info.id[:8]}"
    assert fakes.mark(named) == "3.7.0+git1a2b3c4d"
    assert "secret" not in line_between(Provider(), "3.6.0", f"{served}/amd-triton/{wheel.name}").specs[-1]
    wheel.unlink()
    assert Provider(index=served).get(named.info.name) == named


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("amd-triton==3.6.0", r"has no amd-triton 3\.6\.0 for this Python\. It has 3\.7\.0\."),
        ("nothing==1", "Found no wheel of nothing"),
        ("amd-triton==3.7.*", "not one exact version"),
        ("{served}/amd-triton/amd_triton-1-py3-none-any.whl", "Cannot install http://127"),
    ],
)
def test_what_an_index_lacks_is_named_and_its_password_is_not(tmp_path, served, spec, message):
    publish(tmp_path, "3.7.0")
    with pytest.raises(UserError, match=message) as refusal:
        Provider(index=served).get(spec.format(served=served))
    assert "secret" not in str(refusal.value)


def test_a_fork_under_another_name_is_one_package_by_either(index):
    files = {name.replace("triton/", "forked/"): text for name, text in fakes.package().items()}
    files["forked/runtime/jit.py"] = "import forked\nOWN = 'forked.language'\n"
    fakes.wheel(index, "3.6.0.post1", files, name="forked")
    triton = Provider().get("forked==3.6.0.post1")
    code = "import forked.runtime.jit as a, triton.runtime.jit as b; print(a is b, a.__spec__.name, b.OWN)"
    assert fakes.python(code, triton.environment("sm90")) == "True triton.runtime.jit triton.language"
    assert (triton.info.package, triton.info.version) == ("forked", "3.6.0.post1")


def test_versions_that_differ_by_their_commit_need_the_repository_to_have_an_order(tmp_path, served):
    commits = [fakes.commit(tmp_path / "triton", f"change {number}") for number in range(6)]
    specs = [f"amd-triton=={publish(tmp_path, f'3.6.0+git{each[:8]}').name.split('-')[1]}" for each in commits]
    provider = Provider(str(tmp_path / "triton"), index=served)
    assert [info.name for info in versions_of(provider, "amd-triton")] == specs
    assert line_between(provider, specs[1], specs[4]).specs == specs[1:5]
    assert provider.get(specs[2]).info.subject == "change 2"
    plan = plan_night(Provider(index=served), load_history(tmp_path / "results"), "amd-triton")
    assert "Give --triton-repo" in plan.failure


def test_two_wheels_of_one_folder_have_the_others_between_them(tmp_path, index):
    wheels = [fakes.wheel(index, f"3.6.0+git{letter * 8}") for letter in "fab"]
    for day, wheel in enumerate(wheels):
        os.utime(wheel, (0, 86_400 * day))
    assert line_between(Provider(), str(wheels[0]), str(wheels[2])).specs == list(map(str, wheels))
    assert line_between(Provider(), "3.6.0", str(wheels[2])).specs == ["3.6.0", str(wheels[2])]


def test_releases_come_from_the_index_and_else_from_what_is_known(index, caplog):
    assert releases() == list(RELEASES)
    assert "Only the releases up to 3.9.0 are known" in caplog.text
    for version in ("3.3.0", "3.9.0", "3.9.1", "3.10.0rc1", "3.10.0", "3.10.0+rocm7", "4.0.0"):
        fakes.wheel(index, version)
    assert line_between(Provider(), "v4.0", "3.8.0").specs == ["4.0.0", "3.10.0", "3.9.1", "3.9.0", "3.8.0"]


def test_a_night_takes_the_newest_wheel_that_installs_and_the_releases_that_are_new(tmp_path, index):
    nights, folder = Nights(tmp_path / "results"), tmp_path / "wheels"

    def night(backfill=0):
        plan = plan_night(Provider(index=str(folder)), load_history(nights.store.path), str(folder), backfill)
        nights.run(*((triton.info, {}) for triton in plan.tritons))
        return [(triton.info.version, triton.info.role) for triton in plan.tritons], plan.failure

    for version in ("3.6.0", "3.7.0"):
        fakes.wheel(index, version)
    tritons, failure = night()
    assert (tritons, "wheels is no folder" in failure) == ([("3.7.0", "beside")], True)
    for number in (1, 2):
        fakes.wheel(folder, f"3.7.0.dev{number}")
    (folder / "triton-3.7.0.dev3-py3-none-any.whl").write_text("half an upload")
    fakes.wheel(index, "3.8.0")
    assert night() == ([("3.8.0", "beside"), ("3.7.0.dev2", "head")], None)
    fakes.wheel(index, "3.7.1")
    assert night(backfill=5) == ([("3.7.1", "beside"), ("3.7.0.dev1", None), ("3.7.0.dev2", "head")], None)


def test_a_release_and_a_side_branch_stand_where_they_fork_from_main(tmp_path, index, monkeypatch):
    repo = tmp_path / "triton"
    commits = [fakes.commit(repo, f"main {number}") for number in range(3)]
    fakes.git(repo, "switch", "-qc", "release", commits[1])
    tag = [fakes.commit(repo, f"fix {n}", {"python/triton/__init__.py": f"__version__ = '3.7.0' #{n}"}) for n in "abc"][
        -1
    ]
    fakes.git(repo, "tag", "v3.7.0")
    fakes.wheel(index, "3.7.0")
    monkeypatch.setattr("flopwatch.tritons.mirror.UPSTREAM", str(repo))
    nights, provider = Nights(tmp_path / "results"), Provider(build_command=fakes.COPY)
    nights.run(*((provider.mirror.info(provider.mirror.resolve(each)), {}) for each in (*commits[:2], tag)))
    nights.run(*((each.info, {}) for each in plan_night(provider, load_history(nights.store.path)).tritons))
    assert load_history(nights.store.path).commits == [*commits[:2], "3.7.0", tag, commits[2]]
