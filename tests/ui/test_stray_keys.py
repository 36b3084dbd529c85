"""An input method's pinyin, or a paste, decides nothing. A typist on a slow link is still understood."""

import asyncio
import re
import string
from types import SimpleNamespace

import pytest
from textual import events

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.question import Question
from flowboard.screens.board.dialogs import QuestionDialog
from flowboard.screens.board.gate_dialog import GateDialog
from flowboard.screens.keyboard.bursts import Bursts
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog, ConfirmDialog, TextDialog
from flowboard.screens.widgets.form import Field, FormDialog
from flowboard.screens.widgets.message_dialog import MessageDialog
from tests.support.boards import at_board
from tests.support.story import Story, agent
from tests.support.terminal import Terminal


def waiting_run(project):
    """`draft` waits for a verdict, `broken` has failed, and the run is paused."""
    story = Story(project)
    story.add(agent("draft", accept="human"), agent("broken"), agent("next", needs=["draft"]))
    story.start("draft")
    story.start("broken")
    story.finish("draft", accept=False)
    story.fail("broken", "refused", "No.")
    story.log(ev.RunStatusChanged(to="paused", by="person", cause="asked"))
    return story.save()


async def recording(seat):
    """The commands that the board sends from now on."""
    await seat.shows("a accept")
    sent = []

    async def send(command):
        sent.append(command)

    seat.screen.control = lambda: SimpleNamespace(send=send, elsewhere=lambda place: None)
    return sent


class Keyboard:
    """Stamps each key with the time at which it would arrive, so that no test has to wait for it."""

    def __init__(self, seat):
        self.seat, self.now = seat, 0.0

    async def send(self, text, apart=0.0):
        self.now += 10
        for character in text:
            name = {"\r": "enter", "\x1b": "escape", " ": "space", ":": "colon", "/": "slash"}
            name["\b"] = "backspace"
            event = events.Key(name.get(character, character), character)
            self.now += apart
            event.time = self.now
            self.seat.app.post_message(event)
        await self.seat.press()


async def test_no_word_decides_anything_on_the_board(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, board, keyboard = await recording(seat), seat.screen, Keyboard(seat)
        await keyboard.send("zanting")
        await seat.told("input method")
        for node in ("draft", "broken"):
            for word in ("ay", "sy", "cy", "ren", "pa", "ja", "kr", "\ra", "ta\r", "xi\r", "mi\r", "ａｙ"):
                board.go_to(node)
                await keyboard.send(word)
                if seat.screen is not board:  # x, t and m open a field, which keeps the letters
                    assert isinstance(seat.screen, MessageDialog) and word[0] in "xtm"
                    await keyboard.send("\x1b")
                board.inspect(False)
        assert sent == []
        await keyboard.send("t")
        assert [type(command) for command in sent] == [cmd.Retry]


async def test_no_word_at_typing_speed_decides_anything(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, board, keyboard = await recording(seat), seat.screen, Keyboard(seat)
        seat.app.typeahead.bursts.gap = 0  # so that only the pauses between the keys protect
        words = ("ay", "sy", "ren", "ta", "jt", "ht", "t ", "t\b", "sh\bt", "xi\r", "xi wo \r", "x\r")
        for word in words:
            board.go_to("broken" if "t" in word else "draft")
            await keyboard.send(word, apart=0.2)
            assert sent == [], word
            assert (seat.screen is board) == (word[0] != "x")
            await keyboard.send("\x1b")
        await seat.told("Press it again by itself")
        await keyboard.send("a")
        for word in ("yao", "ay", "jy", "y\r", "shi "):
            await keyboard.send(word, apart=0.2)
            assert isinstance(seat.screen, ConfirmDialog), word
        await keyboard.send("y")
        assert [type(command) for command in sent] == [cmd.Accept]


async def test_a_key_that_decides_waits_for_a_slow_second_letter_and_keeps_its_node(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, board, typeahead = await recording(seat), seat.screen, seat.app.typeahead
        typeahead.bursts.gap, typeahead.bursts.pause = 0, 60
        seat.app.post_message(events.Key("r", "r"))
        await seat.until(lambda: not typeahead.idle)
        await seat.press("e")
        await seat.told("Press it again by itself")
        await seat.press("tab", "tab")
        seat.app.post_message(events.Key("t", "t"))  # on draft it only opens a field, so it does not wait
        await seat.shows("enter retry")
        await seat.press("escape")
        board.go_to("broken")
        seat.app.post_message(events.Key("t", "t"))
        await seat.until(lambda: not typeahead.idle)
        board.go_to("draft")
        await seat.press("f5")
        await seat.told("The screen changed")
        assert sent == [] and seat.screen is board


async def test_a_verdict_that_releases_other_nodes_asks_first(project):
    async with at_board(project, waiting_run(project)) as seat:
        sent = await recording(seat)
        await seat.press("a")
        await seat.shows("Accept draft?", "may then start: next")
        await seat.press("enter")
        assert sent == []
        await seat.press("a", "y")
        assert [(type(command), command.node) for command in sent] == [(cmd.Accept, "draft")]


async def test_no_burst_or_paste_closes_a_dialog(project):
    async def save(answers):
        return answers

    options = Question(call="1", text="Go on?", options=("yes", "no"))
    dialogs = [
        ConfirmDialog("Stop?"),
        ChoiceDialog("Which?", [Choice("1", "one"), Choice("k", "keep"), Choice("s", "stop")]),
        GateDialog("gate", options, []),
        GateDialog("gate", Question(call="1", text="Why?"), []),
        QuestionDialog("agent", options),
        MessageDialog("Reject?", "reject"),
        TextDialog("Name"),
        FormDialog("Start", [Field("goal", "Goal")], save, "Start"),
    ]
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        keyboard = Keyboard(seat)
        for dialog in dialogs:
            await seat.app.push_screen(dialog)
            for word in ("ya", "ay", "ni", "ka", "si1", "y\r", "j\r", "\ry", "好\r"):
                await keyboard.send(word)
                assert seat.screen is dialog, (dialog, word)
            seat.app.post_message(events.Paste("y"))
            await seat.press("enter")
            assert seat.screen is dialog
            await keyboard.send("\x1b")
            assert seat.screen is not dialog


@pytest.mark.parametrize("other", ["a", "j", "\r"])
def test_a_screen_that_declares_nothing_gets_no_key_of_a_burst(other):
    screen = SimpleNamespace(focused=None)
    for letter in string.ascii_letters:
        for word in (letter + other, other + letter):
            bursts, keys = Bursts(), [events.Key("enter" if each == "\r" else each, each) for each in word]
            keys[1].time = keys[0].time
            arrivals = [bursts.arrive(key) for key in keys]
            assert not any(bursts.rule(arrival, screen).deliver for arrival in arrivals), word


@pytest.mark.parametrize(("fast", "taken"), [("", False), ("1", True)])
def test_fast_keys_turns_the_pauses_off(monkeypatch, fast, taken):
    monkeypatch.setenv("FLOWBOARD_FAST_KEYS", fast)
    screen, bursts = SimpleNamespace(focused=None), Bursts()
    keys = [events.Key(each, each) for each in "sy"]
    keys[1].time = keys[0].time + 0.15
    arrivals = [bursts.arrive(key) for key in keys]
    assert [bursts.rule(arrival, screen).deliver for arrival in arrivals] == [taken, taken]


async def test_a_key_waits_for_the_letters_behind_it(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, bursts = await recording(seat), seat.app.typeahead.bursts
        seat.app.post_message(events.Key("r", "r"))
        async with asyncio.timeout(30):
            while not bursts.collecting:
                await asyncio.sleep(0)
        await seat.press("e", "n")
        await seat.told("input method")
        assert sent == []


async def test_a_typist_on_a_slow_link_moves_searches_and_writes(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, board, keyboard = await recording(seat), seat.screen, Keyboard(seat)
        await keyboard.send("jjjjk")
        assert board.node.id == "broken"
        await keyboard.send("/draft\r")
        assert seat.screen is board and board.node.id == "draft"
        await keyboard.send("xtoo long\r")
        await seat.told("Press it again")
        await keyboard.send("\r")
        assert [command.reason for command in sent] == ["too long"]
        await seat.app.push_screen(MessageDialog("Message", "send", decides=False), sent.append)
        await keyboard.send("be brief\r")
        assert sent[-1] == "be brief"


async def test_full_width_keys_act_as_plain_ones_except_in_a_field(project):
    async with at_board(project, waiting_run(project)) as seat:
        await seat.shows("a accept")
        board = seat.screen
        tab = board.inspector.subject.tab
        await seat.press("】")
        assert board.inspector.subject.tab != tab
        await seat.press("【", "ｊ")
        assert board.node.id == "broken"
        await seat.press("？")
        await seat.shows("esc close")
        for slash in "／、":
            await seat.press("escape", slash, *"好，ａ。", "enter")
            assert board.navigator.choices.text == "好，ａ。"


def test_real_bytes_in_a_terminal(project):
    folder = waiting_run(project)
    before = folder.events.read_bytes()
    with Terminal("-m", "flowboard", "board", folder.id, cwd=project) as terminal:
        terminal.until("accept")
        assert not re.search(rb"\x1b\[>\d+u", terminal.output)  # the kitty keyboard protocol
        terminal.send("ranhouayi\r")
        terminal.until("looked like text")
        terminal.drain(0.5)  # a person's pause
        terminal.send("x请把这一段再写短一些\r")
        terminal.until("请把这一段再写短一些")
        terminal.until("Enter came together")
        assert folder.events.read_bytes() == before
        terminal.drain(0.1)
        terminal.send("\r")
        terminal.until("rejected")
    assert "请把这一段再写短一些" in folder.events.read_text()
