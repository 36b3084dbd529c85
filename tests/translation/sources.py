"""Reads the source for the text that is marked for translation, and for English that is not."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from flowboard.domain import events, result
from flowboard.domain.messages import english, terms, wording
from flowboard.screens.board.navigator import VIEWS
from flowboard.screens.board.view_actions import LOOKING
from flowboard.views.board.inspector.pages import Tab
from flowboard.views.words import GLYPHS, RUN_GLYPHS

ROOT = Path(__file__).parents[2]
EXEMPTION = "# English:"  # with a reason, on the line of a literal or on the first line of what holds it

_MARKERS = ("tr", "trn", "mark")
# The argument of these calls that a footer or the help looks up: its position, and its keyword.
_LOOKED_UP = {
    "key": (1, "label"),
    "KeySection": (0, "title"),
    "Action": (3, "label"),
    "Binding": (2, "description"),
    "menu_binding": (1, "label"),
}
# Calls whose first argument is drawn, so that even one word in it is English. So are these keywords.
_DRAWING = {"Span", "said", "notify", "Label", "Static", "Button", "section", "InputError"}
_DRAWN_POSITIONS = {"Field": (1, 3), "Choice": (1, 2), "ConfirmDialog": (0, 1, 2, 3), "FormDialog": (0, 3, 4)}
_DRAWN_KEYWORDS = {"body", "label", "title", "placeholder", "prompt"}
_NOT_TEXT = {"compile", "sub", "split", "fullmatch", "match", "findall", "search", "strftime", "TypeVar"}
_NOT_TEXT |= {"query", "query_one", "startswith", "endswith", "term", "RuntimeError", "ValueError", "cast"}
_STYLES = (
    "strong accent muted faint good warn bad busy code italic strike reverse bold underline dim hit blue on"
)
_NAMES = {*_STYLES.split(), "flowboard", "tok"}


class Key(NamedTuple):
    """What a catalog's entry is found by."""

    context: str
    text: str
    plural: str = ""


def source_files(*patterns: str) -> list[Path]:
    found = {path.resolve() for pattern in patterns for path in ROOT.glob(pattern)}
    return sorted(found)


def place(path: Path, node: ast.AST) -> str:
    return f"{path.relative_to(ROOT)}:{node.lineno}"


def marked_in(path: Path) -> Iterator[tuple[Key, str]]:
    source = path.read_text("utf-8")
    if any(word in source for word in ("i18n", "terms import", ".key(", "KeySection", "Binding", "Action(")):
        for key, node in _marked(ast.parse(source)):
            yield key, place(path, node)


def catalogue_keys() -> Iterator[Key]:
    """The templates of messages, the names of tabs, and the stored values that `term` is given."""
    advice = [text for by_reader in english.ADVICE.values() for text in by_reader.values()]
    for text in (*english.TEMPLATES.values(), *english.TITLES.values(), *advice):
        if re.search("[A-Za-z]", re.sub(r"\{[^{}]*\}", "", text)):
            yield Key("", text)
    yield from (Key(code, english.TEMPLATES[code]) for code in wording.INTRODUCED)
    yield from (Key("", tab) for tab in (*get_args(Tab), *VIEWS))
    yield from (Key("", action.help) for action in LOOKING)  # some are made in a loop
    kinds = (events.NodeStatus, events.ChangeStage, result.FailureKind, result.Confidence)
    for value in (*GLYPHS, *RUN_GLYPHS, *(value for kind in kinds for value in get_args(kind))):
        yield Key(terms.CONTEXT, value)


def _name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _is_text(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(node.value)


def _argument(call: ast.Call, position: int, keyword: str) -> ast.AST | None:
    named = next((each.value for each in call.keywords if each.arg == keyword), None)
    return call.args[position] if position < len(call.args) else named


def _marked(tree: ast.AST) -> Iterator[tuple[Key, ast.AST]]:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _name(node) == "Action"]
    given = {ast.unparse(run) for call in calls for run in call.args[2:3]}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_action = any(
                isinstance(each, ast.Call) and _name(each) == "key" for each in node.decorator_list
            )
            if (is_action or node.name in given) and (help := ast.get_docstring(node)):
                yield Key("", help.partition("\n")[0].rstrip(".")), node
        elif isinstance(node, ast.Call):
            yield from _marked_by(node)


def _marked_by(call: ast.Call) -> Iterator[tuple[Key, ast.AST]]:
    name = _name(call)
    tooltip = _argument(call, 9, "tooltip")
    if name == "Binding" and _is_text(tooltip):
        yield Key("", tooltip.value), tooltip
    if name in (*_MARKERS, "term") and isinstance(call.func, ast.Name):
        text = _argument(call, 0, "")
    elif name in _LOOKED_UP:
        text = _argument(call, *_LOOKED_UP[name])
    else:
        return
    if not _is_text(text):
        return
    context = _argument(call, 9, "context")
    if name == "term":
        yield Key(terms.CONTEXT, text.value), text
    elif name == "trn":
        yield Key("", text.value, call.args[1].value), text
    else:
        yield Key(context.value if _is_text(context) else "", text.value), text


def misuses_in(path: Path) -> Iterator[str]:
    """A template that is no literal, has other placeholders than its call, or is translated at import."""
    source = path.read_text("utf-8")
    if "i18n" not in source:
        return
    for call, holders in _with_holders(ast.parse(source), ()):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and _name(call) in _MARKERS):
            continue
        template = call.args[1 if _name(call) == "trn" else 0]
        given = {each.arg for each in call.keywords} - {"context"}
        in_function = any(
            isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) for each in holders
        )
        if isinstance(template, ast.JoinedStr | ast.BinOp | ast.IfExp):
            yield f"{place(path, call)}: the template must be a literal"
        elif _name(call) != "mark" and not in_function:
            yield f"{place(path, call)}: at import time, use `mark`"
        elif _is_text(template) and None not in given:
            wanted = set(re.findall(r"(?<!\{)\{(\w+)", template.value)) - (
                {"n"} if _name(call) == "trn" else set()
            )
            is_filled_later = _name(call) == "mark" and not given
            if wanted != given and not is_filled_later:
                yield f"{place(path, call)}: the template has {sorted(wanted)}, and the call {sorted(given)}"


def unmarked_in(path: Path) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    """The literals that read as English and are not marked, each with the nodes that hold it."""
    source = path.read_text("utf-8")
    tree = ast.parse(source)
    marked = {node for _, node in _marked(tree)}
    exempt = {number for number, line in enumerate(source.split("\n"), 1) if EXEMPTION in line}
    for node, holders in _with_holders(tree, ()):
        if not (_is_text(node) or isinstance(node, ast.JoinedStr)) or node in marked:
            continue
        if any(getattr(each, "lineno", 0) in exempt for each in (*holders, node)):
            continue
        if not _is_code(node, holders) and _reads_as_english(_words(node), _is_drawn(node, holders)):
            yield node, holders


def _with_holders(
    node: ast.AST, holders: tuple[ast.AST, ...]
) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    yield node, holders
    for child in ast.iter_child_nodes(node):
        yield from _with_holders(child, (*holders, node))


def _words(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return node.value
    return "".join(part.value if isinstance(part, ast.Constant) else "\0" for part in node.values)


def _is_code(node: ast.AST, holders: tuple[ast.AST, ...]) -> bool:
    """A docstring, a type, a key of a mapping, a pattern, a stylesheet, or a value that is only compared."""
    parent = holders[-1]
    if isinstance(parent, ast.Tuple | ast.Set):
        node, parent = parent, holders[-2]
    if isinstance(
        parent, ast.Expr | ast.JoinedStr | ast.FormattedValue | ast.Compare | ast.MatchValue | ast.Assert
    ):
        return True
    if any(node is getattr(parent, field, None) for field in ("annotation", "returns", "slice")):
        return True
    if isinstance(parent, ast.Subscript):
        return True
    if isinstance(parent, ast.Dict):
        return node in parent.keys
    if isinstance(parent, ast.Assign | ast.AnnAssign):
        return bool(re.search("CSS|AUTO_FOCUS", ast.unparse(parent).partition("=")[0]))
    if isinstance(parent, ast.keyword):
        return parent.arg in ("classes", "id", "context", "key")
    if isinstance(parent, ast.Call):
        if _name(parent) == "frozenset":  # of keys
            return True
        is_keys = _name(parent) in ("key", "Binding", "Action") and node in parent.args[:2]
        return is_keys or _name(parent) in (*_NOT_TEXT, "trn")
    return False


def _is_drawn(node: ast.AST, holders: tuple[ast.AST, ...]) -> bool:
    *rest, parent = holders
    while isinstance(parent, ast.IfExp | ast.BoolOp | ast.BinOp):
        node, parent = parent, rest.pop()
    if isinstance(parent, ast.keyword):
        return parent.arg in _DRAWN_KEYWORDS
    if isinstance(parent, ast.Lambda):  # a key's label that is a function is not looked up
        call = rest[-1]
        return isinstance(call, ast.Call) and _name(call) == "key" and parent is _argument(call, 1, "label")
    if isinstance(parent, ast.Return):
        return any(isinstance(each, ast.FunctionDef) and each.name.endswith("_label") for each in rest)
    if not isinstance(parent, ast.Call) or node not in parent.args:
        return False
    positions = (0,) if _name(parent) in _DRAWING else _DRAWN_POSITIONS.get(_name(parent), ())
    return parent.args.index(node) in positions


def _reads_as_english(text: str, is_drawn: bool) -> bool:
    """A word beside a space, a capitalised word, or any word that is drawn. Not a name such as `a_b.c`."""
    text = re.sub(r"^/[a-z].*|(?<!\S)(?:--|[$#.])[\w-]+|\w+\(.*\)|\w+(?:[_./+]\w+)+", "\0", text)
    words = [word for word in re.findall(r"[A-Za-z]{2,}", text) if word not in _NAMES]
    return bool(words) and (is_drawn or " " in text or bool(re.fullmatch(r"[A-Z][a-z]+\W*", text)))
