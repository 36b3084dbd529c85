"""The arguments that many commands take."""

from typing import Annotated

import typer

from flowboard.cli import completion

RunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]",
        help="An id or a unique prefix. Default: the newest run.",
        autocompletion=completion.runs,
    ),
]
NamedRun = Annotated[
    str, typer.Argument(metavar="RUN", help="An id or a unique prefix.", autocompletion=completion.runs)
]
NodeArgument = Annotated[str, typer.Argument(metavar="NODE", autocompletion=completion.nodes)]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
