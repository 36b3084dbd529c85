"""What is left of the ceiling's caps, which all the callers' runs of a project share.

It is worked out from their logs, so neither more runs nor a new server gives a caller more to spend.
"""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from flowboard.domain.errors import InputError, listed
from flowboard.domain.settings import Budget
from flowboard.domain.state import ENDED, RunState
from flowboard.files import PRIVATE, make_folders
from flowboard.locations import ledger_folder
from flowboard.mcp_server.ceiling import CAPS, Ceiling
from flowboard.store.lock import release_lock

WINDOW_SECONDS = 24 * 3600  # for which an ended run's spending counts


class Claim(NamedTuple):
    """One run's part of the caps."""

    run: str
    unfinished: bool
    spent: dict[str, float]
    limit: Budget

    @classmethod
    def of(cls, state: RunState) -> "Claim":
        used, unfinished = state.usage + state.held, state.status not in ENDED
        spent = {"cost": used.cost, "tokens": used.tokens, "minutes": state.busy_seconds / 60}
        if not unfinished and time.time() - state.at > WINDOW_SECONDS:
            spent = dict.fromkeys(CAPS, 0)
        return cls(state.id, unfinished, spent, state.settings.budget)

    def held(self, cap: str) -> float:
        """An unfinished run may yet spend up to its own cap."""
        if self.unfinished:
            return max(self.spent[cap], getattr(self.limit, cap) or 0)
        return self.spent[cap]


class Allowance:
    def __init__(self, ceiling: Ceiling, claims: Sequence[Claim]) -> None:
        self._ceiling, self._claims = ceiling, claims

    @property
    def left(self) -> dict[str, float]:
        """By cap, for those that the ceiling has."""
        caps = self._ceiling.settings.budget.model_dump(exclude_none=True)
        held = {cap: sum(claim.held(cap) for claim in self._claims) for cap in caps}
        return {cap: max(0, round(most - held[cap], 8)) for cap, most in caps.items()}

    def share(self, *wishes: Budget) -> Budget:
        """The budget of a new run: the least that anyone asks for, and no more than is left."""
        self._require_free_place()
        left, share = self.left, {}
        for cap in CAPS:
            if left.get(cap) == 0:
                raise InputError(f"nothing is left of the server's --max-{cap}. {self._remedy()}")
            bounds = [left.get(cap), *(getattr(wish, cap) for wish in wishes)]
            share[cap] = min(filter(None, bounds), default=None)
        return Budget.model_validate(share)

    def require_room_for(self, ended: Claim) -> None:
        """A run that opens again may spend up to its cap, which others may have taken meanwhile."""
        self._require_free_place()
        for cap, left in self.left.items():
            needed = ended._replace(unfinished=True).held(cap) - ended.held(cap)
            if round(needed, 8) > left:
                raise InputError(
                    f"'{ended.run}' cannot open again, because other runs have taken its part of the "
                    f"server's --max-{cap}. A new run gets what is left. {self._remedy()}"
                )

    def _require_free_place(self) -> None:
        unfinished = self._unfinished()
        if len(unfinished) >= self._ceiling.max_runs:
            raise InputError(
                f"the server allows no more unfinished runs than {listed(unfinished, 8)}. "
                "Finish or stop one. Only the person can raise --max-runs."
            )

    def _unfinished(self) -> list[str]:
        return [claim.run for claim in self._claims if claim.unfinished]

    def _remedy(self) -> str:
        rule = "The cap covers all runs of the last 24 hours, and only the person can raise it."
        if unfinished := self._unfinished():
            return (
                f"Until they end or you stop them, these hold their whole caps: {listed(unfinished)}. {rule}"
            )
        return rule


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Held from reading what is left until it is taken, also against the user's other servers."""
    make_folders(ledger_folder(), mode=0o700)
    descriptor = os.open(ledger_folder() / "callers.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, PRIVATE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        release_lock(descriptor)
