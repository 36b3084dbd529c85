"""python -m tests.benchmarks.chaos [KILLS] [SEED] [FIRST_RUN]. Other faults go up with the kills."""

import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from itertools import count
from pathlib import Path

from tests.benchmarks.chaos.checks import Violation
from tests.benchmarks.chaos.ordeal import CAPS_THAT_BOUND, KILL, PRICES, RENAME, SOCKET, Cap, Ordeal
from tests.benchmarks.chaos.processes import Processes
from tests.benchmarks.chaos.provider import FAULTS, Provider
from tests.benchmarks.chaos.scenarios import SCENARIOS, agents
from tests.support.model_server import APIS

_MOST_VIOLATIONS = 5


def _is_enough(faults, notes, kills):
    if notes[CAPS_THAT_BOUND] < kills / 10:
        return False
    wanted = {KILL: kills} | dict.fromkeys((RENAME, SOCKET, *FAULTS), kills / 5)
    return faults.total() >= 7 * kills and all(faults[kind] >= least for kind, least in wanted.items())


def _turn(number):
    """It goes up by one in each pass, so every scenario meets every API and cap, however many there are."""
    return sum(divmod(number, len(SCENARIOS)))


def _cap_for(number, setting):
    if number % 3 == 2:
        return Cap("tokens", 50_000_000)
    return Cap(("tokens", "cost")[number % 3], 400_000 if setting is agents else 45_000)


def _one_run(root, number, seed, processes):
    """The ordeal, and whether it was passed. After a failure its files are left, to be looked at."""
    setting, api = SCENARIOS[number % len(SCENARIOS)], APIS[_turn(number) % len(APIS)]
    home = root / f"{number}-{setting.__name__}-{api}"
    (project := home / "place-0" / "project").mkdir(parents=True)
    with Provider(f"{seed} {number}") as provider, setting(project, provider) as scenario:
        provider.configure(project, api, provider.models, cost=PRICES)
        if number % 10 == 0:
            # Network faults only. A kill holds more than is billed, which would hide a fault that holds less.
            scenario = scenario._replace(stride=None)
        cap, seeded = _cap_for(_turn(number), setting), random.Random(provider.seed)
        ordeal = Ordeal(project, scenario, provider, processes, cap, seeded)
        try:
            ordeal.run()
        except Violation as violation:
            records = (json.dumps(asdict(each), default=sorted) for each in provider.exchanges)
            (home / "exchanges.jsonl").write_text("\n".join(records))
            print(f"VIOLATION {violation}\nThe run, its output and the mock's records are in {home}")
            return ordeal, False
        finally:
            processes.clear()
    shutil.rmtree(home)
    return ordeal, True


def main(kills=150, seed=1, first=0):
    root, started = Path(tempfile.mkdtemp(prefix="flowboard-chaos-")).resolve(), time.monotonic()
    os.environ |= {"HOME": str(root / "home"), "XDG_STATE_HOME": str(root / "state")}
    os.environ.pop("PI_CODING_AGENT_DIR", None)
    (root / "home").mkdir()
    processes, faults, notes, nearest, violations = Processes(), Counter(), Counter(), 0.0, 0
    for number in count(first):
        ordeal, passed = _one_run(root, number, seed, processes)
        faults.update(ordeal.faults)
        notes.update(ordeal.notes, runs=1)
        nearest, violations = max(nearest, ordeal.nearest), violations + (not passed)
        print(f"run {number}: {faults.total()} faults so far, {faults[KILL]} kills", flush=True)
        if _is_enough(faults, notes, kills) or violations == _MOST_VIOLATIONS:
            break
    print(f"\n{violations} violations in {faults.total():,} faults, {time.monotonic() - started:.0f} s:")
    for counts in (faults, notes):
        print("".join(f"{value:6,} {name}\n" for name, value in counts.items()))
    print(f"The bill came to at most {nearest:.1%} of its cap.")
    if violations:
        sys.exit(1)
    shutil.rmtree(root)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
