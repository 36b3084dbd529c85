"""What a line could become: a command, its argument, or an action of the screen."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flowboard.i18n import tr, translated, using
from flowboard.screens.commands.catalogue import COMMANDS, RUN, Command, folded, parse
from flowboard.screens.keyboard.input_method import plain_text
from flowboard.screens.keys import Action
from flowboard.translations.catalogs import catalog_of

_PREFIX = 1  # the rank of a name that starts with what was typed


class Completion(NamedTuple):
    line: str  # what Tab puts in the field
    shown: str
    help: str
    key: str = ""
    ready: bool = True  # Enter may take it in place of what was typed


def name_of(action: Action[Any]) -> str:
    return action.name.replace("_", "-")


def named_action(line: str, actions: Sequence[Action[Any]]) -> Action[Any] | None:
    name = folded(line).replace(" ", "-")
    if name in ("q", "quit"):
        return next((action for action in actions if "q" in action.keys.split()), None)
    return next((action for action in actions if name_of(action) == name), None)


def completions(line: str, actions: Sequence[Action[Any]], runs: Sequence[str]) -> list[Completion]:
    """Best first. Words match in English and in Chinese, whichever is in use."""
    parsed = parse(line)
    if parsed and parsed[0].argument:
        return list(_arguments(*parsed, runs))
    typed, ranked = folded(line), []
    if not plain_text(line).lstrip().startswith("/"):
        for action in actions:
            about = tr(action.help)
            entry = Completion(name_of(action), name_of(action), about, action.key)
            ranked.append((_rank(typed, name_of(action), _searched(action.help, typed)), entry))
    named = {entry.line for _, entry in ranked}
    for command in (each for each in COMMANDS if each.name not in named):
        entry = _of_command(command)
        ranked.append((_rank(typed, folded(command.name), _searched(command.help, typed)), entry))
    found = [(rank, entry) for rank, entry in ranked if rank is not None]
    if " " in typed and any(rank <= _PREFIX for rank, _ in found):  # its first word is settled
        found = [(rank, entry) for rank, entry in found if rank <= _PREFIX]
    found.sort(key=lambda pair: (pair[0], not pair[1].help.casefold().startswith(typed)))
    return [entry for _, entry in found]


def _searched(help: str, typed: str) -> str:
    """The Chinese catalog is loaded only for words that need it."""
    if typed.isascii():
        return help
    with using(catalog_of("zh")):
        return f"{help} {tr(help)}"


def _rank(typed: str, name: str, about: str) -> int | None:
    if typed == name:
        return 0
    if name.startswith(typed):
        return _PREFIX
    for rank, text in enumerate((name, f"{name} {folded(about)}"), _PREFIX + 1):
        if all(word in text for word in typed.split()):
            return rank
    return None


def _of_command(command: Command) -> Completion:
    line = f"{command.name} " if command.argument else command.name
    shown = line + translated(command.argument)
    return Completion(line, shown, translated(command.help), ready=command.only_looks)


def _arguments(command: Command, argument: str, runs: Sequence[str]) -> Iterator[Completion]:
    usage = _of_command(command)
    if command.template and not argument:
        yield usage._replace(line=usage.line + command.template)
        return
    yield usage._replace(line=usage.line + argument)
    if command.argument == RUN:
        for run in runs:
            if run.startswith(argument) and run != argument:
                yield Completion(usage.line + run, usage.line + run, "")
