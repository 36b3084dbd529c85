"""A resolved key. It lives in memory only, so it is deliberately not a Value."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Credential:
    key: str = field(default="", repr=False)
    bearer: bool = False  # send as `Authorization: Bearer`, whatever the API's usual header
    headers: dict[str, str] = field(default_factory=dict, repr=False)
