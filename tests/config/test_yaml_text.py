import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.config.parsing.yaml_text import load_yaml, parse_json, read_text
from flowboard.domain.errors import InputError

DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**12), 10**12) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=4),
    max_leaves=12,
)


def test_only_truth_values_numbers_and_null_are_not_text():
    text = "a: off\nb: no\nc: 2026-01-02\nd: 12:30\ne: 1.5\nf: true\ng:\n7: '7'\nh: .inf\ni: !!str 8"
    assert load_yaml(text, "f") == {
        "a": "off",
        "b": "no",
        "c": "2026-01-02",
        "d": "12:30",
        "e": 1.5,
        "f": True,
        "g": None,
        "7": "7",
        "h": ".inf",
        "i": "8",
    }


def test_a_colon_inside_a_flow_list_is_text():
    assert load_yaml("tools: [read, mcp:docs/search, why?]", "f") == {
        "tools": ["read", "mcp:docs/search", "why?"]
    }


def test_merge_keys_yield_to_own_keys():
    text = "base: &base {a: 1, b: 2}\nuse:\n  b: 3\n  <<: *base\n---\n"
    assert load_yaml(text, "f")["use"] == {"a": 1, "b": 3}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already on line 1"),
        ("a: 1\nb: {{ x }}", 2, "in quotes"),
        ("a: 1\nb: {{ x }} and more", 2, "in quotes"),
        ("a: 1\nb: Note: this", 2, "holds ': '"),
        ("a:\n\t- b", 2, "spaces, not tabs"),
        ("a: 1\nb: *.py", 2, "in quotes"),
        ("a: 1\nb: ! grep x y", 2, "in quotes"),
        ("a: 1\nb: !!python/object/apply:os.getcwd []", 2, "in quotes"),
        ('a: 1\nb: "open\nc: 2\n', 2, "in quotes"),
        ("a: 1\ngoal：中文\nc: 2\n", 2, "ASCII colon"),
        ("a:\xa01\nb: 2\n", 1, "no-break"),
        ("a:\n  - b:\u3000x\n    c: 2\n", 2, "full-width space"),
        ("a: &a [*a]", 1, "no anchor"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("a: 1\nb: \x01", 2, "not valid YAML"),
    ],
)
def test_a_syntax_error_is_named_with_its_line_and_remedy(text, line, words):
    with pytest.raises(InputError) as refusal:
        load_yaml(text, "f", first_line=11)
    assert refusal.value.line == line + 10
    assert words.replace("line 1", "line 11") in refusal.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": 1,\n"a": 2}', "already on line 1"),
        ("[1,\nNaN]", "not a valid JSON number"),
        ("[1,\n2,]", "not valid JSON"),
    ],
)
def test_bad_json_is_named_with_its_line(text, words):
    with pytest.raises(InputError, match=f"f:2: .*{words}"):
        parse_json(text, "f")


def test_text_is_utf8_within_its_limit(tmp_path):
    file = tmp_path / "f"
    file.write_bytes("\ufeff设计\r\n".encode())
    assert read_text(file, 1024) == "设计\r\n"
    with pytest.raises(InputError, match="over the limit"):
        read_text(file, 4)
    file.write_bytes("a\n设计".encode("gbk"))
    with pytest.raises(InputError, match="f:2: this is not UTF-8"):
        read_text(file, 1024)


@given(DATA, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_reads_back_as_written(data, indent, ascii_only):
    assert parse_json(json.dumps(data, indent=indent, ensure_ascii=ascii_only), "f").data == data


@given(
    st.lists(st.sampled_from([*"{}[]:,-?&*!|>'\"#%@`\\\n\t\0 a1", ": ", "- ", "<<", "&a ", "*a", "---\n"]))
)
def test_any_text_gives_plain_data_or_an_input_error(pieces):
    with suppress(InputError):
        data = load_yaml("".join(pieces), "f")
        assert json.loads(json.dumps(data, allow_nan=False)) == data


BOMBS = """
import resource, sys
from pathlib import Path
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain.errors import InputError

resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
laughs = "a0: &a0 [x]\\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\\n" for n in range(30))
merges = "a0: &a0 {x: 1}\\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\\n" for n in range(35))
batch = "nodes: [{id: a, run: x, for_each: %s}]"
Path("wide.csv").write_text("," * 6_000_000 + "a\\n" + "," * 9_000_000 + "b")
Path("tall.csv").write_text("a\\n" * 5_000_000)
Path("deep.jsonl").write_text("[" * 1_000_000)
for name, text in {
    "laughs.yaml": laughs,
    "merges.yaml": merges,
    "long.yaml": "a: &a " + "x" * 1_000_000 + "\\nb: [" + "*a, " * 100_000 + "]",
    "stairs.yaml": "a0: &a0 []\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\\n" for n in range(5000)),
    "deep.yaml": "[" * 1_000_000,
    "deep.json": "[" * 1_000_000,
    "many.json": "[" + "[]," * 2_000_000 + "[]]",
    "huge.yaml": "#" * 9_000_000,
    "wide.yaml": batch % "wide.csv",
    "tall.yaml": batch % "tall.csv",
    "rows.yaml": batch % "deep.jsonl",
    "braces.yaml": batch % repr("{a,b}" * 40),
}.items():
    Path(name).write_text(text)
    try:
        load_graph(Path(name), {}, Path.cwd())
    except InputError as error:
        print(error)
"""


def test_bombs_are_refused_under_a_memory_cap(project):
    done = subprocess.run([sys.executable, "-c", BOMBS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = [*["too large"] * 3, *["levels deep"] * 2, "too deeply", "too many values", "over the limit"]
    expected += ["cells", "lines", "too deeply", "alternatives"]
    for words, message in zip(expected, done.stdout.splitlines(), strict=True):
        assert words in message
