"""The inspector's page of a `best_of` node: its candidates side by side."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from flowboard.domain.best_of import contest
from flowboard.domain.messages.terms import term
from flowboard.domain.state import ENDED, Node
from flowboard.i18n import tr, translated
from flowboard.views.best_of.comparison import HIDDEN, figures_of
from flowboard.views.best_of.names import for_person
from flowboard.views.board.inspector.blocks import GAP, Block, body_of, stored
from flowboard.views.board.model import BoardModel
from flowboard.views.results.draft_notes import marked_text
from flowboard.views.results.outcomes import check_outcome
from flowboard.views.spans import Span, said
from flowboard.views.styles import FLAG, STYLES

_CHECK_STYLES = {"pass": "good", "fail": "bad", None: "muted"}
_ROUTINE_HEADING = re.compile(r"(?m)^index .*\n(?:--- .*\n\+\+\+ .*\n)?")
_CHECK_LINES = 8  # the end of its output; the candidate's own page has it all
_OUTPUT_CHARACTERS = 6000


def candidate_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    candidates = contest.candidates_of(board_model.state, node)
    best_first = sorted(candidates, key=lambda each: (each.status != "won", not contest.has_passed(each)))
    details = tuple(tuple(_details(board_model, each)) for each in best_first)
    return [*_standing(board_model, node), *_table(board_model, candidates), GAP, Block(columns=details)]


def _standing(board_model: BoardModel, node: Node) -> list[Block]:
    request = node.contest.request if node.contest and contest.picker_of(node) else None
    if request is None or board_model.state.status in ENDED:
        return []
    if request.judge != "person":
        if request.judge == "review":
            return [Block(body=tr("The reviewer picks, and is not told the models."), style="muted")]
        return [Block(body=tr("The supervisor picks, and is not told the models."), style="muted")]
    error = tr("The reviewer could not pick: {error}", error=request.error) if request.error else ""
    return [Block((Span(f"{FLAG} {tr('Pick one, or refuse them all')}", "strong warn"),), error, "warn")]


def _table(board_model: BoardModel, candidates: list[Node]) -> list[Block]:
    """A row for each, which leads to that candidate."""
    rows = [
        [Span(title, "faint") for title in ("", tr("CHECK"), tr("DIFF"), tr("TIME"), tr("COST"), tr("MODEL"))]
    ]
    for candidate in candidates:
        figures = figures_of(board_model.state, candidate, board_model.seconds(candidate))
        glyph = board_model.glyph(candidate)
        rows.append(
            [
                Span(f"{glyph.text} {contest.letter_of(candidate.id)}", glyph.style),
                Span(figures.check, _CHECK_STYLES[check_outcome(candidate.last)]),
                Span(figures.diff),
                Span(figures.time),
                Span(figures.cost),
                said(figures.model, "faint" if figures.model == translated(HIDDEN) else "muted"),
            ]
        )
    widths = [max(cell_len(row[column].text) for row in rows) + 2 for column in range(len(rows[0]) - 1)]
    targets = [None, *((each.id, None) for each in candidates)]
    blocks = []
    for row, target in zip(rows, targets, strict=True):
        padded = [
            cell._replace(text=set_cell_size(cell.text, width))
            for cell, width in zip(row, widths, strict=False)
        ]
        blocks.append(Block((*padded, row[-1]), goes_to=target))
    return blocks


def _details(board_model: BoardModel, candidate: Node) -> list[Block]:
    status = board_model.status(candidate)
    head = (said(candidate.id, "strong"), Span(f"  {term(status)}", STYLES.get(status, "muted")))
    blocks = [Block(head)]
    attempt, result = candidate.last, candidate.result
    failed_check = attempt is not None and attempt.check is not None and not attempt.check.passed
    if candidate.reason and not failed_check:
        reason = for_person(board_model.state, candidate, candidate.reason)
        blocks.append(Block(body=reason, style="muted italic"))
    if attempt is None or result is None:
        return blocks
    if result.partial:
        blocks.append(Block(body=tr("Partial: a limit cut the work short."), style="warn"))
    text = result.summary if result.change else marked_text(board_model.state, candidate, result)
    if len(text) > _OUTPUT_CHARACTERS:
        rest = tr("… The page of {node} has the rest.", node=candidate.id)
        text = f"{text[:_OUTPUT_CHARACTERS]}\n{rest}"
    blocks.append(Block(body=for_person(board_model.state, candidate, text)))
    if attempt.check and attempt.check.output.strip():
        ending = "\n".join(attempt.check.output.strip().splitlines()[-_CHECK_LINES:])
        blocks.append(Block((Span(tr("Check"), "accent"),), ending, "bad" if failed_check else "muted"))
    if result.change:
        patch = body_of(Block(body=stored(board_model.folder, result.change.patch)))
        blocks += _files(patch)
    return blocks


def _files(patch: str) -> Iterator[Block]:
    """Each under its name alone, since git's four lines of heading would fill a narrow column."""
    for part in filter(None, re.split(r"(?m)^(?=diff --git )", patch)):
        first_line, _, rest = part.partition("\n")
        body = _ROUTINE_HEADING.sub("", rest, count=1)
        yield Block((said(first_line.rpartition(" b/")[2], "accent"),))
        yield Block(body=body, form="diff")
