"""The words for what an agent's tools did."""

from collections.abc import Sequence

from flowboard.domain.result import Fact
from flowboard.i18n import mark

IN_PART = mark("read only part of")
VERBS = {
    "ran": mark("ran"),
    "changed": mark("changed"),
    "opened": mark("opened"),
    "in_part": IN_PART,
    "open_failed": mark("could not open"),
    "searched": mark("searched for"),
    "search_failed": mark("could not search for"),
    "found": mark("found"),
}


def verb_of(fact: Fact) -> str:
    return VERBS["in_part" if fact.in_part else fact.kind]


def settled_facts(facts: Sequence[Fact]) -> tuple[Fact, ...]:
    """With one outcome for each source: it was opened, read in part, or never opened."""
    in_part = {fact.subject for fact in facts if fact.in_part}
    opened = {fact.subject for fact in facts if fact.kind == "opened"}
    outdated = {"opened": in_part, "open_failed": opened}
    return tuple(fact for fact in facts if fact.in_part or fact.subject not in outdated.get(fact.kind, ()))
