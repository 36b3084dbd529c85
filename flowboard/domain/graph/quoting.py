"""Finding the quoting context of a position in a shell command.

Safety does not depend on this: a wrong answer only changes how a variable is quoted, and the shell never
runs a variable's value.
"""

import re
from functools import lru_cache
from typing import Literal

Quoting = Literal["bare", "double", "single", "arithmetic", "quoted_heredoc"]

_TOKEN = re.compile(
    r"""\\.|\$?\(\(|\)\)|\$?\(|[)"'\n]|(?<!\S)\#[^\n]*"""
    r"""|(?<!<)<<-?\ *(?P<quote>['"\\]?)(?P<word>[A-Za-z_]\w*)['"]?""",
    re.DOTALL | re.VERBOSE,
)


@lru_cache(maxsize=256)
def quoting_at(command: str, place: int) -> Quoting:
    stack: list[Quoting] = ["bare"]
    heredoc: re.Match[str] | None = None
    position = 0
    while token := _TOKEN.search(command, position, place):
        position = token.end()
        if stack[-1] != "bare" and token[0][0] in "#<":
            position = token.start() + 1
        elif token["word"]:
            heredoc = token
        elif token[0] == "\n" and heredoc and stack[-1] == "bare":
            end = re.compile(rf"^\t*{heredoc['word']}$", re.MULTILINE).search(command, position, place)
            if not end:
                return "quoted_heredoc" if heredoc["quote"] else "double"
            heredoc, position = None, end.end()
        else:
            _update_stack(stack, token[0])
    return "arithmetic" if "arithmetic" in stack else stack[-1]


def _update_stack(stack: list[Quoting], token: str) -> None:
    inside = stack[-1]
    if inside == "single":
        if token.endswith("'"):
            stack.pop()
    elif (inside, token) in (("double", '"'), ("arithmetic", "))")):
        stack.pop()
    elif token == "$((" or (token == "((" and inside == "bare"):
        stack.append("arithmetic")
    elif token == "$(" or (token == "(" and inside == "bare"):
        stack.append("bare")
    elif inside == "bare" and token in ("'", '"'):
        stack.append("single" if token == "'" else "double")
    elif inside == "bare" and token in (")", "))"):
        del stack[max(1, len(stack) - len(token)) :]
