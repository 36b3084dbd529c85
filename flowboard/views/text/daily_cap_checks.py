"""What `flowboard doctor` says of the daily cap and of today's use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flowboard.config.daily_cap import cap_file, cap_mentions
from flowboard.config.health import Diagnostic
from flowboard.config.parsing.json_file import read_json
from flowboard.config.paths import ConfigPaths
from flowboard.domain.errors import InputError
from flowboard.views.spending.usage_report import UsageReport, usage_report
from flowboard.views.text.usage import today_line


def daily_cap_checks(project: Path) -> Iterator[Diagnostic]:
    report = usage_report(1)
    for problem in report.problems:
        yield Diagnostic("warning" if report.daily_cap == {} else "error", "usage", problem)
    if _is_used_up(report):
        yield Diagnostic("warning", "usage", f"{today_line(report)} Nothing is left of it.")
    elif not report.problems:
        yield Diagnostic("ok", "usage", today_line(report))
    paths = ConfigPaths(project)
    path = paths.settings_file("project")
    with suppress(InputError):  # the check of the files reports it
        if path.resolve() != cap_file().resolve() and any(cap_mentions(read_json(path))):
            message = (
                f"the daily cap in {paths.shown(path)} has no effect. Set it in {paths.shown(cap_file())}."
            )
            yield Diagnostic("warning", "usage", message)


def _is_used_up(report: UsageReport) -> bool:
    used, held = report.today.used, report.today.possibly_billed
    spent = {"cost": (used.cost or 0) + (held.cost or 0), "tokens": used.tokens + held.tokens}
    return any(spent[measure] >= limit for measure, limit in (report.daily_cap or {}).items())
