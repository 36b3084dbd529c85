"""The `bash` tool."""

from pydantic import BaseModel, Field

from flowboard.domain.job import Shell
from flowboard.domain.result import Fact
from flowboard.worker.context import Context
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.tools.base import Output, tool


class BashArguments(BaseModel):
    command: str = Field(min_length=1)
    timeout: float | None = Field(None, gt=0, le=1e6, description="In seconds")


@tool("bash", BashArguments)
async def bash(context: Context, arguments: BashArguments) -> Output:
    """Run a shell command in the working folder, and get the end of its output.

    Only that folder can be changed, but not its .git, and there is no network unless the run allows it.
    Each call starts a new shell: background processes and files in /tmp do not outlast it.
    A copy of the project has its .venv and node_modules. Other ignored files are in "$FLOWBOARD_PROJECT".
    """
    output = Capture()
    async with prepare_launch(
        context.resources, Shell(command=arguments.command), context.workspace, context
    ) as launch:
        code = await run_process(launch, output, seconds=arguments.timeout)
    text = output.text.rstrip("\n") or "(no output)"
    if code is None:
        text += f"\n\n[Stopped after {arguments.timeout:g} seconds]"
    elif code != 0:
        text += f"\n\n[Exit code {code}]"
    fact = Fact(kind="ran", subject=arguments.command, detail="timed out" if code is None else str(code))
    return Output(text, error=code != 0, facts=(fact,))


TOOLS = (bash,)
