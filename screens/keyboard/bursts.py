"""Tells a command from stray text, such as an input method's pinyin or a paste, by when its keys arrive.

A slow link also delivers a typist's keys together. So a burst may still move, open a text field and type
into it. Anything else needs a key that comes by itself.
"""

from dataclasses import dataclass, field
from typing import Any

from textual import events
from textual.screen import Screen

from flowboard.i18n import mark
from flowboard.screens.keyboard.input_method import plain_text

GAP_SECONDS = 0.06  # keys that are closer than this came together
PAUSE_SECONDS = 0.35  # letters that are closer than this may be a word that is being typed
MOVES = frozenset("jk")
_STEPS = MOVES | frozenset("hlHL")  # pressed many times in a row, so a delay would be felt
ENTER = "\n"
_WORD_LENGTH = 3  # two letters in a row are a command and its confirmation
_LOOKAHEAD = 64  # keys

STRAY = mark("That looked like text, so it did nothing. If an input method is on, switch it to English.")
OPENED = mark("These letters came together and opened a field. If an input method sent them, press esc.")
UNCONFIRMED = mark("Enter came together with the text, so it was not taken. Press it again to confirm.")


class BurstRules:
    """What a screen allows in a burst. One that does not inherit this allows nothing."""

    def harmless_keys(self) -> frozenset[str]:
        """The characters, or ENTER, that only change what is shown."""
        return MOVES

    def field_keys(self) -> frozenset[str]:
        """The characters that open a text field and do nothing else."""
        return frozenset(":/")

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


@dataclass
class Burst:
    characters: list[str] = field(default_factory=list)
    has_text: bool = False  # and not only Enter
    opened_by_letter: bool = False
    stray: bool = False

    def add(self, character: str) -> None:
        if character:
            self.characters.append(character)
            self.has_text = self.has_text or character != ENTER

    @property
    def crowded(self) -> bool:
        return self.has_text and len(self.characters) > 1

    def is_one_word(self, end: int) -> bool:
        return all(each.isalpha() or each in f"'{ENTER}" for each in self.characters[:end][:_LOOKAHEAD])


@dataclass
class Arrival:
    event: events.Key | events.Paste
    character: str
    burst: Burst
    position: int  # among the burst's characters


@dataclass(frozen=True)
class Ruling:
    deliver: bool
    hint: str = ""


class Bursts:
    def __init__(self) -> None:
        self.gap, self.pause = GAP_SECONDS, PAUSE_SECONDS
        self.collecting = False  # a key is waiting to see whether others follow
        self._burst = Burst()
        self._arrived_at = self._judged_at = float("-inf")
        self._letters = 0  # in a row, outside any field

    def arrive(self, event: events.Key | events.Paste) -> Arrival:
        if not self.collecting and event.time - self._arrived_at >= self.gap:
            self._burst = Burst()
        self._arrived_at = event.time
        arrival = Arrival(event, character_of(event), self._burst, len(self._burst.characters))
        self._burst.add(arrival.character)
        return arrival

    def must_wait(self, arrival: Arrival, screen: Screen[Any]) -> bool:
        """Whether the ruling depends on keys that may be on their way. Moving and typing never wait."""
        character, burst = arrival.character, arrival.burst
        if not self.gap or not character or burst is not self._burst or burst.crowded:
            return False
        if is_typing(screen):
            return character == ENTER
        return character not in _STEPS & _harmless(screen)

    def rule(self, arrival: Arrival, screen: Screen[Any]) -> Ruling:
        if not arrival.character or arrival.event.time - self._judged_at >= self.pause:
            self._letters = 0
        self._judged_at = arrival.event.time
        if not arrival.character:
            return Ruling(True)
        if is_typing(screen) and not arrival.burst.stray:
            self._letters = 0
            return _in_field(arrival, screen)
        ruling = self._outside_field(arrival, screen)
        if not ruling.deliver:
            arrival.burst.stray = True
            self._letters = _WORD_LENGTH  # a slow link may cut the text into several bursts
        return ruling

    def _outside_field(self, arrival: Arrival, screen: Screen[Any]) -> Ruling:
        character, burst, harmless = arrival.character, arrival.burst, _harmless(screen)
        if character in MOVES & harmless and not is_typing(screen):
            if self._letters < _WORD_LENGTH:
                self._letters = 0
            return Ruling(True)
        if burst.stray or not character.isascii():
            return Ruling(False, STRAY)
        if character.isalpha():
            self._letters += 1
        if self._letters >= _WORD_LENGTH and character not in harmless and character not in ":/":
            return Ruling(False, STRAY)
        if not burst.crowded:
            return Ruling(True)
        opening = screen.field_keys() if isinstance(screen, BurstRules) else frozenset()
        if character in opening:
            burst.opened_by_letter = character.isalpha()
            return Ruling(True, OPENED if burst.is_one_word(_LOOKAHEAD) else "")
        if _only_looks(burst.characters[arrival.position : arrival.position + _LOOKAHEAD], harmless, opening):
            return Ruling(True)
        return Ruling(False, STRAY)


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


def _in_field(arrival: Arrival, screen: Screen[Any]) -> Ruling:
    burst = arrival.burst
    if arrival.character != ENTER or not burst.crowded:
        return Ruling(True)
    from textual.widgets import TextArea  # late, as it would delay the first paint

    from flowboard.screens.widgets.text_box import TextBox

    if isinstance(screen.focused, TextArea) and not isinstance(screen.focused, TextBox):  # a new line
        return Ruling(True)
    decides = not isinstance(screen, BurstRules) or screen.submit_decides()
    if decides or (burst.opened_by_letter and burst.is_one_word(arrival.position)):
        return Ruling(False, UNCONFIRMED)
    return Ruling(True)
