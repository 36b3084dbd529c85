"""The API's errors. Each is an InputError."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flowboard.api.values import Action, action_of
from flowboard.domain.commands import Refusal
from flowboard.domain.errors import InputError

MERGE_CONFLICT = "merge_conflict"


class RefusedError(InputError):
    """A command did not take effect. `code` and `params` say why, and `action` what to do instead."""

    def __init__(
        self,
        message: str,
        code: str = "other",
        params: Mapping[str, Any] | None = None,
        action: Action | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.params = dict(params or {})
        self.action = action


class NothingToReviewError(InputError):
    """`review` found no change that it could review. `left_out` says, by path, why any was skipped."""

    def __init__(self, message: str, left_out: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.left_out = dict(left_out or {})


class UnknownNodeError(InputError, KeyError):
    """Also a KeyError, so that `run.nodes` behaves as any mapping does."""

    def __str__(self) -> str:
        return self.message  # KeyError would put it in quotes


def _marked_reason(refusal: Refusal) -> str:
    """The engine's own sentence, or this release's words for it where they are the same."""
    words = refusal.words_for("terminal")
    return words if words == refusal.reason else refusal.reason


def refused(refusal: Refusal) -> RefusedError:
    action = action_of(refusal.action) if refusal.action else None
    return RefusedError(_marked_reason(refusal), refusal.code, refusal.params, action)


@contextmanager
def file_errors() -> Iterator[None]:
    """Report a file that cannot be read or written as bad input."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename:
            raise InputError(str(error.strerror), file=error.filename) from error
        raise InputError(str(error)) from error
