"""The screens in Chinese, for what a reading of the source cannot see."""

import re

import pytest

from flowboard import i18n
from flowboard.config.approval import requests_of
from flowboard.config.graphs.overview import graph_overviews
from flowboard.config.models.overview import load_overview
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.question import Question
from flowboard.research.extractive import INDEX, PLANS
from flowboard.screens.board.dialogs import QuestionDialog
from flowboard.screens.home.graphs import examples
from flowboard.translations.catalogs import catalog_of
from flowboard.views.bundled_texts import bundled_text, shown_name, tour_name
from flowboard.views.words import GLYPHS, RUN_GLYPHS
from tests.support.boards import at_board, at_home
from tests.support.story import Story, audit

STATUSES = re.compile(rf"\b({'|'.join([*GLYPHS, *RUN_GLYPHS])})\b")


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setenv("FLOWBOARD_LANG", "zh")


async def test_the_choice_on_home_takes_effect_at_once_and_is_kept(project, monkeypatch):
    monkeypatch.delenv("FLOWBOARD_LANG")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    audit(project).save()
    async with at_home(project, size=(80, 24)) as seat:
        await seat.shows("Start", "needs you", "L 中文")
        await seat.press("L")
        await seat.shows("开始", "岗位", "待你处理", "q 退出", "L English", without=("Start", "needs you"))
    async with at_home(project, size=(80, 24)) as seat:
        await seat.shows("开始")
        await seat.press("L")
        await seat.shows("Start", without=("开始",))


async def test_no_view_of_the_board_shows_a_status_in_english(project, chinese):
    async with at_board(project, audit(project).save(), size=(140, 40)) as seat:
        views = {
            "1 G": "为什么没有运行",
            "2": "关键路径",
            "3": "已接受",
            "4": "按岗位",
            "5": "待裁定",
            "?": "按键",
        }
        for keys, shown in views.items():
            await seat.press(*keys.split())
            await seat.shows(shown)
            assert STATUSES.findall(seat.text) == [], seat.text


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("typed", ["回放", "history"])
async def test_the_command_line_finds_an_action_in_either_language(project, monkeypatch, language, typed):
    monkeypatch.setenv("FLOWBOARD_LANG", language)
    async with at_board(project, audit(project).save()) as seat:
        await seat.press(":")
        await seat.type(typed)
        await seat.shows("回放这个运行的历史" if language == "zh" else "Replay the run's history")


async def test_an_approval_in_chinese_still_sends_the_word_that_the_engine_reads(project, chinese):
    answers = []
    async with at_home(project) as seat:
        question = Question(call="c", text="rm -r build", kind="approval")
        seat.app.push_screen(QuestionDialog("清理", question), answers.append)
        await seat.shows("“清理”请求你批准", " 否", " 是")
        await seat.press("down", "enter")
        await seat.until(lambda: answers)
    assert answers == ["yes"]


async def test_trust_that_is_given_in_chinese_holds_in_english(project, chinese):
    (project / ".pi").mkdir()
    (project / ".pi/settings.json").write_text('{"flowboard": {"setup": "npm\\n\\nci"}}')
    async with at_home(project) as seat:
        await seat.shows("信任")
        await seat.press("t")
        await seat.shows("在项目的每个副本中执行 `npm ci`")
        await seat.press("y")
        await seat.shows("开始", without=("信任", "npm"))
    i18n.install(i18n.ENGLISH)
    assert [each.line for each in requests_of(project).granted] == [
        "run `npm ci` in each copy of the project"
    ]


def test_what_the_bundled_graphs_say_is_shown_in_chinese(project):
    """Their words are repeated in the source, which an edit of a file would leave behind."""
    i18n.install(catalog_of("zh"))
    graphs = [graph for _, graph in examples(project)]
    texts = [text for graph in graphs for text in (graph.goal, graph.description)]
    shown = [
        bundled_text(text) for text in (*texts, *(each.description for each in graph_overviews(project)))
    ]
    shown += [bundled_text(view.role.description) for view in load_overview(project).roles.values()]
    tour, asked = graphs[0], Story(project)
    asked.add(NodeSpec(id=INDEX, step="index-sources", task="q"))
    names = [name for spec in tour.nodes for name in (spec.group, spec.label) if "{{" not in name]
    shown += [tour_name(tour.goal, name) for name in names]
    shown += [shown_name(asked.state, plan.label) for plan in PLANS.values()]
    assert [text for text in shown if text.isascii()] == [] and names
    assert [tour_name("My own goal", name) for name in names] == names
