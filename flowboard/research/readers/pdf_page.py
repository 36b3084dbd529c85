"""Reading one page of a PDF with pdfium. It runs only in the process that `pdf_process` describes."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2.raw as pdfium

from flowboard.research.readers.pdf import Page
from flowboard.research.readers.pdf_layout import Box, page_text

_LINE_END_HYPHEN = "\x02"  # pdfium puts it in place of the hyphen and the line break
_WORDS = re.compile(f"[^\\s{_LINE_END_HYPHEN}]+{_LINE_END_HYPHEN}?|{_LINE_END_HYPHEN}")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# Some fonts give the radical that looks like a Chinese character in place of the character.
_RADICALS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
_PLAIN = _LIGATURES | _RADICALS | {ord(_LINE_END_HYPHEN): "-"}
_NO_LETTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_BETWEEN_DIGITS = re.compile(r"(?:(?<=\d)|(?<=\d[.,]))(?=\d)")
_FEW_CHARACTERS = 100  # no more than a scanner's stamp or a page number
_MANY_PATHS = 200  # on a page with no text: letters that were turned into outlines
# Shares of the page that pictures cover.
_SCAN, _PICTURE = 0.5, 0.08


def read_page(page: Any) -> Page:
    characters = page.get_textpage()
    text = page_text(_words(characters)).translate(_PLAIN)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
    pictures, paths, invisible = _contents(page)
    comments = "\n".join(_comments(page))
    size = len("".join(text.split()))
    if len(_NO_LETTER.findall(text)) + _unmapped(characters) > size / 2 > 0:
        return Page("", comments, is_scan=True)
    if invisible and pictures > _SCAN:
        return Page(text, comments, is_recognised=True)
    if size < _FEW_CHARACTERS and (pictures > (_SCAN if size else 0) or (not size and paths > _MANY_PATHS)):
        return Page(text, comments, is_scan=True)
    return Page(text, comments, has_pictures=pictures > _PICTURE)


def _unmapped(characters: Any) -> int:
    """About how many characters are in a font that does not say which letters they are."""
    sample = range(0, characters.count_chars(), 8)
    return 8 * sum(pdfium.FPDFText_HasUnicodeMapError(characters.raw, index) == 1 for index in sample)


def _words(characters: Any) -> Iterator[Box]:
    codes = [pdfium.FPDFText_GetUnicode(characters.raw, index) for index in range(characters.count_chars())]
    text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    box_of = _upright_boxes(characters)
    for word in _WORDS.finditer(text):
        first, last = box_of(word.start()), box_of(word.end() - 1)
        letters = word[0] if word[0].isalpha() else _with_exponents(word, box_of)
        yield Box(letters, min(first.left, last.left), first.top, max(first.right, last.right), first.bottom)


def _with_exponents(word: re.Match[str], box_of: Callable[[int], Box]) -> str:
    """Without a mark, ten squared would read as 102, and a note's number after "80." as a decimal."""

    def mark(between: re.Match[str]) -> str:
        at = word.start() + between.start()
        before, digit = box_of(at - 1), box_of(at)
        if before.bottom - digit.bottom > before.height / 4:
            return "^"
        # A note's own number, before a note that opens with a figure.
        return " " if digit.bottom - before.bottom > digit.height / 4 else ""

    return _BETWEEN_DIGITS.sub(mark, word[0])


def _upright_boxes(characters: Any) -> Callable[[int], Box]:
    """Gives a character's box, on the page as it is when most of its text is upright."""
    sample = range(0, characters.count_chars(), 16)
    angles = (pdfium.FPDFText_GetCharAngle(characters.raw, index) for index in sample)
    turns = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    quarter_turns = max(turns, key=turns.__getitem__, default=0)
    handle, box = characters.raw, pdfium.FS_RECTF()

    def box_of(index: int) -> Box:
        pdfium.FPDFText_GetLooseCharBox(handle, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        for _ in range(quarter_turns):
            left, bottom, right, top = -top, left, -bottom, right
        return Box("", left, -top, right, -bottom)

    return box_of


def _contents(page: Any) -> tuple[float, int, bool]:
    """The share of the page that pictures cover, the number of paths, and whether most text is invisible."""
    area, paths = 0.0, 0
    invisible: Counter[bool] = Counter()
    for each in page.get_objects():
        if each.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            area += _area(each)
        elif each.type == pdfium.FPDF_PAGEOBJ_PATH:
            paths += 1
        elif each.type == pdfium.FPDF_PAGEOBJ_TEXT:
            mode = pdfium.FPDFTextObj_GetTextRenderMode(each.raw)
            invisible[mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE] += 1
    width, height = page.get_size()
    return area / max(width * height, 1), paths, invisible[True] > invisible[False]


def _area(image: Any) -> float:
    """An image is a unit square, scaled by its own matrix and by those of the forms that it is in."""
    area = 1.0
    while image is not None:
        matrix = image.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        image = image.container
    return area


def _comments(page: Any) -> Iterator[str]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            yield from _field(page.pdf.formenv, annotation)
        elif kind not in (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):
            text = _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if text.strip():
                yield f"Comment: {text}"
        pdfium.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, annotation: Any) -> Iterator[str]:
    if form:
        name = _string(pdfium.FPDFAnnot_GetFormFieldName, form.raw, annotation)
        value = _string(pdfium.FPDFAnnot_GetFormFieldValue, form.raw, annotation)
    else:
        name, value = (_string(pdfium.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
    if value.strip():
        yield f"Form field {name}: {value}"


def _string(function: Any, *arguments: object) -> str:
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
