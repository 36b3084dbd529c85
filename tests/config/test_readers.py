"""Whatever a file holds, its reader gives a value or an InputError, and a saved value reads back."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.config.freeze import freeze
from flowboard.config.models.model_file import parse_models
from flowboard.config.parsing import front_matter
from flowboard.config.parsing.json_file import json_object
from flowboard.config.roles.role_fields import canonical, is_setting
from flowboard.config.roles.role_file import parse_role
from flowboard.domain.errors import InputError
from tests.support.configs import custom, home_folder, write

PATH = Path("r.md")
KEYS = st.sampled_from(
    [
        *("name", "description", "model", "tools", "excludeTools", "permission", "readonly", "thinking"),
        *("skills", "runner", "extensions", "turnBudget", "toolBudget", "timeoutMs", "aliases", "colour"),
    ]
)
WORDS = st.sampled_from(
    ["read", "bash", "*", "ask", "mcp:a/b", "mcp__", "Bash(", "a/b", "high", "", "maxTurns"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
SCRAPS = st.text("ab :#-[]{}\"'\n\t|>&*!<,中", max_size=20)


@given(st.lists(st.tuples(KEYS, VALUES.map(json.dumps) | SCRAPS), max_size=4))
def test_any_header_is_read_or_refused_with_a_line(entries):
    header = "".join(f"{key}: {value}\n" for key, value in entries)
    try:
        assert parse_role(f"---\n{header}---\nBody", PATH, "project").role.prompt.endswith("Body")
    except InputError as error:
        assert error.file == PATH and error.line


@given(SCRAPS | st.text(max_size=30))
def test_no_description_widens_the_tools(description):
    with suppress(InputError):
        if "\n---" not in description:
            text = f"---\ndescription: {description}\ntools: read\nmaxTurns: 3\n---\n"
            assert parse_role(text, PATH, "project").role.tools == ("read",)


@given(SCRAPS | st.text(max_size=30), st.text(max_size=30))
def test_what_is_saved_reads_back(description, prompt):
    markdown = front_matter.split("---\ndescription: old\ntools: ls\n---\nOld.", PATH, is_setting)
    role = parse_role(markdown.edited({"description": description}, prompt, canonical), PATH, "project").role
    assert (role.description, role.tools) == (description.strip(), ("ls",))
    assert role.prompt == prompt.replace("\r\n", "\n").replace("\r", "\n").strip()


@given(st.sampled_from([*custom(), "extra"]), VALUES)
def test_any_value_in_a_model_is_read_or_refused_with_its_field(field, value):
    data = {"version": 1, "roles": {}, "profiles": {}, "models": {"graph-lab/m": custom(**{field: value})}}
    try:
        assert parse_models(json_object(json.dumps(data), PATH)).models["graph-lab/m"].definition().id == "m"
    except InputError as error:
        assert error.line == 1


@given(st.dictionaries(st.text('/,"\\}a', max_size=5), st.text('/,"\\]a', max_size=5), max_size=3))
def test_comments_are_never_found_inside_strings(data):
    assert json_object(f"// note\n{json.dumps(data)} // end", PATH, comments=True).data == data


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 38))


@pytest.mark.parametrize(
    ("header", "said"),
    [
        (ALIAS_BOMB, "too large"),
        ("a: " + "[" * 5000, "deep"),
        ("a: " + "x" * 300_000, "limit"),
        ("#\n" * 3000, "lines"),
    ],
    ids=["aliases", "nesting", "size", "lines"],
)
def test_a_role_past_the_limits_is_broken(project, header, said):
    write(project / ".pi/agents/r.md", f"---\n{header}\n---\n")
    assert said in freeze(project, model=None).roles["r"].problems[0]


@pytest.mark.parametrize("name", ["graph-models.json", "settings.json", "models.json", "routing-policy.json"])
@pytest.mark.parametrize("text", ['{"a":' * 50_000, " " * 2_000_000, '{"a": ' + "9" * 9000 + "}"], ids=len)
def test_a_json_file_past_the_limits_is_refused(project, name, text):
    write(home_folder() / name, text)
    with pytest.raises(InputError, match=f"{name}.*(deep|limit|too long)"):
        freeze(project, model=None)
