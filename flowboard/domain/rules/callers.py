"""What a caller may do besides a supervisor's commands: pause, resume and stop the runs that it started."""

from flowboard.domain import commands as cmd
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.errors import Refused
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.state import RunState

RUN_CONTROLS = (cmd.Pause, cmd.Resume, cmd.Stop)
# Going on from any other pause passes a cap or takes a decision.
_RESUMABLE = ("asked", "waiting", "provider", "reinstall")


def check_caller(state: RunState, command: cmd.Command) -> None:
    if state.start.caller is None:
        raise Refused(Message.of("run_is_the_persons"))
    if state.follow_ups:  # which may have added grants that the caller does not have
        raise Refused(Message.of("followed_up_by_person"))
    if command.by != "supervisor":
        raise Refused(Message.of("person_only"))
    if state.held_by_person:
        raise Refused(Message.of("paused_by_person"))
    if isinstance(command, cmd.Resume):
        if command != cmd.Resume(by="supervisor", from_caller=True):  # it brings limits, a setup or a place
            raise Refused(Message.of("person_only"))
        if state.status == "paused" and not caller_may_resume(state):
            raise Refused(Message.of("resume_is_for_person", pause=status_message(state)))


def caller_may_resume(state: RunState) -> bool:
    """Of a paused run."""
    return state.start.caller is not None and state.cause in _RESUMABLE and not state.held_by_person
