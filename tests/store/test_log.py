import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flowboard.domain.commands import Accept, RecordDecision
from flowboard.domain.errors import InputError
from flowboard.store.lines import Appender
from flowboard.store.log import LogFollower, load_state
from flowboard.views.summary import current_status
from tests.support.runs import hosting, running

AWKWARD = "行\u2028分\x85\ud800\r\x00😀"


@pytest.fixture
async def folder(project):
    """A run that waits for a verdict, and whose last record has characters of every width."""
    async with running(project, "{goal: g, nodes: [{id: a, run: echo hi, accept: human}]}") as run:
        await run.idle()
        await run.do(RecordDecision(target="a", kind="note", reason=f"<{AWKWARD}>"))
    return run.folder


def test_no_character_is_lost_or_ends_a_line(folder):
    assert load_state(folder.events).decisions[0].reason == f"<{AWKWARD}>"


def test_a_log_cut_at_every_byte_of_its_last_record_reopens(folder):
    whole = folder.events.read_bytes()
    start, events = whole.rindex(b"\n", 0, -1) + 1, whole.count(b"\n")
    for cut in range(start, len(whole)):
        folder.events.write_bytes(whole[:cut])
        follower = LogFollower(folder.events)
        assert follower.catch_up().seq == events - 1
        writer = Appender(folder.events, follower.offset)
        writer.append(whole[start:])
        writer.close()
        assert folder.events.read_bytes() == whole
        if cut > start:
            assert writer.set_aside.read_bytes() == whole[start:cut]
            writer.set_aside.unlink()


@pytest.mark.parametrize("tail", [b'{"seq":99,"type":"\xe8\xa1', b"\0" * 4096])
async def test_the_next_writer_sets_a_torn_tail_aside_and_says_so(project, folder, tail):
    folder.manifest.unlink()
    with folder.events.open("ab") as log:
        log.write(tail)
    assert current_status(folder)["nodes"]["a"]["status"] == "completed"
    assert folder.events.read_bytes().endswith(tail) and not folder.manifest.exists()
    async with hosting(project, folder) as run:
        await run.do(Accept(node="a"))
    (note,) = [event.note for event in run.events if event.type == "run.recovered"]
    (kept,) = folder.path.glob("events.jsonl.torn-*")
    assert kept.name in note and kept.read_bytes() == tail
    assert run.state.status == "completed"


@pytest.mark.parametrize(
    "damage", [b"not json", b"", b'{"seq":3,"type":"node.moved","node":"zz","to":"ready"}']
)
def test_damage_in_the_middle_names_the_line(folder, damage):
    lines = folder.events.read_bytes().split(b"\n")
    folder.events.write_bytes(b"\n".join([*lines[:2], damage, *lines[3:]]))
    with pytest.raises(InputError, match=r"events\.jsonl:3: "):
        current_status(folder)


def test_a_newer_format_is_refused_by_name(folder):
    folder.events.write_bytes(folder.events.read_bytes().replace(b'"format":1', b'"format":99'))
    with pytest.raises(InputError, match="newer flowboard"):
        load_state(folder.events)


def test_a_stale_manifest_is_not_believed(folder):
    manifest = json.loads(folder.manifest.read_bytes())
    folder.manifest.write_text(json.dumps(manifest | {"goal": "from the manifest"}))
    assert current_status(folder)["goal"] == "from the manifest"
    os.utime(folder.events, ns=(1, 1))
    assert current_status(folder)["goal"] == "g"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(place=st.integers(0, 1500), length=st.integers(0, 30), junk=st.binary(max_size=6))
def test_any_damage_gives_a_state_or_a_clear_error(folder, tmp_path, place, length, junk):
    whole = folder.events.read_bytes()
    at = max(0, len(whole) - place)
    (damaged := tmp_path / "events.jsonl").write_bytes(whole[:at] + junk + whole[at + length :])
    try:
        assert load_state(damaged).goal == "g"
    except InputError as error:
        assert error.file == damaged
