"""A proposed plan while a person reviews it: what each node would run on, and their changes to it."""

from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.messages.terms import term
from flowboard.domain.models.agent_routing import agent_name
from flowboard.domain.outside_agent import agent_key
from flowboard.domain.rules.admission import Admission
from flowboard.domain.rules.capabilities import tools_of
from flowboard.domain.state import RunState
from flowboard.i18n import tr, translated
from flowboard.views.best_of.text import rule_of
from flowboard.views.board.inspector.blocks import GAP, Block
from flowboard.views.names import executor_of, name_of, planned_name
from flowboard.views.spans import Line, Span, fitted, said
from flowboard.views.words import policy

_READ_ONLY = ("read", "grep", "find", "ls", "git")


class PlanDraft:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.specs = list(state.proposal)
        self.dropped: set[int] = set()

    def nodes(self, edited: tuple[int, NodeSpec] | None = None) -> tuple[NodeSpec, ...]:
        """The plan as it would be approved. Dependencies on dropped nodes are removed."""
        specs = dict(enumerate(self.specs))
        if edited:
            specs[edited[0]] = edited[1]
        gone = {specs[index].id for index in self.dropped}
        return tuple(
            spec.model_copy(update={"needs": tuple(need for need in spec.needs if need not in gone)})
            for index, spec in specs.items()
            if index not in self.dropped
        )

    def titles(self, width: int) -> Line:
        return _cells("    " + tr("NODE"), tr("ROLE"), tr("MODEL"), tr("TOOLS"), "faint", width)

    def line(self, index: int, width: int) -> Line:
        spec, dropped = self.specs[index], index in self.dropped
        name = planned_name(spec, self.specs)
        name = f"[ ] {name}" if dropped else f"[x] {name}"
        if spec != self.state.proposal[index]:
            name = tr("{node} (edited)", node=name)
        models, tools = self._models_and_tools(spec)
        style = "muted strike" if dropped else ""
        return _cells(name, executor_of(spec), models[0] if models else "", tools, style, width)

    def details(self, index: int) -> list[Block]:
        spec = self.specs[index]
        models, tools = self._models_and_tools(spec)
        limits = spec.limits.model_dump(exclude_none=True) if spec.limits else {}
        fields = {
            tr("id"): spec.id if spec.label else "",
            tr("task", context="group"): spec.group,
            tr("needs"): ", ".join(map(self._name, spec.dependencies)),
            tr("replaces"): spec.replaces and self._name(spec.replaces),
            tr("model"): " → ".join(models),
            tr("tools"): tools,
            tr("limits"): ", ".join(f"{value:,.10g} {term(name)}" for name, value in limits.items()),
            tr("items"): str(len(spec.for_each)) if isinstance(spec.for_each, tuple) else "",
            tr("best of"): self._candidates(spec),
            tr("accept", context="policy"): policy(spec),
            tr("reviewer"): self._reviewer(spec),
        }
        described = [Block(label=name, body=value, style="muted") for name, value in fields.items() if value]
        return [Block(body=spec.task or spec.run or ""), GAP, *described]

    def _name(self, node_id: str) -> str:
        planned = next((spec for spec in self.specs if spec.id == node_id), None)
        return planned_name(planned, self.specs) if planned else name_of(self.state, node_id)

    def _candidates(self, spec: NodeSpec) -> str:
        if not spec.best_of:
            return ""
        chains = (" → ".join(self._models_and_tools(worker)[0]) for worker in spec.workers)
        return "\n".join([rule_of(spec), *dict.fromkeys(chains)])

    def _reviewer(self, spec: NodeSpec) -> str:
        if spec.reviewer is None:
            return ""
        models, problem = self._models_and_tools(spec.reviewer)
        return (
            tr("{role}, on {models}", role=spec.review_role, models=" → ".join(models)) if models else problem
        )

    def _models_and_tools(self, spec: NodeSpec) -> tuple[list[str], str]:
        """Its chain of models, and its tools."""
        if not spec.traits.uses_model:
            return [], tr("runs a command") if spec.traits.runs_shell else ""
        try:
            chain = Admission(self.state, self.specs, "supervisor").chain(spec)
            role = self.state.start.snapshot.roles[spec.executor_name]
            tools = tools_of(spec, role, self.state.settings, by_person=False)
        except InputError as error:
            return [], translated(str(error))
        models = [link.model.key + (f":{link.thinking}" if link.thinking else "") for link in chain]
        if name := agent_name(self.state.start.snapshot, spec):
            models = [agent_key(name)]
        riskiest_first = sorted(tools, key=lambda tool: tool in _READ_ONLY)  # a narrow column cuts the last
        return models, ", ".join(riskiest_first) or tr("none")


def _cells(name: str, role: str, model: str, tools: str, style: str, width: int) -> Line:
    sizes = min(28, width * 3 // 10), min(18, width // 6), min(32, width // 4)
    indent = Span(name[: len(name) - len(name.lstrip())])
    cells = [[indent, said(name, style)], [said(role, style or "muted")], [said(model, style or "accent")]]
    line = [
        span for cell, size in zip(cells, sizes, strict=True) for span in (*fitted(cell, size), Span(" "))
    ]
    return fitted([*line, said(tools, style or "muted")], width)
