"""The part of the English catalogue for runs whose attempts go to Temporal workers."""

WORKERS = {
    # Waits
    "temporal_unreachable": "The run waits for the Temporal server at {address}: {error}",
    "queue_has_no_worker": "No worker is on the queue '{queue}'. "
    "Start one: flowboard worker --temporal {address} --queue {queue}",
    "queue_not_served": "No worker of the queue '{queue}' is taking work. Busy or gone: {workers:list}.",
    "worker_other_version": "The worker {worker} has flowboard {theirs}, and the run has {ours}. "
    "Start a worker of that version on the queue '{queue}'.",
    # Warnings and refusals
    "worker_has_no_history": "A worker gets the project's files, and no commits, branches or remotes. "
    "If {nodes:list} needs those, give it `queue: local`.",
    "review_needs_history": "your files are not as {scope} left them, and a worker has no history to read. "
    "Check that commit out, or leave out --temporal.",
    "work_still_on_workers": "Workers may still be doing this run's work. End it first: flowboard stop {run}",
    # Pauses
    "check_keeps_being_lost": "its worker was lost {count} times in a row, the last being {worker}",
    "temporal_extra_missing": "This needs the temporal extra. In flowboard's folder, run: "
    "pip install '.[temporal]'",
    "worker_refused": "The worker {worker} refuses {node}: {error}",
    "project_not_sent": "The project cannot be sent to a worker: {error}",
    "inbox_worker": "{pause:message}",
    # Failures
    "work_not_taken": "taken back, since no worker had begun it",
    "worker_lost": "interrupted: the worker {worker} stopped answering",
    "worker_lost_with_command": (
        "interrupted: the worker {worker} stopped answering. If it is only cut off, the command may still "
        "be running there"
    ),
    "worker_stopped": "interrupted: the worker {worker} ended this work",
    "workflow_gone": "interrupted: the Temporal server ended or forgot the work of {worker}",
}
