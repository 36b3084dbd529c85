"""What the supervisor and the writers are told about changing files. Other agents get none of it."""

from flowboard.domain.rules.capabilities import CHANGING_TOOLS, WRITE_TOOLS
from flowboard.worker.agent.project_overview import likely_test_commands, listing
from flowboard.worker.context import Context
from flowboard.worker.git.client import find_repository
from flowboard.worker.tools.access import Access

_COPIES = (
    "A node that edits works in its own copy of the project, with the changes accepted before it started. "
    "Accepting its result {applying}. Until then only its diff shows the change, and your reading tools if "
    "you give them `node`. Judge the diff, not the report. Changes to the same lines make a merge conflict: "
    "`retry` the one that was not applied."
)
_IN_PLACE = (
    "This project is not in git, so nodes change its files directly, one at a time. There is no diff: "
    "read the files before you accept. Rejecting a result does not take its edits back."
)
_ONE_WRITER = "One `worker` makes a change together with its tests. Add several only for separate parts."
_WITH_TESTS = (
    "Give each worker `accept: {run: COMMAND, review: reviewer}`, where COMMAND runs the project's tests. "
    "It is told the command. A failure goes back to it without you, and a pass is accepted. To judge it "
    "yourself, put `then: supervisor` in place of the review, or after it if the change is risky. A check "
    "runs with the changes accepted so far. Only if you judge several changes yourself, end with a command "
    "node that needs them all and runs all the tests, with `accept: {then: auto}`."
)
_WITHOUT_TESTS = (
    "No command can run here (that needs --allow shell), so nothing is tested: say so in your summary. "
    "Judge each diff yourself, or give the worker `accept: {review: reviewer}`."
)
_OWN_COPY = (
    "You work in your own copy of the project. Once your result is accepted, your change is {applying}. "
    "Do not commit, stash or switch branches. If another agent has changed the same lines, your work comes "
    "back to you with the conflict."
)
_NO_COPY = "You change the project's own files, and nothing takes an edit back."
_CANNOT_WRITE = (
    "This run was started without --allow write, so you have no tool that writes files. If the task needs a "
    "change, describe it, and say first that it was not made."
)
_ONLY_COMMANDS = "This run was started without --allow write, so you have no `write` or `edit` tool."


def uses_copies(context: Context) -> bool:
    """Whether the run has writers, and each works in a copy of the project."""
    return _may_change_files(context) and context.resources.shared(find_repository) is not None


def supervisor_notes(context: Context) -> str:
    """They come before the briefing, because they are the same in every round. Blocking."""
    if not _may_change_files(context):
        return ""
    contract, branch = context.job.contract, context.resources.settings.branch
    applying = "applies its change to the person's files"
    if branch:
        applying = f"commits its change on the branch `{branch}`, and leaves the person's checkout alone"
    lines = ["# Changing files", _COPIES.format(applying=applying) if uses_copies(context) else _IN_PLACE]
    if "add_nodes" not in contract.tools:
        return "\n".join(lines)
    can_run = "shell" in contract.allow
    lines += [_ONE_WRITER, _WITH_TESTS if can_run else _WITHOUT_TESTS]
    has_planned = bool(context.job.shown)
    return _joined("\n".join(lines), _overview(context, tests=can_run, files=not has_planned))


def writer_notes(context: Context) -> str:
    """For any node's first prompt; empty unless its role can write. Blocking."""
    contract, branch = context.job.contract, context.resources.settings.branch
    writes = any(tool in CHANGING_TOOLS for tool in contract.tools)
    lines = []
    if _lacks_write_grant(context):
        lines.append(_ONLY_COMMANDS if writes else _CANNOT_WRITE)
    if writes and uses_copies(context):
        applying = f"committed on the branch `{branch}`" if branch else "applied to the project"
        lines.append(_OWN_COPY.format(applying=applying))
    elif writes:
        lines.append(_NO_COPY)
    if not lines:
        return ""
    overview = _overview(context, tests="bash" in contract.tools, files=True) if writes else ""
    return _joined("\n".join(["# Changing files", *lines]), overview)


def _may_change_files(context: Context) -> bool:
    return bool({"write", "shell"} & set(context.job.contract.allow))


def _lacks_write_grant(context: Context) -> bool:
    contract = context.job.contract
    role = context.resources.snapshot.roles.get(contract.role or "")
    if role is None or contract.reviews or not contract.tools or "write" in contract.allow:
        return False
    return any(tool in WRITE_TOOLS for tool in role.tools)


def _overview(context: Context, *, tests: bool, files: bool) -> str:
    access = Access(context)
    lines = []
    commands = likely_test_commands(access, context.resources.project) if tests else []
    if commands:
        lines.append(
            f"Its files suggest this for its tests: {' and '.join(f'`{each}`' for each in commands)}."
        )
    # An agent without these tools is not meant to see the names of files.
    if files and {"ls", "find", "bash"} & set(context.job.contract.tools):
        lines.append(listing(access))
    return "\n".join(["# The project", *lines]) if lines else ""


def _joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))
