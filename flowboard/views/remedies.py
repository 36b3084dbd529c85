"""An error as a screen shows it: a key in place of each shell command, and a field in place of each flag.

Many errors are made far from any screen, and some are stored in a run. Commands and flags keep their names
in every language and release, so they are what is looked for. A command stands in a sentence of its own.
"""

import re

from flowboard.i18n import mark, tr, translated

_CHOOSE_MODEL = mark("To choose a model, press m on home, or s for a guided set-up.")
_KEYS = {
    "flowboard trust --run": mark("To see what the run would do, and agree, open it and press r."),
    "flowboard trust": mark("To review what the project asks for, press T on Models or Roles, or t on home."),
    "flowboard models modelset": mark("To define it, press 3 and then n on Models."),
    "flowboard models profile": mark("To make one, press 2 and then n on Models."),
    "flowboard models roleedit": mark("Pick another name, or press e on that role to change it."),
    "flowboard models rolecopy": mark("Press c on the role for a copy that you can change."),
    "flowboard models set": mark("To set one, press t on the role, on Models."),
    "flowboard models use agent": mark("To use a coding agent, press a on a role, on Models."),
    "flowboard models": _CHOOSE_MODEL,
    "flowboard doctor": _CHOOSE_MODEL,
    "flowboard graphs": mark("w on home lists the saved graphs."),
    "flowboard stop": mark("To stop it, open it and press s."),
    "--setup CMD": mark("To set another command, choose this item in the inbox."),
    "with --here": mark("To go on in the new place, open the run there and press r."),
    "flowboard fork": mark("Press F to fork the run."),
    "--redo NODE": mark("To do a node again, select it before you press F."),
    "--model PROVIDER/ID": _CHOOSE_MODEL,
}
_FIELDS = {
    "--allow write": mark("edit files"),
    "--allow shell": mark("run shell commands"),
    "--max-cost": mark("Cost cap, $"),
    "--max-tokens": mark("Token cap"),
    "--max-minutes": mark("Minutes cap"),
    "--sources PATH": mark("Folder"),
    "--sources": mark("Folder"),
}
_TEST_MODEL = mark("To test a model, press c on Models.")
_ASIDE = re.compile(r" ?[(（]flowboard (doctor|models)[^()（）]*[)）]")
_AFTER_SENTENCE = re.compile(r"(?<=[.?] )|(?<=[。？\n])")
# Not `flowboard stop … --force`: no key kills an engine.
_COMMAND = re.compile(rf"(?<![\w/-])({'|'.join(map(re.escape, _KEYS))})(?![a-z-])(?!.* --force)", re.A)
_FLAG = re.compile(rf"({'|'.join(map(re.escape, _FIELDS))})(?![a-z,-]*[a-z])")


def on_screen(error: str) -> str:
    """In the person's language."""
    kept: list[str] = []
    keys: dict[str, None] = {}
    text, asides = _ASIDE.subn("", translated(error))
    if asides:
        keys[translated(_TEST_MODEL)] = None
    for sentence in _AFTER_SENTENCE.split(text):
        found = _COMMAND.search(sentence)
        if found and kept:  # the first sentence is the cause
            keys[translated(_KEYS[found[1]])] = None
        else:
            kept.append(_FLAG.sub(_field_name, sentence))
    text = "".join(kept)
    return " ".join([text.rstrip(), *keys]) if keys else text


def _field_name(flag: re.Match[str]) -> str:
    return tr("'{field}'", field=_FIELDS[flag[1]])
