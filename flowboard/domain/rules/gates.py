"""Gates: `ask` nodes. The rules open and close their attempts, so no runner, slot or running time is used."""

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.gate_fields import folded
from flowboard.domain.graph.spec import all_specs
from flowboard.domain.graph.templates import render, values_for
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.question import Question
from flowboard.domain.result import Failure, Result
from flowboard.domain.rules.errors import Refused
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.nesting import descendants
from flowboard.domain.words import both_ends, one_line

MAX_QUESTION = 20_000  # characters, with its placeholders filled


def advance_gate(state: RunState, node: Node) -> list[ev.Event]:
    """For a gate that is ready: to ask, or to finish now that it has its answer."""
    if node.mid_attempt:
        _, answer = node.attempts[-1].answers[-1]
        result = Result(summary=one_line(answer, 300), output=answer)
        return [ev.AttemptFinished(node=node.id, result=result)]
    started = ev.AttemptStarted(node=node.id, attempt=len(node.attempts) + 1)
    try:
        text = _question_of(state, node)
    except InputError as error:
        return [started, ev.AttemptFinished(node=node.id, failure=Failure(kind="denied", message=str(error)))]
    question = Question(call=f"ask-{started.attempt}", text=text, options=node.spec.options or ())
    return [started, ev.QuestionAsked(node=node.id, question=question, of="person")]


def _question_of(state: RunState, node: Node) -> str:
    assert node.spec.ask is not None
    return both_ends(render(node.spec.ask, values_for(state, node, node.spec.ask)).strip(), MAX_QUESTION)


def checked_answer(state: RunState, node: Node, text: str) -> str:
    """A gate's option as the graph spells it. The options of an agent's question are only suggestions."""
    if not node.spec.options:
        return text
    for option in node.spec.options:
        if folded(option) == folded(text):
            return option
    message = Message.of("not_an_option", node=node.id, text=one_line(text, 60), options=node.spec.options)
    raise Refused(message)


def guard_gate(state: RunState, command: cmd.Command) -> None:
    """Only an answer opens a gate, and nobody but the person can take one back or end the wait for it."""
    if not isinstance(command, cmd.Accept | cmd.Reject | cmd.Retry | cmd.Cancel):
        return
    node = state.nodes.get(command.node)
    if node is None:
        return
    if command.by != "person" and _overrules_person(state, node, command):
        raise Refused(Message.of("question_is_for_person", node=node.id))
    if node.spec.ask is not None and node.question and not isinstance(command, cmd.Cancel):
        answer = NextAction("answer", state.id, node.id, missing=("text",))
        raise Refused(Message.of("gate_wants_answer", node=node.id), answer)


def _overrules_person(state: RunState, node: Node, command: cmd.Command) -> bool:
    """Whether it would, on this gate or on a node that holds one."""
    if all(spec.ask is None for spec in all_specs([node.spec])):
        return False
    gates = [each for each in (node, *descendants(state, node)) if each.spec.ask is not None]
    if isinstance(command, cmd.Cancel):
        return any(gate.question for gate in gates)
    if node.spec.ask is not None:
        return True
    if isinstance(command, cmd.Accept):  # as it is, so what needs it would go on with no answer
        return node.status in FAULTY
    return any(gate.status in FAULTY for gate in gates)
