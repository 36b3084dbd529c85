"""The catalogue against the source: every code has a template that fits, and every template is used."""

import ast
import re
from functools import cache
from pathlib import Path
from string import Formatter

import pytest

from flowboard.domain.messages import english
from flowboard.domain.messages.actions import KEYS, TOOLS
from flowboard.domain.messages.message import GENERIC
from flowboard.domain.rules.capabilities import SUPERVISOR_TOOLS
from flowboard.screens.board.live import LiveBoard

ROOT = Path(__file__).parents[2]
VARIANTS = {  # advice that words one use of an action
    "retry_any": "retry",
    "retry_review": "retry",
    "fork_redo": "fork",
    "resume_here": "resume",
    "resume_setup": "resume",
    "resume_changes": "resume",
    "show_diff": "show",
    "compare": "show",
    "refuse_all": "reject",
}


@cache
def calls(*names):
    """Each call of these functions in the source, with the name of its file."""
    found = []
    for path in [*(ROOT / "flowboard").rglob("*.py"), *(ROOT / "screens").rglob("*.py")]:
        text = path.read_text(encoding="utf-8")
        if "domain.messages" in text:
            every = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
            found += [(path.name, call) for call in every if ast.unparse(call.func) in names]
    return found


def uses():
    for file, call in calls("Message.of", "sentence"):
        if file == "message.py" and ast.unparse(call) == "sentence(code, **plain)":
            continue
        assert isinstance(call.args[0], ast.Constant), f"{file}:{call.lineno}: the code must be a literal"
        yield call.args[0].value, {keyword.arg for keyword in call.keywords}


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def test_every_code_in_the_source_has_a_template_with_exactly_its_params():
    for code, params in uses():
        assert fields(english.TEMPLATES[code]) | fields(english.TITLES.get(code, "")) == params, code


def test_no_template_is_unused():
    assert {code for code, _ in uses()} == set(english.TEMPLATES)


def test_codes_are_snake_case_and_each_inbox_item_has_a_title():
    assert GENERIC not in english.TEMPLATES
    assert [code for code in english.TEMPLATES if not re.fullmatch(r"[a-z]+(_[a-z]+)*", code)] == []
    assert set(english.TITLES) == {code for code in english.TEMPLATES if code.startswith("inbox_")}


def test_no_code_is_defined_twice():
    groups = [group for name, group in vars(english).items() if re.fullmatch(r"_[A-Z_]+", name)]
    assert sum(map(len, groups)) == len(english.TEMPLATES)


def test_no_refusal_of_the_rules_is_a_bare_sentence():
    bare = [
        (file, call.lineno)
        for file, call in calls("Refused")
        if isinstance(call.args[0], ast.Constant | ast.JoinedStr)
    ]
    assert bare == []


@pytest.mark.parametrize("name", english.ADVICE)
def test_advice_is_for_an_action_in_the_source_and_uses_only_what_its_reader_has(name):
    command = VARIANTS.get(name, name)
    made = (call.args[0] for _, call in calls("NextAction", "verdict_action"))
    assert command in {first.value for first in made if isinstance(first, ast.Constant)}
    own_field = {"terminal": "command", "board": "key", "supervisor": "tool"}
    for reader, template in english.ADVICE[name].items():
        used = fields(template) - {"node"}
        assert used == {own_field[reader]} or (reader == "board" and not used)
        assert "key" not in used or command in KEYS
    assert ("supervisor" in english.ADVICE[name]) <= (command in TOOLS)


def test_the_keys_and_tools_that_advice_names_exist():
    bound = {action.name: action.key for action in LiveBoard.ACTIONS}
    bound["retry_failed"] = bound["retry_by_cause"]
    bound["continue"] = bound["follow_up"]
    bound["set_check"] = bound["edit_check"]
    assert {command: bound[command] for command in KEYS} == KEYS
    assert set(TOOLS.values()) <= set(SUPERVISOR_TOOLS)
