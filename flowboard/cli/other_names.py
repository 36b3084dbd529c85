"""The names that the board's command line uses, as commands of the shell."""

import typer

from flowboard.cli import control, inspect, models, quality, runs
from flowboard.cli.start import StartCommand


def register(app: typer.Typer) -> None:
    workflow = typer.Typer(help="Other names for swarm, status, board, quality, pause, resume and stop.")
    workflow.command("run", cls=StartCommand)(runs.swarm)
    for command in (inspect.status, inspect.board, quality.quality, control.pause, runs.resume, control.stop):
        workflow.command()(command)
    app.add_typer(workflow, name="workflow")
    app.command("deep-research", cls=StartCommand, help="Another name for research.")(runs.research)
    app.add_typer(models.commands(), name="graph-models", help="Another name for models.")
