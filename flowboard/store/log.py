"""Reading `events.jsonl`: parsing its lines, and following it as it grows."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from flowboard.config.known_keys import watch_keys_of
from flowboard.domain.apply import apply, begin
from flowboard.domain.errors import InputError
from flowboard.domain.events import FORMAT, NEWEST_FORMAT, Event, RunContinued, RunStarted
from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.store.codec import without_keys
from flowboard.store.lines import whole_lines
from flowboard.store.links import refuse_links

REPAIR_ADVICE = "Restore the file from a copy, or cut it off before this line to keep the run up to there."
_UPGRADE_ADVICE = "a newer flowboard wrote this run. Upgrade to open it."
# The form of event types and enumerated values. Anything else in their place is damage.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.:-]{0,63}")


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def parse_event(line: bytes, number: int, path: Path) -> Event:
    """Parse line `number` of the log. Fields that a later release has added are ignored, at any depth."""
    try:
        record = json.loads(line)
        if number == 1 and record.get("format", FORMAT) > NEWEST_FORMAT:
            raise InputError(_UPGRADE_ADVICE, file=path, line=1)
        event = _events().validate_python(record, extra="ignore")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        message = f"this line is damaged: it is not an event. {REPAIR_ADVICE}"
        if isinstance(error, ValidationError):
            unknown = _unknown_value(error) or _unknown_form(record)
            if unknown:
                message = f"{_UPGRADE_ADVICE} This version does not know '{unknown}'."
        raise InputError(message, file=path, line=number) from error
    if event.seq != number or isinstance(event, RunStarted) != (number == 1):
        raise InputError(f"event {event.seq} is out of order. {REPAIR_ADVICE}", file=path, line=number)
    if isinstance(event, RunStarted | RunContinued) and event.snapshot:
        watch_keys_of(event.snapshot)
    return without_keys(event, line)  # an earlier release stored keys


def _unknown_value(error: ValidationError) -> str | None:
    """The event type or enumerated value that validation did not know, if there is one."""
    for problem in error.errors():
        if problem["type"] == "union_tag_invalid":
            value = problem["input"].get("type")
        elif problem["type"] == "unknown_form":
            value = problem["ctx"]["name"]
        elif problem["type"] == "literal_error":
            value = problem["input"]
        else:
            continue
        if _is_name(value):
            return str(value)
    return None


def _unknown_form(record: Json) -> str | None:
    """An unknown field that stands in place of a required one, as in a new form of `when`.

    Only nested objects count, because an event's own required fields never change.
    """
    try:
        _events().validate_python(record)
    except ValidationError as error:
        nested = [problem for problem in error.errors() if len(problem["loc"]) > 2]
        incomplete = {problem["loc"][:-1] for problem in nested if problem["type"] == "missing"}
        for problem in nested:
            parent, name = problem["loc"][:-1], problem["loc"][-1]
            if problem["type"] == "extra_forbidden" and parent in incomplete and _is_name(name):
                return str(name)
    return None


def _is_name(value: object) -> bool:
    return isinstance(value, str) and _NAME.fullmatch(value) is not None


def apply_stored(state: RunState, event: Event, path: Path) -> None:
    """`apply` for an event from disk, which someone may have edited."""
    position = state.seq, state.at
    try:
        apply(state, event)
    except (LookupError, AssertionError) as error:
        state.seq, state.at = position
        message = f"this event does not follow from those before it. {REPAIR_ADVICE}"
        raise InputError(message, file=path, line=event.seq) from error


class LogFollower:
    """A run's state, kept up to date with its log. It never writes."""

    def __init__(self, path: Path, converted: Iterable[Event] | None = None) -> None:
        """`converted` holds all the events of a log in another format. The file is then not read."""
        self.path = path
        self.offset = 0  # where the complete lines read so far end
        self._reads_file = converted is None
        self._backlog: deque[bytes | Event] = deque(converted or ())
        self._error: InputError | None = None
        if self._reads_file:
            refuse_links(path.parent)
        self.read()
        if not self._backlog:
            raise InputError("the log is empty, so the run never started. Delete its folder.", file=path)
        first = self._parse(self._backlog.popleft(), 1)
        assert isinstance(first, RunStarted)
        self.state = begin(first)

    @property
    def backlog(self) -> int:
        """The number of events that are read but not yet applied."""
        return len(self._backlog)

    def read(self) -> None:
        """Add the log's new lines to the backlog. This is the only I/O, and may run in a thread."""
        if self._reads_file:
            lines, self.offset = whole_lines(self.path, self.offset)
            self._backlog.extend(lines)

    def apply_backlog(self) -> Iterator[Event]:
        """Apply each event of the backlog, and yield it. It is safe to stop early and call again.

        A line that cannot be applied raises the same InputError on every call, and is never skipped.
        """
        if self._error:
            raise self._error.with_traceback(None)
        while self._backlog:
            try:
                event = self._parse(self._backlog[0], self.state.seq + 1)
                apply_stored(self.state, event, self.path)
            except InputError as error:
                self._error = error
                raise
            self._backlog.popleft()
            yield event

    def advance(self) -> Iterator[Event]:
        """Read the log, then apply and yield each new event."""
        self.read()
        yield from self.apply_backlog()

    def catch_up(self) -> RunState:
        for _ in self.advance():
            pass
        return self.state

    def _parse(self, entry: bytes | Event, number: int) -> Event:
        if isinstance(entry, bytes):
            return parse_event(entry, number, self.path)
        return entry


def load_state(path: Path) -> RunState:
    return LogFollower(path).catch_up()
