"""The stored values that a person sees as words: statuses, kinds of failure, and the like."""

from flowboard.i18n import tr

CONTEXT = "term"


def term(value: str) -> str:
    """The value in the person's language. One that the catalog lacks comes back as it is."""
    return tr(value, context=CONTEXT)
