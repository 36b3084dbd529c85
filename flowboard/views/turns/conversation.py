"""A run's turns as Markdown: each request, and under it the result."""

import re
from collections.abc import Callable

from flowboard.domain.state import RunState
from flowboard.domain.words import one_line
from flowboard.research.language import is_chinese
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.views.turns.summary import Turn, turns_of

_LONGEST_HEADING = 100
_RULE = "\n\n---\n\n"
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")
# The text is also exported, so it follows the request's language and not the person's.
_ENGLISH = {
    "turn": "Turn {}: ",
    "failed": "This turn failed.",
    "stopped": "This turn has no result.",
    "open": "No result yet.",
}
_CHINESE = {
    "turn": "第 {} 轮：",
    "failed": "这一轮失败了。",
    "stopped": "这一轮没有结果。",
    "open": "还没有结果。",
}


def conversation(
    state: RunState,
    current: str,
    *,
    latest_first: bool = False,
    earlier_result: Callable[[Turn], str] = lambda turn: turn.result,
) -> str:
    """`current` is the result of the last turn. For a run of one turn, that is all."""
    if not state.follow_ups:
        return current
    *earlier, last = turns_of(state)
    earlier = [turn._replace(result=earlier_result(turn)) for turn in earlier]
    sections = [_section(turn) for turn in (*earlier, last._replace(result=current))]
    if latest_first:
        sections.reverse()
    return _RULE.join(sections) + "\n"


def _section(turn: Turn) -> str:
    title = one_line(turn.request, _LONGEST_HEADING)
    words = _CHINESE if is_chinese(turn.request) else _ENGLISH
    parts = [f"# {words['turn'].format(turn.number)}{as_markdown_text(title)}"]
    if title != turn.request:
        parts.append("\n".join(f"> {as_markdown_text(line)}" for line in turn.request.splitlines()))
    if turn.status == "failed":
        parts.append(f"**{words['failed']}** {as_markdown_text(one_line(turn.reason))}")
    elif not turn.result:
        parts.append(f"*{words['stopped' if turn.status == 'stopped' else 'open']}*")
    if turn.result:
        parts.append(_with_fences_closed(turn.result.rstrip()))
    return "\n\n".join(parts)


def _with_fences_closed(text: str) -> str:
    """A code block that is left open would swallow the turns after it."""
    opened = ""
    for fence in filter(None, map(_FENCE.fullmatch, text.splitlines())):
        marks, rest = fence.groups()
        if not opened and not (marks[0] == "`" and "`" in rest):
            opened = marks
        elif opened and marks.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
