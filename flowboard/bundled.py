"""Where the files that ship with flowboard are, in a checkout and in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def _folder(installed: str, in_checkout: str) -> Path:
    return _PACKAGE / installed if (_PACKAGE / installed).is_dir() else _PACKAGE.parent / in_checkout


ROLES = _folder("agents", "agents")
GRAPHS = _folder("graphs", "graphs")
EXAMPLES = _folder("examples", "config_examples")
MANUAL = _folder("manual", "docs")
