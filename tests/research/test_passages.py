from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flowboard.research.drafts import read_draft
from flowboard.research.excerpts import block_quote
from flowboard.research.sources.passages import LONGEST, passages_of

PIECES = ["word ", "设计。", "\n", "\n\n", "- ", "| ", "```\n", ":", "long " * 100, "x" * 500, " " * 999]


def test_a_passage_knows_its_line_and_headings():
    text = "# Pumps\n## Night\nIt runs.\n\n```sh\n# no heading\n\nrun\n```\n\nDay\n---\n\nIt rests.\n"
    assert [(passage.line, passage.headings, passage.text) for passage in passages_of(text, "a.md")] == [
        (3, ("Pumps", "Night"), "It runs.\n\n```sh\n# no heading\n\nrun\n```"),
        (14, ("Pumps", "Day"), "It rests."),
    ]


def test_the_later_rows_of_a_table_keep_the_names_of_its_columns():
    text = "# Plans\n\n| Plan | Price |\n|---|---|\n" + "| One of the plans | Free for a month |\n" * 20
    first, *later = passages_of(text, "a.md")
    assert (first.headings, {passage.headings for passage in later}) == (
        ("Plans",),
        {("Plans (Plan · Price)",)},
    )


def test_a_comment_in_code_is_no_heading():
    assert [passage.text for passage in passages_of("# Closes the valve\nclose()\n", "a.py")] == [
        "# Closes the valve\nclose()"
    ]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["a.md", "a.py"]))
def test_passages_are_bounded_and_lose_nothing(text, source):
    passages = list(passages_of(text, source))
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())
    for passage in passages:
        assert 0 < len(passage.text.strip()) <= LONGEST
        assert passage.text.split("\n")[0] in text.split("\n")[passage.line - 1]


def test_code_is_quoted_with_its_shape_and_without_control_codes():
    _, inner = passages_of("# " + "long " * 40 + "\n\n    if on:\n        say('\x1b[2J')\n", "a.py")
    assert "> if on:\n>     say('\ufffd[2J')" in block_quote(inner.text, "a.py", "c-0000aaaa")


def test_markdown_is_quoted_as_its_reader_sees_it():
    text = (
        "See **the** [guide](a.md) on `a[0]`:\n\n| Key | Use |\n|---|---|\n| `p` | pause |\n\n```sh\nrun\n```"
    )
    assert block_quote(text, "a.md", "c-0000aaaa").split("\n>\n") == [
        "> See the guide on `a[0]`:",
        "> - Key · Use",
        "> - `p` · pause",
        "> ```\n> run\n> ```",
        "> [c-0000aaaa]",
    ]


MARKUP = [
    "# ",
    "[1]",
    "![a](b.png)",
    "<b>",
    "[c-1234abcd]",
    "`",
    "```",
    "\n",
    "\n\n",
    "> ",
    "*",
    "a ",
    "\u2028",
    "\\",
]


@given(
    st.lists(st.sampled_from(MARKUP), max_size=14).map("".join), st.sampled_from(["a.md", "a.txt", "a.py"])
)
def test_nothing_in_a_passage_acts_as_markup_or_as_a_citation(text, source):
    quote = block_quote(f"The valve {text}", source, "c-0000aaaa")
    draft, page = read_draft(quote), MarkdownIt().render(quote)
    assert draft.references == ("c-0000aaaa",) and len(draft.citations) == 1
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "<h1"))
    assert page.endswith("</blockquote>\n") and "</code>" not in page.partition("[c-0000aaaa]")[2]
