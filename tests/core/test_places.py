import json
import runpy

import numpy as np
import pytest
import triton
from hypothesis import given
from hypothesis import strategies as st

import flopwatch.kernels
from flopwatch.core.errors import explain
from flopwatch.core.places import SourceLine, is_users_file, place_in, without_paths


def test_whose_code_a_file_is(tmp_path):
    tools = [module.__file__ for module in (json, np, pytest, triton, flopwatch)]
    assert not any(map(is_users_file, [*tools, "<string>", f"/tmp/ab/c{'a' * 51}.py"]))
    beside_numpy = np.__file__.replace("/numpy/", "/liger_kernel/")
    namesakes = [str(tmp_path / name / "gemm.py") for name in ("ops/triton", "torch", "flopwatch")]
    assert all(map(is_users_file, [__file__, flopwatch.kernels.__file__, beside_numpy, *namesakes]))


def test_the_suite_is_named_between_two_libraries():
    files = ["/env/site-packages/guard.py", "/me/suite.py", "/me/suite.py", "/me/other.py", "/env/site-packages/op.py"]
    assert place_in([SourceLine(file, number) for number, file in enumerate(files)]) == "op.py:4, from suite.py:2"


@pytest.mark.parametrize(
    ("helper", "reason"),
    [
        ("\ndef f(:\n", "helper.py:2, from suite.py:3: SyntaxError: invalid syntax"),
        ("\n\n\nopen(__file__ + 'c')", "helper.py:4, from suite.py:3: FileNotFoundError: [Errno 2] No such file"),
        (
            "try:\n    1 / 0\nexcept Exception as error:\n    raise KeyError(1) from error",
            "helper.py:2, from helper.py:4, from suite.py:3: KeyError: 1\nZeroDivisionError: division by zero",
        ),
    ],
)
def test_a_reason_is_the_same_in_every_checkout(tmp_path, helper, reason):
    def reason_in(folder):
        folder.mkdir()
        (folder / "helper.py").write_text(helper)
        (folder / "suite.py").write_text(f"import runpy\n\nrunpy.run_path({str(folder / 'helper.py')!r})")
        with pytest.raises((SyntaxError, OSError, KeyError)) as raised:
            runpy.run_path(str(folder / "suite.py"))
        # Without this function's own frame.
        return explain(raised.value.with_traceback(raised.tb.tb_next))

    assert reason_in(tmp_path / "one") == reason_in(tmp_path / "the (other)")
    assert reason_in(tmp_path / "third").startswith(reason)


@pytest.mark.parametrize(
    "text", ["a / b/c", "x = (a)/b/c", "gemm/mine/fp16", "https://host/usr/a", "in /tmp", "1 /2/3"]
)
def test_what_is_no_path_stays(text):
    assert without_paths(text) == text


@given(st.text("/'( \n\0é.a"), st.integers(1, 300))
def test_any_text_can_lose_its_paths(text, times):
    assert "/tmp/secret" not in without_paths(f"{text}\nsee /tmp/secret/{'x' * times}.py {text}")
