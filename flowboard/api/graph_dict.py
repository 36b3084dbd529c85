"""A graph given as a dict. It goes through the graph file reader, so the two cannot differ."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from flowboard.config.parsing.yaml_text import parse_json
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json


@contextmanager
def as_graph_file(graph: Mapping[str, Json]) -> Iterator[Path]:
    """A private, temporary file of the graph. An error in the block names the dict's key, not a line."""
    text = json.dumps(graph, ensure_ascii=False, indent=0)  # one key on each line
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.json")
        path.write_bytes(text.encode("utf-8", "backslashreplace"))
        try:
            yield path
        except InputError as error:
            if str(path) not in str(error):
                raise
            raise InputError(_with_key_paths(str(error), path, text)) from None


def _with_key_paths(message: str, path: Path, text: str) -> str:
    lines = parse_json(text, "graph").lines
    keys_by_line = {str(line): keys for keys, line in lines.items()}

    def key_path(location: re.Match[str]) -> str:
        return "graph" + "".join(f"[{key!r}]" for key in keys_by_line.get(location[1], ()))

    return re.sub(re.escape(str(path)) + r"(?::(\d+))?", key_path, message)
