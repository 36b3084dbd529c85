"""The checks of `make chaos` tell a violation from what a fault may fairly cost."""

from importlib import import_module

import pytest

from tests.benchmarks.chaos import checks
from tests.benchmarks.chaos.checks import Violation
from tests.benchmarks.chaos.provider import Exchange
from tests.support.kills import folder_of

FIRST, SECOND = "mark-00001", "mark-00002"


def asked(at, turn=0, heard=(), talk="a", **answer):
    return Exchange(1, talk, turn, set(heard), arrived=at, decided=at + 0.1, ended=at + 0.1, **answer)


def test_the_benchmark_still_loads():
    """It borrows from other tests, and is too slow for the suite to run."""
    assert import_module("tests.benchmarks.chaos.__main__").SCENARIOS


def test_a_turn_may_be_asked_again_only_if_its_answer_never_arrived():
    checks.no_turn_is_paid_twice([asked(0, fault="cut stream"), asked(1, mark=FIRST)], set())
    twice = [asked(0, mark=FIRST), asked(1, fault="503")]
    checks.no_turn_is_paid_twice(twice, {FIRST})
    with pytest.raises(Violation, match="paid twice"):
        checks.no_turn_is_paid_twice(twice, set())


def test_an_answer_is_not_excused_if_it_is_old_or_was_quoted_or_stored(tmp_path):
    folder, answered = folder_of(tmp_path, "r"), asked(0, mark=FIRST)
    assert checks.cut_off([answered], 1, 0.2, folder) == {FIRST}
    assert not checks.cut_off([answered], 1, 5, folder)
    assert not checks.cut_off([answered, asked(0.15, 1, [FIRST])], 1, 0.2, folder)
    (folder.path / "transcripts").mkdir(parents=True)
    folder.transcript("a", 1).write_text(f"{FIRST}\n")
    assert not checks.cut_off([answered], 1, 0.2, folder)


def test_a_turn_or_a_result_that_is_not_heard_of_again_is_lost():
    first, result = asked(0, mark=FIRST), asked(1, 1, [FIRST], mark=SECOND, is_result=True)
    checks.no_turn_is_lost([first, result], set())
    checks.no_result_is_lost([first, result], set(), f"Done. {SECOND}")
    with pytest.raises(Violation, match="lost"):
        checks.no_turn_is_lost([first, asked(1, 1)], set())
    with pytest.raises(Violation, match="lost"):
        checks.no_result_is_lost([first, result], set(), "Done.")


@pytest.mark.parametrize("late", [asked(0.3), asked(0.3, heard=[FIRST], talk="b"), asked(2, talk="b")])
def test_only_a_request_that_was_on_its_way_may_arrive_after_a_rename(late):
    on_its_way = asked(0.01, mark=FIRST)
    checks.nothing_starts_after([on_its_way], 1, 0, "a rename")
    with pytest.raises(Violation, match="request after a rename"):
        checks.nothing_starts_after([on_its_way, late], 1, 0, "a rename")
