from hypothesis import given
from hypothesis import strategies as st

from flopwatch.compare.bisect.search import find_boundaries


def search(losses, broken=(), length=256, smallest=0):
    tried = {0, length - 1}

    def test(name):
        tried.add(int(name))
        return int(name) not in broken

    def loss(a, b):
        return sum(size for at, size in losses.items() if int(a) < at <= int(b))

    steps = find_boundaries(list(map(str, range(length))), test, loss, 0.02, smallest)
    return [list(map(int, boundary.suspects)) for boundary in steps], tried


@given(st.integers(1, 255))
def test_256_commits_take_ten_builds(culprit):
    found, tried = search({culprit: 0.1})
    assert found == [[culprit]]
    assert len(tried) <= 10


@given(st.integers(1, 255), st.sets(st.integers(1, 254), max_size=60))
def test_an_unbuildable_commit_costs_about_one_build_and_is_never_blamed_alone(culprit, broken):
    (suspects,), tried = search({culprit: 0.1}, broken)
    assert culprit in suspects
    assert set(suspects[:-1]) <= broken
    assert suspects[-1] not in broken
    assert suspects[0] - 1 not in broken
    assert len(tried) <= 11 + len(tried & broken)


def test_a_long_broken_stretch_is_left_in_strides():
    found, tried = search({20: 0.1}, set(range(90, 170)))
    assert found == [[20]]
    assert len(tried) < 40


def test_a_loss_in_two_steps_gives_both_and_a_trifle_is_not_chased():
    assert search({40: 0.05, 200: 0.1, 130: 0.005})[0] == [[40], [200]]


def test_no_commit_of_an_even_creep_is_blamed_but_a_step_within_it_is():
    creep = dict.fromkeys(range(1, 256), 0.03 / 255)
    found, tried = search(creep, smallest=0.015 * 0.9)
    assert (found, len(tried) <= 5) == ([], True)
    assert search(creep | {77: 0.05}, smallest=0.02)[0] == [[77]]
