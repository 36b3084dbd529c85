"""Tells when a stream has certainly passed its output limit, with no tokenizer.

The usual estimate may be too high, and would cut an honest reply. So this counts the fewest tokens that the
text can be: a tokenizer splits text into words first, and no token spans two of them.
"""

import re

_MARGIN, _SLACK_TOKENS = 1.05, 32
_BLOCK_CHARACTERS = 256

_DENSE = r"\u2e80-\ud7ff\uf900-\uffef\U00020000-\U0003ffff"  # Chinese, Japanese and Korean
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer
_ALPHABETIC = r"A-Za-z\u00c0-\u0dff\u10a0-\u177f\u1800-\u1fff"
_SIGN = r"[!-/:-@\[-`{-~\u00a1-\u00bf\u2010-\u25ff]"
_LONGEST_TOKEN = re.compile(
    "|".join(
        [
            rf"\s{{0,64}}{_SIGN}?[{_ALPHABETIC}]{{1,12}}",
            rf"\s{{0,64}}[{_DENSE}]{{1,3}}",
            rf"\s{{0,64}}[{_UNSPACED}]{{1,8}}",
            r"\s{0,64}\d{1,4}",
            rf"\s{{0,64}}({_SIGN})\1{{7,63}}",  # a ruled line
            rf"\s{{0,64}}{_SIGN}{{1,8}}",
            r"\s{1,64}",
            r"\S{1,2}",
        ]
    )
)


def fewest_tokens(text: str) -> int:
    return _LONGEST_TOKEN.subn("", text)[1]


class OutputMeter:
    def __init__(self, max_output: int) -> None:
        self._allowed = max_output * _MARGIN + _SLACK_TOKENS
        self._tokens = 0
        self._uncounted = ""

    @property
    def overrun(self) -> bool:
        return self._tokens > self._allowed

    def add(self, text: str) -> None:
        """Text is counted in blocks, because a server may send one word in many pieces."""
        self._uncounted += text
        if len(self._uncounted) >= _BLOCK_CHARACTERS:
            self._tokens += fewest_tokens(self._uncounted) - 1  # the block may end inside a token
            self._uncounted = ""
