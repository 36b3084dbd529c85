"""`use` and `nodes`: graphs inside graphs."""

import pytest

from flowboard.domain import commands as cmd
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, running, write_graph

SHOUT = """
    inputs: {word: null, mark: "!"}
    nodes:
      - {id: upper, run: "printf %s {{ word }} | tr a-z A-Z"}
      - {id: marked, needs: [upper], run: "printf %s%s {{ nodes.upper.output }} {{ mark }}"}
"""


def save(project, name, text):
    write_graph(project.parent, text, f"{name}.yaml")


async def test_a_used_graph_gets_its_inputs_and_delivers_its_final_node(project):
    save(project, "shout", SHOUT)
    run = await finished(
        project,
        """
        inputs: {mark: "not this one"}
        nodes:
          - {id: upper, run: printf hello}
          - {id: loud, use: shout, needs: [upper], with: {word: "{{ nodes.upper.output }} you"}}
          - {id: after, needs: [loud], run: "printf '<%s>' {{ nodes.loud.output }}"}
        """,
    )
    assert run.state.status == "completed"
    assert run.state.output("after") == "<HELLO YOU!>"
    assert run.state.nodes["loud"].children == ("loud.upper", "loud.marked")


async def test_deliver_chooses_the_output_and_several_finals_give_a_map(project):
    run = await finished(
        project,
        """
        nodes:
          - {id: both, nodes: &two [{id: a, run: printf 1}, {id: b, run: printf 2}]}
          - {id: one, nodes: *two, deliver: a}
          - {id: only-if, when: {node: both, field: b, equals: 2}, run: printf yes}
        """,
    )
    assert run.state.output("both") == {"a": "1", "b": "2"}
    assert run.state.output("one") == "1"
    assert run.statuses["only-if"] == "accepted"


async def test_each_row_goes_through_at_its_own_pace_and_rows_finish_in_order(project):
    run = await finished(
        project,
        """
        concurrency: 1
        nodes:
          - id: each
            for_each: [a, b, c]
            nodes:
              - {id: one, run: "printf {{ item }}1 >> order"}
              - {id: two, needs: [one], run: "printf {{ item }}2 >> order; printf {{ item }}"}
        """,
    )
    assert (project / "order").read_text() == "a1a2b1b2c1c2"
    assert run.state.output("each") == ["a", "b", "c"]


async def test_a_row_sees_its_own_results_only(project):
    save(
        project,
        "two-steps",
        """
        inputs: [name]
        nodes:
          - {id: draft, role: writer, task: "Draft {{ name }}"}
          - {id: polish, role: writer, needs: [draft], task: Polish it.}
        """,
    )
    graph = """
        nodes:
          - {id: style, run: printf house-style}
          - {id: each, use: two-steps, needs: [style], for_each: [ant, bee], with: {name: "{{ item }}"}}
          - {id: sum, role: writer, needs: [each], task: Sum up.}
    """

    def script(request):
        name = "ant" if "ant" in request.prompt.replace("want", "").split() else "bee"
        step = "final" if "Polish it." in request.prompt else "rough"
        return say(calls=[call("submit_result", summary=f"{step} {name} text")])

    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, graph)
    assert run.state.status == "completed"
    prompts = [request.prompt for request in server.requests]
    drafts, polishes = ([each for each in prompts if word in each] for word in ("Draft ", "Polish it."))
    assert all("house-style" in each for each in drafts)
    assert sorted(("rough ant" in each, "rough bee" in each) for each in polishes) == [(0, 1), (1, 0)]
    assert "final ant" in prompts[-1] and "final bee" in prompts[-1] and "rough" not in prompts[-1]
    assert 'Item: "ant"' in prompts[-1]


async def test_a_failure_inside_fails_the_node_and_a_retry_goes_on_from_there(project):
    graph = """
        nodes:
          - id: sub
            nodes:
              - {id: first, run: printf x >> firsts}
              - {id: flaky, needs: [first], run: test -e fixed}
              - {id: last, needs: [flaky], run: printf done}
          - {id: after, needs: [sub], run: "true"}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert (run.state.status, run.statuses["sub"], run.statuses["after"]) == (
            "failed",
            "failed",
            "pending",
        )
        assert run.state.nodes["sub"].fault.startswith("flaky failed")
        (project / "fixed").touch()
        await run.do(cmd.Retry(node="sub"))
    assert (run.state.status, run.state.output("sub")) == ("completed", "done")
    assert (project / "firsts").read_text() == "x"


async def test_a_node_that_a_failure_blocks_does_not_count_as_skipped(project):
    run = await finished(
        project,
        """
        nodes:
          - id: sub
            nodes:
              - {id: build, run: "false"}
              - {id: test, needs: [build], run: "true"}
              - {id: ship, when: {node: test, status: [accepted, skipped]}, run: touch shipped}
              - {id: each, needs: [test], for_each: [a, b], run: touch shipped}
        """,
    )
    assert (run.state.status, run.statuses["sub"]) == ("failed", "failed")
    assert not (project / "shipped").exists()


async def test_a_failure_that_a_member_handles_is_no_failure_of_the_graph(project):
    run = await finished(
        project,
        """
        nodes:
          - id: sub
            nodes:
              - {id: try, run: "false"}
              - {id: else, when: {node: try, status: failed}, run: printf spare}
        """,
    )
    assert (run.state.status, run.state.output("sub")) == ("completed", "spare")


async def test_a_graph_that_delivers_nothing_releases_nothing(project):
    run = await finished(
        project,
        """
        nodes:
          - id: sub
            deliver: maybe
            nodes:
              - {id: look, run: printf no}
              - {id: maybe, when: {node: look, equals: "yes"}, run: "true"}
          - {id: after, needs: [sub], run: "true"}
        """,
    )
    assert (run.statuses["sub"], run.statuses["after"]) == ("skipped", "skipped")


async def test_nodes_in_place_can_name_what_their_holder_needs_and_a_late_list(project):
    save(
        project,
        "fan",
        'inputs: [files]\nnodes: [{id: each, for_each: "{{ files }}", run: "printf {{ item }}"}]',
    )
    run = await finished(
        project,
        """
        nodes:
          - {id: list, run: "printf 'p\\\\nq'"}
          - id: outer
            needs: [list]
            nodes:
              - {id: fanned, use: fan, with: {files: "{{ nodes.list.output }}"}}
              - {id: direct, for_each: list, run: "printf {{ item }}{{ item }}"}
        """,
    )
    assert run.state.output("outer") == {"fanned": ["p", "q"], "direct": ["pp", "qq"]}


async def test_a_value_stays_text_on_its_way_in(project):
    save(project, "shout", SHOUT)
    (project / "rows.jsonl").write_text('{"w": "$(touch owned) {{ mark }}"}\n')
    run = await finished(
        project, 'nodes: [{id: each, use: shout, for_each: rows.jsonl, with: {word: "{{ item.w }}"}}]'
    )
    assert run.state.output("each") == ["$(TOUCH OWNED) {{ MARK }}!"]
    assert not (project / "owned").exists()


async def test_an_input_with_no_value_fails_the_node_before_a_member_runs(project):
    save(project, "shout", SHOUT)
    run = await finished(
        project,
        """
        nodes:
          - {id: a, run: printf text}
          - {id: sub, use: shout, needs: [a], with: {word: "{{ nodes.a.output.field }}"}}
        """,
    )
    assert run.state.status == "failed"
    assert "nodes.a.output.field" in run.state.nodes["sub"].fault
    assert "sub.upper" not in run.state.nodes


async def test_cancel_reaches_every_depth_and_retry_undoes_it(project):
    graph = """
        nodes:
          - id: outer
            nodes:
              - id: inner
                nodes: [{id: go, ask: "Go?"}, {id: then, needs: [go], run: printf went}]
    """
    async with running(project, graph) as run:
        await run.idle()
        refusal = await run.send(cmd.Cancel(node="outer", by="supervisor"))
        assert refusal.code == "question_is_for_person"
        await run.do(cmd.Cancel(node="outer"))
        assert set(run.statuses.values()) == {"cancelled"}
        await run.do(cmd.Retry(node="outer"))
        await run.do(cmd.Answer(node="outer.inner.go", text="yes"))
    assert (run.state.status, run.state.output("outer")) == ("completed", "went")


async def test_a_result_that_an_open_graph_builds_on_cannot_be_retried(project):
    graph = """
        nodes:
          - {id: plan, run: "true"}
          - {id: sub, needs: [plan], nodes: [{id: a, run: "true"}]}
          - {id: go, needs: [sub], ask: "Go?"}
    """
    async with running(project, graph) as run:
        await run.idle()
        for node in ("plan", "sub.a"):
            assert (await run.send(cmd.Retry(node=node))).code == "result_in_use"


async def test_rows_that_all_fail_alike_pause_the_run(project):
    rows = ", ".join(f"r{number}" for number in range(14))
    run = await finished(
        project,
        f"""
        concurrency: 1
        nodes:
          - id: each
            for_each: [{rows}]
            nodes: [{{id: fine, run: "true"}}, {{id: broken, needs: [fine], run: "false"}}]
        """,
    )
    assert (run.state.status, run.state.cause) == ("paused", "failures")
    assert not run.state.nodes["each.r13.fine"].attempts


@pytest.mark.parametrize("sample", [1, 2])
async def test_a_sample_takes_whole_rows(project, sample):
    graph = """
        nodes:
          - id: each
            for_each: [a, b, c]
            nodes: [{id: x, run: "true"}, {id: y, run: "true"}, {id: z, run: "true"}]
    """
    run = await finished(project, graph, sample=sample)
    assert run.state.cause == "sample"
    assert sum(bool(node.attempts) for node in run.state.nodes.values()) == 3 * sample
    assert f"{sample} of" in run.state.reason or f"{sample} item" in run.state.reason
