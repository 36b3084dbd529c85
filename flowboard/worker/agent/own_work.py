"""Where a node's own work begins, in a conversation that it has inherited from another."""

from flowboard.domain.transcript import Entry, Note

NEW_TASK = {"new_task": True}  # the data of the note that marks the place


def own_entries(entries: list[Entry]) -> list[Entry]:
    """A test that ran for an earlier task says nothing of this one."""
    for index in range(len(entries) - 1, -1, -1):
        entry = entries[index]
        if isinstance(entry, Note) and entry.data == NEW_TASK:
            return entries[index + 1 :]
    return entries
