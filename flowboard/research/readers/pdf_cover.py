"""Telling a cover's picture from a scanned page, which shows as thin bands of ink with paper between them."""

import math
import re
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

_MAX_PIXELS = 10_000_000  # drawing more could use up the time for a page, and have the whole file refused
_HEIGHT = 800  # of the page, in pixels: a line of ordinary text is then about 10
_STRIPS = 8  # narrow, so that the lines of a page that was scanned askew stay apart
_CONTRAST = 24  # of 255
_FEWEST_STEPS = 8  # in a row of a strip: a drawing's outline has fewer
_LINE = re.compile(rb"(?<!x)x{3,18}(?!x)")
_FEWEST_LINES = 2


def is_artwork(page: Any) -> bool:
    images = page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE])
    pixels = sum(math.prod(image.get_px_size()) for image in images)
    return pixels <= _MAX_PIXELS and not _shows_lines_of_text(page)


def _shows_lines_of_text(page: Any) -> bool:
    scale = _HEIGHT / max(*page.get_size(), 1)
    picture = page.render(scale=scale, grayscale=True, may_draw_forms=False)
    pixels, width = bytes(picture.buffer), max(picture.width // _STRIPS, 1)
    for left in range(0, picture.width - width + 1, width):
        rows = (pixels[start : start + width] for start in range(left, len(pixels), picture.stride))
        ink = b"".join(b"x" if _steps(row) >= _FEWEST_STEPS else b" " for row in rows)
        if len(_LINE.findall(ink)) >= _FEWEST_LINES:
            return True
    return False


def _steps(row: bytes) -> int:
    """How often the row turns from paper to ink, or back."""
    darkest, lightest = min(row), max(row)
    if lightest - darkest < _CONTRAST:
        return 0
    is_ink = (2 * pixel < darkest + lightest for pixel in row)
    return sum(left != right for left, right in pairwise(is_ink))
