"""What a caller is told of the server: its instructions, and `status` without a run."""

from flowboard.config.freeze import freeze
from flowboard.config.graphs.library import saved_graphs
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.mcp_server import reports
from flowboard.mcp_server.ceiling import Ceiling
from flowboard.mcp_server.runs import CallerRuns
from flowboard.views.text.excerpts import QUOTING_RULE, quoted
from flowboard.views.words import one_line

INSTRUCTIONS = f"""\
flowboard runs graphs of agents and commands in the background, each writer in its own copy of the project. \
You supervise the runs that you start, and the person watches them on a board.
Call status first, for the roles and your limits. Then start_run, and wait in a loop. Read each result that \
waits for you with get_result, and accept, reject or retry it. Accepting writes its change into the project.
What waits for the person is theirs: tell them, and do not use the flowboard command to do it for them.
{QUOTING_RULE}"""
_MOST_ROLES = 30


def server_page(runs: CallerRuns, offset: int) -> str:
    recent = runs.recent()
    rows = []
    for run in recent[offset : offset + reports.ROWS]:
        alive = run.is_alive()
        with run.current.read() as state:
            rows.append(reports.headline(state, alive))
    if len(recent) > offset + len(rows):
        rows.append(f"[More: status with offset {offset + len(rows)}]")
    if offset:
        return "\n".join(rows) or "There are no more runs."
    ceiling, left = runs.ceiling, reports.amounts(runs.allowance().left)
    graphs = [graph.name for graph in saved_graphs(ceiling.project)]
    lines = [
        f"Project: {ceiling.project}",
        f"Granted: {', '.join(ceiling.settings.allow) or 'reading only'}. Left to spend: {left or 'no cap'}.",
        f"Saved graphs: {listed(graphs, reports.ROWS) or 'none'}.",
        *_roles(ceiling),
    ]
    return "\n".join([*lines, *(rows or ["No run is unfinished, or has ended in the last 24 hours."])])


def _roles(ceiling: Ceiling) -> list[str]:
    try:
        model, agent = ceiling.options.get("model"), ceiling.options.get("agent")
        snapshot = freeze(ceiling.project, model=model, agent=agent, web=ceiling.settings.web)
    except InputError as error:
        return ["The configuration cannot be read:", quoted(one_line(str(error), 600))]
    roles = [role for role in snapshot.roles.values() if role.name != SUPERVISOR and not role.problems]
    lines = [quoted(one_line(f"{role.name}: {role.description}", 160)) for role in roles[:_MOST_ROLES]]
    if len(roles) > _MOST_ROLES:
        lines.append(quoted(listed((role.name for role in roles[_MOST_ROLES:]), 100)))
    models = [key for key in snapshot.models if key not in snapshot.unoffered]
    return ["Roles:", *lines, f"Models: {listed(models, reports.ROWS) or 'none is set up'}."]
