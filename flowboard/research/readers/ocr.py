"""Reading a scanned page with RapidOCR, whose models for Chinese and English come in its package."""

from importlib.util import find_spec
from typing import Any

from flowboard.research.readers.pdf_layout import Box, page_text

_LONGEST_SIDE = 2000  # pixels: about 170 to the inch on A4


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


class Recogniser:
    def __init__(self) -> None:
        from rapidocr import RapidOCR

        # Its classifier of upside-down lines turns good ones over, and they are then lost.
        self._engine = RapidOCR(params={"Global.use_cls": False, "Global.log_level": "critical"})

    def text_of(self, page: Any) -> str:
        picture = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_numpy()
        found = self._engine(picture, use_cls=False)
        if not getattr(found, "txts", None):
            return ""
        boxes = (
            Box(text.strip(), *map(float, corners.min(axis=0)), *map(float, corners.max(axis=0)))
            for text, corners in zip(found.txts, found.boxes, strict=True)
        )
        return page_text(box for box in boxes if box.text)
