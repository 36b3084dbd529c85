"""How the shell quotes a given place in a command.

Safety does not rest on this: a misread changes how a variable is spelled, and the shell never runs a
variable's value.
"""

import re
from functools import lru_cache
from typing import Literal

Quoting = Literal["bare", "double", "single", "arithmetic", "sealed"]

_TOKEN = re.compile(
    r"""\\.|\$?\(\(|\)\)|\$?\(|[)"'\n]|(?<!\S)\#[^\n]*"""
    r"""|(?<!<)<<-?\ *(?P<seal>['"\\]?)(?P<word>[A-Za-z_]\w*)['"]?""",
    re.DOTALL | re.VERBOSE,
)


@lru_cache(maxsize=256)
def quoting_at(command: str, place: int) -> Quoting:
    stack: list[Quoting] = ["bare"]
    document: re.Match[str] | None = None
    position = 0
    while token := _TOKEN.search(command, position, place):
        position = token.end()
        if stack[-1] != "bare" and token[0][0] in "#<":
            position = token.start() + 1
        elif token["word"]:
            document = token
        elif token[0] == "\n" and document and stack[-1] == "bare":
            end = re.compile(rf"^\t*{document['word']}$", re.MULTILINE).search(command, position, place)
            if not end:
                return "sealed" if document["seal"] else "double"
            document, position = None, end.end()
        else:
            _follow(stack, token[0])
    return "arithmetic" if "arithmetic" in stack else stack[-1]


def _follow(stack: list[Quoting], token: str) -> None:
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
