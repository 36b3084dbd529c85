"""The letters that a person types one after another, as when they believe that an input method is on."""

from dataclasses import dataclass

MOVES = frozenset("jk")
_LONG = 3  # letters


@dataclass
class Word:
    """The keys outside any field since the last pause."""

    last: str = ""
    letters: int = 0  # moves and repeats do not count
    has_letter: bool = False
    stray: bool = False  # one of its keys was dropped

    def add(self, character: str) -> None:
        if character.isalpha():
            self.has_letter = True
            if character not in MOVES and character != self.last:
                self.letters += 1
        self.last = character

    def goes_on_with(self, character: str) -> bool:
        """Enter, a space or a digit ends pinyin. After moves alone it chooses the row that they reached."""
        if character.isalpha():
            return self.has_letter
        return self.letters > 0

    @property
    def long(self) -> bool:
        return self.letters >= _LONG
