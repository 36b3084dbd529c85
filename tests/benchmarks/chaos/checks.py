"""What must hold. The evidence is the mock's records, the folders and the process table."""

import os
from collections import defaultdict
from contextlib import suppress

import psutil

from tests.benchmarks.chaos.processes import comes_true
from tests.benchmarks.chaos.provider import marks_in

IN_FLIGHT_SECONDS = 1.0  # for an answer to be stored, or for a request that has begun to arrive
SOON = 5  # seconds


class Violation(AssertionError):
    pass


def require(holds, rule, detail):
    if not holds:
        raise Violation(f"{rule}: {detail}")


def _name(exchange):
    return f"turn {exchange.turn} of {exchange.talk[:40]!r}"


def cut_off(exchanges, engine, struck_at, folder):
    """The marks of answers that were on their way at a strike, and so may be asked for again.

    An answer that the engine has quoted or stored had arrived. Its files can only make this stricter.
    """
    late = {
        each.mark
        for each in exchanges
        if each.engine == engine and each.mark and each.ended > struck_at - IN_FLIGHT_SECONDS
    }
    for each in exchanges:
        late -= each.heard
    for path in folder.path.glob("transcripts/*"):
        late -= marks_in(path.read_text(errors="replace").rpartition("\n")[0])
    return late


def _finished(exchanges, excused):
    return [each for each in exchanges if each.talk and each.mark and each.mark not in excused]


def no_turn_is_paid_twice(exchanges, excused):
    """Any second request counts, answered or not."""
    first = {}
    for each in _finished(exchanges, excused):
        first.setdefault((each.talk, each.turn), each)
    for each in exchanges:
        earlier = first.get((each.talk, each.turn), each)
        if earlier is not each and earlier.arrived < each.arrived:
            raise Violation(f"paid twice: {_name(each)}, after {earlier.mark}")


def no_turn_is_lost(exchanges, excused):
    talks = defaultdict(list)
    for each in _finished(exchanges, excused):
        talks[each.talk].append(each)
    for each in exchanges:
        earlier = [answer for answer in talks[each.talk] if answer.arrived < each.arrived]
        missing = {answer.mark for answer in earlier if answer.turn < each.turn} - each.heard
        if missing:
            raise Violation(f"lost: {_name(each)} lacks {sorted(missing)}")


def no_result_is_lost(exchanges, excused, final):
    """In a completed run, each node's result has reached another model or the final result."""
    passed_on = marks_in(final).union(*(each.heard for each in exchanges))
    for each in _finished(exchanges, excused):
        require(not each.is_result or each.mark in passed_on, "lost", f"the result in {_name(each)}")


def bill_is_within(bill, cap):
    require(bill <= cap, "over the cap", f"billed {bill:g} of {cap:g}")


def nothing_starts_after(exchanges, engine, struck_at, what):
    """A request may be on its way, but not one that follows from a later answer or fault."""
    own = [each for each in exchanges if each.engine == engine]
    for each in own:
        delay = each.arrived - struck_at
        follows = any(
            other.talk == each.talk and struck_at < other.decided < each.arrived for other in own if each.talk
        )
        follows |= any(other.mark in each.heard for other in own if other.decided > struck_at)
        require(delay < IN_FLIGHT_SECONDS and not follows, f"request after {what}", f"{delay:.3f} s later")


def folder_stays_away(old, parent_changed_at):
    """The parent's time also shows a folder that was made and removed again."""
    untouched = old.parent.stat().st_mtime_ns == parent_changed_at
    require(untouched and not os.path.lexists(old), "old folder made again", old)


def no_process_is_left(processes):
    if comes_true(lambda: not processes.running(), SOON):
        return
    left = []
    for process in processes.running():
        with suppress(psutil.NoSuchProcess):
            left.append(" ".join(process.cmdline())[:100])
    raise Violation(f"process left: {left}")
