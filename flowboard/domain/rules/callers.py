"""Where a caller differs from the supervisor: it starts graphs, and pauses, resumes and stops its runs."""

from collections.abc import Sequence

from flowboard.domain import commands as cmd
from flowboard.domain.graph.spec import DEFAULT_LIMITS, Limits, NodeSpec
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.errors import Refused
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.snapshot import Snapshot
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


def within_role_limits(nodes: Sequence[NodeSpec], snapshot: Snapshot) -> tuple[NodeSpec, ...]:
    """A graph that was written for a person may raise a role's limits. For a caller they are the role's."""
    return tuple(_within_role_limits(spec, snapshot) for spec in nodes)


def _within_role_limits(spec: NodeSpec, snapshot: Snapshot) -> NodeSpec:
    update: dict[str, object] = {}
    if spec.limits and spec.role in snapshot.roles:
        most = snapshot.roles[spec.role].limits.over(DEFAULT_LIMITS)
        asked = spec.limits.model_dump(exclude_none=True)
        update["limits"] = Limits(**{name: min(value, getattr(most, name)) for name, value in asked.items()})
    if spec.nodes:
        update["nodes"] = within_role_limits(spec.nodes, snapshot)
    if spec.used:
        update["used"] = spec.used.model_copy(update={"nodes": within_role_limits(spec.used.nodes, snapshot)})
    return spec.model_copy(update=update)
