"""Comments on the lines of a change, and the feedback that a writer gets from them."""

from collections.abc import Sequence

from flowboard.store.comments import Comment
from flowboard.views.diff.characters import visible
from flowboard.views.diff.patch import ChangedFile, DiffLine

WHOLE_FILE = -1  # in place of a line's index
_QUOTED_LINES = 20
_QUOTED_CHARACTERS = 300  # of each line
_HOW_TO_READ = (
    "Each comment names a file and lines, and quotes them from the diff after `>`: "
    "`+` was added, `-` was removed, and the rest is unchanged. Deal with every comment."
)
_OUTDATED = " (the file has changed since this was written, so go by the quote)"


def comment_on(file: ChangedFile, first: int, last: int, writer: str) -> Comment:
    """With no text yet. It is on the whole file if these lines hold no code."""
    indexes = [index for index in range(max(first, 0), last + 1) if file.lines[index].is_code]
    lines = [file.lines[index] for index in indexes]
    return Comment(
        path=file.path,
        digest=file.digest,
        first=indexes[0] if indexes else WHOLE_FILE,
        last=indexes[-1] if indexes else WHOLE_FILE,
        old=_span([line.old for line in lines]),
        new=_span([line.new for line in lines]),
        quote=_quote(lines),
        writer=writer,
    )


def _span(numbers: list[int]) -> tuple[int, int] | None:
    present = [number for number in numbers if number]
    return (present[0], present[-1]) if present else None


def _quote(lines: Sequence[DiffLine]) -> tuple[str, ...]:
    if len(lines) > _QUOTED_LINES:
        half = _QUOTED_LINES // 2
        return (*_quote(lines[:half]), f"[{len(lines) - 2 * half} lines not quoted]", *_quote(lines[-half:]))
    quoted = []
    for line in lines:
        text = line.text.removesuffix("\r")
        cut = len(text) - _QUOTED_CHARACTERS
        more = f" [{cut} more characters]" if cut > 0 else ""
        quoted.append(line.sign + visible(text[:_QUOTED_CHARACTERS]) + more)
    return tuple(quoted)


def numbers_of(comment: Comment) -> str:
    """`12` or `12-14`, in the new file unless all the lines were removed. Empty for a whole file."""
    span = comment.new or comment.old
    if span is None:
        return ""
    return str(span[0]) if span[0] == span[1] else f"{span[0]}-{span[1]}"


def is_outdated(comment: Comment, files: Sequence[ChangedFile]) -> bool:
    return not any(file.path == comment.path and file.digest == comment.digest for file in files)


def feedback_from(comments: Sequence[Comment], outdated: Sequence[Comment] = ()) -> str:
    """For a model, so always in English."""
    if not comments:
        return ""
    parts = [f"The user read the diff and commented on it. {_HOW_TO_READ}"]
    for number, comment in enumerate(sorted(comments, key=lambda each: (each.path, each.first)), 1):
        heading = f"Comment {number}, on {_place(comment)}{_OUTDATED if comment in outdated else ''}:"
        parts.append("\n".join([heading, *(f"> {line}" for line in comment.quote), comment.text]))
    return "\n\n".join(parts)


def _place(comment: Comment) -> str:
    path, numbers = visible(comment.path), numbers_of(comment)
    if not numbers:
        return f"{path} as a whole"
    lines = f"lines {numbers}" if "-" in numbers else f"line {numbers}"
    return f"{path}, {lines}" if comment.new else f"{path}, removed {lines} of the old file"
