"""A review and a piece of research, as the calls that an outside agent makes of flowboard's tools.

Each maps a word of a node's first prompt to its turns, and a turn is a list of a tool with its arguments.
"""

from flowboard.research.claims import claim_id

FACT = "The Arden bridge is 460 metres long."
CITATION = claim_id(FACT)
FAULT = "return sum(values) / (len(values) - 1)"


def _submit(**fields):
    return [[("submit_result", {"summary": "Done.", **fields})]]


def _finding(claim, source, quote):
    return {"claim": claim, "confidence": "high", "evidence": [{"source": source, "quote": quote}]}


def _add(name, role, *needs):
    return ("add_nodes", {"nodes": [{"id": name, "role": role, "task": "Find its length.", "needs": needs}]})


def _accept(name):
    return ("accept", {"node": name, "reason": "Sound."})


_END = ("end_round", {"note": "Waiting."})
REVIEW = {
    "correctness only": _submit(verdict="fail", findings=[_finding("One too few.", "stats.py", FAULT)]),
    "You are a reviewer": _submit(verdict="pass", findings=[]),
}
RESEARCH = {
    "You are a researcher": _submit(findings=[_finding(FACT, "notes.md", FACT)]),
    "You write a research report": _submit(output=f"# The bridge\n\nIt is 460 metres long [{CITATION}]."),
    "You review a research": _submit(verdict="approve", output={"supported": [CITATION], "unsupported": []}),
    "end_round": [
        [_add("length", "researcher"), _END],
        [_accept("length"), _add("write", "research-writer", "length"), _END],
        [_accept("write"), _add("check", "research-reviewer", "write"), _END],
        [_accept("check"), ("complete", {"node": "write"})],
    ],
}
