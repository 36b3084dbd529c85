"""The part of the English catalogue for an outside agent that fails while a run uses it."""

AGENT_FAILURES = {
    "agent_program_gone": "The agent '{agent}' is missing: there is no program {program}. {remedy}",
    "agent_replaced": (
        "The agent '{agent}' is now version {now}, and this attempt's contract names version {frozen}. "
        "Resuming starts a new attempt, with the version that is installed then."
    ),
    "agent_files_untrusted": (
        "The agent '{agent}' was not started: it would load {files}, which can make it run commands unasked. "
        "Run `flowboard trust` to review that, and resume."
    ),
    "agent_files_changed": (
        "The agent '{agent}' was not started: in its copy it would load {files}, which can make it run "
        "commands unasked, and is not the version that you have trusted. Give this work to a model instead."
    ),
    "agent_cannot_start": (
        "The agent '{agent}' did not start: {problem}. Check that this starts it in ACP mode, and that it is "
        "logged in: {command}{output}"
    ),
    "agent_login_needed": "The agent '{agent}' is not logged in ({error}). {remedy}",
    "agent_needs_sandbox": (
        "The agent '{agent}' was not started: there is no sandbox, and nobody to approve that. {problem} "
        "Or start the run with --allow unsandboxed."
    ),
    "agent_died": "The agent '{agent}' stopped in mid-turn: {problem}. A retry resumes its session.{output}",
    "agent_reported_error": "The agent '{agent}' reported an error: {error}",
    "agent_gave_no_result": "The agent '{agent}' ended its turn ({stop}) without calling {tool}. {notes}",
}
