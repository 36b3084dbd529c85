"""The commands that work on every screen, and how a line is read as one of them."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from flowboard.i18n import mark
from flowboard.screens.commands import config, workflow
from flowboard.screens.commands.host import Host
from flowboard.screens.keyboard.input_method import plain_text

RUN, JSON = "[RUN]", "JSON"


class Command(NamedTuple):
    name: str  # its slash is optional
    argument: str  # as it is shown; empty if it takes none
    help: str
    run: Callable[[Host, str], Awaitable[None]]
    only_looks: bool = False
    template: str = ""  # what Tab offers for the argument


def _edit(verb: str, about: str, fields: str) -> Command:
    template = f'{{"scope":"project",{fields}}}'
    return Command(f"/graph-models {verb}", JSON, about, partial(config.change, verb), template=template)


_MODEL_FIELDS = (
    '"provider":"graph-","id":"","name":"","api":"openai-completions","baseUrl":"","input":["text"],'
    '"contextWindow":128000,"maxTokens":8192,"reasoning":false,'
    '"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0},"auth":{"type":"env","variable":""}'
)
_SWARM = mark("Start a run that a supervisor plans")
COMMANDS = (
    Command("models", "", mark("Open Models"), config.show_models, only_looks=True),
    Command("roles", "", mark("Open Roles"), config.show_roles, only_looks=True),
    Command("runs", "", mark("Go to the list of runs"), workflow.show_runs, only_looks=True),
    Command("/swarm", mark("GOAL"), _SWARM, workflow.swarm),
    Command("/deep-research", mark("QUESTION"), mark("Research a question"), workflow.research),
    Command("/workflow status", RUN, mark("Show how the run stands"), workflow.status, only_looks=True),
    Command("/workflow board", RUN, mark("Open the run's board"), workflow.board, only_looks=True),
    Command("/workflow quality", RUN, mark("Show its quality checks"), workflow.quality, only_looks=True),
    Command("/workflow run", mark("GOAL"), _SWARM, workflow.swarm),
    Command("/workflow pause", RUN, mark("Start no more nodes"), partial(workflow.steer, "pause")),
    Command("/workflow resume", RUN, mark("Resume the run"), partial(workflow.steer, "resume")),
    Command("/workflow stop", RUN, mark("Stop the run permanently"), partial(workflow.steer, "stop")),
    Command("/graph-models", "", mark("Choose what to see or change"), config.menu, only_looks=True),
    Command("/graph-models list", "", mark("List each role's models"), config.listing, only_looks=True),
    _edit("set", mark("Set a role's model"), '"role":"","value":{"model":""}'),
    _edit("profile", mark("Create or replace a profile"), '"name":"","value":{"model":""}'),
    _edit("useprofile", mark("Put a role on a profile"), '"role":"","profile":""'),
    _edit("profiledelete", mark("Delete a profile"), '"name":""'),
    _edit("modelset", mark("Create or change a custom model"), f'"value":{{{_MODEL_FIELDS}}}'),
    _edit("modeldelete", mark("Delete a custom model"), '"provider":"","id":""'),
    _edit("rolecreate", mark("Create a role"), '"name":"","description":"","prompt":""'),
    _edit("roleedit", mark("Change fields of a role"), '"name":"","value":{"prompt":""}'),
    _edit("rolecopy", mark("Copy a role"), '"name":"","to":""'),
    _edit("roledelete", mark("Delete a role's file"), '"name":""'),
    Command("themes", "", mark("Choose another theme"), config.choose_theme, only_looks=True),
)


def folded(text: str) -> str:
    """A name as it is compared: in any case and width, with or without its slash."""
    return " ".join(plain_text(text).casefold().replace("_", "-").split()).lstrip(":/")


def parse(line: str) -> tuple[Command, str] | None:
    """The command with the longest name that starts the line, and the rest exactly as it was typed."""
    for command in sorted(COMMANDS, key=lambda each: -len(each.name)):
        name = r"\s+".join(command.name.lstrip("/").split()).replace(r"graph-models\s", r"(graph-)?models\s")
        match = re.match(rf"[\s:/]*{name}(?![\w-])", plain_text(line), re.IGNORECASE | re.ASCII)
        if match is None:
            continue
        argument = line[match.end() :].strip()
        if command.argument or not argument:
            return command, argument
    return None
