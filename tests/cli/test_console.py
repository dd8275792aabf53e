import pytest

from flopwatch.cli import console

HEADER = ["Case", "Triton", "Empty", ">Predicted cycles"]
NAME = "gemm/portable/v3_grouped/fp16/4096x4096x8192"
ROWS = [[NAME, "3.8.0", None, "307,473"], [NAME, "3.9.0", None, "9"], ["rope", "3.9.0", None, "10"]]


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (70, ["Case Triton Predicted cycles", f"{NAME} 3.8.0 307,473", f"{NAME} 3.9.0 9", "rope 3.9.0 10"]),
        (69, ["Predicted", "Triton cycles", NAME, "3.8.0 307,473", "3.9.0 9", "rope", "3.9.0 10"]),
    ],
)
def test_a_narrow_terminal_gets_each_cases_name_whole_above_its_rows(width, lines, monkeypatch, capsys):
    monkeypatch.setattr(console.out, "width", width)
    console.print_table(HEADER, ROWS)
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == lines
