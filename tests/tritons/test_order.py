from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.core.schema import TritonInfo
from flopwatch.tritons.order import is_placed, triton_order
from tests.store.samples import release


def build(name, version, kind="commit", **place):
    return TritonInfo(id=name, name=name, kind=kind, version=version, **place)


IN_ORDER = [
    build("no version", "unknown", "local"),
    release("3.5.0"),
    release("3.5.1"),
    build("tag of 3.5.2", "3.5.2", depth=40),
    build("f", "3.5.0", depth=9),
    build("branch off f", "3.6.0", depth=30, ahead=21, fork_version="3.5.0"),
    build("a", "3.5.0", depth=10),
    build("shallow", "3.5.0"),
    release("3.9.0"),
    build("c", "3.9.0", depth=500),
    build("3.9.0+12345678", "3.9.0.dev0", "local"),
    release("3.10.0"),
]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.permutations(IN_ORDER))
def test_builds_sort_into_tritons_order_however_they_were_recorded(recorded):
    assert sorted(recorded, key=triton_order) == IN_ORDER


def test_builds_without_an_exact_place_are_recognised():
    assert [info.name for info in IN_ORDER if not is_placed(info)] == ["no version", "shallow", "3.9.0+12345678"]
