"""The English catalogue. A code is stored in logs and read by programs, so it never changes its meaning.

A field may name a format after a colon; `wording.py` lists them.
"""

from flowboard.domain.messages.english_agent_failures import AGENT_FAILURES as _AGENT_FAILURES
from flowboard.domain.messages.english_best_of import BEST_OF as _BEST_OF
from flowboard.domain.messages.english_best_of import BEST_OF_ADVICE, BEST_OF_TITLES
from flowboard.domain.messages.english_subgraphs import SUBGRAPHS as _SUBGRAPHS
from flowboard.domain.messages.english_workers import WORKERS as _WORKERS

_REFUSALS = {
    # Any command
    "person_only": "Only a person can do that.",
    "supervisor_only": "Only the supervisor can do that.",
    "run_has_failed": "The run has failed.",
    "run_has_ended": "The run is {status}.",
    "unknown_node": "There is no node '{node}'.{hint:optional}",
    "node_only_proposed": "'{node}' is only proposed: the plan still waits for the person's review.",
    "text_empty": "The {field} cannot be empty.",
    "text_too_long": "The {field} can have at most {limit:,} characters. Put the rest in a file.",
    # Follow-ups
    "run_not_finished": "The run is {status}, and only a completed or failed run takes a follow-up. "
    "Until then, steer its agents or its supervisor.",
    "followed_up_by_person": "The person has followed this run up, so only they can steer it now.",
    "follow_up_needs_lock": "An engine still has the run. Follow it up when that engine has ended.",
    "follow_up_cost_cap": "The run has used {used:money} of its cost cap of {limit:money}, which counts "
    "every turn. A follow-up needs a higher cap.",
    "follow_up_token_cap": "The run has used {used:count} of its cap of {limit:count} tokens, which counts "
    "every turn. A follow-up needs a higher cap.",
    "follow_up_minutes_cap": "The run has worked for {seconds:duration}, and its cap of {limit:g} minutes "
    "counts every turn. A follow-up needs a higher cap.",
    "follow_up_node_cap": "The run has {used:,} nodes, and its supervisor may add only up to {limit:,}. "
    "A follow-up needs a higher cap.",
    "branch_is_settled": "This run has made changes, so a follow-up cannot give it another --branch.",
    "cannot_take_more_work": "'{node}' is not an agent with an accepted result, so it cannot be given more "
    "work. A supervisor can retry it, or do the work another way.",
    "check_needs_item": "The check of '{node}' takes values from its item or sub-graph, so only a "
    "supervisor can give it more work.",
    "node_is_history": "'{node}' was accepted in turn {turn}, and stays as it is. Add a node that "
    "`continues` or `needs` it.",
    "holds_persons_nodes": "The person's graph runs {dependants:list} only after '{node}' itself has passed. "
    "Retry it, or leave it and cancel what waits for it.",
    "result_of_earlier_turn": "'{node}' is a result of turn {turn}, and does not answer this follow-up. "
    "Deliver a node of this turn.",
    "nothing_accepted_in_turn": "No result has been accepted since the follow-up. Add a node for it.",
    "continues_no_agent": "`continues` must name one agent, and '{node}' is not one.",
    "name_an_agent_inside": "'{node}' holds other nodes. Name one of its agents: {agents:list}.",
    "continues_other_role": "'{node}' has the role '{role}', and a node that continues it needs the same.",
    "continues_web_reader": "'{node}' could read the web, so its agent may not be given tools that change "
    "files. Add a node that `needs` it.",
    # Reaching the run
    "legacy_run": "This is a run of pi-agents-flow, which flowboard only reads.",
    "folder_unwritable": "The run's folder cannot be written: {error}.",
    "engine_not_answering": "The engine does not answer. Its process id is in {lock}.",
    "engine_unidentified": (
        "The engine does not answer, and the process that holds {lock} could not be identified, "
        "so none was signalled. Try again, or end that process yourself."
    ),
    "engine_ended": "The engine (process {pid}) did not answer, so it was ended, with what it was running.",
    "engine_survived": "The engine (process {pid}) does not answer, and could not be ended.",
    "host_ended": "The Python program that hosted the run (process {pid}) did not answer, so it was killed.",
    "host_not_answering": (
        "The run is hosted by a Python program (process {pid}) that does not answer. It was not killed, "
        "and the run will {order} when it goes on. To kill it now: flowboard {order} {run} --force"
    ),
    "run_not_listed": "`flowboard ps` and `stop --all` cannot see this run: {error}",
    "engine_reinstalled": (
        "flowboard was reinstalled, so this engine starts nothing more. Resume once its running nodes end."
    ),
    "engine_version_differs": "This run's engine is of another version. Pause and resume the run.",
    "foreign_run": "{advice}",
    "run_unusable": "{error}",
    "endpoint_untrusted": "{error}",
    # Pausing and resuming
    "already_paused": "The run is paused already.",
    "run_is_the_persons": "The person started this run, so only they can steer it.",
    "paused_by_person": "The person has paused this run. Only they can resume it.",
    "resume_is_for_person": "{pause:message} Only the person can resume it.",
    "budget_not_raised": "{pause:message} Raise the cap to go on.",
    "checkout_changed": "{changes:sentences}",
    "folder_changed": "The run was in the folder {recorded}, and this is {current}.",
    "branch_changed": "The run was on branch '{recorded}', and this is branch '{current}'.",
    "branch_left": "The run was on branch '{recorded}', and this is no branch.",
    "branch_entered": "The run was on no branch, and this is branch '{current}'.",
    # Questions and messages
    "no_question": "'{node}' has asked nothing.",
    "question_is_for_person": "The question of '{node}' is for the person, and only they can answer it.",
    "not_an_option": "'{text}' is not an option of '{node}'. Answer one of: {options:list 50}.",
    "gate_wants_answer": "'{node}' waits for an answer, not for a verdict.",
    "question_still_open": "Your last question is still open. The answer will start your next round.",
    "no_question_to_forward": (
        "'{node}' has no question for you to pass on. Leave `node` out to ask your own."
    ),
    "no_supervisor": "This run has no supervisor. Send the message to a node.",
    "not_an_agent": "'{node}' is not an agent, so it reads no messages.",
    "too_late_for_message": "'{node}' is {status}. Retry it with the message as feedback.",
    # Verdicts
    "no_result_to_accept": "'{node}' is {status}, so it has no result that waits for a verdict.",
    "no_result_to_reject": "'{node}' is {status} and has no result yet. Cancel it instead.",
    "no_item_to_accept": "No item of '{node}' waits for your verdict.",
    "check_not_finished": "The check of '{node}' has not finished yet.",
    "check_failed": "The check of '{node}' failed, which only a person can overrule.",
    "check_not_passed": "The check of '{node}' never finished, so only a person can accept it.",
    "review_not_finished": "The review of '{node}' has not finished yet.",
    "review_not_passed": "The review of '{node}' did not pass, which only a person can overrule.",
    "judge_the_reviewed_node": "'{node}' is the review of '{reviewed}'. Judge or retry that node instead.",
    "other_attempt": "'{node}' is at attempt {latest}, and this verdict is on attempt {shown}.",
    "result_not_shown": "You have not been shown the latest result of '{node}'.",
    "no_check_to_change": "'{node}' has no check.",
    "check_invalid": "The check cannot be used: {problem:message}",
    "unknown_findings": "'{node}' has {count:plural finding}, so there is no {numbers:list}.",
    "already_settled": "'{node}' is {status} already.",
    "verdict_is_for_person": "The verdict on '{node}' is the person's.",
    "ended_by_person": "The person has {status} '{node}'. Only a node that `replaces` it can redo its work.",
    "awaits_verdict": "'{node}' has finished and waits for a verdict. Accept or reject it.",
    "result_in_use": "{dependants:list} built on '{node}' already.",
    # Retries
    "not_finished": "'{node}' is {status}. Only a node that has finished can be retried.",
    "attempt_cap_reached": "'{node}' has had {limit} attempts, the cap of this run.",
    "restart_is_for_person": "The command of '{node}' was interrupted, so only a person can run it again.",
    "no_failed_item": "No item of '{node}' has failed. Name the item to do again.",
    "expansion_failed": "'{node}' has no items to retry: {error}",
    "node_replaced": "'{node}' was replaced by {replacement}.",
    "no_failed_node": "No node has failed.",
    "no_matching_failure": "No failure mentions '{text}'.",
    # Changes
    "change_in_progress": "The change of '{node}' is being written. Try again in a moment.",
    "change_is_applied": "The change of '{node}' is applied.",
    "change_from_fork": "'{node}' was kept from {source}. Undo it in the run that made it.",
    "nothing_to_undo": "No change of this run is applied.",
    "no_change_to_read": "'{node}' has no change, so its files are the project's.",
    "change_on_other_branch": "{change:message} Switch back, or pass --here to write the change here.",
    "no_change_to_undo": "'{node}' has no applied change to undo.",
    # Plans and decisions
    "no_nodes_given": "Give at least one node.",
    "nodes_not_added": "No node was added:\n{problems:bullets}",
    "node_cap_reached": "The plan would pass {limit} nodes, the cap of this run.",
    "no_plan": "No plan waits for review.",
    "plan_empty": "Every node is dropped. Send feedback instead, so that the supervisor plans again.",
    "waiver_person_only": "Only a person can waive a check. Fix what it names, or ask them.",
    "unknown_concern": "No accepted result has a gap or conflict '{target}'.{hint:optional}",
    "decision_not_allowed": "{problem}",
    # Completion
    "graph_completes_itself": "A graph completes by itself once its nodes are accepted.",
    "not_complete": "Not complete yet:\n{blockers:bullets}",
    "result_not_accepted": "'{node}' is {status}: only an accepted node can be delivered",
    "result_required": "Name the accepted node that is the result, or give a summary.",
    "report_required": "A research run delivers its checked report. Name that node, and give no summary.",
    "nothing_accepted": "no result has been accepted, so a summary would rest on nothing",
    "unread_message": "the person has just written to you: end your round to read it",
    "nodes_unjudged": "unjudged, accept or reject: {nodes:list 10}",
    "nodes_waiting": "waiting for an answer, reply or cancel: {nodes:list 10}",
    "nodes_running": "running, wait or cancel: {nodes:list 10}",
    "nodes_ready": "about to start, wait or cancel: {nodes:list 10}",
    "nodes_pending": "not started, wait or cancel: {nodes:list 10}",
    "plan_in_review": "a plan waits for the person's review",
    "conflicts_open": "open conflicts, add a verifier or record a decision: {conflicts:list 10}",
    # Hints
    "did_you_mean": "Did you mean '{name}'?",
    "known_names": "Known: {names:list 12}.",
    "known_names_and_more": "Known: {names:list 12} and {more} more.",
    "accept_its_source": "Accept the result that raised it first.",
}

_NODE_PROBLEMS = {
    "node_problems": "{problems:bullets}",
    "node_problem": "node '{node}': {problem:message}",
    "too_many_nodes": "a run holds at most {limit:,} nodes. Split the work.",
    "dependency_cycle": "these nodes form a cycle: {nodes:path}. Remove one of the needs.",
    "id_reserved": "the id '{id}' is reserved. Choose another.",
    "id_duplicate": "duplicate id '{id}'. Give each node an id of its own.",
    "dependency_unknown": "unknown node '{node}' in `{key}`.{hint:optional}",
    "dependency_replaced": "'{node}' was replaced by {replacement}. Name that node instead.",
    "gives_no_verdict": (
        "'{node}' gives no verdict: only an agent that works or reviews does, and merge-findings. "
        "Ask for its `status`, or for its output with `equals`."
    ),
    "answer_has_no_fields": "'{node}' gives an answer, which has no fields. Leave `field` out.",
    "names_no_option": "'{text}' is not an option of '{node}'.{hint:optional}",
    "replaces_gate": "'{node}' asks the person, and no other node can answer in its place.",
    "resolves_unknown": "no accepted result has a gap or conflict '{target}'.{hint:optional}",
    "replaces_unknown": "unknown node '{node}'.{hint:optional}",
    "replaces_dependency": "it cannot need '{node}', which it replaces. Put what it must know in its task.",
    "replaces_twice": "'{node}' is replaced already.",
    "replaces_item": "'{node}' is an item. Retry it, or replace '{parent}'.",
    "replaces_running": "'{node}' is still running. Cancel it first.",
    "replaces_unjudged": "the result of '{node}' waits for the person's verdict. Wait for it.",
    "replaces_applied": "the change of '{node}' is applied. Add a node that builds on it.",
    "replaces_in_use": "{dependants:list} built on '{node}' already. Add a follow-up node instead.",
    "shell_not_allowed": "commands need a run started with --allow shell. Give the work to a role.",
    "step_not_allowed": "built-in steps are for graph files. Give the work to a role.",
    "step_unknown": "unknown step '{step}'.{hint:optional}",
    "role_unknown": "unknown role '{role}'.{hint:optional}",
    "role_unusable": "the role '{role}' cannot be used: {problems:sentences}",
    "limit_above_role": "`{name}` may be at most {limit:g}, the limit of its role.",
    "agent_not_allowed": (
        "only a person may put the role '{role}' on the agent '{agent}'. Leave out `agent` and `model`."
    ),
    "agent_does_not_report": "the agent '{agent}' reports no {measures:or}",
    "agent_did_not_report": "the agent '{agent}' did not report its {measures:or}",
    "cap_cannot_stop_agent": "The budget cannot be kept, because {why:message}. Add {flags:or}.",
    "model_has_no_price": (
        "a cost cap cannot work, because {models:list} has no price. "
        "Cap tokens instead (--max-tokens, or `tokens` in the budget), or give the model a `cost`."
    ),
}

_PAUSES_AND_FAILURES = {
    "paused_on_request": "Paused.",
    "paused_for_person": "Paused.",
    "minutes_cap_reached": (
        "The minutes cap of {limit:g} is reached: the run has worked for {seconds:duration}."
    ),
    "cost_cap_reached": (
        "The cost cap of {limit:money} has no room for the next request: {used:money} is used."
    ),
    "cost_cap_reached_with_held": (
        "The cost cap of {limit:money} has no room for the next request: {used:money} is used, "
        "and {held:money} is held as possibly billed."
    ),
    "token_cap_reached": (
        "The tokens cap of {limit:count} has no room for the next request: {used:count} is used."
    ),
    "token_cap_reached_with_held": (
        "The tokens cap of {limit:count} has no room for the next request: {used:count} is used, "
        "and {held:count} is held as possibly billed."
    ),
    "daily_cost_cap_reached": (
        "The daily cap of {limit:money} has no room for the next request: all your runs have used or "
        "reserved {used:money} on {day}, with what is possibly billed. "
        "Resume on a later day, or raise {setting} in {file}."
    ),
    "daily_token_cap_reached": (
        "The daily cap of {limit:count} tokens has no room for the next request: all your runs have used or "
        "reserved {used:count} on {day}, with what is possibly billed. "
        "Resume on a later day, or raise {setting} in {file}."
    ),
    "soft_cost_cap_reached": (
        "The soft cost cap of {limit:money} is reached. Used: {usage:cost}.{held:optional}"
    ),
    "soft_token_cap_reached": (
        "The soft tokens cap of {limit:count} is reached. Used: {usage:tokens}.{held:optional}"
    ),
    "also_held": "Held as possibly billed: {held:tokens} tokens, {held:cost}.",
    "daily_soft_cost_cap_reached": (
        "The daily cap of {limit:money}, which is soft for outside agents, is reached: all your runs have "
        "used or reserved at least {used:money} on {day}. "
        "Resume on a later day, or raise {setting} in {file}."
    ),
    "daily_soft_token_cap_reached": (
        "The daily cap of {limit:count} tokens, which is soft for outside agents, is reached: all your runs "
        "have used or reserved at least {used:count} on {day}. "
        "Resume on a later day, or raise {setting} in {file}."
    ),
    "daily_cap_needs_other_measure": (
        "The daily cap cannot be kept, because {why:message}. Add `{measure}` to {setting} in {file}."
    ),
    "daily_cap_cannot_stop_agent": (
        "The daily cap cannot be kept, because {why:message}. Use another agent, or remove {setting} from "
        "{file} and cap the run with --max-minutes."
    ),
    "daily_cap_no_price": (
        "The daily cap on cost cannot work, because {model} has no price. "
        "Add `tokens` to {setting} in {file}."
    ),
    "daily_cap_invalid": "The daily cap cannot be read, so no request is sent. {error}",
    "daily_ledger_unwritable": (
        "The daily cap cannot be kept, because its ledger in {folder} cannot be written ({error}). "
        "Check the disk's space and permissions."
    ),
    "daily_ledger_damaged": "The daily cap cannot be kept without today's ledger. {error}",
    "daily_ledger_locked": (
        "The daily cap cannot be kept, because another process does not let go of its ledger in {folder}. "
        "Continue or end any flowboard that is suspended."
    ),
    # The error comes from a provider, a runner or the system, and is a whole sentence.
    "budget_exhausted": "{error}",
    "provider_quota": "{error}",
    "provider_auth": "{error}",
    "input_dropped": "The server of {model} read only {counted:,} tokens of a longer request, so the model "
    "may not have seen its task. Start the server with a context of {window:,} tokens (for Ollama: "
    "OLLAMA_CONTEXT_LENGTH={window}). If it only counts wrongly, set FLOWBOARD_CONTEXT_CHECK=off.",
    "disk_error": "{error}",
    "run_deleted": "The run's log was deleted, or moved to another disk, so its engine stopped: {path}",
    "log_replaced": "The run's log was replaced, cut short or edited, so its engine stopped: {path}",
    "run_moved": "{old} was moved to {new}, so the run paused. Resume it there, with --here.",
    "project_gone": "The project is no longer at {path}, so the run paused.",
    "lock_removed": "The run's lock file was removed, so the run paused: {path}",
    "reinstalled": (
        "flowboard, or a package that it uses, was reinstalled or changed, so the run paused. No attempt was "
        "used. Resume it when the install is done; a Python program that hosts it must be started again."
    ),
    "log_unwritable": "The log cannot be written ({error}). Free some space on the disk.",
    "result_unwritable": "The result cannot be written ({error}). Check the disk's space and permissions.",
    "setup_failed": "{error}",
    "check_cannot_start": (
        "The check of '{node}' could not start, so no attempt was used.\nIts command: {command}\n{error}"
    ),
    "provider_outage": "{model} has not answered for {seconds:duration}, and no attempt was used: {error}",
    "provider_wait_too_long": (
        "{model} asks for a wait of {seconds:duration}, and the run waits {limit:g} min by itself "
        "(--outage-minutes). Resume it to wait out the rest. {error}"
    ),
    "paused_in_wait": "the run was paused while this waited for {model}",
    "supervisor_failed": "The supervisor failed: {error}",
    "supervisor_stalled": (
        "The supervisor has taken {limit} rounds in a row with no result accepted, the cap of this run. "
        "Resume for {limit} more, after a message if it needs one."
    ),
    "repeated_failure": "{count} items in a row failed the same way: {cause}",
    "quality_blocked": "{blockers:lines}",
    "sample_finished": "{batches:sentences}",
    "sample_time": (
        "Sample of {node}: {accepted} of {tried} accepted. "
        "Projected for all {total}: about {seconds:duration}."
    ),
    "sample_time_and_cost": (
        "Sample of {node}: {accepted} of {tried} accepted. "
        "Projected for all {total}: about {seconds:duration}, {usage:tokens} tokens, cost {usage:cost}."
    ),
    "run_failed": "{causes:sentences}",
    "node_failed": "{node}: {error}.",
    "more_nodes_failed": "Also {nodes:list}.",
    "nodes_blocked": "Blocked: {nodes:list}.",
}

_INBOX_DETAILS = {
    "inbox_budget": "{pause:message}",
    "inbox_cap": "{pause:message}",
    "inbox_daily_cap": "{pause:message}",
    "inbox_provider": "{pause:message}",
    "inbox_failures": "{pause:message}",
    "inbox_sample": "{pause:message}",
    "inbox_quality": "{pause:message}",
    "inbox_disk": "{pause:message}",
    "inbox_setup": "{pause:message}",
    "inbox_checkout": "{pause:message}",
    "inbox_lost": "{pause:message}",
    "inbox_reinstall": "{pause:message}",
    "inbox_plan": "{nodes:lines}",
    "planned_node": "{node} ({executor}): {task}",
    "inbox_question": "{text}",
    "inbox_approval": "{text}",
    "inbox_verdict": "{summary}",
    "inbox_change": "{summary}\nIt changes {files:list}.",
    "inbox_review_error": "The review could not be done: {error}\n{verdict:message}",
    "inbox_merge_conflict": (
        "Nothing was written. Retry it, and its writer gets the conflicting hunks. "
        "Or fix the files and accept again, or reject it.\n{error}"
    ),
    "inbox_interrupted": (
        "Its command was interrupted, and may have done part of its work. Retry it, or cancel it."
    ),
}

# The title of an inbox item follows "Waiting for". It has the same params as the item's detail.
TITLES = {
    **BEST_OF_TITLES,
    "inbox_budget": "a higher budget",
    "inbox_daily_cap": "a look at the daily cap",
    "inbox_worker": "a look at the workers",
    "inbox_cap": "your approval to go past a cap",
    "inbox_provider": "a look at the model's failure",
    "inbox_failures": "a look at the repeated failure",
    "inbox_sample": "your approval to run the rest",
    "inbox_quality": "the quality blockers",
    "inbox_disk": "free disk space",
    "inbox_setup": "a fix to the project's set-up",
    "inbox_checkout": "the run's branch, or your approval to go on here",
    "inbox_lost": "a resume, after the run's files changed",
    "inbox_reinstall": "a resume, after the reinstall",
    "inbox_plan": "your review of a plan of {count:plural node}",
    "inbox_question": 'your answer to "{node}"',
    "inbox_approval": 'your approval for "{node}"',
    "inbox_verdict": 'your verdict on "{node}"',
    "inbox_change": 'your verdict on "{node}"',
    "inbox_review_error": 'your verdict on "{node}", which could not be reviewed',
    "inbox_merge_conflict": 'a merge conflict in the change of "{node}"',
    "inbox_interrupted": 'your approval to run "{node}" again',
}

_NEXT_STEPS = {
    "next_completed": "Completed. The result is in {path}",
    "next_completed_on_branch": "Completed, on the branch {branch}. The result is in {path}",
    "next_stopped": "Stopped.",
    "next_failed": "Failed: {reason}",
    "next_interrupted": "The engine is not running.",
    "next_paused": "Paused.",
    "next_pausing": "Paused, and {count:plural running node} will finish.",
    "next_inbox_item": "Waiting for: {title}",
    "next_inbox_items": "Waiting for: {title} (and {more} more)",
    "next_with_reason": "{waiting}. {reason}",
}

_WARNINGS = {
    "verdict_fail": "The verdict of {nodes:list} is fail.",
    "stages_overruled": "You accepted {nodes:list} without a pass from the {stages:and}.",
    "result_partial": "The result of {nodes:list} is partial: a limit cut it short.",
    "changes_undone": "The change of {nodes:list} is undone.",
    "check_outdated": (
        "The check of {nodes:list} passed before another change was applied or undone. "
        "Accepting does not run it again."
    ),
    "not_tested_together": (
        "The check of {nodes:list} passed before another change was applied. "
        "Nothing has tested them together."
    ),
    "write_not_allowed": "{nodes:list} could not edit files: the run was started without --allow write.",
    "files_not_kept": "{nodes:list} wrote files that are not part of any change, and not kept: {files:list}.",
    "weak_match": "Weak match: the report has only the nearest passages, which may not answer the question.",
    "meaning_failed": "Agents searched by words alone, because the search by meaning failed: {error}",
    "no_match": "No match: no passage has any of the question's words, so the report quotes nothing.",
    "report_marked": "The report has {count:plural mark} where its text failed a check.",
    "sources_unread": "{count:plural source} could not be read in full: {sources:list 3}.",
    "rows_guessed": "{note}",
    "undo_failed": "The change of '{node}' could not be undone: {error}",
    "apply_failed": "The change of '{node}' could not be applied: {error}",
    "failed_in_earlier_turn": "Not made good since an earlier turn: {nodes:list} did not succeed.",
    "changes_unfinished": "{parts:sentences}",
    "apply_unfinished": "Applying the change of {nodes:list} has not finished.",
    "undo_unfinished": "Undoing the change of {nodes:list} has not finished.",
    "files_half_written": "Some of its files may be written and others not.",
}

TEMPLATES = _REFUSALS | _NODE_PROBLEMS | _PAUSES_AND_FAILURES | _INBOX_DETAILS | _NEXT_STEPS | _WARNINGS
TEMPLATES |= _BEST_OF
TEMPLATES |= _AGENT_FAILURES
TEMPLATES |= _SUBGRAPHS
TEMPLATES |= _WORKERS

# The sentence that proposes an action, by its command. Some actions are not for every reader.
ADVICE = {
    **BEST_OF_ADVICE,
    "resume": {"terminal": "Go on with: {command}", "board": "Press {key} to resume."},
    "resume_here": {
        "terminal": "Switch back and resume, or go on here with: {command}",
        "board": "Switch back and press {key}, or press {key} now to go on here.",
    },
    "resume_setup": {
        "terminal": "If each copy of the project must be prepared, give the command: {command}",
        "board": "Open this item to correct the check or the setup command.",
    },
    "answer": {"terminal": "Give it with: {command}", "board": "Press a to answer it."},
    "resume_changes": {"terminal": "Finish it with: {command}", "board": "Press {key} to finish it."},
    "set_check": {"terminal": "If the check is wrong, correct it: {command}"},
    "retry_review": {
        "terminal": "To have it reviewed again: {command}",
        "board": "To have it reviewed again, press {key} on {node}.",
    },
    "retry": {
        "terminal": "Try again with: {command}",
        "board": "Press {key} to retry {node}.",
        "supervisor": "To retry it, call {tool} with node '{node}' and your feedback.",
    },
    "retry_any": {
        "terminal": "To reopen it, retry a node: {command}",
        "board": "To reopen it, press {key} on a node.",
    },
    "retry_failed": {
        "terminal": "Try again with: {command}",
        "board": "Press t to retry a node, or {key} for all that failed.",
    },
    "cancel": {
        "terminal": "Use: {command}",
        "board": "Press {key} to cancel it.",
        "supervisor": "Call {tool} with node '{node}'.",
    },
    "undo": {"terminal": "Undo it first: {command}", "board": "Press {key} to undo it first."},
    "fork": {
        "terminal": "Build on what was accepted with: {command}",
        "board": "Press {key} to build on what was accepted.",
    },
    "continue": {"terminal": "Follow it up with: {command}", "board": "Press {key} to follow it up."},
    "fork_redo": {"terminal": "Use: {command}", "board": "Press {key} to fork the run and redo it."},
    "show": {
        "terminal": "Look at it with: {command}",
        "board": "Look at its latest attempt first.",
        "supervisor": "Read it with {tool} first.",
    },
    "show_diff": {"terminal": "See the diff with: {command}"},
    "export": {"terminal": "Read the draft with: {command}"},
    "add_nodes": {"supervisor": "Add a follow-up node with {tool}."},
    "ask": {"supervisor": "Call {tool} to ask."},
    "end_round": {"supervisor": "End your round with {tool}, and wait."},
}
