"""Counts glued words in PDFs, as flowboard reads them and as pypdf does: pdf_text.py FILE..."""

import logging
import os
import re
import sys
from pathlib import Path

import pypdf

from flowboard.research.sources.documents import pdf_text

LONG_LINE = 60  # characters
GLUED = re.compile("[A-Za-z]{22}")


def with_pypdf(path):
    return "\f".join(page.extract_text() for page in pypdf.PdfReader(path).pages)


def with_flowboard(path):
    return pdf_text(path.read_bytes())


def processor_seconds():
    return sum(os.times()[:4])


def main():
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    for path in map(Path, sys.argv[1:]):
        for name, read in (("pypdf", with_pypdf), ("flowboard", with_flowboard)):
            started = processor_seconds()
            lines = [line for line in read(path).splitlines() if len(line) >= LONG_LINE]
            seconds = processor_seconds() - started
            glued = sum(bool(GLUED.search(line)) for line in lines)
            print(f"{path.name}, {name}: {glued} of {len(lines)} long lines glued, {seconds:.1f} s")


if __name__ == "__main__":
    main()
