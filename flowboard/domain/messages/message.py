"""A message as data: a stable code, JSON params, and the English sentence that was made of them."""

from collections.abc import Iterable

from flowboard.domain.errors import nearest
from flowboard.domain.messages.wording import sentence, worded
from flowboard.domain.value import Json, Value, Words
from flowboard.i18n import deferred, english, translated

# The code of a message that is only a sentence: one from an old log or engine, or from outside.
GENERIC = "other"
_MOST_NAMES = 12


class Message(Value):
    reason: Words
    code: str = GENERIC
    params: dict[str, Json] = {}

    @staticmethod
    def of(code: str, /, **params: Json) -> "Message":
        """A message from the catalogue. A param may be another message, or a list of them."""
        plain = {name: _plain(value) for name, value in params.items()}
        with english():
            return Message(reason=sentence(code, **plain), code=code, params=plain)

    @staticmethod
    def stored(reason: str, code: str | None, params: dict[str, Json] | None) -> "Message":
        """A message from the fields of an event or a failure, which may lack a code."""
        return Message(reason=reason, code=code or GENERIC, params=params or {})

    @property
    def text(self) -> str:
        """The catalogue's words, or the stored sentence if it has none. English, and marked."""
        return deferred(self._worded)

    def _worded(self) -> str:
        text = worded(self.code, self.params)
        return translated(self.reason) if text is None else text

    def as_json(self) -> dict[str, Json]:
        return {"code": self.code, "params": self.params, "reason": self.reason}


def _plain(value: Json) -> Json:
    if isinstance(value, Message):
        return value.as_json()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value


def suggestion(wrong: str, known: Iterable[str]) -> Message | None:
    """A hint that names the nearest match, or else the first few choices."""
    names = sorted(set(known))
    if not names:
        return None
    if close := nearest(wrong, names):
        return Message.of("did_you_mean", name=close)
    if len(names) > _MOST_NAMES:
        return Message.of("known_names_and_more", names=names[:_MOST_NAMES], more=len(names) - _MOST_NAMES)
    return Message.of("known_names", names=names)
