"""Where a quote stands in its source, in the person's language."""

from flowboard.i18n import is_english


def shown_locator(locator: str | None) -> str:
    if not locator or is_english():
        return locator or ""
    from flowboard.research.reports.locators import in_chinese

    return in_chinese(locator)
