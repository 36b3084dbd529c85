"""The light and the dark theme, and what the views' style names stand for in any theme."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from flowboard.files import write_atomically

DARK = Theme(
    name="flowboard-dark",
    primary="#6cb2f7",
    secondary="#5fcfc4",
    accent="#c5a3ff",
    success="#7bd08b",
    warning="#f0c05a",
    error="#ff7d85",
    foreground="#d9dee7",
    background="#13161c",
    surface="#1a1e26",
    panel="#242a35",
    variables={"block-cursor-background": "#2d4566", "block-cursor-foreground": "#ffffff"},
)
LIGHT = Theme(
    name="flowboard-light",
    primary="#1463b8",
    secondary="#0b7570",
    accent="#7440c4",
    success="#1b7534",
    warning="#8f5a00",
    error="#c22734",
    foreground="#20252d",
    background="#fbfbf9",
    surface="#f2f2ee",
    panel="#e4e5e2",
    dark=False,
    variables={"block-cursor-background": "#c9def5", "block-cursor-foreground": "#10151c"},
)


def _choice_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "flowboard" / "theme"


def remembered(known: Container[str]) -> str:
    """The theme that the person chose last."""
    with suppress(OSError, ValueError):
        name = _choice_file().read_text("utf-8-sig").strip()
        if name in known:
            return name
    return DARK.name


def remember(name: str) -> None:
    with suppress(OSError):  # the choice then lasts until the app ends
        write_atomically(_choice_file(), name + "\n", sync=False)


class Palette:
    def __init__(self, theme: Theme, plain: bool) -> None:
        """With `plain`, for NO_COLOR, dim, reverse and underline replace the distinctions of colour."""
        self._cache: dict[tuple[Style, str, str], Style] = {}
        colours = {name: Color.parse(value) for name, value in _colours(theme).items()}
        foreground, background = colours.pop("foreground"), colours.pop("background")
        self.named = {name: Style(color=colour.rich_color) for name, colour in colours.items()}
        self.named |= {"strong": Style(bold=True), "hit": self.named["warn"] + Style(reverse=True)}
        if plain or foreground.ansi is not None:
            self.named |= {"muted": Style(dim=True), "faint": Style(dim=True)}
            self.named |= {"cursor": Style(reverse=True), "resting": Style(underline=True)}
            self.named |= {"added": Style(bold=True), "removed": Style(dim=True)}
            return
        self.named |= {
            "muted": Style(color=background.blend(foreground, 0.66 if theme.dark else 0.72).rich_color),
            "faint": Style(color=background.blend(foreground, 0.38 if theme.dark else 0.48).rich_color),
            "cursor": Style(bgcolor=background.blend(colours["accent"], 0.24).rich_color),
            "resting": Style(bgcolor=background.blend(foreground, 0.09).rich_color),
            "added": Style(bgcolor=background.blend(colours["good"], 0.14).rich_color),
            "removed": Style(bgcolor=background.blend(colours["bad"], 0.14).rich_color),
        }

    def style(self, base: Style, names: str, link: str = "") -> Style:
        """Each word of `names` is one of the palette's, or else an attribute such as `italic`."""
        key = (base, names, link)
        if key not in self._cache:
            styles = [self.named.get(word) or Style.parse(word) for word in names.split()]
            if link:
                styles.append(Style(meta={"link": link}))
            self._cache[key] = sum(styles, base)
        return self._cache[key]


def _colours(theme: Theme) -> dict[str, str]:
    variables = theme.to_color_system().generate()
    names = {"foreground": "foreground", "background": "background", "accent": "primary", "busy": "secondary"}
    names |= {"code": "accent", "good": "success", "warn": "warning", "bad": "error"}
    return {style: variables[name] for style, name in names.items()}


_palettes: dict[tuple[str, bool], Palette] = {}


def palette_of(theme: Theme, plain: bool) -> Palette:
    if (theme.name, plain) not in _palettes:
        _palettes[theme.name, plain] = Palette(theme, plain)
    return _palettes[theme.name, plain]
