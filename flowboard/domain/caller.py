"""A caller: a model outside flowboard that starts and supervises runs through `flowboard mcp`."""

from flowboard.domain.value import Value


class Caller(Value):
    name: str  # of its host program, as that gives it
    request: str  # a digest of what it asked for, by which a repeated request is recognised
