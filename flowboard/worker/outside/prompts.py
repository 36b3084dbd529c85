"""What an outside agent is told. It keeps the conversation itself, so it is sent only what is new."""

from flowboard.domain.job import Contract
from flowboard.domain.rules.capabilities import END_ROUND
from flowboard.domain.transcript import Entry, Prompt, Reply
from flowboard.domain.words import clip
from flowboard.worker.agent.conversation import SUBMIT
from flowboard.worker.agent.initial_messages import DATA_RULE
from flowboard.worker.outside.policy import may_write
from flowboard.worker.outside.tool_server import SERVER_NAME

_SETTING = (
    f"flowboard runs you as one node of a larger job. Its tools are those of the MCP server `{SERVER_NAME}`. "
    "Nobody reads your messages while you work. Work in the current folder, and start nothing that outlasts "
    "your turn."
)
_MUST_SUBMIT = (
    f"When you are done, call its tool `{SUBMIT}`, and then end your turn. Nothing else that you write is "
    "passed on, and a turn that ends without that call has failed."
)
_MUST_END_ROUND = (
    "Act on the run only through its tools, and do not use subagents of your own. "
    f"Finish with `{END_ROUND}`, `ask_user` or `complete`, and then end your turn."
)
_INTERRUPTED = (
    "You were interrupted. A call that was under way may have run in full, in part or not at all, so check "
    "before you make it again. Go on with your task."
)
_SESSION_LOST = (
    "You worked on the above earlier, but that conversation is lost. The files may already have your "
    "changes: look at them before you go on."
)
_RECAPPED_RESULT = 20_000  # characters
BEFORE_MESSAGE = "A message came before your result was taken. Heed it, and then give the whole result again."
LAST_TURN = (
    f"You have reached {{limit}}, and this is your last turn. Call {SUBMIT} now with what you have, "
    "and list what is left undone as gaps. Use no other tool."
)
AFTER_DENIAL = "Your last call was not allowed: {reason}\nGo on without it, and say what you could not do."


def next_prompt(contract: Contract, entries: list[Entry], *, in_session: bool) -> str:
    """`in_session` says that the agent has the conversation so far."""
    replies = [index for index, entry in enumerate(entries) if isinstance(entry, Reply)]
    seen = replies[-1] + 1 if replies else 0
    new = _texts(entries[seen:])
    if not in_session or not seen:  # a session that has never replied may not have been prompted either
        earlier = _recap(entries[:seen]) if seen else []
        return "\n\n".join([_instructions(contract), "# Your task", *earlier, *new])
    reminder = _MUST_END_ROUND if contract.kind == "supervisor" else _MUST_SUBMIT
    return "\n\n".join([*(new or [_INTERRUPTED]), reminder])


def as_message(text: str) -> str:
    """With a heading, also so that the agent does not take a leading slash for a command of its own."""
    return f"A message for you:\n{text}"


def _recap(entries: list[Entry]) -> list[str]:
    calls = [call for entry in entries if isinstance(entry, Reply) for call in entry.calls]
    submitted = [call.arguments for call in calls if call.name == SUBMIT]
    last = [f"What you last submitted: {clip(text, _RECAPPED_RESULT)}" for text in submitted[-1:]]
    return [*_texts(entries), _SESSION_LOST, *last]


def _texts(entries: list[Entry]) -> list[str]:
    prompts = (entry for entry in entries if isinstance(entry, Prompt))
    return [as_message(each.text) if each.origin == "message" else each.text for each in prompts]


def _instructions(contract: Contract) -> str:
    rules = [_SETTING, DATA_RULE]
    if not may_write(contract):
        rules.append("You may not change any file.")
    if "bash" not in contract.tools:
        rules.append("Do not run commands.")
    if "fetch_content" in contract.tools:
        rules.append(
            "Read the web only with flowboard's tools: a page that they did not open cannot be quoted."
        )
    rules.append(_MUST_END_ROUND if contract.kind == "supervisor" else _MUST_SUBMIT)
    return "\n".join(["# Your role", contract.system_prompt, "", *rules])
