"""The one garbage collector setting. Only flowboard's own programs make it, never the Python API."""

import gc


def collect_less_often() -> None:
    """A run's state only grows, so frequent collections stall the loop and find little.

    Nothing is frozen, so all garbage is still freed. docs/performance.md has the measured effect.
    """
    gc.set_threshold(50_000)
