import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain.errors import InputError
from flowboard.domain.graph.templates import render, render_shell

HOSTILE = """a  b'; touch owned; "$(touch owned)" `touch owned` * \\ {{ v }}"""


def printed(command, value):
    shell = render_shell(command, {"v": value})
    done = subprocess.run(["sh", "-c", shell.command], env=os.environ | shell.variables, capture_output=True)
    return done.stdout.decode()


@pytest.mark.parametrize(
    "command",
    [
        "printf '<%s>' {{ v }}",
        'printf %s "<{{ v }}>"',
        "printf %s '<{{ v }}>'",
        """printf %s "$(printf '<%s>' {{ v }})" """,
        "# it's a comment\nprintf '<%s>' {{v}}",
        ": \\' \"#'\"; printf '<%s>' {{ v }}",
        "tr -d '\\n' <<END\n<{{ v }}>\nEND",
        ": <<END\nit's\nEND\nprintf '<%s>' {{ v }}",
    ],
)
def test_a_value_is_one_word_wherever_it_stands(project, command):
    assert printed(command, HOSTILE) == f"<{HOSTILE}>"
    assert not list(project.iterdir())


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_text_reaches_the_command_unchanged(value):
    assert printed("printf %s {{ v }}", value) == value


@pytest.mark.parametrize(
    ("command", "value", "complaint"),
    [
        ("echo $(( {{ v }} + 1 ))", "a[$(id)]", "whole number"),
        ("cat <<'END'\n{{ v }}\nEND", "x", "quoted here-document"),
        ("echo {{ v }}", "a\0b", "NUL"),
    ],
)
def test_a_value_that_cannot_stay_a_word_is_refused(command, value, complaint):
    with pytest.raises(InputError, match=complaint):
        render_shell(command, {"v": value})


def test_fields_match_in_any_case_and_may_hold_dots_and_spaces():
    item = {" Product Name": "tea", "No. 1": [5, {"k": None}], "名称": "茶"}
    text = "{{ item.product name }} {{ item.No. 1.0 }} {{ item.名称 }} {{ item.No. 1 }}"
    assert render(text, {"item": item}) == 'tea 5 茶 [5, {"k": null}]'


def test_other_tools_braces_are_left_alone_and_a_typo_is_named():
    assert render(r"{{.Id}} ${{ x }} \{{ name }}", {}) == "{{.Id}} ${{ x }} {{ name }}"
    with pytest.raises(InputError, match="Did you mean 'target'"):
        render("{{ traget }}", {"target": 1})
