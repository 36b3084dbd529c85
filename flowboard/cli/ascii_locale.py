"""Under an ASCII locale, Python can pass no other text to a command, and open no file named in it."""

import os
import sys
from contextlib import suppress

_OUR_PROGRAMS = ("/flowboard", "/flowboard/__main__.py")  # another program may not bear being run twice


def restart_in_utf8() -> None:
    """Python fixes that encoding when it starts. This is a flag, since PYTHONUTF8 would reach commands."""
    if sys.getfilesystemencoding() != "ascii" or "utf8" in sys._xoptions:
        return
    if f"/{sys.argv[0]}".endswith(_OUR_PROGRAMS):
        with suppress(OSError):
            os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
