"""Comments on a change that are not sent yet.

They are the user's and not the run's: looking at a run writes nothing into it, and a run's folder that
came from elsewhere cannot put words into the user's mouth.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from flowboard.config.known_keys import known_keys
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.domain.value import Value
from flowboard.files import make_folders, write_atomically
from flowboard.i18n import mark
from flowboard.locations import comments_folder


class Comment(Value):
    path: str
    digest: str  # of the file's diff as it was seen
    first: int  # indexes among the lines of that diff
    last: int
    old: tuple[int, int] | None  # the first and the last line number before the change
    new: tuple[int, int] | None
    quote: tuple[str, ...]
    writer: str  # the node that changed the file last
    text: str = ""

    @property
    def anchor(self) -> tuple[str, str, int]:
        """It is shown under its last line, which has room for one comment."""
        return self.path, self.digest, self.last


_COMMENTS = TypeAdapter(list[Comment])


class Drafts:
    """Those on one attempt's change or, with no node, on the run's. Each edit starts from the file,
    since the same change may be open in another terminal."""

    def __init__(self, state: RunState, node: str = "", attempt: int = 0) -> None:
        # Not by the run's path, so that they are still found when its folder has moved.
        subject = os.fsencode(f"{state.id} {state.start.at} {node} {attempt}")
        self.path: Path = comments_folder() / f"{hashlib.sha256(subject).hexdigest()[:24]}.json"

    def read(self) -> list[Comment]:
        try:
            return _COMMENTS.validate_json(self.path.read_bytes(), extra="ignore")
        except (FileNotFoundError, NotADirectoryError):
            return []
        except ValidationError:
            problem = mark("these comments cannot be read. Remove the file.")
            raise InputError(problem, file=self.path) from None

    def put(self, comment: Comment) -> None:
        others = [each for each in self.read() if each.anchor != comment.anchor]
        self._write([*others, comment.model_copy(update={"text": known_keys().text(comment.text)})])

    def remove(self, comments: Iterable[Comment]) -> None:
        gone = list(comments)
        if gone:
            self._write([each for each in self.read() if each not in gone])

    def _write(self, comments: list[Comment]) -> None:
        if not comments:
            self.path.unlink(missing_ok=True)
            return
        make_folders(self.path.parent, mode=0o700)
        write_atomically(self.path, _COMMENTS.dump_json(comments))
