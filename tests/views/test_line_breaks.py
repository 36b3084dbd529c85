"""Chinese wraps between characters, and punctuation stays with its word, whoever does the wrapping."""

import pytest
from rich.cells import cell_len
from textual.content import Content
from textual.document._document import Document
from textual.document._wrapped_document import WrappedDocument

from flowboard.app import FlowboardApp
from flowboard.line_breaks import wrap
from flowboard.views.board.inspector.markdown import markdown_lines
from flowboard.views.spans import text_of, wrapped

TEXT = "用 Agent 审查解析器（见《设计》）：它说“会丢掉最后一行”。真的吗？！是的🙂，【注】缓存、索引……重建。"


def in_a_label(text, width):
    return [line.plain for line in Content(text)._wrap_and_format(width)]


def in_an_editor(text, width):
    return WrappedDocument(Document(text), width).get_sections(0)


def in_markdown(text, width):
    return [text_of(line) for line in markdown_lines(text, width)]


@pytest.mark.parametrize("lines_of", [wrapped, in_a_label, in_an_editor, in_markdown])
def test_lines_are_full_and_punctuation_keeps_its_place(project, lines_of):
    FlowboardApp(project)
    for width in range(12, 50):
        lines = [line.strip() for line in lines_of(TEXT, width)]
        assert "".join(lines).replace(" ", "") == TEXT.replace(" ", "")
        assert all(cell_len(line) <= width for line in lines)
        assert all(cell_len(line) > width - 10 for line in lines[:-1]), lines
        assert not any(line[0] in "，。、：？！）》”】" or line[-1] in "（《“【" for line in lines), lines


def test_paths_flags_and_indentation_stay_whole():
    assert wrap("  请看 src/a/b.py 和 --dry-run", 15) == ["  请看", "src/a/b.py 和", "--dry-run"]
    assert wrap("  see src/a/b.py now", 12) == ["  see", "src/a/b.py", "now"]
    assert wrap("见 abcdefgh。", 8) == ["见", "abcdefg", "h。"]
    assert wrap("abcdefghij k", 4, fold=False) == ["abcdefghij", "k"]
    assert wrap("好\ud800好好", 4)[-1] == "好好"
