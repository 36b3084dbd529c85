"""The names of the first release, which keep working although the code has moved.

Each row of the table is an old module, its module today, and the names that differ, all below `flowboard.`:

    Old=New             a class, function or constant has another name
    Old=module:New      it is in another module
    *=module            the old module is now a package, and its other names are in this module
    Class.old=new       a method or attribute of the class, as it is called today, has another name
    Class.old=module:f  the method is now this function
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import MethodType, ModuleType
from typing import Any

_PREFIX = "flowboard."

ALIASES = {
    "cli.direct": "cli.fast_path",
    "cli.looking": "cli.inspect",
    "cli.model_listing": "views.text.model_listing",
    "cli.starting": "cli.start budget_of=api.hosting:budget_of",
    "cli.steering": "cli.control refusal_of=deprecated:refusal_of send_command=deprecated:send_command",
    "config.abilities": "config.models.abilities",
    "config.builtin_models": "config.models.builtin_models",
    "config.catalogue": "config.models.catalogue Catalogue.meanings=full_names",
    "config.context_files": "config.roles.context_files",
    "config.credentials": "config.providers.credentials",
    "config.document": "config.parsing.document",
    "config.first_model": "config.models.first_model",
    "config.front_matter": "config.parsing.front_matter",
    "config.frozen_roles": "config.roles.frozen_roles",
    "config.globs": "config.parsing.patterns",
    "config.graph_file": "config.graphs.graph_file",
    "config.graph_inputs": "config.graphs.graph_inputs filled=resolve_inputs",
    "config.health": "config.health Finding=Diagnostic",
    "config.items": "config.graphs.items",
    "config.json_file": "config.parsing.json_file Field=domain.validation:KeyPath Shape=ConfigObject"
    " ClosedShape=StrictConfigObject complaint=domain.validation:describe_error",
    "config.loaded": "config.loaded Config.places=paths",
    "config.mcp": "config.mcp Servers.spelled=canonical_name",
    "config.model_edits": "config.models.model_edits typed=as_request",
    "config.model_file": "config.models.model_file Whole=WholeNumber",
    "config.model_labels": "config.models.model_labels",
    "config.overview": "config.models.overview overview=load_overview",
    "config.parsing.archive": "office.limits",
    "config.patterns": "config.parsing.patterns",
    "config.pi_providers": "config.providers.pi_providers",
    "config.pi_settings": "config.pi_settings Section=SettingsSection",
    "config.places": "config.paths Places=ConfigPaths",
    "config.policy_file": "config.models.policy_file Entry=PolicyCandidate Budget=SwitchBudget"
    " Profile=PolicyProfile Form=ModelIdForm Policy=RoutingPolicy",
    "config.precedence": "config.models.precedence",
    "config.providers": "config.providers *=config.providers.builtin"
    " NEVER_LENT=config.providers.builtin:OWN_ENDPOINT_ONLY",
    "config.role_edits": "config.roles.role_edits Words=NonBlank",
    "config.role_fields": "config.roles.role_fields",
    "config.role_file": "config.roles.role_file",
    "config.role_tools": "config.roles.role_tools",
    "config.roles": "config.roles *=config.roles.discovery",
    "config.rows": "config.parsing.rows",
    "config.skills": "config.roles.skills Skills.places=paths",
    "config.table": "config.parsing.table",
    "config.table_layout": "config.parsing.table MOST_TITLE_ROWS=MAX_TITLE_ROWS Row=TableRow",
    "config.trust": "config.trust Request=TrustRequest",
    "config.value_forms": "config.providers.value_forms",
    "config.yaml_text": "config.parsing.yaml_text",
    "domain.admission": "domain.rules.admission Admission.faults=problem_texts",
    "domain.advance": "domain.rules.advance",
    "domain.capabilities": "domain.rules.capabilities",
    "domain.contracts": "domain.rules.contracts",
    "domain.credential": "domain.models.credential",
    "domain.cutoff": "domain.rules.interruption",
    "domain.decide": "domain.rules.decide",
    "domain.events": "domain.events RunMoved=RunStatusChanged NodeMoved=NodeStatusChanged"
    " ChangeMoved=ChangeStatusChanged",
    "domain.families": "domain.models.families",
    "domain.ids": "domain.graph.ids own_id=domain.graph.items:own_id items_of=domain.graph.items:items_of",
    "domain.job": "domain.job Ticket=Reservation Host=domain.runner:Host Runner=domain.runner:Runner",
    "domain.lineage": "domain.rules.lineage",
    "domain.model": "domain.models.model",
    "domain.node_shape": "domain.graph.node_reader MAX_ITEMS=domain.graph.items:MAX_ITEMS"
    " Policy=domain.graph.spec:AcceptMode items_from=domain.graph.items:items_from"
    " listed_items=domain.graph.items:listed_items",
    "domain.plan": "domain.graph.spec NodeSpec.doer=executor_name NodeSpec.gates=dependencies",
    "domain.planning": "domain.rules.planning",
    "domain.quoting": "domain.graph.quoting",
    "domain.refusing": "domain.rules.errors",
    "domain.routing": "domain.models.routing",
    "domain.routing_checks": "domain.models.routing_checks",
    "domain.routing_policy": "domain.models.routing_policy Governed=ProfileRouter governed=profile_router",
    "domain.schema_shape": "domain.graph.output_schema schema_of=parse_schema",
    "domain.settings": "domain.settings Place=Checkout",
    "domain.shape": "domain.validation Fault=Problem ShapeError=FieldError refuse=raise_problems"
    " shown=describe_value fields_of=domain.graph.fields:parse_fields text_of=domain.graph.fields:parse_text"
    " names_of=domain.graph.fields:parse_names choice_of=domain.graph.fields:parse_choice"
    " number_of=domain.graph.fields:parse_number numbers_of=domain.graph.fields:parse_object built=validate"
    " FieldError.faults=problems",
    "domain.state": "domain.state Node.gates=dependencies Node.told=delivered_messages"
    " RunState.heard=user_messages RunState.judged=last_verdict_seq RunState.news=last_message_seq"
    " RunState.round_began=round_start_seq RunState.seen=last_seen_seq",
    "domain.templates": "domain.graph.templates",
    "domain.thinking": "domain.models.thinking",
    "domain.verdicts": "domain.rules.verdicts",
    "engine.address": "engine.ipc.address",
    "engine.budget": "engine.spending.budget Purse=BudgetTracker",
    "engine.controller": "engine.controller Controller.journal=log Controller.purse=budget",
    "engine.crew": "engine.tasks failure_of=engine.error_log:failure_of Crew=TaskPool"
    " TaskPool.attend=reconcile TaskPool.call_off=cancel_if_stale TaskPool.dismiss=shutdown"
    " TaskPool.fault=error TaskPool.sweep=close",
    "engine.ending": "engine.completion",
    "engine.fork": "engine.starting.fork",
    "engine.gatekeeping": "engine.command_checks rule_on=validate_command",
    "engine.journal": "engine.log_writer Journal=EventLogWriter",
    "engine.launch": "engine.starting.launch",
    "engine.launcher": "engine.starting.launcher",
    "engine.link": "engine.ipc.client",
    "engine.notices": "engine.notifier Notices=Notifier",
    "engine.offline": "engine.ipc.offline",
    "engine.place": "engine.project.checkout place_of=checkout_of link_out=find_symlink",
    "engine.review": "engine.starting.review",
    "engine.server": "engine.ipc.server",
    "llm.api_anthropic": "llm.apis.anthropic",
    "llm.api_bedrock": "llm.apis.bedrock",
    "llm.api_google": "llm.apis.google",
    "llm.api_openai": "llm.apis.openai",
    "llm.failures": "llm.failures presentable=redacted",
    "llm.frames": "llm.frames Mend=FrameFix mended=normalised_stream",
    "llm.request": "llm.request Request=CompletionRequest Answer=Completion",
    "research.benchmark": "research.quality.benchmark",
    "research.briefing": "research.prompts.briefing",
    "research.checks": "research.quality.checks",
    "research.claims": "research.claims research_under_way=unfinished_research",
    "research.documents": "research.sources.documents",
    "research.dossier": "research.state Dossier=ResearchState ResearchState.gave_up=left_unresolved",
    "research.drafts": "research.reports.drafts",
    "research.excerpts": "research.reports.excerpts plain=inline_text heading=heading_text",
    "research.extractive_report": "research.reports.extractive_report",
    "research.fetch": "research.sources.fetch MOST_REDIRECTS=MAX_REDIRECTS MOST_TRIES=MAX_TRIES",
    "research.gates": "research.quality.gates",
    "research.html_text": "research.readers.html_text",
    "research.http": "research.sources.http",
    "research.index": "research.sources.index",
    "research.index_cache": "research.sources.index_cache",
    "research.lanes": "research.prompts.query_plan",
    "research.library": "research.sources.library",
    "research.listing": "research.sources.file_list Listing=FileList",
    "research.material": "research.prompts.prompt_context within=take_within_tokens",
    "research.passages": "research.sources.passages",
    "research.policy": "research.quality.policy Policy=QualityPolicy",
    "research.quality": "research.quality *=research.quality.assessment"
    " Check=research.quality.assessment:CheckResult shown=research.quality.assessment:format_value"
    " has_research=research.mode:has_research",
    "research.quality.assessment": "research.quality.assessment Quality.dossier=research"
    " has_research=research.mode:has_research",
    "research.quotes": "research.quotes Span=QuoteMatch",
    "research.ranking": "research.sources.ranking",
    "research.readers.archive": "office.archive",
    "research.readers.number_formats": "office.number_formats",
    "research.report": "research.reports.report",
    "research.reviews": "research.quality.reviews",
    "research.search": "research.sources.search",
    "research.similar": "research.duplicates Likeness=ClaimGrouper",
    "research.sources.html_text": "research.readers.html_text",
    "research.terms": "research.sources.terms",
    "research.tokens": "research.lexer",
    "research.urls": "research.sources.urls",
    "research.wording": "research.reports.markdown HAN=research.language:HAN"
    " UNSPACED=research.language:UNSPACED HAN_DIGITS=research.language:HAN_DIGITS"
    " NEGATIONS=research.language:NEGATIONS is_negation=research.language:is_negation"
    " is_chinese=research.language:is_chinese",
    "screens.board.asking": "screens.board.dialogs",
    "screens.board.forking": "screens.board.fork_dialog",
    "screens.board.judging": "screens.board.node_actions JUDGING=NODE_ACTIONS",
    "screens.board.live": "screens.board.live LiveBoard.current_scene=current_model"
    " LiveBoard.order=send_or_explain",
    "screens.board.looking": "screens.board.view_actions faults_only=failures_only",
    "screens.board.plan_review": "screens.board.plan_review PlanScreen.settle=submit",
    "screens.board.replay": "screens.board.replay TRAVEL=REPLAY_KEYS LEAVING=EXIT_KEYS step_on=step_forward"
    " leap_on=skip_forward leap_back=skip_back ReplayBoard.current_scene=current_model",
    "screens.board.screen": "screens.board.screen Board.current_scene=current_model Board.scene=board_model",
    "screens.board.selecting": "screens.board.selection_actions SELECTING=SELECTION_ACTIONS",
    "screens.board.steering": "screens.board.run_actions STEERING=RUN_ACTIONS next_need=next_inbox_item"
    " previous_need=previous_inbox_item",
    "screens.claims": "screens.claims Entry=ClaimRow ClaimsScreen.dossier=research",
    "screens.configuring.base": "screens.configuring.base Deed=MenuAction deed_key=menu_binding"
    " facts=detail_lines remarks=notice_lines MenuAction.do=run ConfigScreen.action_do=action_menu"
    " ConfigScreen.deeds=menu_actions ConfigScreen.whole=overview",
    "screens.configuring.choices": "screens.configuring.choices FallbackEditor.whole=overview",
    "screens.configuring.custom_tab": "screens.configuring.custom_tab CustomTab.deeds=menu_actions",
    "screens.configuring.fallbacks": "screens.configuring.choices",
    "screens.configuring.form": "screens.configuring.form Form.footing=compose_footer Form.say=set_status",
    "screens.configuring.model_form": "screens.configuring.model_form ModelForm.whole=overview",
    "screens.configuring.profiles_tab": "screens.configuring.profiles_tab ProfilesTab.deeds=menu_actions",
    "screens.configuring.role_form": "screens.configuring.role_form RoleForm.whole=overview",
    "screens.configuring.roles_tab": "screens.configuring.roles_tab RolesTab.deeds=menu_actions",
    "screens.configuring.tab": "screens.configuring.tab place_of=split_row_key Tab.deeds=menu_actions"
    " Tab.whole=overview",
    "screens.configuring.ticks": "screens.configuring.checkboxes Tick=GlyphCheckbox Checklist.ticked=checked",
    "screens.home.screen": "screens.home.screen HomeScreen.ways=start_actions",
    "screens.keys": "screens.keys Section=KeySection",
    "screens.models": "screens.models ModelsScreen.action_turn=action_move_tab"
    " ModelsScreen.deeds=menu_actions",
    "screens.report": "screens.report ReportScreen.dossier=research",
    "screens.roles": "screens.roles RolesScreen.deeds=menu_actions",
    "screens.setup": "screens.setup SetupScreen.deeds=menu_actions",
    "screens.themes": "screens.themes Palette.tones=named",
    "screens.widgets.prompt": "screens.widgets.search_bar Prompt=SearchBar",
    "store.files": "files",
    "views.accounts": "views.text.results what_it_did=measured_actions",
    "views.amounts": "views.spending.amounts",
    "views.briefing": "views.text.briefing",
    "views.costs": "views.spending.costs Spend=CostRow",
    "views.delivery": "views.results.delivery",
    "views.export": "views.export *=views.export.formats",
    "views.export_csv": "views.export.spreadsheet",
    "views.export_html": "views.export.page",
    "views.export_mermaid": "views.export.mermaid tone_of=style_of",
    "views.export_report": "views.export.report",
    "views.export_svg": "views.export.picture",
    "views.graph_lines": "views.board.graph_lines",
    "views.header": "views.board.header",
    "views.history": "views.board.replay_log History=ReplayLog",
    "views.inbox": "views.inbox NeedKind=InboxKind Need=InboxItem",
    "views.key_advice": "domain.messages.wording",
    "views.lanes": "views.board.gutter Gutter.light=highlight",
    "views.listing": "views.text.runs",
    "views.listings": "views.board.graph_views Listing=BoardView GraphListing=GraphView"
    " TimelineListing=TimelineView GraphView.scene=board_model",
    "views.model_facts": "views.model_display",
    "views.outline": "views.board.outline Row=OutlineRow Outline.holders=enclosing_rows",
    "views.plan": "views.text.dry_run",
    "views.progress": "views.text.progress",
    "views.projection": "views.spending.projection",
    "views.proposal": "views.board.proposal Draft=PlanDraft",
    "views.quality_text": "views.text.quality",
    "views.run_list": "views.run_lists.past_runs RunList=PastRuns PastRuns.sift=apply_search",
    "views.run_listings": "views.board.run_views EventListing=EventView CostListing=CostView"
    " TodoListing=TodoView",
    "views.scene": "views.board.model Scene=BoardModel BoardModel.faulty=has_problem BoardModel.needs=inbox"
    " BoardModel.needy=inbox_nodes",
    "views.scrubber": "views.board.scrubber",
    "views.sheets": "views.board.inspector",
    "views.sheets.blocks": "views.board.inspector.blocks Block.tone=style",
    "views.sheets.markdown": "views.board.inspector.markdown",
    "views.sheets.pages": "views.board.inspector.pages",
    "views.sheets.record": "views.board.inspector.record",
    "views.sheets.result": "views.board.inspector.result",
    "views.sheets.transcript": "views.board.inspector.transcript",
    "views.spans": "views.spans Span.tone=style",
    "views.streams": "views.board.streams Streams.last_words=last_line",
    "views.timeline": "views.board.timeline",
    "views.tones": "views.styles TONES=STYLES",
    "worker.access": "worker.tools.access",
    "worker.agent": "worker.agent *=worker.agent.loop run_agent=worker.executors.agent:run",
    "worker.asking": "worker.agent.model_caller LONGEST_WAIT=domain.rules.outages:MAX_DELAY"
    " LONGEST_WAIT_WITH_FALLBACK=domain.rules.outages:MAX_WAIT_WITH_FALLBACK Asker=ModelCaller",
    "worker.calls": "worker.agent.tool_executor Calls=ToolExecutor",
    "worker.command": "worker.executors.command run_command=run run_check=worker.shell.checks:run_check",
    "worker.confinement": "worker.shell.confinement launching=prepare_launch",
    "worker.context": "worker.context Context.site=resources",
    "worker.context_pack": "worker.agent.context_pack",
    "worker.diff_parts": "worker.git.diff_parts",
    "worker.ending": "worker.agent.result_handler Ending=ResultHandler"
    " MOST_NUDGES=worker.agent.corrections:MAX_INVALID_RESULTS"
    " MAX_INVALID_RESULTS=worker.agent.corrections:MAX_INVALID_RESULTS",
    "worker.extractive": "worker.steps.extractive STEPS=worker.executors.step:STEPS",
    "worker.fallback": "worker.agent.fallback Chain=FallbackChain FallbackChain.spent=final_failure",
    "worker.frozen_diff": "worker.git.frozen_diff",
    "worker.git": "worker.git *=worker.git.client",
    "worker.guard": "worker.tools.guard",
    "worker.history": "worker.agent.context_window History=ContextWindow",
    "worker.journal": "worker.agent.conversation turned_away=not_run Journal=Conversation",
    "worker.landing": "worker.git.change_applier Landing=ChangeApplier",
    "worker.limits": "worker.agent.limits Clock.excuse=extend Clock.for_a_request=request_timeout",
    "worker.mcp_servers": "worker.tools.mcp_client.servers",
    "worker.merging": "worker.git.merging Clash=MergeConflict fit=merge_changes",
    "worker.opening": "worker.agent.initial_messages open_journal=open_conversation",
    "worker.output": "worker.shell.output",
    "worker.processes": "worker.shell.processes GATE=WAIT_FOR_WATCHDOG",
    "worker.progress": "worker.shell.progress Progress=CommandProgress",
    "worker.python_path": "worker.shell.python_path",
    "worker.sandbox": "worker.shell.sandbox",
    "worker.sandbox_rules": "worker.shell.sandbox_rules Fence=SandboxRules",
    "worker.shortening": "worker.agent.shortening",
    "worker.source_files": "worker.tools.source_files MOST_FILES=MAX_FILES",
    "worker.steps": "worker.steps *=worker.steps.findings STEPS=worker.executors.step:STEPS",
    "worker.submission": "worker.agent.submission Unusable=InvalidSubmission",
    "worker.tools.base": "worker.tools.base Site=worker.context:RunResources"
    " ToolError=worker.context:ToolError NeedsAnswer=worker.context:NeedsAnswer",
    "worker.tools.edits": "worker.tools.filesystem.edits",
    "worker.tools.matcher": "worker.tools.filesystem.matcher",
    "worker.tools.mcp_tools": "worker.tools.mcp_client.tools",
    "worker.tools.reading": "worker.tools.filesystem.reading LARGEST_TEXT=MAX_TEXT_BYTES"
    " LARGEST_IMAGE=MAX_IMAGE_BYTES",
    "worker.tools.searching": "worker.tools.filesystem.searching",
    "worker.tools.sources": "worker.tools.sources library=deprecated:library"
    " SearchArguments=SourceSearchArguments",
    "worker.tools.walk": "worker.tools.filesystem.walk",
    "worker.tools.web": "worker.tools.web SearchArguments=WebSearchArguments",
    "worker.tools.writing": "worker.tools.filesystem.writing",
    "worker.trees": "worker.git.trees pass_over_secrets=mark_secrets_unchanged"
    " leaving_no_files=removing_new_files",
    "worker.versions": "worker.git.file_snapshots DRAFT=TEMP_NAME Version=FileSnapshot Move=FileChange"
    " Moves=FileChanges Versions=FileSnapshots write_like=deprecated:write_like FileChange.back=inverse"
    " FileSnapshots.keep=capture FileSnapshots.load_moves=load_changes FileSnapshots.put=restore"
    " FileSnapshots.save_moves=save_changes",
    "worker.watchdog": "worker.shell.watchdog",
    "worker.workspaces": "worker.git.worktrees Workspaces=Worktrees Worktrees.apply=deprecated:apply_change"
    " Worktrees.undo=deprecated:undo_change",
}


def _renames_by_module() -> dict[str, dict[str, str]]:
    renames: dict[str, dict[str, str]] = {}
    for row in ALIASES.values():
        module, *pairs = row.split()
        for pair in pairs:
            old, new = pair.split("=")
            renames.setdefault(module, {})[old] = new
    return renames


_RENAMES = _renames_by_module()


def _add_old_names(module: ModuleType, renames: dict[str, str]) -> None:
    def look_up(name: str) -> object:
        if name in renames:
            home, _, new = renames[name].rpartition(":")
            return getattr(import_module(_PREFIX + home) if home else module, new)
        if name == "__all__":  # for `from module import *`
            source = import_module(_PREFIX + renames["*"]) if "*" in renames else module
            names = {*vars(source), *(old for old in renames if old.isidentifier())}
            return sorted(each for each in names if not each.startswith("_"))
        # `from package import submodule` asks for an attribute first, and must find none.
        if "*" in renames and not name.startswith("__") and not _is_submodule(module, name):
            return getattr(import_module(_PREFIX + renames["*"]), name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = look_up
    for old, new in renames.items():
        class_name, _, attribute = old.partition(".")
        if attribute:
            setattr(getattr(module, class_name), attribute, _forwarding_to(new))


def _is_submodule(package: ModuleType, name: str) -> bool:
    return PathFinder.find_spec(f"{package.__name__}.{name}", package.__path__) is not None


def _forwarding_to(name: str) -> property:
    home, _, function = name.rpartition(":")
    if home:
        return property(lambda owner: MethodType(getattr(import_module(_PREFIX + home), function), owner))
    return property(lambda owner: getattr(owner, name), lambda owner, value: setattr(owner, name, value))


class _MovedLoader:
    """Makes an old path another name of today's module, so that both have the same objects."""

    def __init__(self, target: str) -> None:
        self._target = target

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._target)


class _RenamingLoader:
    """Loads a module as usual, and then adds its old names."""

    def __init__(self, loader: Any, renames: dict[str, str]) -> None:
        self._loader, self._renames = loader, renames

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _add_old_names(module, self._renames)


class _AliasFinder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(_PREFIX):
            return None
        name = fullname.removeprefix(_PREFIX)
        today = ALIASES.get(name, name).partition(" ")[0]
        loader: Any
        if today != name:
            loader = _MovedLoader(_PREFIX + today)
            # With a path, the old modules below an old package can be looked for too.
            return ModuleSpec(fullname, loader, is_package=True)
        if name not in _RENAMES:
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec is not None:
            loader = _RenamingLoader(spec.loader, _RENAMES[name])
            spec.loader = loader
        return spec


def install() -> None:
    sys.meta_path.insert(0, _AliasFinder())
