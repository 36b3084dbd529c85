"""Saving text under a name that the person has typed."""

from pathlib import Path

import aiofiles

from flowboard.domain.errors import InputError
from flowboard.i18n import tr
from flowboard.views.words import safe_text


async def save_new(name: str, text: str | bytes, errors: str = "backslashreplace") -> Path:
    """Write a new file. An existing one is never overwritten. `surrogateescape` keeps a patch exact."""
    if isinstance(text, str):
        text = (text if errors == "surrogateescape" else safe_text(text)).encode("utf-8", errors)
    try:
        path = Path(name).expanduser().absolute()
        async with aiofiles.open(path, "xb") as file:
            await file.write(text)
    except FileExistsError:
        raise InputError(tr("{name} exists. Give another name.", name=name)) from None
    except (OSError, RuntimeError, ValueError) as error:  # the last two: an unknown ~user, a NUL
        raise InputError(
            tr("Could not write {name}: {error}", name=name, error=getattr(error, "strerror", error))
        ) from error
    return path
