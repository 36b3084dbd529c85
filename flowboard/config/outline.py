"""Reading `--outline FILE` and `--length`, which shape a research report."""

import re
from pathlib import Path

from flowboard.config.parsing.yaml_text import read_text, unix_lines
from flowboard.domain.draft_check import Heading
from flowboard.domain.errors import InputError
from flowboard.domain.words import one_line

LENGTHS = {"short": 300, "medium": 800, "long": 2_000}
_LENGTH_RANGE = range(50, 20_001)
_MAX_BYTES = 32 * 1024
_MAX_HEADINGS = 100
_MAX_TITLE = 200  # characters
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:[ -].*\n)*)+---\n")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_BULLET = re.compile(r"(?:[-*+•·]\s+)?(?:\[[ xX]\]\s+)?")


def read_length(value: int | str) -> int:
    """In words, from a number or a name."""
    text = str(value).strip().casefold().replace(",", "")
    if text in LENGTHS:
        return LENGTHS[text]
    if not re.fullmatch(r"\d{1,9}", text) or int(text) not in _LENGTH_RANGE:
        raise InputError(
            f"--length must be short, medium, long or a number of words from {_LENGTH_RANGE[0]} to "
            f"{_LENGTH_RANGE[-1]:,}, not '{one_line(str(value), 40)}'. A Chinese character counts as a word."
        )
    return int(text)


def read_outline(path: Path) -> tuple[Heading, ...]:
    """Markdown headings, with any other text as notes on them. In a file with none, each line is one."""
    if path.exists() and not path.is_file():
        raise InputError("an outline is a text file with one heading a line. Check --outline.", file=path)
    text = unix_lines(read_text(path, _MAX_BYTES))
    if "\0" in text:
        raise InputError("this is not UTF-8 text. Save the outline again as UTF-8.", file=path)
    for hidden in (_FRONT_MATTER, _COMMENT):
        text = hidden.sub(lambda found: "\n" * found[0].count("\n"), text)
    by_line = _markdown_headings(text) or _plain_headings(text)
    if not by_line:
        raise InputError("the outline has no headings. Write one on each line.", file=path)
    for count, (line, heading) in enumerate(by_line.items(), 1):
        if count > _MAX_HEADINGS:
            raise InputError(
                f"an outline has {_MAX_HEADINGS} headings at most. Shorten it.", file=path, line=line
            )
        if len(heading.title) > _MAX_TITLE:
            message = (
                f"a heading has {_MAX_TITLE} characters at most. To add notes, begin the headings with #."
            )
            raise InputError(message, file=path, line=line)
    return tuple(by_line.values())


def _markdown_headings(text: str) -> dict[int, Heading]:
    from markdown_it import MarkdownIt

    text = re.sub(r"(?m)^(#{1,6})(?=[^\s#])", r"\1 ", text)  # Chinese is often typed with no space there
    tokens = MarkdownIt("commonmark", {"html": False}).parse(text)
    found = [
        (token.map, int(token.tag[1]), one_line(tokens[index + 1].content))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and tokens[index + 1].content.strip()
    ]
    lines = text.split("\n")
    headings: dict[int, Heading] = {}
    ends = [*(span[0] for span, _, _ in found[1:]), len(lines)]
    for (span, level, title), end in zip(found, ends, strict=False):
        preface = [] if headings else lines[: span[0]]
        notes = one_line(" ".join([*preface, *lines[span[1] : end]]))
        headings[span[0] + 1] = Heading(title=title, level=level, notes=notes)
    if [heading.level for heading in headings.values()] == [1]:
        ((line, only),) = headings.items()
        rest = "\n" * found[0][0][1] + "\n".join(lines[found[0][0][1] :])
        if not re.search(r"[.。]\s*$", rest, re.MULTILINE):  # a title over a list of sections, not over notes
            return {line: only.model_copy(update={"notes": ""})} | _plain_headings(rest)
    return headings


def _plain_headings(text: str) -> dict[int, Heading]:
    """An indented line is a heading of a lower level."""
    lines = {
        n: line for n, line in enumerate(text.expandtabs(4).split("\n"), 1) if any(map(str.isalnum, line))
    }
    indents = sorted({len(line) - len(line.lstrip()) for line in lines.values()})
    return {
        number: Heading(
            title=one_line(_BULLET.sub("", line.strip(), count=1)),
            level=min(6, 2 + indents.index(len(line) - len(line.lstrip()))),
        )
        for number, line in lines.items()
    }
