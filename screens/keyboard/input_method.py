"""What a Chinese input method sends in place of the keys that were pressed."""

from textual import constants, events

_PLAIN = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # the full-width forms of ASCII
_PLAIN |= dict(zip("、。【】「」《》\u3000", "/.[][]<> ", strict=True))
_TABLE = str.maketrans(_PLAIN)
KEY_NAMES = {
    "?": "question_mark",
    "/": "slash",
    ":": "colon",
    "+": "plus",
    "-": "minus",
    "=": "equals_sign",
    "[": "left_square_bracket",
    "]": "right_square_bracket",
    ",": "comma",
    ".": "full_stop",
    ">": "greater_than_sign",
}


def plain_text(text: str) -> str:
    """It keeps its length, so a position in it is one in the original."""
    return text.translate(_TABLE)


def plain_key(event: events.Key) -> events.Key:
    character = _PLAIN.get(event.character or "")
    if character is None:
        return event
    return events.Key("space" if character == " " else KEY_NAMES.get(character, character), character)


def receive_phrases_as_text() -> None:
    """Under the kitty keyboard protocol a phrase is one escape sequence, too long for Textual to read.

    This is the setting behind TEXTUAL_DISABLE_KITTY_KEY. The variable would reach the person's editor too.
    """
    vars(constants)["DISABLE_KITTY_KEY"] = True
