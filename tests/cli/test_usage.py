import json
from datetime import timedelta

import pytest
from rich.cells import cell_len

import flowboard
from flowboard.domain.spending import Amount
from flowboard.store.ledger import Ledger, today
from tests.support.configs import write
from tests.support.ledgers import day_file, record, row, set_daily_cap
from tests.support.runs import cli

LONG = "/work/" + "很长的名字" * 20 + "/\x1b[31m\nshop"


@pytest.fixture
def week(project):
    record(
        row(LONG, "a/priced", tokens=12_000, cost=1.5, held=Amount(tokens=4000, cost=0.25)),
        row("/blog", "a/plan", tokens=7000, unpriced_tokens=7000, held=Amount(tokens=9, unpriced_tokens=9)),
    )
    record(row("/blog", "a/priced", tokens=1000, cost=2), day=today() - timedelta(days=6))
    record(row("/old", "a/priced", tokens=1000, cost=40), day=today() - timedelta(days=7))


def line_of(text, name):
    return next(line for line in text.splitlines() if line.startswith(name)).split()[1:]


def test_the_text_fits_and_keeps_unpriced_and_possibly_billed_apart(week):
    code, text, _ = cli("usage")
    assert code == 0 and max(map(cell_len, text.splitlines())) <= 80 and "\x1b" not in text
    assert line_of(text, "Total") == ["20k", ">$3.50", "7.0k", "4.0k,", ">$0.25"]
    assert line_of(text, "a/plan") == ["7.0k", "unknown", "7.0k", "9,", "unknown"]
    assert "shop" in text and "/old" not in text and "kept no ledger" in text
    assert "/old" in cli("usage", "--days", 10**9).stdout


def test_the_json_and_the_python_api_agree(week):
    data, report = json.loads(cli("usage", "--json", "--days", 1).stdout), flowboard.usage(days=1)
    assert [(each["model"], each["used"]["cost"]) for each in data["by_model"]] == [
        ("a/priced", 1.5),
        ("a/plan", None),
    ]
    assert [(each.day, each.project) for each in report.rows] == [
        (str(today()), LONG),
        (str(today()), "/blog"),
    ]
    assert data["total"]["possibly_billed"] | {"unreported": ()} == vars(report.total.possibly_billed)


def test_looking_makes_no_ledger_and_a_wrong_period_is_refused(project):
    assert "Nothing is recorded" in cli("usage").stdout and not Ledger().folder.exists()
    assert cli("usage", "--days", 0).exit_code == 2
    with pytest.raises(flowboard.InputError, match="days"):
        flowboard.usage(days="7")


def test_a_damaged_day_is_named_and_the_others_are_shown(week):
    write(day_file(), "[]")
    code, text, _ = cli("usage")
    assert code == 1 and f"{today()} is left out" in text and "$2.00" in text and "Today:" not in text


def usage_checks():
    checks = json.loads(cli("doctor", "--json").stdout)["checks"]
    return [(check["status"], check["message"]) for check in checks if check["subject"] == "usage"]


def test_doctor_shows_the_cap_and_todays_use(project, week):
    set_daily_cap(cost=5)
    ((status, message),) = usage_checks()
    assert status == "ok" and "cap is $5.00. Today: 19k tokens and >$1.50 used" in message
    set_daily_cap(cost=1.6)
    write(project / ".pi" / "settings.json", {"flowboard": {"dailyCap": {"cost": 99}}})
    (_, full), (_, ignored) = usage_checks()
    assert "Nothing is left" in full and ".pi/settings.json has no effect" in ignored
    set_daily_cap(cost="5")
    assert usage_checks()[0][0] == "error"
