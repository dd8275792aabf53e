"""The pages are only as well tested as their reader is strict."""

import pytest

from tests.manual.reader import follow, not_printed


def fenced(language, text, comment=None):
    return f"<!-- {comment} -->\n" * bool(comment) + f"```{language}\n{text}\n```\n\nSome prose.\n\n"


@pytest.fixture
def read(tmp_path):
    def write_and_follow(*parts):
        (page := tmp_path / "page.md").write_text("".join(parts))
        return follow(page, tmp_path)

    return write_and_follow


def test_blocks_run_in_order_in_one_shell_beside_the_examples(read):
    project = read(
        fenced("python", "# tools/say.py\nprint('said')"),
        fenced("python", "# Only an excerpt.\nraise SystemExit"),
        fenced("sh", "git ls-files --error-unmatch examples/first_suite.py\ncd tools\nexport WORD=kept"),
        fenced("sh", "touch skipped", "needs a GPU"),
        fenced("sh", "false\necho $WORD $(python say.py) | tee heard", "exits 1"),
        fenced("text", "kept said", "output"),
    )
    assert sorted(path.name for path in (project / "tools").iterdir()) == ["heard", "say.py"]


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        ([fenced("sh", "false\ntrue")], "page.md:1: status 1, not 0"),
        ([fenced("sh", "true", "exits 1")], "status 0, not 1"),
        ([fenced("sh", "(exit 2)\nfalse", "exits 1")], "status 2, not 1"),
        ([fenced("sh", "true", "exit 1")], "say 'exits N'"),
        ([fenced("sh", "echo 2 slower"), fenced("text", "3 slower", "output")], "not printed:\n3 slower"),
        ([fenced("sh", "echo a"), fenced("sh", "a", "needs a GPU"), fenced("text", "a", "output")], "no command"),
    ],
)
def test_a_page_that_is_untrue_fails(read, parts, complaint):
    with pytest.raises(AssertionError, match=complaint):
        read(*parts)


@pytest.mark.parametrize(
    ("shown", "printed", "is_found"),
    [
        ("gemm  suspect  -22.7%", "gemm      suspect -22.7%", True),
        ("gemm ... -22.7%\n...", "gemm suspect -22.7%", True),
        ("It took 1.5 s, in /home/me/results.", "It took 12 ms, in /tmp/results.", True),
        (
            "Stored record 20260101T101010Z-0a1b2c in results.",
            "Stored record 20270202T000000Z-ffffff in results.",
            True,
        ),
        ("gemm suspect -22.7%", "gemm suspect -22.8%", False),
        ("2 suspect", "12 suspect", False),
        ("gemm ... -22.7%", "gemm\n-22.7%", False),
        ("gemm/fp16 ok", "gemm/fp8 ok", False),
    ],
)
def test_only_times_and_paths_may_differ(shown, printed, is_found):
    assert (not not_printed(shown, printed)) == is_found
