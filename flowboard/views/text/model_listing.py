"""The configuration as plain text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len

from flowboard.config.models.overview import Overview, load_overview
from flowboard.config.paths import ConfigPaths
from flowboard.domain.errors import InputError, listed
from flowboard.domain.messages.terms import term
from flowboard.i18n import tr, translated
from flowboard.views.model_display import (
    HEADINGS,
    Offer,
    role_mark,
    role_notices,
    role_settings,
    untrusted_offers,
)
from flowboard.views.words import clip, printable


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(translated(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (zip(row, widths, strict=True) for row in cells)
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in row).rstrip() for row in padded
    ]


def listing(overview: Overview) -> str:
    sections = [_roles(overview), _profiles(overview), _models(overview), list(_notices(overview))]
    return printable("\n\n".join("\n".join(lines) for lines in sections if lines))


def _roles(overview: Overview) -> list[str]:
    rows = [("  " + tr("Role"), tr("Model"), tr("Thinking"), tr("Fallbacks"))]
    for view in overview.roles.values():
        model, thinking, fallbacks = (
            f"{value} ({origin})" if origin else "-" for _, value, origin in role_settings(view)
        )
        rows.append(
            (
                f"{role_mark(view)} {clip(view.name, 130)} ({term(view.file.origin)})",
                clip(model, 200),
                thinking,
                fallbacks,
            )
        )
    return table(rows)


def _profiles(overview: Overview) -> list[str]:
    rows = [
        (name, each.get("model", "-"), each.get("thinking", "-"), " → ".join(each.get("fallbackModels", "-")))
        for name, each in overview.profiles.items()
    ]
    return table([(tr("Profile"), tr("Model"), tr("Thinking"), tr("Fallbacks")), *rows]) if rows else []


def _models(overview: Overview) -> list[str]:
    rows = [
        Offer(model, not overview.missing_key(model)).cells for model in overview.snapshot.models.values()
    ]
    rows += [offer.cells for offer in untrusted_offers(overview)]
    return table([HEADINGS, *rows]) if rows else []


def _notices(overview: Overview) -> Iterator[str]:
    roles_by_notice: dict[tuple[str, str], list[str]] = {}
    for view in overview.roles.values():
        for notice in role_notices(view):
            roles_by_notice.setdefault(notice, []).append(view.name)
    for (mark, text), names in roles_by_notice.items():
        yield f"{mark} {translated(listed(names, 3))}: {translated(text)}"
    yield from (f"! {note}" for note in overview.snapshot.notes)
    for request in overview.config.trust.pending:
        if not any(
            translated(request.line) in translated(text) for _, text in roles_by_notice
        ):  # do not print it twice
            yield f"! {translated(request.refusal)}"


def after_change(project: Path, path: Path, role: str | None, done: str) -> str:
    lines = [
        tr(
            "{done} {path}. Runs that have already begun are not affected.",
            done=done,
            path=ConfigPaths(project).shown(path),
        )
    ]
    try:
        views = load_overview(project).roles
    except InputError as error:
        return printable(f"{lines[0]}\n✗ {translated(str(error))}")
    if view := views.get(role or ""):
        lines += table(
            [
                (f"  {translated(label)}", value, origin and f"({origin})")
                for label, value, origin in role_settings(view)
            ]
        )
        lines += [f"{mark} {translated(text)}" for mark, text in role_notices(view)]
    elif stuck := [view.name for view in views.values() if view.problems and (view.model or view.profile)]:
        lines.append(tr("! {roles} cannot start. See: flowboard models list", roles=listed(stuck, 3)))
    return printable("\n".join(lines))
