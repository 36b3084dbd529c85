"""The English catalogue's entries for sub-graphs and loops."""

SUBGRAPHS = {
    "nested_too_deep": "graphs can be nested {limit} deep, and this is deeper. Flatten some.",
    "nested_id_too_long": "with the ids around it, its id is over {limit} bytes. Use shorter ids.",
    "id_inside_graph": "the id '{id}' is kept for the nodes inside '{holder}'. Rename one of the two.",
    "member_unknown": "`{key}` names '{node}', which is not one of its nodes.{hint:optional}",
    "until_races_writer": (
        "`until` reads '{node}', which does not wait for '{writer}' and could pass before that has changed "
        "the files. Add '{writer}' to the `needs` of '{node}'."
    ),
    "dependency_not_inside": (
        "{problem:message} A node outside can be named only from `nodes` that are written in place, "
        "and only if it is in the `needs` of '{holder}'."
    ),
    "graph_unknown": "this run has no saved graph '{graph}'.{hint:optional}",
    "graph_has_inputs": "Its inputs: {inputs:list}.",
    "input_unknown": "the graph '{graph}' has no input '{name}'.{hint:optional}",
    "input_missing": "the graph '{graph}' has no default for {inputs:list}. Write with: {{{first}: VALUE}}.",
    "item_not_passed": (
        "the graph '{graph}' sees only its inputs, so every item would do the same work. "
        'Pass the item: with: {{NAME: "{{{{ item }}}}"}}.'
    ),
    "in_item": "item {position} ({item}): {problem:message}",
    "round_is_over": "'{node}' belongs to a round that is over, and the next round builds on it.",
    "round_is_for_person": "'{node}' has used all its rounds, and only the person can give it another.",
    "graph_failure_is_for_person": (
        "'{node}' has failed, and only the person can accept it all the same. Retry or replace it."
    ),
    "graph_overruled": "You accepted {nodes:list} after it had failed.",
    "no_failed_member": "Nothing in '{node}' has failed. To do a part of it again, name that node.",
}
