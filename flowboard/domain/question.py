"""A question that an agent needs answered before it can continue."""

from typing import Literal

from flowboard.domain.value import Value


class Question(Value):
    type: Literal["question"] = "question"
    call: str  # the tool call that waits for the answer
    text: str
    options: tuple[str, ...] = ()
    kind: Literal["question", "approval"] = "question"  # only a person can give an approval


def is_yes(answer: str) -> bool:
    return answer.strip().casefold() in {"y", "yes", "ok", "approve", "allow", "是", "好", "同意", "允许"}
