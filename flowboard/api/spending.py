"""`flowboard.usage`."""

from flowboard.api import checks
from flowboard.views.spending.usage_report import DEFAULT_DAYS, UsageReport, usage_report


def usage(*, days: int = DEFAULT_DAYS) -> UsageReport:
    """The tokens and cost of all of this user's runs in the last `days` days, today included."""
    return usage_report(checks.count("days", days))
