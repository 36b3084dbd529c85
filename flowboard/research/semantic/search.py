"""The passages of an index that are nearest in meaning to a query."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.research.semantic import hub
from flowboard.research.semantic.encoder import Encoder
from flowboard.research.semantic.models import AUTOMATIC, ENGLISH, MULTILINGUAL, is_english
from flowboard.research.semantic.vectors import Vectors
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.ranking import CANDIDATES, Nearest

# The similarity of a close match. Each model has its own scale, so with any other only words can make one.
_CLOSE = {ENGLISH: 0.75, MULTILINGUAL: 0.75}
_BAR_WIDTH = 20


class MeaningSearch:
    """`nearest` blocks, and may be called from any thread. Its first call for a model embeds the index."""

    def __init__(self, index: SourceIndex, roots: Sequence[Path], choice: str, *, may_download: bool) -> None:
        self._index, self._roots, self._choice, self._may_download = index, roots, choice, may_download
        self._vectors: dict[str, Vectors] = {}
        self._lock = threading.Lock()
        self._closing = False
        self.progress = ""  # one line, while a model is downloaded or passages are embedded

    def nearest(self, text: str) -> Nearest:
        """Raises InputError if the model cannot be had."""
        with self._lock:
            model = self._model_for(text)
            try:
                if model not in self._vectors:
                    self._vectors[model] = self._embed(model)
            finally:
                self.progress = ""
        similarity = self._vectors[model].nearest(text, CANDIDATES)
        least = _CLOSE.get(model, math.inf)
        return Nearest(model, similarity, {number for number, value in similarity.items() if value >= least})

    def close(self) -> None:
        """Work in progress stops within a moment, and what it has done is kept."""
        self._closing = True

    def _model_for(self, text: str) -> str:
        if self._choice != AUTOMATIC:
            return self._choice
        return ENGLISH if is_english([text]) and self._files_are_english else MULTILINGUAL

    @cached_property
    def _files_are_english(self) -> bool:
        return is_english(self._index.texts().values())

    def _embed(self, model: str) -> Vectors:
        encoder = Encoder(self._folder_of(model))
        progress = self._bar("Embedding", "passages", 1)
        return Vectors(encoder, self._index.texts(), self._roots, progress)

    def _folder_of(self, model: str) -> Path:
        if Path(model).is_absolute():
            return Path(model)
        folder = hub.cached_folder(model)
        if folder:
            return folder
        if not self._may_download:
            raise InputError(
                f"the model {model} is not on this machine, and --no-web forbids its download. "
                "Run once without --no-web, or name a folder that holds a model with --embedding-model."
            )
        self.progress = f"Downloading {model} from the Hugging Face hub"
        return hub.download(model, self._bar(f"Downloading {model}", "MB", 1_000_000))

    def _bar(self, title: str, unit: str, scale: int) -> Callable[[int, int], None]:
        started = time.monotonic()

        def advance(done: int, total: int) -> None:
            if self._closing:
                raise InputError("the run has stopped.")
            if total < scale:
                return
            filled = ("█" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "░")
            line = f"{title} {filled} {done // scale:,} of {total // scale:,} {unit}"
            minutes = (time.monotonic() - started) * (total - done) / max(done, 1) / 60
            if done and minutes >= 1:
                line += f", about {minutes:.0f} min left"
            self.progress = line

        return advance
