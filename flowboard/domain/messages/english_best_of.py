"""The English catalogue's entries for `best_of`."""

BEST_OF = {
    # Refusals
    "name_its_node": "'{node}' is a candidate of '{owner}'. Name '{owner}' instead.",
    "name_a_candidate": "'{node}' has several results. Accept one of them: {candidates:list 8}.",
    "candidate_has_won": "'{node}' has won, so its result is that of '{owner}'. Judge or retry that node.",
    "candidate_is_out": "'{node}' did not pass, which only a person can overrule.",
    "candidates_at_work": "The candidates of '{node}' have not all finished: {candidates:list 8}.",
    "candidates_have_finished": (
        "The candidates of '{node}' have finished. Retry it with the message as feedback."
    ),
    "winner_is_accepted": "'{node}' is accepted with the result of {winner}, and only one candidate can win.",
    "no_pick_for_supervisor": "No pick among the candidates of '{node}' waits for you.",
    "not_a_rival": "'{node}' is not one of the candidates: {candidates:list 8}.",
    # Problems of a node
    "best_of_research": "`best_of` is for work, not for a {kind} node. Add more nodes instead.",
    "best_of_agent_thinking": "an outside agent chooses its own thinking. Give that candidate a `model` too.",
    "best_of_needs_git": (
        "its candidates change files, and outside a git repository they would all change the same ones. "
        "Run `git init`, or remove `best_of`."
    ),
    # The inbox
    "inbox_pick": "{candidates:lines}",
    "inbox_pick_after_error": "The reviewer could not pick: {error}\n{candidates:lines}",
    "pick_option": "{node}: {summary}",
}

BEST_OF_TITLES = {
    "inbox_pick": 'your pick among the candidates of "{node}"',
    "inbox_pick_after_error": 'your pick among the candidates of "{node}", which could not be reviewed',
}

BEST_OF_ADVICE = {
    "compare": {"terminal": "Compare them with: {command}"},
    "refuse_all": {"terminal": "To refuse them all: {command}"},
}
