"""Seeded random graphs of commands and gates, and what the manual says that each must come to."""

import random

FAULT, BLOCKED = "failed", "blocked"
FAILS_IN_FIRST_ROUND = "test $(echo {{ previous }} | wc -c) -gt 5"


def random_nodes(seed):
    return _members(random.Random(seed), depth=0, in_round=False)


def _members(rng, depth, in_round):
    nodes = []
    for name in "abc"[: rng.randint(1 if depth else 2, 3)]:
        node = {"id": f"{name}{depth}"}
        earlier = [each["id"] for each in nodes]
        if earlier and rng.random() < 0.3:
            status = rng.choice([["failed"], ["accepted"], ["skipped"], ["accepted", "failed"]])
            node["when"] = {"node": earlier.pop(rng.randrange(len(earlier))), "status": status}
        if needs := [each for each in earlier if rng.random() < 0.6]:
            node["needs"] = needs
        if rng.random() < 0.2:
            node["for_each"] = ["x", "y"]
        nodes.append(node | _body(rng, depth, in_round, "for_each" in node))
    return nodes


def _body(rng, depth, in_round, is_batch):
    kind = rng.random()
    if depth < 2 and kind < 0.55 - 0.2 * depth:
        is_loop = rng.random() < 0.55
        members = _members(rng, depth + 1, in_round or is_loop)
        body = {"nodes": members}
        if is_loop:
            body["repeat"] = {"until": {"node": rng.choice(members)["id"]}, "max": rng.randint(1, 3)}
        if rng.random() < 0.3:
            body["deliver"] = rng.choice(members)["id"]
        return body
    item = " # {{ item }}" if is_batch else ""
    if kind > 0.9:
        return {"ask": f"Go on?{item}", "options": ["yes"]}
    commands = ["echo ok"] * 4 + ["false"]
    if in_round:
        commands += [FAILS_IN_FIRST_ROUND] * 3
    return {"run": rng.choice(commands) + (" && : {{ item }}" if is_batch else "")}


def expected(nodes, *, nested=False, later_round=False):
    """The status of each node. One that waits for a failure stays pending, or in a sub-graph is blocked."""
    found = {}
    for node in nodes:
        found[node["id"]] = _held_back(node, found, nested) or _outcome(node, later_round)
    return found


def unhandled(nodes, found):
    handled = {node["when"]["node"] for node in nodes if "when" in node and found[node["id"]] == "accepted"}
    return [name for name, status in found.items() if status == FAULT and name not in handled]


def _held_back(node, found, nested):
    if when := node.get("when"):
        subject = found[when["node"]]
        if subject in (BLOCKED, "pending"):
            return subject
        if subject not in when["status"]:
            return "skipped"
    needs = [found[each] for each in node.get("needs", ())]
    if nested and (FAULT in needs or BLOCKED in needs):
        return BLOCKED
    if "pending" in needs:
        return "pending"
    if "skipped" in needs:
        return "skipped"
    return "pending" if FAULT in needs else None


def _outcome(node, later_round):
    status = _one_item(node, later_round)
    return "accepted" if "for_each" in node and status == "skipped" else status


def _one_item(node, later_round):
    if "nodes" not in node:
        run = node.get("run", "")
        return (
            FAULT if run.startswith("false") or (run.startswith("test") and not later_round) else "accepted"
        )
    members = node["nodes"]
    if "repeat" not in node:
        return _summed_up(node, expected(members, nested=True, later_round=later_round))
    for number in range(node["repeat"]["max"]):
        found = expected(members, nested=True, later_round=number > 0)
        if found[node["repeat"]["until"]["node"]] == "accepted" and not unhandled(members, found):
            return _summed_up(node, found)
    return FAULT


def _summed_up(node, found):
    if unhandled(node["nodes"], found) or BLOCKED in found.values():
        return FAULT
    if "deliver" in node:
        return found[node["deliver"]]
    return "accepted" if "accepted" in found.values() else "skipped"
