"""Places in a text that has no fixed pages: the heading above, and the paragraph or table row under it."""

from flowboard.research.readers.document import Builder, as_heading, titled


class Outline:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._open: dict[int, str] = {}
        self._seen: set[str] = set()
        self.start("")

    def start(self, section: str) -> None:
        """Count from here, under this name."""
        self._section = section
        self._paragraphs = self._tables = 0

    def heading(self, level: int, title: str) -> str:
        """Adds it to the text. A title that was used before is cited with the one above it."""
        self._open = {above: name for above, name in self._open.items() if above < level}
        place = titled("heading", title)
        if title in self._seen and self._open:
            place += titled(" under", self._open[max(self._open)])
        self._seen.add(title)
        self._open[level] = title
        self.start(place)
        self._builder.add(as_heading(level, title), place)
        return place

    def next_paragraph(self) -> str:
        self._paragraphs += 1
        return self._within(f"paragraph {self._paragraphs}")

    def next_table(self) -> str:
        self._tables += 1
        return self._within(f"table {self._tables}")

    def _within(self, place: str) -> str:
        return f"{self._section}, {place}" if self._section else place
