"""The limits of what is read. A document past one is refused whole."""

from flowboard.domain.errors import InputError

MEGABYTE = 1024 * 1024
LARGEST_DOCUMENT = 50 * MEGABYTE  # also of the text parts of a zipped one, once unpacked
LARGEST_TEXT = 10 * MEGABYTE
MAX_CHARACTERS = 20_000_000  # of the text that a document gives
MAX_PAGES = 5_000
MAX_OCR_PAGES = 100
PDF_MEMORY = 2048 * MEGABYTE
# Seconds of processor time, so that neither a busy machine nor a sleeping one uses them up.
PDF_SECONDS = 120
PAGE_SECONDS = 10
OCR_PAGE_SECONDS = 120


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"it holds more than {MAX_CHARACTERS:,} characters. Split it.")
