"""Switching the language on home. No other screen is open then, so only home has to be drawn again."""

import asyncio
import os
from typing import TYPE_CHECKING

from flowboard.i18n import install, is_english, tr
from flowboard.screens.keys import KeySection
from flowboard.translations.catalogs import catalog_of
from flowboard.translations.choice import LANGUAGES, VARIABLE, chosen_language, save_language

if TYPE_CHECKING:
    from flowboard.screens.home.screen import HomeScreen

LANGUAGE: KeySection["HomeScreen"] = KeySection("General")


def _other() -> str:
    return "zh" if is_english() else "en"


@LANGUAGE.key("L", lambda home: LANGUAGES[_other()], pinned=True)
async def language(home: "HomeScreen") -> None:
    """Language: switch between English and Chinese (语言：中文)"""
    wanted = _other()
    install(await asyncio.to_thread(catalog_of, wanted))
    home.reload()
    try:
        await asyncio.to_thread(save_language, wanted)
    except OSError as error:
        home.notify(tr("The choice cannot be saved: {error}", error=error.strerror), severity="warning")
        return
    if chosen_language() != wanted:
        setting = f"{VARIABLE}={os.environ[VARIABLE]}"
        home.notify(tr("The next start follows {setting}, as long as that is set.", setting=setting))
