"""A page and its Chinese version share their commands and names, so an English question finds both."""

import re
from pathlib import Path

_CHINESE_PAGE = re.compile(r"(.+)\.zh(?:[-_][a-z]+)?(\.md)", re.IGNORECASE)


def is_chinese_version(path: Path) -> bool:
    """As `README.zh-CN.md` is, beside `README.md`."""
    named = _CHINESE_PAGE.fullmatch(path.name)
    return named is not None and path.with_name(named[1] + named[2]).is_file()
