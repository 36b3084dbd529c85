"""The pages with a node's inputs, its frozen contract and its attempts."""

import json
import shlex
from collections.abc import Iterable, Mapping

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.graph.templates import task_of
from flowboard.domain.job import Contract
from flowboard.domain.messages.terms import term
from flowboard.domain.result import as_text
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors
from flowboard.domain.subgraphs.scope import inputs_of, outer_needs
from flowboard.domain.value import Json
from flowboard.i18n import tr
from flowboard.views import words
from flowboard.views.board.inspector.blocks import GAP, Block, section
from flowboard.views.board.model import BoardModel
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.event_lines import REVIEW_WORDS
from flowboard.views.names import names_of, shown_label
from flowboard.views.spans import Span, said
from flowboard.views.styles import badge
from flowboard.views.words import policy as policy
from flowboard.views.workers import worker_text

MOST_LISTED = 200  # nodes in one list; the graph shows them all


def listing(board_model: BoardModel, node_ids: Iterable[str], *, summaries: bool = False) -> list[Block]:
    every = list(node_ids)
    blocks = []
    for node in map(board_model.state.node, every[:MOST_LISTED]):
        head = (board_model.glyph(node), Span(" "), said(shown_label(board_model.state, node)))
        body = _summary(node) if summaries else ""
        aside = (Span(term(board_model.status(node)), "muted"),)
        blocks.append(Block(head, body, "muted", aside=aside, goes_to=(node.id, None)))
    more = len(every) - len(blocks)
    if more:
        blocks.append(Block(body=tr("and {count} more", count=more), style="muted"))
    return blocks


def _summary(node: Node) -> str:
    if node.failure:
        return node.failure.message
    return node.result.summary if node.result else ""


def task_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    task = task_of(board_model.state, node)
    if not task:
        return []
    return section(tr("Command") if node.spec.traits.runs_shell else tr("Task"), Block(body=task))


def input_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    state = board_model.state
    item = [Block(body=as_text(node.item.value))] if node.item else []
    feedback = [Block(body=node.feedback)] if node.feedback else []
    inputs = inputs_of(state, node) if node.scope is None else node.scope
    given = {
        name: as_text(value)[:2000] for name, value in inputs.items() if not (node.item and name == "item")
    }
    is_nested = node.scope is not None or any(each.scope is not None for each in ancestors(state, node))
    return [
        *(task_blocks(board_model, node) or section(tr("Goal"), Block(body=bundled_text(state.request)))),
        *section(tr("Item"), *item),
        *section(tr("Feedback for its next attempt"), *feedback),
        *section(tr("Messages not read yet"), *(Block(body=message.text) for message in node.messages)),
        *section(tr("Needs"), *listing(board_model, outer_needs(state, node), summaries=True)),
        *section(tr("Needed by"), *listing(board_model, state.dependants.get(node.id, ()))),
        *section(tr("The sub-graph's inputs") if is_nested else tr("The run's inputs"), *_fields(given)),
    ][1:]


def contract_blocks(board_model: BoardModel, node: Node, attempt: Attempt | None) -> list[Block]:
    if attempt is None or attempt.contract is None:
        planned = _fields(_planned(board_model.state, node.spec))
        if attempt or not node.spec.traits.uses_model:
            return planned
        return [
            Block(body=tr("Its contract is frozen when an attempt starts."), style="muted"),
            GAP,
            *planned,
        ]
    path = board_model.folder.contract(attempt.contract)
    try:
        contract = Contract.model_validate(json.loads(path.read_bytes()), extra="ignore")
    except (OSError, ValueError):
        return [Block(body=tr("The contract {path} is missing or damaged.", path=path), style="bad")]
    schema = as_text(contract.output_schema) if contract.output_schema else ""
    texts = {
        tr("System prompt"): contract.system_prompt,
        tr("Task"): contract.task,
        tr("Output schema"): schema,
    }
    folded = [
        Block((Span(name, "strong"),), text, key=name, open=False) for name, text in texts.items() if text
    ]
    return [
        *_fields(
            {
                **_frozen(contract),
                tr("accept", context="policy"): policy(node.spec),
                tr("digest"): attempt.contract,
            }
        ),
        GAP,
        *folded,
    ]


def attempt_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    blocks = []
    for attempt in reversed(node.attempts):
        title = tr("Attempt {number}", number=attempt.number)
        if node is board_model.state.supervisor:
            title = tr("Round {number}", number=attempt.number)
        status = badge(attempt.status) if attempt.status != "completed" else Span(tr("✓ finished"), "good")
        head = (Span(f"{title}  ", "strong"), status)
        ran = attempt.seconds(board_model.end(node, attempt))
        times = tr(
            "ran {time}, queued {wait}",
            time=words.duration(ran),
            wait=words.duration(attempt.started_at - attempt.queued_at),
        )
        blocks += [Block(head, aside=(Span(times, "muted"),), goes_to=(node.id, attempt.number))]
        blocks += [*(block._replace(indent=2) for block in _attempt_details(attempt)), GAP]
    return blocks or [Block(body=tr("No attempt yet."), style="muted")]


def switch_text(attempt: Attempt) -> str:
    """The requested and the actual model, and why they differ. Empty if they do not."""
    if not attempt.switches:
        return ""
    return tr(
        "Asked for {wanted}, ran on {model}: {why}",
        wanted=attempt.requested_model,
        model=attempt.model,
        why="; ".join(attempt.switches),
    )


def _attempt_details(attempt: Attempt) -> Iterable[Block]:
    if attempt.model:
        spent = f"{words.tokens(attempt.usage)} tok · {words.cost(attempt.usage)}"
        yield Block(body=f"{attempt.model} · {spent}", style="muted")
    if attempt.worker:
        yield Block(body=worker_text(attempt), style="muted")
    yield Block(body=switch_text(attempt), style="warn")
    if attempt.failure:
        yield Block(body=f"{term(attempt.failure.kind)}: {attempt.failure.message}", style="bad")
    elif attempt.result:
        yield Block(body=attempt.result.summary[:600])
        yield Block(
            body=tr("verdict: {verdict}", verdict=term(attempt.result.verdict))
            if attempt.result.verdict
            else ""
        )
    if attempt.check and not attempt.check.passed:
        yield Block(body=tr("check failed"), style="bad")
    if review := attempt.review:
        yield Block(body=REVIEW_WORDS[review.outcome], style="good" if review.outcome == "pass" else "bad")


def _planned(state: RunState, spec: NodeSpec) -> dict[str, str]:
    given = spec.model_dump(
        exclude_defaults=True, exclude={"id", "executor", "task", "for_each", "nodes", "used"}, mode="json"
    )
    texts = {
        name: ", ".join(map(_in_a_line, value)) if isinstance(value, list) else as_text(value)
        for name, value in given.items()
    }
    texts.pop("accept", None)
    if spec.needs:
        texts["needs"] = ", ".join(names_of(state, spec.needs))
    titles = {"label": tr("label"), "group": tr("group"), "role": tr("role"), "needs": tr("needs")}
    texts = {titles.get(name, name): text for name, text in texts.items()}
    return {**texts, tr("accept", context="policy"): policy(spec)}


def _in_a_line(value: Json) -> str:
    return " ".join(as_text(value).split())


def _frozen(contract: Contract) -> dict[str, str]:
    chain = [link.model.key + (f":{link.thinking}" if link.thinking else "") for link in contract.chain]
    limits = contract.limits.model_dump(exclude_none=True)
    runs_on = {tr("model"): chain[0] if chain else "", tr("fallbacks"): " → ".join(chain[1:]) or tr("none")}
    if agent := contract.agent:
        runs_on = {
            tr("agent"): agent.described,
            tr("command"): shlex.join(agent.command),
            tr("inherits"): ", ".join(agent.pass_env),
        }
    return {
        tr("role"): contract.role or "",
        **runs_on,
        tr("tools"): ", ".join(contract.tools) or tr("none"),
        tr("asks first"): ", ".join(contract.ask_tools),
        tr("allowed"): ", ".join(contract.allow),
        tr("also reads"): ", ".join(contract.readable),
        tr("vetoed"): ", ".join(contract.deny_families),
        tr("limits"): ", ".join(
            f"{value:,.10g} {term(name.replace('_', ' '))}" for name, value in limits.items()
        ),
        tr("inputs"): ", ".join(contract.inputs),
    }


def _fields(values: Mapping[str, str]) -> list[Block]:
    return [Block(label=name, body=value) for name, value in values.items() if value]
