"""The part of the English catalogue for runs whose attempts go to Temporal workers."""

WORKERS = {
    # Waits
    "temporal_unreachable": "No Temporal server answers at {address}. The run waits for it. ({error})",
    "queue_has_no_worker": "No worker is on the queue '{queue}'. "
    "Start one: flowboard worker --temporal {address} --queue {queue}",
    "queue_not_served": "No worker of the queue '{queue}' is taking work. Busy or gone: {workers:list}.",
    "worker_other_version": "The worker {worker} has flowboard {theirs}, and the run has {ours}. "
    "Start a worker of that version on the queue '{queue}'.",
    # Pauses
    "temporal_extra_missing": "This needs the temporal extra. In flowboard's folder, run: "
    "pip install '.[temporal]'",
    "worker_refused": "The worker {worker} refuses {node}: {error}",
    "project_not_sent": "The project cannot be sent to a worker: {error}",
    "inbox_worker": "{pause:message}",
    # Failures
    "worker_lost": "interrupted: the worker {worker} stopped answering",
    "worker_stopped": "interrupted: the worker {worker} ended this work",
    "workflow_gone": "interrupted: the Temporal server ended or forgot the work of {worker}",
}
