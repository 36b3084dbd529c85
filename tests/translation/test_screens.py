"""The screens in Chinese, for what a reading of the source cannot see."""

import re

import pytest

from flowboard.views.words import GLYPHS, RUN_GLYPHS
from tests.support.boards import at_board, at_home
from tests.support.story import audit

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
