"""The Chinese README keeps up with the English one, and the manual answers in Chinese."""

import json
import re
from pathlib import Path

import pytest

from flowboard.bundled import MANUAL
from flowboard.config.graphs.graph_file import load_graph
from tests.support.runs import cli, write_graph

ROOT = Path(__file__).parents[2]
ENGLISH, CHINESE = ((ROOT / name).read_text("utf-8") for name in ("README.md", "README.zh-CN.md"))
FIGURES_IN_WORDS = {"two cores": "两核", "a millisecond": "一毫秒", "five manuals": "五份手册"}


def section(text, heading):
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def facts(text):
    """What a translation leaves as it is: figures, code, links, and the number of items and warnings."""
    return sorted(re.findall(r"`[^`]+`|\]\([^)]+\)|\d[\d.,]*\d%?|\d%?|^- |\*\*", text, re.M))


def commands(text):
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines()
    return [re.sub(r'"[^"$]*"', "TEXT", line.partition(" #")[0]).split() for line in lines]


def test_both_readmes_have_the_same_commands_limits_and_figures():
    assert commands(CHINESE) == commands(ENGLISH) != []
    for english, chinese in (("Limits", "局限"), ("Figures", "数据")):
        assert facts(section(CHINESE, chinese)) == facts(section(ENGLISH, english)) != []
    for english, chinese in FIGURES_IN_WORDS.items():
        assert english in section(ENGLISH, "Figures") and chinese in section(CHINESE, "数据")


def test_the_readmes_graph_is_valid(project):
    write_graph(project, re.search(r"```yaml\n(.*?)```", CHINESE, re.S)[1])
    assert len(load_graph(project / "graph.yaml", {}, project).nodes) == 3


@pytest.mark.parametrize(
    ("question", "answer"), [("怎么暂停一个运行？", "`p` 暂停"), ("如何撤销改动？", "按 `u` 撤销")]
)
def test_the_manual_answers_a_chinese_question_with_no_model(project, question, answer):
    printed = cli("research", question, "--sources", MANUAL, "--extractive")
    assert answer in printed.stdout
    assert json.loads(cli("status", "--json").stdout)["match"] == "close"


def test_an_english_question_gets_the_english_page_first(project):
    (project / "guide.md").write_text("Among much else that is said here at length, Ollama is served.")
    (project / "guide.zh-CN.md").write_text("支持 Ollama，请先启动 Ollama。", encoding="utf-8")
    report = cli("research", "Ollama?", "--sources", ".", "--extractive").stdout
    assert "guide.md" in report.partition("guide.zh-CN.md")[0]
