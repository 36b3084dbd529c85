"""Tells a command from stray text, such as an input method's pinyin or a paste, by when its keys arrive.

A slow link also delivers a typist's keys together. So a burst may still move, open a text field and type
into it. Anything else needs a key that comes by itself. Pinyin may also come at a person's speed, so a letter
that may decide something needs a pause on both sides.
"""

import os
from dataclasses import dataclass, field
from typing import Any

from textual import events
from textual.screen import Screen

from flowboard.i18n import mark
from flowboard.screens.keyboard.input_method import plain_text
from flowboard.screens.keyboard.words import MOVES, Word

GAP_SECONDS = 0.06  # keys that are closer than this came together
PAUSE_SECONDS = 0.3  # letters that are closer than this may be a word that is being typed
_STEPS = MOVES | frozenset("hlHL")  # pressed many times in a row, so a delay would be felt
ENTER = "\n"
_LOOKAHEAD = 64  # keys

STRAY = mark("That looked like text, so it did nothing. If an input method is on, switch it to English.")
OPENED = mark("These letters came together and opened a field. If an input method sent them, press esc.")
CROWDED = mark("That key came too close to another, so it did nothing. Press it again by itself.")
UNCONFIRMED = mark("Enter came together with the text, so it was not taken. Press it again to confirm.")


class BurstRules:
    """What a screen allows in a burst. One that does not inherit this allows nothing."""

    def harmless_keys(self) -> frozenset[str]:
        """The characters, or ENTER, that only change what is shown."""
        return MOVES

    def field_keys(self) -> frozenset[str]:
        """The characters that open a text field and do nothing else."""
        return frozenset(":/")

    def showing_keys(self) -> frozenset[str]:
        """The characters that only open or close a screen or a dialog. They need no pause around them."""
        return frozenset()

    def target_of(self, character: str) -> object:
        """What the key would act on now. If that changes while the key waits, the key is dropped."""
        return None

    def takes_letters(self) -> bool:
        """Whether a letter is typed into a field, although none has the focus."""
        return False

    def submit_decides(self) -> bool:
        """Whether Enter in its text field gives a verdict or an answer, starts a run or saves something."""
        return True


def is_typing(screen: Screen[Any]) -> bool:
    if screen.focused and screen.focused.check_consume_key("a", "a"):
        return True
    return isinstance(screen, BurstRules) and screen.takes_letters()


def character_of(event: events.Key | events.Paste) -> str:
    """Empty for a key that text cannot contain, such as an arrow."""
    if isinstance(event, events.Paste):
        return "\ufffc"  # Unicode's stand-in for an object
    if event.key == "enter":
        return ENTER
    return plain_text(event.character or "") if event.is_printable else ""


def _is_backspace(event: events.Key | events.Paste) -> bool:
    return isinstance(event, events.Key) and event.key == "backspace"


def _takes_back(event: events.Key | events.Paste) -> bool:
    return isinstance(event, events.Key) and event.key in ("backspace", "escape")


@dataclass
class Burst:
    characters: list[str] = field(default_factory=list)
    has_text: bool = False  # and not only Enter
    stray: bool = False

    def add(self, character: str) -> None:
        if character:
            self.characters.append(character)
            self.has_text = self.has_text or character != ENTER

    @property
    def crowded(self) -> bool:
        return self.has_text and len(self.characters) > 1

    def is_one_word(self) -> bool:
        return all(each.isalpha() or each in f"'{ENTER}" for each in self.characters[:_LOOKAHEAD])


@dataclass
class Arrival:
    event: events.Key | events.Paste
    character: str
    burst: Burst
    position: int  # among the burst's characters
    followed: bool = False  # with no pause, by more text or a key that takes it back


@dataclass(frozen=True)
class Ruling:
    deliver: bool
    hint: str = ""


class Bursts:
    def __init__(self) -> None:
        self.gap, self.pause = GAP_SECONDS, PAUSE_SECONDS
        if os.environ.get("FLOWBOARD_FAST_KEYS") == "1":
            self.pause = 0.0
        self.collecting = False  # a key is waiting to see whether others follow
        self._burst = Burst()
        self._latest: Arrival | None = None
        self._judged_at = float("-inf")
        self._word = Word()
        self._ran_on = False  # the field's text began as the rest of the word that opened it

    def arrive(self, event: events.Key | events.Paste) -> Arrival:
        character, previous = character_of(event), self._latest
        since = event.time - previous.event.time if previous else float("inf")
        if not self.collecting and since >= self.gap:
            self._burst = Burst()
        if previous and since < self.pause and (character or _takes_back(event)):
            previous.followed = True
        self._latest = Arrival(event, character, self._burst, len(self._burst.characters))
        self._burst.add(character)
        return self._latest

    def must_wait(self, arrival: Arrival, screen: Screen[Any]) -> bool:
        """Whether the ruling depends on keys that may be on their way. Moving and typing never wait."""
        character, burst = arrival.character, arrival.burst
        if not self.gap or not character or burst is not self._burst or burst.crowded:
            return False
        if is_typing(screen):
            return character == ENTER
        return character not in _STEPS & _harmless(screen)

    def needs_silence(self, arrival: Arrival, screen: Screen[Any]) -> bool:
        """Whether it is a letter that may decide something, and may yet turn out to begin a word."""
        if not self.pause or arrival is not self._latest or is_typing(screen):
            return False
        if self._word.has_letter and not self._paused_before(arrival):  # it is dropped whatever follows
            return False
        return arrival.character.isalpha() and _may_decide(arrival.character, screen)

    def _paused_before(self, arrival: Arrival) -> bool:
        return arrival.event.time - self._judged_at >= self.pause

    def rule(self, arrival: Arrival, screen: Screen[Any]) -> Ruling:
        paused = self._paused_before(arrival)
        self._judged_at = arrival.event.time
        if paused or not (arrival.character or _is_backspace(arrival.event)):
            self._word = Word()
        if not is_typing(screen):
            self._ran_on = False
        if not arrival.character:
            return Ruling(True)
        if is_typing(screen) and not arrival.burst.stray:
            return self._in_field(arrival, screen, paused)
        ruling = self._outside_field(arrival, screen)
        if not ruling.deliver:
            arrival.burst.stray = self._word.stray = True  # a slow link may cut the text into several bursts
        return ruling

    def _outside_field(self, arrival: Arrival, screen: Screen[Any]) -> Ruling:
        character, word, harmless = arrival.character, self._word, _harmless(screen)
        in_word = word.goes_on_with(character) or (character.isalpha() and arrival.followed)
        word.add(character)
        if character in MOVES & harmless and not is_typing(screen):
            return Ruling(True)
        if arrival.burst.stray or not character.isascii():
            return Ruling(False, STRAY)
        if word.stray and character not in ":/":
            return Ruling(False, STRAY if word.long else "")
        if word.long and character not in harmless and character not in ":/":
            return Ruling(False, STRAY)
        if arrival.burst.crowded:
            return _in_burst(arrival, screen)
        if in_word and _may_decide(character, screen):
            return Ruling(False, CROWDED)
        return Ruling(True)

    def _in_field(self, arrival: Arrival, screen: Screen[Any], paused: bool) -> Ruling:
        self._ran_on = self._ran_on or self._word.last.isalpha()
        self._word = Word()
        if arrival.character != ENTER or _enter_breaks_line(screen):
            return Ruling(True)
        ran_on, self._ran_on = self._ran_on, False
        decides = not isinstance(screen, BurstRules) or screen.submit_decides()
        if (ran_on and not paused) or (decides and arrival.burst.crowded):
            return Ruling(False, UNCONFIRMED)
        return Ruling(True)


def _in_burst(arrival: Arrival, screen: Screen[Any]) -> Ruling:
    burst = arrival.burst
    opening = screen.field_keys() if isinstance(screen, BurstRules) else frozenset()
    if arrival.character in opening:
        return Ruling(True, OPENED if burst.is_one_word() else "")
    ahead = burst.characters[arrival.position : arrival.position + _LOOKAHEAD]
    if _only_looks(ahead, _harmless(screen), opening):
        return Ruling(True)
    return Ruling(False, STRAY)


def _may_decide(character: str, screen: Screen[Any]) -> bool:
    if not isinstance(screen, BurstRules):
        return True
    return character not in screen.harmless_keys() | screen.field_keys() | screen.showing_keys()


def _harmless(screen: Screen[Any]) -> frozenset[str]:
    return screen.harmless_keys() if isinstance(screen, BurstRules) else frozenset()


def _only_looks(characters: list[str], harmless: frozenset[str], opening: frozenset[str]) -> bool:
    """Up to the first key that may lead to another screen, which then rules on the rest."""
    for character in characters:
        if character in opening:
            return True
        if character not in harmless:
            return False
        if character == ENTER:
            return True
    return True


def _enter_breaks_line(screen: Screen[Any]) -> bool:
    from textual.widgets import TextArea  # late, as it would delay the first paint

    from flowboard.screens.widgets.text_box import TextBox

    return isinstance(screen.focused, TextArea) and not isinstance(screen.focused, TextBox)
