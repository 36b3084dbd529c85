"""The supervisor's tools, each a command to the controller, and the tool with which agents contact it."""

from copy import deepcopy
from dataclasses import replace

from pydantic import BaseModel, Field

from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.domain.graph.fields import supervisor_schema
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.rules.capabilities import CONTACT_TOOL, END_ROUND
from flowboard.domain.value import Json
from flowboard.worker.context import Context, ToolError
from flowboard.worker.tools.base import Output, Tool, tool


async def _send(context: Context, command: cmd.Command, *, ends_turn: bool = False) -> Output:
    answer = await context.host.command(command)
    if isinstance(answer, cmd.Refusal):
        return Output(f"Refused. {answer.reason}", error=True)
    return Output(answer, ends_turn=ends_turn)


def _with_plain_accept(node: Json) -> Json:
    """Models fill in blanks for what they mean to leave out. With no `accept`, the supervisor judges."""
    if not isinstance(node, dict):
        return node
    accept = node.get("accept")
    if isinstance(accept, dict):
        accept = {stage: value for stage, value in accept.items() if not _is_blank(value)}
    if node.get("best_of") in (0, 1):
        node = {**node, "best_of": None}
    return {**node, "accept": None if _is_blank(accept) else accept}


def _is_blank(value: Json) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value == {}


def supervisor_nodes(raws: list[Json]) -> tuple[NodeSpec, ...]:
    """The nodes that a supervisor wrote. Raises InputError with the problems of all of them."""
    specs, problems = [], []
    for position, raw in enumerate(raws, 1):
        try:
            specs.append(parse_node(_with_plain_accept(raw), accept="supervisor"))
        except InputError as error:
            name = raw.get("id") if isinstance(raw, dict) else None
            problems.append(f"- node {repr(name) if name else position}: {error}")
    if problems:
        raise InputError("\n".join(["No node was added:", *problems]))
    return tuple(specs)


class _Nodes(BaseModel):
    nodes: list[Json]


@tool("add_nodes", _Nodes)
async def _add_nodes(context: Context, arguments: _Nodes) -> Output:
    """Add nodes to the graph, all of them or none. Nodes that need nothing start at once, in parallel."""
    try:
        specs = supervisor_nodes(arguments.nodes)
    except InputError as error:
        raise ToolError(f"Refused. {error}") from None
    return await _send(context, cmd.AddNodes(nodes=specs))


class _Node(BaseModel):
    node: str


class _Verdict(_Node):
    reason: str = Field(description="One sentence, for the record.")


@tool("accept", _Verdict)
async def _accept(context: Context, arguments: _Verdict) -> Output:
    """Accept a result, which releases the nodes that need it. Given a for_each node, accept all its
    finished items or, if some have failed, go on without those."""
    return await _send(context, cmd.Accept(node=arguments.node, reason=arguments.reason))


@tool("reject", _Verdict)
async def _reject(context: Context, arguments: _Verdict) -> Output:
    """Reject a result permanently. Nodes that need it stay blocked until you replace it or cancel them."""
    return await _send(context, cmd.Reject(node=arguments.node, reason=arguments.reason))


class _Retry(_Node):
    feedback: str = Field(description="What was wrong, and what to do instead.")


@tool("retry", _Retry)
async def _retry(context: Context, arguments: _Retry) -> Output:
    """Send a finished or failed node back. Its agent keeps what it has read, and gets your feedback."""
    return await _send(context, cmd.Retry(node=arguments.node, feedback=arguments.feedback))


@tool("cancel_node", _Node)
async def _cancel_node(context: Context, arguments: _Node) -> Output:
    """End a node that is running or has not started."""
    return await _send(context, cmd.Cancel(node=arguments.node))


class _Page(_Node):
    offset: int = Field(0, ge=0, description="In characters, to continue reading a long result.")


@tool("get_result", _Page, repeatable=True)
async def _get_result(context: Context, arguments: _Page) -> Output:
    """Read a node's task, its whole result and diff, and what it really did."""
    page = await context.host.describe(arguments.node, arguments.offset)
    return Output(page.reason, error=True) if isinstance(page, cmd.Refusal) else Output(page)


class _Decision(BaseModel):
    target: str = Field(description="The id of a gap, a conflict, a claim or a node.")
    kind: str = Field(description="resolved, accepted-gap, out-of-scope, note, or withdraw for a claim.")
    reason: str = Field(description="What is decided, and why. Later agents and the person read this.")


@tool("record_decision", _Decision)
async def _record_decision(context: Context, arguments: _Decision) -> Output:
    """Record a decision. This closes the gap or conflict that it is about."""
    return await _send(context, cmd.RecordDecision(**arguments.model_dump()))


class _Reply(_Node):
    text: str


@tool("reply", _Reply)
async def _reply(context: Context, arguments: _Reply) -> Output:
    """Answer a node's question, so that it continues."""
    return await _send(context, cmd.Answer(node=arguments.node, text=arguments.text))


class _Question(BaseModel):
    question: str
    options: tuple[str, ...] = Field((), description="Likely answers.")


class _PersonQuestion(_Question):
    node: str | None = Field(None, description="To pass on this node's question: the answer goes to it.")


@tool("ask_user", _PersonQuestion)
async def _ask_user(context: Context, arguments: _PersonQuestion) -> Output:
    """Ask the person what only they can decide. This ends your round; nodes keep running."""
    ask = cmd.Ask(text=arguments.question, options=arguments.options, node=arguments.node or None)
    return await _send(context, ask, ends_turn=True)


class _Ending(BaseModel):
    summary: str = Field("", description="Your closing words, in the goal's language. Not for research.")
    node: str = Field("", description="An accepted node whose output is delivered as it is.")


@tool("complete", _Ending)
async def _complete(context: Context, arguments: _Ending) -> Output:
    """End the run with a summary, a node's output, or both. The engine adds the changes, checks and reviews
    that it recorded."""
    command = cmd.Complete(node=arguments.node.strip() or None, summary=arguments.summary.strip() or None)
    return await _send(context, command, ends_turn=True)


class _Note(BaseModel):
    note: str = Field(description="For your next round.")


@tool(END_ROUND, _Note, repeatable=True)
async def _end_round(context: Context, arguments: _Note) -> Output:
    """Sleep until something needs you. Put it last among a turn's calls; if one of those is refused, the
    round continues so that you can fix it."""
    return Output("Noted. If you are reading this, an earlier call failed: fix it, and end the round again.")


@tool(CONTACT_TOOL, _Question, repeatable=True)
async def _contact_supervisor(context: Context, arguments: _Question) -> Output:
    """Ask for a decision that you cannot make or find out yourself, and wait for the answer."""
    if not arguments.question.strip():
        raise ToolError("The question is empty.")
    return Output(context.ask(arguments.question, arguments.options))


_NODES_SCHEMA = {
    "type": "object",
    "required": ["nodes"],
    "properties": {"nodes": {"type": "array", "items": supervisor_schema(NodeSpec)}},
}


def fitted_to_run(tool: Tool, context: Context) -> Tool:
    """`add_nodes` without the fields that this run would refuse or has no use for."""
    if tool.name != _add_nodes.name:
        return tool
    schema = deepcopy(tool.parameters)
    fields = schema["properties"]["nodes"]["items"]["properties"]
    snapshot = context.resources.snapshot
    if "shell" not in context.job.contract.allow:
        del fields["run"], fields["accept"]["properties"]["run"]
    if not snapshot.graphs:
        del fields["use"], fields["with"]
    if not snapshot.skills:
        del fields["skills"]
    if len(snapshot.models) < 2:
        del fields["model"]
    return replace(tool, parameters=schema)


TOOLS = (
    replace(_add_nodes, parameters=_NODES_SCHEMA),
    _accept,
    _reject,
    _retry,
    _cancel_node,
    _get_result,
    _record_decision,
    _reply,
    _ask_user,
    _complete,
    _end_round,
    _contact_supervisor,
)
