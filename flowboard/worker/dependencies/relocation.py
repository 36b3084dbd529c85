"""Translates paths in the user's checkout to paths in a copy of it."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Relocation:
    checkout: Path
    copy: Path

    def path(self, original: Path) -> Path:
        """A path outside the checkout stays as it is."""
        for candidate in (Path(os.path.normpath(original)), Path(os.path.realpath(original))):
            if candidate.is_relative_to(self.checkout):
                return self.copy / candidate.relative_to(self.checkout)
        return original
