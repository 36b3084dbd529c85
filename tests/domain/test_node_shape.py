import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain.graph.ids import id_problem
from flowboard.domain.graph.items import items_of
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.validation import FieldError


def ids(values):
    return [item.id for item in items_of(values)]


def test_the_default_acceptance_is_the_callers():
    raw = {"id": "a", "role": "scout", "task": "Look."}
    assert parse_node(raw, accept="supervisor").accept == "supervisor"
    assert parse_node(raw | {"accept": "auto"}, accept="supervisor").accept == "auto"


def test_outside_a_graph_file_for_each_reads_no_file():
    with pytest.raises(FieldError, match="names no node") as refusal:
        parse_node({"id": "a", "role": "scout", "task": "Look.", "for_each": "src/*.py"})
    assert refusal.value.key_path == ("for_each",)


def test_item_ids_are_readable():
    assert ids(["alpha", "设计", 7, {"ID": "T-1", "x": 2}, {"name": "solo"}]) == [
        "alpha",
        "设计",
        "7",
        "T-1",
        "solo",
    ]
    assert [each[:-6] for each in ids(["a/b c", {"city": "Oslo", "n": 1}, "../..", {}])] == [
        *("a-b-c-", "Oslo-", "item-", "item-")
    ]


def test_repeats_are_numbered_around_other_ids():
    assert ids(["a", "a", "a-2", "a"]) == ["a", "a-3", "a-2", "a-4"]


VALUES = (
    st.text("aA-2./ é\0长", max_size=4)
    | st.text()
    | st.integers()
    | st.dictionaries(st.sampled_from(["id", "name"]), st.text("aA/", max_size=2))
)


@given(st.lists(VALUES))
def test_item_ids_are_unique_safe_and_the_same_in_any_order(values):
    found = ids(values)
    assert len({each.casefold() for each in found}) == len(values)
    assert [id_problem(each) for each in found] == [None] * len(values)
    pairs = sorted(zip(found, map(str, values), strict=True))
    assert pairs == sorted(zip(ids(values[::-1]), map(str, values[::-1]), strict=True))


@given(st.lists(st.text("ab/ -长"), unique=True), st.lists(st.text("ab/ -长")))
def test_added_rows_change_no_id(old, new):
    assert ids(old + new)[: len(old)] == ids(old)
