"""A loop ends on the word of one member, which must not be given while another still changes the files."""

from collections.abc import Iterator, Mapping

from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec, all_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.capabilities import CHANGING_TOOLS, tools_of
from flowboard.domain.state import RunState


def order_problems(state: RunState, spec: NodeSpec, *, by_person: bool) -> Iterator[tuple[str, Message]]:
    """Each with the key that is wrong. A writer that waits for `until`'s member is its author's choice."""
    members = {member.id: member for member in spec.members}
    if spec.repeat is None or spec.repeat.until.node not in members:
        return
    subject = spec.repeat.until.node
    before = _waits_for(members, subject)
    for member in spec.members:
        if member.id in before or not any(_writes(state, each, by_person) for each in all_specs([member])):
            continue
        if subject not in _waits_for(members, member.id):
            yield "repeat", Message.of("until_races_writer", node=subject, writer=member.id)


def _waits_for(members: Mapping[str, NodeSpec], name: str) -> set[str]:
    """That member, and those that it waits for however indirectly."""
    found, queue = {name}, [name]
    for each in queue:
        new = (members.keys() & members[each].dependencies) - found
        found |= new
        queue += new
    return found


def _writes(state: RunState, spec: NodeSpec, by_person: bool) -> bool:
    role = state.start.snapshot.roles.get(spec.role or "")
    if role is None:
        return False
    try:
        tools = tools_of(spec, role, state.settings, by_person=by_person)
    except InputError:
        return False  # reported against that node
    return any(tool in CHANGING_TOOLS for tool in tools)
