from contextlib import asynccontextmanager

from rich.cells import cell_len
from textual.widgets import OptionList, Static

from flowboard.app import FlowboardApp
from flowboard.domain import events as ev
from flowboard.domain.rules.decide import decide
from flowboard.research.claims import claim_id
from flowboard.screens.claims import ClaimsScreen
from flowboard.screens.quality import QualityScreen
from flowboard.screens.report import ReportScreen
from tests.support.research_log import FLOW, ResearchLog, cite, finding

SEALS_ZH = "密封件每十八个月更换一次"
AWKWARD = "[/some/path] z [b + list[str] \x1b[31m"


class LogControl:
    """Decides commands by the real rules, and appends to the run's log."""

    def __init__(self, run):
        self.run = run

    async def send(self, command):
        events = decide(self.run.state, command)
        if not isinstance(events, list):
            return events
        for event in events:
            self.run.log(event)
        return None


def blocked_run(project):
    run = ResearchLog(project, f"水泵好用吗？{AWKWARD}")
    run.library.save(
        "docs/设计.md", "前言。\n" * 300 + f"据测试，**{SEALS_ZH}**。{AWKWARD}\n" + "后记。\n" * 300
    )
    seals = finding(SEALS_ZH, source="docs/设计.md")
    run.research("lane", finding(FLOW), seals, finding(f"Not in the file {AWKWARD}"), gaps=(AWKWARD,))
    run.write(f"流量是每分钟 40 升{cite(FLOW)}。密封件从不需要更换{cite(SEALS_ZH)}。")
    run.review(unsupported=[claim_id(SEALS_ZH)])
    return run


@asynccontextmanager
async def showing(project, screen, size=(80, 24)):
    app = FlowboardApp(project)
    app.typeahead.bursts.gap = app.typeahead.bursts.pause = 0
    async with app.run_test(size=size) as pilot:
        await app.push_screen(screen)
        await pilot.pause()
        yield pilot


async def seen(pilot, text):
    """What is on the screen, once it shows this text."""
    for _ in range(200):
        shown = "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())
        if text in shown:
            return shown
        await pilot.pause(0.02)
    raise AssertionError(f"{text!r} is not in:\n{shown}")


async def test_a_blocker_shows_its_next_action_and_is_waived_on_the_record(project):
    run = blocked_run(project)
    async with showing(project, QualityScreen(run.state, run.folder, LogControl(run)), (140, 40)) as pilot:
        shown = await seen(pilot, "Blocked by 3")
        assert "Next: Add a research-verifier" in shown and "[/some/path] z [b + list[str] ␛[31m" in shown
        await seen(pilot, "w waive")
        await pilot.press("ctrl+t", "w")
        assert not pilot.app.current_theme.dark
        await seen(pilot, "Waive open-gaps?")
        await pilot.press("o", "k", "enter")
        assert "Waived: ok" in await seen(pilot, "Blocked by 2")
    assert [(d.target, d.kind, d.reason, d.by) for d in run.state.decisions] == [
        ("open-gaps", "waive", "ok", "person")
    ]


async def test_without_a_control_nothing_can_be_waived_but_a_marked_draft_can_be_exported(project):
    run = blocked_run(project)
    async with showing(project, screen := QualityScreen(run.state, run.folder, None)) as pilot:
        await pilot.press("w")
        assert pilot.app.screen is screen and "w waive" not in await seen(pilot, "e export draft  / search")
        for expected in ("Wrote", "exists"):
            await pilot.press("e")
            await seen(pilot, "Export the draft to")
            await pilot.press("enter")
            await pilot.app.workers.wait_for_complete()
            await pilot.pause()
            assert expected in list(pilot.app._notifications)[-1].message
    assert (project / "r1-draft.md").read_text().startswith("> **草稿**")


async def test_a_citation_leads_to_its_claim_and_to_the_quote_in_its_source(project):
    run = blocked_run(project)
    async with showing(project, ReportScreen(run.state, run.folder)) as pilot:
        await seen(pilot, "密封件从不需要更换[2]")
        await pilot.press("2")
        shown = await seen(pilot, f"据测试，**{SEALS_ZH}**")
        assert (
            "✓ quote matched" in shown and "✗ does not support the sentence" in shown and "line 301" in shown
        )
        quoted = pilot.app.screen.query_one("#quoted", Static).content
        assert [quoted.plain[s.start : s.end] for s in quoted.spans if "on " in str(s.style)] == [SEALS_ZH]
        await pilot.press("down")
        await seen(pilot, "✗ no quote matched")
        for size in ((40, 12), (7, 5), (140, 40)):
            await pilot.resize_terminal(*size)
        await pilot.press("escape")
        lines = (await seen(pilot, "升[1]")).split("\n")
        row = next(number for number, line in enumerate(lines) if "升[1]" in line)
        await pilot.click(offset=(cell_len(lines[row].partition("[1]")[0]) + 1, row))
        await seen(pilot, "✓ supports the sentence")
        assert pilot.app.screen.query_one(OptionList).highlighted == 0


async def test_a_lost_source_is_said_to_be_lost(project):
    run = blocked_run(project)
    for saved in run.folder.sources.glob("*.txt"):
        saved.unlink()
    async with showing(project, QualityScreen(run.state, run.folder, None)) as pilot:
        await pilot.press(":")
        await seen(pilot, "key c")
        await pilot.press(*"claims", "enter")
        assert FLOW in await seen(pilot, "missing or has been changed")
        assert isinstance(pilot.app.screen, ClaimsScreen)


async def test_a_run_with_no_research_has_a_report_and_no_checks(project):
    run = ResearchLog(project, mode="graph", led=False)
    run.add("audit", "work")
    run.finish("audit", output=f"# Audit\n\nAll **clear**: {AWKWARD}")
    run.log(ev.RunStatusChanged(to="completed"))
    async with showing(project, QualityScreen(run.state, run.folder, None)) as pilot:
        await seen(pilot, "has no research nodes")
        await pilot.press("w", "e", "c", "j", "r")
        assert "DRAFT" not in await seen(pilot, "All clear: [/some/path] z [b + list[str] ␛[31m")


async def test_marks_have_colour_and_a_citation_past_the_ninth_is_reached_by_its_number(project):
    run = ResearchLog(project)
    facts = [f"The part called {letter * 3} is made of steel." for letter in "abcdefghijk"]
    run.library.save("docs/parts.md", "\n\n".join(facts))
    run.research("lane", *(finding(each, source="docs/parts.md") for each in facts))
    table = f"| Part | Mass |\n|---|---|\n| aaa | 9 kg {cite(facts[0])} |"
    run.write(f"It has 77 parts.\n\n{table}\n\n" + " ".join(f"Steel {cite(each)}." for each in facts))
    async with showing(project, ReportScreen(run.state, run.folder)) as pilot:
        await seen(pilot, "g any citation")
        await seen(pilot, "9 kg (⚠")
        texts = [each.content for each in pilot.app.screen.query("Markdown Static")]
        red = {
            t.plain[s.start : s.end]
            for t in texts
            for s in getattr(t, "spans", ())
            if "error" in str(s.style)
        }
        assert {"(⚠ no source cited)", "(⚠ not in the cited source)"} <= red
        await pilot.press("g")
        await seen(pilot, "1-11")
        await pilot.press("1", "1", "enter")
        await seen(pilot, "✓ quote matched")
        assert pilot.app.screen.query_one(OptionList).highlighted == 10
