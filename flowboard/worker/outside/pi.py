"""Pi ignores the MCP servers of `session/new`. An extension gives it ours, with no edit of its files."""

import json
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from flowboard.worker.outside.tool_server import SERVER_NAME

_PROGRAM_VARIABLE = "PI_ACP_PI_COMMAND"  # what the adapter starts; it takes no arguments


def variables_for_pi(
    folder: Path, tool_command: Sequence[str], inherited: Mapping[str, str]
) -> dict[str, str]:
    server = {"command": tool_command[0], "args": list(tool_command[1:]), "exposure": "direct"}
    extension, program = folder / "flowboard.js", folder / "pi"
    extension.write_text(
        f"export default (pi) => pi.registerMcpServer({json.dumps(SERVER_NAME)}, {json.dumps(server)});\n"
    )
    command = shlex.join([inherited.get(_PROGRAM_VARIABLE, "pi"), "--extension", str(extension)])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o700)
    return {_PROGRAM_VARIABLE: str(program)}
