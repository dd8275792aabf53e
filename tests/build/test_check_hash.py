import pytest

from flopwatch.suites.selection import Selection

# Its launcher has no kernel, so that nothing is compiled.
SUITE = """
import sys, torch
from functools import partial
from pathlib import Path
from flopwatch import Case, lazy

sys.path.append(str(Path(__file__).parents[1] / "lib"))
import outside

LIMIT = 0.1
STORED = Path(__file__).parents[1] / "stored"

def seeded(seed):
    return lambda device: torch.randn(8, device=device, generator=torch.Generator(device).manual_seed(seed))

def masked(limit):
    return lambda device: (x := torch.randn(8, device=device))[x > limit]

def by_global(outputs, expected, inputs):
    assert (outputs[0] - expected[0]).abs().max() < LIMIT

def by_import(outputs, expected, inputs):
    from late import holds
    holds(outputs)

def by_file(x):
    return x * x.sum().item() * float((Path(__file__).parent / "gold.txt").read_text())

def by_stored(outputs, expected, inputs):
    assert outputs[0][0] == float((STORED / "first.txt").read_text())

class Opaque:
    def __init__(self, factor):
        self.factor = factor
    def __call__(self, x):
        return x * x.sum().item() * self.factor

def case(name, inputs=lambda device: torch.ones(8, device=device), reference=lambda x: x * 2, **fields):
    return Case(name, inputs, lambda x: x * 2, reference, **fields)

CASES = [
    case("plain"),
    case("races", check_races=False),
    case("seed", seeded(1)),
    case("other seed", seeded(2)),
    case("seed with tolerance", seeded(1), tolerance=0.01),
    case("masked", masked(0)),
    case("other mask", masked(-9)),
    case("masked with other reference", masked(0), lambda x: x * 3),
    case("host reference", reference=partial(outside.scaled, 2)),
    case("other host reference", reference=partial(outside.scaled, 3)),
    case("opaque", reference=Opaque(2)),
    case("other opaque", reference=Opaque(3)),
    case("stored outputs", reference=by_file),
    case("check with global", check=by_global),
    case("check with import", check=by_import),
    case("check with file", check=by_stored),
    case("lazy check", check=lazy("late:holds")),
]
"""
FILES = {
    "bench/suite.py": SUITE,
    "bench/gold.txt": "1",
    "stored/first.txt": "2",
    "bench/late.py": "def holds(outputs, *_):\n    assert outputs[0].min() > 1\n",
    "lib/outside.py": "def scaled(factor, x):\n    return x * x.sum().item() * factor + 1\n",
}
OPAQUE = {"opaque", "other opaque"}


@pytest.fixture(scope="module")
def hashes(cpu, installed, tmp_path_factory):
    def of_edited(*edits):
        folder = tmp_path_factory.mktemp("project")
        for name, text in FILES.items():
            for old, new in edits:
                text = new if old == name else text.replace(old, new)
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        builds = cpu.build(Selection(folder / "bench/suite.py"), [installed])
        assert [build.artifact.reason for build in builds if not build.check_hash] == []
        return {build.case.name: build.check_hash for build in builds}

    return of_edited(), of_edited


def test_cases_that_are_checked_differently_have_different_hashes(hashes):
    first, _ = hashes
    assert len(set(first.values())) == len(first)


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ([("def ", "# A comment.\ndef "), ("    # A comment.\n", "    ")], set()),
        (
            [("LIMIT = 0.1", "LIMIT = 0.2"), ("+ 1\n", "+ 2\n"), ("bench/gold.txt", "2")],
            {"check with global", "host reference", "other host reference", "stored outputs"},
        ),
        (
            [("> 1\n", "> 0\n"), ("=0.01", "=0.02"), ("stored/first.txt", "3")],
            {"check with import", "check with file", "lazy check", "seed with tolerance"},
        ),
    ],
)
def test_an_edit_changes_the_hashes_of_the_cases_that_it_concerns(hashes, edits, changed):
    """Those that cannot be looked into go by the files."""
    first, of_edited = hashes
    assert {name for name, value in of_edited(*edits).items() if value != first[name]} == changed | OPAQUE
