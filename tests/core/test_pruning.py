import json
import os
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from flopwatch.cli.cache import app
from flopwatch.core import cache, pruning
from flopwatch.core.errors import UserError
from tests.tritons import fakes

HOLD = "import sys; from flopwatch.tritons import Provider; Provider(*sys.argv[1:]).get('main'); print(); input()"


def cli(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def blob(size, days_old):
    name = cache.put_blob(os.urandom(size))
    then = time.time() - days_old * pruning.DAY_SECONDS
    os.utime(next(cache.root().glob(f"blobs/*/{name}")), (then, then))
    return name


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--older-than", "7"], [False, True, True]),
        (["--max-size", "1.5K"], [False, False, True]),
        (["--all"], [False, False, False]),
    ],
)
def test_the_least_recently_used_go_first(own_cache, options, kept):
    names = [blob(1024, days) for days in (30, 3, 0)]
    assert json.loads(cli("--json"))["kinds"] == [{"kind": "blobs", "entries": 3, "bytes": 3072}]
    assert json.loads(cli("prune", *options, "--json"))["freed"] == 1024 * kept.count(False)
    assert list(map(cache.has_blob, names)) == kept


def test_other_files_in_the_cache_folder_are_left_alone(own_cache):
    blob(10, 0)
    alike = "ab" * 16
    others = ["thesis.tex", "blobs/notes.txt", "blobs/ab/photo.jpg", f"other/ab/{alike}", f"tritons/{alike}/x"]
    fakes.write(own_cache, dict.fromkeys(others, "mine"))
    assert cli("prune", "--all") == "Freed 10 B; 0 B left.\n"
    assert all((own_cache / name).read_text() == "mine" for name in others)


def test_a_triton_stays_while_a_process_uses_it(tmp_path, own_cache):
    commit = fakes.commit(tmp_path / "repo", "first")
    linked = fakes.write(tmp_path / "linked", {"kept.py": ""})
    command = [sys.executable, "-uc", HOLD, tmp_path / "repo", f"{fakes.COPY}; ln -s {linked} {{out}}/triton"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        user.stdout.readline()
        assert f"Kept Triton at {commit[:12]}: it is in use." in cli("prune", "--all")
        assert f"Triton at {commit[:12]}" in cli()
        user.kill()
    cli("prune", "--all")
    assert pruning.contents() == []
    assert (linked / "kept.py").exists()


def test_looking_at_a_missing_cache_does_not_make_one(own_cache):
    assert "holds 0 B" in cli()
    assert not own_cache.exists()


@pytest.mark.parametrize("options", [[], ["--max-size", "lots"], ["--older-than", "-1"], ["--older-than", "nan"]])
def test_unclear_options_remove_nothing(own_cache, options):
    name = blob(10, 30)
    with pytest.raises(UserError):
        cli("prune", *options)
    assert cache.has_blob(name)


def test_sizes_read_as_people_write_them():
    assert {pruning.parse_size(text) for text in ("2G", "2 gb", "2GiB", "2048M", " 2147483648 ")} == {2 << 30}
