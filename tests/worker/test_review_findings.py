import pytest

from flowboard.domain.job import Input
from flowboard.domain.result import Evidence, Finding, Result
from flowboard.research.diff_quotes import find_in_diff
from flowboard.worker.steps.findings import merged

PATCH = """diff --git a.py a.py
--- a.py
+++ a.py
@@ -10,6 +10,5 @@ def pay(order):
     total = order.total()
-    check_limit(order, total)
--- a comment in SQL
+- an item of a list
     charge(order.card, total)
-    log_payment(order, "old")
+    log_payment(order, "new")
     return receipt_for(order)
@@ -40,2 +39,1 @@
     close_session(order)
-    release_lock(order)
\\ No newline at end of file
"""


@pytest.mark.parametrize(
    ("quote", "locator", "near"),
    [
        ("check_limit(order, total)", "removed line 11", 11),
        ("-    check_limit(order, total)", "removed line 11", 11),
        ("total = order.total()\n    check_limit(order, total)", "removed line 11", 11),
        ("-- a comment in SQL", "removed line 12", 11),
        ("- an item of a list", "line 11", None),
        ('+    log_payment(order, "new")', "line 13", None),
        ('-    log_payment(order, "old")\n+    log_payment(order, "new")', "line 13", None),
        ("release_lock(order)", "removed line 41", 39),
    ],
)
def test_a_quote_is_located_on_its_side_of_the_diff(quote, locator, near):
    assert find_in_diff(PATCH, quote)[1:] == (locator, near)


@pytest.mark.parametrize("quote", ["return receipt_for(order)\nclose_session(order)", "def pay(order):"])
def test_a_quote_cannot_span_hunks_or_come_from_a_heading(quote):
    assert find_in_diff(PATCH, quote) is None


def reviewer(node, claim, severity="low", line=4, **fields):
    quote = "db.execute(f'select * from users where name = {name}')"
    evidence = Evidence(source="a.py", quote=quote, locator=f"line {line}", sha256="0")
    finding = Finding(claim=claim, severity=severity, evidence=(evidence,))
    result = Result(summary="Reviewed.", verdict="fail", findings=(finding,), **fields)
    return Input(node=node, label=node, status="accepted", result=result)


INJECTION = "SQL injection: `name` is interpolated into the query."
REWORDED = "An attacker's `name` is concatenated into the SQL query, which allows injection."


def test_one_defect_in_other_words_merges_at_its_highest_severity():
    result = merged([reviewer("a", INJECTION), reviewer("b", REWORDED, "high", line=5)])
    (finding,) = result.findings
    assert (finding.severity, finding.claim, finding.also) == ("high", REWORDED, (INJECTION,))
    assert "Also reported as: SQL injection" in result.output


@pytest.mark.parametrize(
    "other",
    [
        reviewer("b", "`db.execute` selects users by `name`, but no test covers the query."),
        reviewer("b", "The cursor from `db.execute` on users is never closed."),
        reviewer("b", REWORDED, line=40),
        reviewer("a", REWORDED),
    ],
)
def test_other_defects_stay_apart(other):
    assert len(merged([reviewer("a", INJECTION), other]).findings) == 2


def test_a_reviewer_that_was_cut_short_is_said_first():
    result = merged([reviewer("a", INJECTION, partial=True)])
    assert result.summary.startswith("This review is incomplete. A limit cut a short.")


def test_a_finding_joins_a_group_through_any_of_its_wordings():
    third = "An attacker controls what is concatenated here."
    result = merged([reviewer("a", INJECTION), reviewer("b", REWORDED), reviewer("c", third)])
    assert [len(finding.also) for finding in result.findings] == [2]
