"""From a draft with planted errors to the delivered report, and the flags that shape a report."""

import json
import re

import pytest

import flowboard
from flowboard.config.outline import read_outline
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.result import Result
from flowboard.research.claims import claim_id
from flowboard.research.prompts.briefing import supervisor_status
from flowboard.research.quality.assessment import assess
from flowboard.research.quality.benchmark import compare, sample_of
from flowboard.research.reports.report import render_report
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_state
from flowboard.views.board.inspector.blocks import body_of
from flowboard.views.board.inspector.result import result_blocks
from flowboard.views.board.model import BoardModel
from flowboard.views.export.report import report_of
from flowboard.views.text.progress import progress_line
from flowboard.views.text.results import account
from tests.support.model_server import ModelServer, call, say
from tests.support.research_log import FLOW, ResearchLog, cite, finding, honest_run

DISK = "每个节点的存储容量为 2.4 TB，不支持在线扩容。"
USERS = "截至 2024 年 3 月，平台共有 86,000 名用户。"
MANUAL = f"# 手册\n\n{DISK}\n\n{USERS}\n\n" + "本段与问题无关。\n\n" * 80 + "整个机柜可容纳 24 TB。\n"
DRAFT = (
    f"# 平台\n\n## 容量\n\n每个节点的存储容量为 24 TB{cite(DISK)}。它支持在线扩容{cite(DISK)}。"
    f"平台有六万八千名用户{cite(USERS)}。手册称“扩容从未失败”{cite(DISK)}。满意度为 87%。\n\n"
    f"建议：按每个节点 2.4 TB 规划{cite(DISK)}。\n\n## 未解决的问题\n\n厂商已于去年被另一家公司收购。"
)


def submit(**result):
    return say(calls=[call("submit_result", **{"summary": "完成。"} | result)])


def found(claim, quote=None):
    return {"claim": claim, "evidence": [{"source": "手册.md", "quote": quote or claim}]}


def careless_team(request):
    """The writer keeps its errors, and the reviewer and the supervisor approve of everything."""
    if "add_nodes" in request.tools:
        return supervisor(request)
    if request.prompt.startswith("@find"):
        return [
            say(calls=[call("read", path="手册.md"), call("search_sources", query="存储容量")]),
            submit(findings=[found(DISK), found(USERS, "平台的用户非常之多。")]),
            submit(findings=[found(USERS)]),
        ][request.turn]
    if request.prompt.startswith("@write"):
        return submit(output=DRAFT, gaps=["各方案的价格"])
    labels = re.findall(r"^- (c-[\w#]+):", request.prompt, re.MULTILINE)
    cleared = [{"item": name, "reason": "没有问题。"} for name in re.findall(r"\n- (f\d):", request.prompt)]
    return submit(verdict="approve", output={"supported": labels, "unsupported": [], "cleared": cleared})


def supervisor(request):
    if request.turn:
        return say("Waiting.")
    seen = request.prompt
    calls = [call("accept", node=node, reason="好。") for node in re.findall('<result node="(\\w+)"', seen)]
    if "# Nodes" not in seen:
        nodes = [
            {"id": "find", "role": "researcher", "task": "@find"},
            {"id": "write", "role": "research-writer", "task": "@write", "needs": ["find"]},
            {"id": "review", "role": "research-reviewer", "task": "@review", "needs": ["write"]},
        ]
        calls.append(call("add_nodes", nodes=nodes))
    elif '<result node="review"' in seen:
        calls.append(call("complete", node="write"))
    return say(calls=calls) if calls else say("Waiting.")


def test_planted_errors_go_back_once_then_to_the_reviewer_and_are_marked_in_the_report(project):
    (project / "手册.md").write_text(MANUAL)
    (project / "提纲.txt").write_bytes("\ufeff一、容量\r\n二、价格\r\n".encode())
    with ModelServer(careless_team) as server:
        server.configure(project)
        run = flowboard.research(
            "平台有多大？", project=project, sources="手册.md", no_web=True, length=400, outline="提纲.txt"
        )
    (project / "提纲.txt").unlink()
    final = (run.path / "delivery/final.md").read_text()
    for marked in (
        "24 TB（⚠ 所引段落中没有此数字）[1]",
        "它支持在线扩容（⚠ 来源的意思可能相反）[1]。",
        "六万八千（⚠ 所引来源中没有此数字）",
        "“扩容从未失败”（⚠ 来源中没有这段原话）",
        "87%（⚠ 未注明来源）",
        "建议：按每个节点 2.4 TB 规划[1]。\n",
        "正文中标有 ⚠ 的有 5 处",
        "1 处结论和建议是撰写模型的推断",
        "其中有 4 句标有 ⚠，审阅模型仍判定为有依据",
        "检索方式：按关键词检索所给文件。",
        "要求约 400 字",
        "缺失或顺序不符的标题：二、价格",
        "还缺少证据：各方案的价格",
    ):
        assert marked in final
    state = read_state(RunFolder(run.path))
    assert report_of(state) == final and "5 marked in the report" in assess(state).headline
    assert final.startswith("# 平台\n\n> **下文有 5 处标有 ⚠**") and "。：" not in final
    assert run.warnings == ["The report has 5 marks where its text failed a check."]
    assert "the writer asks for: 各方案的价格" in supervisor_status(state)

    finding_, writing, reviewing = (
        [each for each in server.requests if each.prompt.startswith(name)]
        for name in ("@find", "@write", "@review")
    )
    assert "only the findings that you corrected" in finding_[2].text
    assert [each.claim for each in state.nodes["find"].result.findings] == [DISK, USERS]
    assert len(writing) == 2 and "## 二、价格" in writing[0].prompt
    for named in ("<24 TB>", "<六万八千>", "<“扩容从未失败”>", "<87%>"):
        assert named in writing[1].text and named in reviewing[0].prompt
    assert "Write about 400 words" in writing[1].text and "out of order: 二、价格" in writing[1].text
    assert "整个机柜可容纳 24 TB" in reviewing[0].prompt and "\n- 厂商已于去年" in reviewing[0].prompt
    assert reviewing[0].prompt.count(DISK) == 1 and "The sentence: 每个节点" not in reviewing[0].prompt
    assert "f1 is not cleared" in reviewing[1].text
    for request in (writing[0], reviewing[0]):
        assert not re.search('"findings"|"conflicts"', json.dumps(request.body["tools"]))


def review(run, **pleas):
    run.review()
    output = run.state.nodes["reviewer"].result.output
    cleared = [{"item": name, "reason": reason, "quote": quote} for name, (reason, quote) in pleas.items()]
    return run.finish("reviewer", verdict="approve", output=output | {"cleared": cleared})


def test_a_cleared_figure_is_disclosed_a_quotation_keeps_its_mark_and_a_new_draft_starts_afresh(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW))
    draft = f'It moves 2,400 litres an hour {cite(FLOW)}. It is "a fast pump" {cite(FLOW)}.'
    run.write(draft)
    why = "Forty a minute, for sixty minutes. See https://made.up/x"
    (refusal, _) = review(run, f1=(why, "40 litres a minute × 60 = 2,500 litres")).problems
    assert refusal.startswith("f1 is not cleared") and len(assess(run.state).research.marked) == 2
    review(run, f1=(why, "40 litres a minute × 60 = 2,400 litres"), f2=("A translation of the title.", ""))
    report = render_report(run.state, "writer")
    assert "2,400 litres († not in the cited source; the reviewer let it stand) an hour [1]." in report
    assert '"a fast pump" (⚠ no source has these' in report and "× 60 = 2,400 litres”" in report
    assert "1 cleared by the reviewer" in assess(run.state).headline
    assert "let it stand, saying: Forty a minute, for sixty minutes." in report and "made.up" not in report
    assert "saying: A translation of the title." in report
    assert [flag["marked"] for flag in assess(run.state).as_json()["flags"]] == [False, True]
    run.write(draft)
    assert "2,400 litres (⚠ not in the cited source)" in render_report(run.state, "writer")


@pytest.mark.parametrize("field", ["output", "summary"])
def test_a_flagged_sentence_is_marked_wherever_its_node_is_shown(project, field):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW))
    run.add("writer", "writer", needs=("lane",))
    for _ in range(2):
        run.finish("writer", **{field: f"It moves 400 litres a minute {cite(FLOW)}."})
    state, writer = run.state, run.state.nodes["writer"]
    board_model = BoardModel(state, run.folder, state.at, False)
    tabs = [result_blocks(board_model, writer, attempt) for attempt in writer.attempts]
    pages = ["\n".join(map(body_of, blocks)) for blocks in tabs]
    for page in (*pages, account(state, writer), writer.result.summary):
        assert all("⚠" in line for line in page.splitlines() if "It moves" in line)
    assert all("400 litres (⚠ not in the cited source)" in page for page in pages)
    assert render_report(state, "writer").count("400 litres (⚠") == 1


def test_a_false_figure_in_a_claims_own_wording_is_no_source_and_a_policy_can_block_on_it(project):
    run = ResearchLog(project, quality={"checks": {"figures": {"blocks": True}}})
    false = "The pump moves 400 litres a minute."
    run.research("lane", finding(false, FLOW))
    result = run.write(f"It moves 400 litres a minute {cite(false)}.").result
    run.review()
    assert [check.name for check in assess(run.state).having("blocked")] == ["figures"]
    line = progress_line(run.state, ev.AttemptFinished(node="writer", result=result))
    assert line == "! writer: Code flagged 1 item in the draft: 400 litres"


def test_a_draft_that_an_earlier_release_stored_keeps_its_result(project):
    run = ResearchLog(project, id="old")
    run.research("lane", finding(FLOW))
    run.add("writer", "writer", needs=("lane",))
    run.log(ev.AttemptStarted(node="writer", attempt=1))
    stored = Result(summary="s", output=f"It moves 400 litres [{claim_id(FLOW)}].")
    run.log(ev.AttemptFinished(node="writer", result=stored))
    run.log(ev.NodeStatusChanged(node="writer", to="accepted"))
    run.add("reviewer", "reviewer", needs=("writer",))
    run.finish("reviewer", verdict="approve")
    quality = assess(run.state)
    assert quality.passed and quality.checks[-1].name == "sentence-support"
    assert render_report(run.state, "writer").endswith(f"line 3: “{FLOW}”\n")
    both = compare([sample_of(run.state), sample_of(honest_run(project).state)])
    assert both["unlabelled"].metrics["figures"].n == 1


def test_text_that_another_node_makes_from_a_checked_draft_says_that_it_was_not_checked(project):
    run = honest_run(project, mode="graph", led=False)
    run.add("shorten", "work", needs=("writer",))
    run.finish("shorten", output=f"It moves 400 litres {cite(FLOW)}.")
    assert "It was not checked itself." in render_report(run.state, "shorten")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("\ufeff# Plan\r\n\r\n##成本\r\nIn euros.\r\n", [(1, "Plan", ""), (2, "成本", "In euros.")]),
        ("1. Costs\r\t- Hidden\r\r2. Risks", [(2, "1. Costs", ""), (3, "Hidden", ""), (2, "2. Risks", "")]),
        ("---\ntitle: x\n---\n# Plan\n<!-- a\nb -->\n- Costs", [(1, "Plan", ""), (2, "Costs", "")]),
        ("# Plan\nKeep it plain.\n", [(1, "Plan", "Keep it plain.")]),
    ],
)
def test_an_outline_is_read_as_people_save_it(tmp_path, text, wanted):
    (tmp_path / "o.md").write_bytes(text.encode())
    assert [(each.level, each.title, each.notes) for each in read_outline(tmp_path / "o.md")] == wanted


@pytest.mark.parametrize(
    ("data", "options", "error"),
    [
        (b" \n", {}, "o.md: the outline has no headings"),
        ("一\n成本".encode("gbk"), {}, "o.md:2: this is not UTF-8"),
        (b"a\n" * 101, {}, "o.md:101: an outline has 100 headings at most"),
        (b"a" * 40_000, {}, "over the limit of 32 KB"),
        (b"a", {"outline": "none.md"}, "none.md: cannot read it"),
        (b"a", {"length": "2 pages"}, "--length must be short, medium, long or a number"),
        (b"a", {"length": 3}, "from 50 to 20,000"),
        (b"a", {"extractive": True, "sources": "o.md"}, "cannot follow --length or --outline"),
    ],
)
def test_a_bad_outline_or_length_starts_nothing(project, data, options, error):
    (project / "o.md").write_bytes(data)
    with pytest.raises(InputError, match=error):
        flowboard.research("Why?", project=project, **{"outline": "o.md"} | options)
    assert flowboard.list_runs(project=project) == []
