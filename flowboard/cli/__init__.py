"""The command line. Each module imports late, so that `--help` and `status` stay quick."""

import os
import sys

from flowboard.cli.ascii_locale import restart_in_utf8
from flowboard.cli.common import BAD_INPUT, FAILED, NEEDS_PERSON, warn
from flowboard.cli.fast_path import shortcut
from flowboard.domain.errors import InputError, RunLostError
from flowboard.gc_tuning import collect_less_often


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        restart_in_utf8()
    collect_less_often()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if command := shortcut(arguments):
            command()
        else:
            from flowboard.cli.parser import command_line

            command_line()(arguments, prog_name="flowboard")
    except RunLostError as error:
        warn("flowboard: " + str(error))
        sys.exit(NEEDS_PERSON if error.code == "run_moved" else FAILED)
    except InputError as error:
        warn("flowboard: " + str(error))
        sys.exit(BAD_INPUT)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        warn(f"flowboard: {error.filename}: {error.strerror}" if error.filename else f"flowboard: {error}")
        sys.exit(BAD_INPUT)
