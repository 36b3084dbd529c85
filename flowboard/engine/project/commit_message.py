"""The message of a commit on a run's branch."""

import re

from flowboard.config.secrets import redact
from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import clip, one_line
from flowboard.line_breaks import wrap
from flowboard.worker.git.branch_applier import CommitMessage

_WIDTH = 72
_MAX_BODY = 4_000  # characters
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# What git or a code host would take for an order: a trailer, the start of a patch, a comment.
_SPECIAL_LINE = re.compile(r"(?i)\s*([\w-]+-(by|id|checks|run|node)\s*:|---|diff -|Index: |#)")
_SKIP_CI = re.compile(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]")
_AUTOSQUASH = re.compile(r"^(?:(?:fixup|squash|amend)! *|[#*> -])+")


def commit_message(state: RunState, node: Node) -> CommitMessage:
    summary, subject = _summary(state, node), _subject(state, node)
    if _first_sentence(summary) == subject:
        summary = summary.removeprefix(subject).lstrip(".。").strip()
    body = _wrapped(clip(summary, _MAX_BODY))
    trailers = f"Flowboard-Run: {state.id}\nFlowboard-Node: {one_line(_plain(state, node.id))}"
    return CommitMessage(subject, body, trailers)


def _summary(state: RunState, node: Node) -> str:
    return _plain(state, node.result.summary) if node.result else ""


def _subject(state: RunState, node: Node) -> str:
    """The label, or else the first sentence of the summary, or else that of the task."""
    label = label_of(state, node)
    candidates = [] if label == node.id else [_plain(state, label)]
    sentence = _first_sentence(_summary(state, node))
    if " " in sentence or not sentence.isascii():  # "Done" says nothing
        candidates.append(sentence)
    task = _first_sentence(_plain(state, node.spec.task or ""))
    if "{{" not in task:
        candidates.append(task)
    candidates.append(f"Apply the change of {_plain(state, node.id)}")
    subjects = (_AUTOSQUASH.sub("", one_line(each)) for each in candidates)
    return clip(next(filter(None, subjects)), _WIDTH)


def _first_sentence(text: str) -> str:
    return re.split(r"\n|\.(?:\s+(?=[A-Z])|$)|。", text, maxsplit=1)[0].rstrip(". ")


def _plain(state: RunState, text: str) -> str:
    text = redact(_CONTROL.sub("", text), state.start.snapshot)
    return _SKIP_CI.sub(r"(\1)", text).strip()


def _wrapped(text: str) -> str:
    lines = []
    for line in text.split("\n"):
        lines += wrap(" ".join(line.expandtabs().splitlines()), _WIDTH, fold=False)
    return "\n".join(f"> {line}" if _SPECIAL_LINE.match(line) else line for line in lines)
