"""Text from people, models, pages and files, made safe to show."""

from textual.content import Content

from flowboard.i18n import translated
from flowboard.views.words import printable

MUTED = "$foreground 65%"  # `$text-muted` has no effect inside a text object


def literal(text: str, style: str = "") -> Content:
    """Never markup, with control codes visible, and translated if marked. `style` may name theme colours."""
    return Content.styled(printable(translated(text)), style)
