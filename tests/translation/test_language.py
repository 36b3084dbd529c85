"""Which language a person gets, and what never changes with it."""

import os
import re
import sys

import pytest
from mcp import Client, StdioServerParameters

from flowboard import i18n
from flowboard.domain.commands import Accept
from flowboard.domain.usage import Usage
from flowboard.engine.ipc.offline import append_command
from flowboard.store.runs import read_state
from flowboard.translations.catalogs import catalog_of
from flowboard.translations.choice import chosen_language, save_language
from flowboard.views.export.formats import FORMATS, export
from tests.support.model_server import KEY_VARIABLE, ModelServer, call, fail, say
from tests.support.runs import cli, finished, write_graph
from tests.support.supervisors import agent, leading
from tests.support.workbench import commit_files, git

CHINESE = re.compile(r"[\u3000-\u9fff\uff00-\uffef]|\\u[3-9f][0-9a-f]{3}")
WAITS = "{goal: g, nodes: [{id: a, run: echo a, accept: human}, {id: b, run: echo b, accept: human}]}"


def stored_text(folder):
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return "\n".join(path.read_text("utf-8") for path in files)


@pytest.mark.parametrize(
    ("environment", "saved", "language"),
    [
        ({}, None, "en"),
        ({"LANG": "zh_CN.UTF-8"}, None, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "en_US.UTF-8"}, None, "en"),
        ({"LANG": "fr_FR.UTF-8", "LANGUAGE": "fr:zh_CN"}, None, "zh"),
        ({"LANG": "C.UTF-8", "LANGUAGE": "zh_CN"}, None, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "en", "en"),
        ({"FLOWBOARD_LANG": "ZH-cn"}, "en", "zh"),
        ({"FLOWBOARD_LANG": "klingon"}, "zh", "zh"),
    ],
)
def test_the_variable_comes_before_the_saved_choice_and_that_before_the_locale(
    monkeypatch, environment, saved, language
):
    for name in ("FLOWBOARD_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    if saved:
        save_language(saved)
    assert chosen_language() == language


def test_a_run_stores_and_sends_the_same_in_either_language(project, monkeypatch):
    seen = {}
    with ModelServer(leading([agent("a")], "a")) as model:
        model.configure(project)
        for language in ("en", "zh"):
            monkeypatch.setenv("FLOWBOARD_LANG", language)
            waiting = cli("swarm", "g", "--id", "r", "--review-plan")
            printed = [cli(*words.split(), "--json").stdout for words in ("status r", "ps", "runs", "todo r")]
            shown = [
                waiting.stderr,
                *(cli(*words.split()).stdout for words in ("status r", "ps", "approve r")),
            ]
            done = cli("resume", "r")
            kept = "\n".join([*printed, stored_text(project / ".pi/agents-flow/runs/r")])
            sent = re.sub(r"\d+\.\d+s", "", "\n".join(request.text for request in model.requests))
            assert not CHINESE.search(kept + sent)
            assert [bool(CHINESE.search(text)) for text in shown] == [language == "zh"] * 4
            seen[language] = (waiting.exit_code, done.exit_code, done.stdout, sent)
            model.requests.clear()
            (project / ".pi/agents-flow/runs/r").rename(project.parent / language)
    assert seen["en"] == seen["zh"] and seen["zh"][:2] == (3, 0)


def test_a_commit_message_is_english(project, monkeypatch):
    monkeypatch.setenv("FLOWBOARD_LANG", "zh")
    commit_files(project, {".gitignore": ".pi/\n*.yaml\n"})
    git(project, "config", "user.name", "Ada")
    git(project, "config", "user.email", "ada@example.invalid")
    write_graph(project, "{goal: g, nodes: [{id: a, role: worker, task: t, accept: {run: 'true'}}]}")
    write = call("write", path="a.txt", content="a")
    with ModelServer(lambda request: say("Add a.") if request.turn else say(calls=[write])) as model:
        model.configure(project)
        done = cli("run", "graph.yaml", "--allow", "write", "--branch", "work")
    message = git(project, "log", "-1", "--format=%B", "work")
    assert CHINESE.search(done.stderr) and "Add a" in message and not CHINESE.search(message)


async def test_an_mcp_host_is_answered_in_english(project):
    variables = {**os.environ, "FLOWBOARD_LANG": "zh"}
    server = StdioServerParameters(command=sys.executable, args=["-m", "flowboard", "mcp"], env=variables)
    async with Client(server) as client:
        replies = [
            await client.list_tools(),
            await client.call_tool("wait", {"run": "none", "seconds": 0.1}),
            await client.call_tool(
                "start_run", {"graph": {"nodes": [{"id": "a", "role": "scout", "task": "t"}]}}
            ),
        ]
    text = "\n".join(reply.model_dump_json() for reply in replies)
    assert "no run" in text and "cannot start" in text and not CHINESE.search(text)


async def test_what_the_app_itself_stores_or_exports_is_english(project):
    folder = (await finished(project, WAITS)).folder
    i18n.install(catalog_of("zh"))
    assert await append_command(project, folder, Accept(node="a"), wakes=False) == (None, False)
    stored = stored_text(folder.path)
    assert "your verdict on" in stored and not CHINESE.search(stored)
    state = read_state(folder)
    state.usage = Usage(input=10, unpriced=True)  # whose cost is in words
    in_chinese = [export(state, folder, format) for format in FORMATS]
    i18n.install(i18n.ENGLISH)
    assert in_chinese == [export(state, folder, format) for format in FORMATS]


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("{goal: g, nodes: [{id: a, role: scout, task: t}]}", "岗位“scout”无法启动：还没有配置模型"),
        ("goal: g\nnodes:\n\t- id: a", "graph.yaml:3: 这不是合法的 YAML"),
        ("{goal: g, nodes: [{id: a, run: x, neds: b}]}", "节点 'a'：neds: 没有这个字段。是不是想写“needs”？"),
        ("{goal: g, nodes: [{id: a, run: x, needs: b}]}", "节点“a”：`needs` 中的节点“b”不存在。"),
        ("{goal: g, concurrency: 0, nodes: [{id: a, run: x}]}", "应大于或等于 1，而不是"),
    ],
)
def test_a_graph_that_cannot_start_says_why_in_chinese(project, monkeypatch, graph, words):
    monkeypatch.setenv("FLOWBOARD_LANG", "zh")
    done = cli("run", write_graph(project, graph).name)
    assert done.exit_code == 2 and words in done.stderr


def test_a_missing_key_a_wrong_key_an_unknown_run_and_a_refusal_are_in_chinese(project, monkeypatch):
    monkeypatch.setenv("FLOWBOARD_LANG", "zh")
    write_graph(project, "{goal: g, nodes: [{id: a, role: scout, task: t}]}")
    with ModelServer(lambda request: fail(401, "Incorrect API key")) as model:
        model.configure(project)
        assert "密钥未被接受" in cli("run", "graph.yaml", "--id", "first").stderr
        monkeypatch.delenv(KEY_VARIABLE)
        assert f"需要环境变量 ${KEY_VARIABLE}" in cli("run", "graph.yaml").stderr
    assert "没有运行“frist”。是不是想写“first”？" in cli("status", "frist").stderr
    assert "“a”没有提问。" in cli("answer", "first", "a", "yes").stderr
