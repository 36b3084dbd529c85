"""Whatever the conversation, what is sent fits and is still a conversation."""

from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain.models.model import AuthRef, ModelDef
from flowboard.domain.transcript import Prompt, Reply, Text, ToolCall, ToolResult
from flowboard.worker.agent.context_window import ContextWindow

MODEL = ModelDef(
    provider="p",
    id="m",
    api="openai-completions",
    base_url="",
    auth=AuthRef(type="none"),
    context_window=8000,
    max_tokens=1000,
)
texts = st.builds(str.__mul__, st.sampled_from(["word ", "设计"]), st.sampled_from([1, 50, 600, 10_000]))
turns = st.tuples(texts, st.lists(st.tuples(texts, texts), min_size=1, max_size=6))


@given(texts, st.lists(turns, max_size=12))
def test_the_view_fits_keeps_the_task_and_pairs_each_call_with_its_result(inputs, conversation):
    entries = [Prompt(text=f"The task.\n\n{inputs}")]
    for turn, (text, made) in enumerate(conversation):
        calls = [ToolCall(id=f"{turn}.{at}", name="read", arguments=each[0]) for at, each in enumerate(made)]
        entries.append(Reply(model="p/m", parts=(Text(text=text), *calls)))
        entries += [
            ToolResult(call=call.id, name="read", text=each[1])
            for call, each in zip(calls, made, strict=True)
        ]
        history = ContextWindow(entries, "The task.")
        entries += filter(None, [history.fit(MODEL, 500)])
        view = history.view()
        asked = [call.id for entry in view if isinstance(entry, Reply) for call in entry.calls]
        assert history.size(500) + history.max_output(MODEL, history.size(500)) <= MODEL.context_window
        assert view[0].text.startswith("The task.") and asked[-1] == calls[-1].id
        assert asked == [entry.call for entry in view if isinstance(entry, ToolResult)]
        assert ContextWindow(entries, "The task.").view() == view
