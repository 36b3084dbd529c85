"""The share of a supervised run's input that a prefix cache could serve.

Name a folder that another release is installed in (`pip install --no-deps --target`) to measure that one.
"""

import email
import json
import os
import re
import shutil
import subprocess
import sys
import time
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from tests.benchmarks.engine import ROOT, SCRATCH, fresh, report
from tests.support.model_server import ModelServer, call, say
from tests.support.supervisors import briefing, is_supervisor, unjudged

TURNS = (3, 6, 12)  # of each agent; the share grows with it, whatever the client does
TARGET = 0.8
CHARACTERS_PER_TOKEN = 4
SHORTEST_PREFIX = 1024 * CHARACTERS_PER_TOKEN  # Anthropic caches nothing shorter
LOOKBACK_BLOCKS = 20  # how far before a mark Anthropic looks for an entry
MODULES = ("message", "feedparser", "generator", "headerregistry", "header", "_policybase")
LINES_PER_READ = 60
GOAL = (
    "We are about to take over the upkeep of this mail library. Find out how it parses, stores and writes "
    "messages, check those accounts against the code, and write a guide for its new maintainers."
)


def plan(turns):
    """Six scouts, a reviewer for each pair, and a writer. One scout runs into its turn limit."""
    scouts = [
        {
            "id": f"read-{number}",
            "role": "scout",
            "task": f"Read email/{module}.py. Say what its classes are for, how they are used by the rest of "
            "the package, and what a maintainer could easily break. Give paths and line numbers.",
        }
        for number, module in enumerate(MODULES)
    ]
    scouts[-1]["limits"] = {"turns": turns - 1}
    reviewers = [
        {
            "id": f"check-{number}",
            "role": "reviewer",
            "needs": [f"read-{number}", f"read-{number + 1}"],
            "task": f"Check the two accounts against email/{MODULES[number]}.py. Report what they get wrong.",
        }
        for number in (0, 2, 4)
    ]
    writer = {
        "id": "guide",
        "role": "writer",
        "needs": [node["id"] for node in (*scouts, *reviewers)],
        "task": "Write the guide from the accounts and their checks. Take examples from email/utils.py.",
    }
    return [*scouts, *reviewers, writer]


def prose(project, module, size):
    """Text that no other node has: a part of the module that it is about."""
    return " ".join((project / "email" / f"{module}.py").read_text().split())[-size:]


def work(request, project, turns):
    """One search, a new passage of the file in each further turn, and then the result."""
    module = re.search(r"email/(\w+)\.py", request.prompt)[1]
    path = f"email/{module}.py"
    if request.turn == 0:
        return say("I will start with its outline.", calls=[call("grep", pattern="^class |def ", path=path)])
    if request.turn < turns - 1 or "sent back" in request.last:
        lines = (project / path).read_text().count("\n")
        offset = 1 + (request.turn - 1) * LINES_PER_READ % (lines - LINES_PER_READ)
        return say(calls=[call("read", path=path, offset=offset, limit=LINES_PER_READ)])
    result = {
        "summary": f"What {path} does, and where it is fragile.",
        "output": prose(project, module, 1500),
    }
    if request.prompt.startswith("Check"):
        result |= {"output": prose(project, module, 2100)[:600], "verdict": "pass", "findings": []}
    return say(calls=[call("submit_result", **result)])


def supervise(request, turns, sent_back):
    """Look at the project, plan, send one result back, accept the others, and deliver the guide."""
    if "Next: investigate" in briefing(request):
        if request.turn == 0:
            return say(calls=[call("ls", path="email")])
        return say(calls=[call("add_nodes", nodes=plan(turns)), call("end_round", note="Planned ten nodes.")])
    calls, nodes = [], unjudged(request)
    for node in nodes:
        if node == "read-1" and not sent_back:
            sent_back.append(node)
            calls.append(call("retry", node=node, feedback="Say also how it deals with broken input."))
        else:
            calls.append(call("accept", node=node, reason="It answers its task, with line numbers."))
    if "guide" in nodes:
        return say(calls=[*calls, call("complete", node="guide")])
    note = f"Judged {', '.join(nodes)}. The guide is written when all accounts have been checked."
    return say(calls=[*calls, call("end_round", note=note)])


@dataclass
class Sent:
    is_first: bool  # of an agent, or of a round
    blocks: list[str]  # tools, system prompt and messages, in the order in which a provider reads them
    marks: list[int]  # the blocks with `cache_control`
    arrived: float
    began: float  # its answer's first byte, from when its prefix is in the cache

    @property
    def text(self):
        return "".join(self.blocks)


def blocks_of(body):
    """Each block as text, and the positions of the marked ones."""
    system = body["system"]
    parts = [*body["tools"], *([{"text": system}] if isinstance(system, str) else system)]
    parts += [
        {"role": message["role"], **part} for message in body["messages"] for part in message["content"]
    ]
    marks = [index for index, part in enumerate(parts) if part.get("cache_control")]
    return [_block_text({key: part[key] for key in part if key != "cache_control"}) for part in parts], marks


def _block_text(part):
    if "text" in part:
        return f"<{part.get('role', 'system')}>{part['text']}"
    return json.dumps(part, ensure_ascii=False)


def record_run(turns, installed):
    project, sent, sent_back = fresh(), [], []
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(email.__file__).parent, project / "email", ignore=ignored)

    def script(request):
        arrived = time.monotonic()
        if is_supervisor(request):
            answer, seed = supervise(request, turns, sent_back), ""
        else:
            answer, seed = work(request, project, turns), request.prompt[:60]
        # Uneven, so that results reach the supervisor at different times, as they do with a real model.
        time.sleep(0.3 + zlib.crc32(f"{seed}{request.turn}".encode()) % 700 / 1000)
        sent.append(Sent(request.turn == 0, *blocks_of(request.body), arrived, time.monotonic()))
        answer.usage = (len(sent[-1].text) // CHARACTERS_PER_TOKEN, 100)
        return answer

    with ModelServer(script) as model:
        model.configure(project, api="anthropic-messages")
        command = [sys.executable, "-m", "flowboard", "swarm", GOAL, "--headless", "--no-web"]
        environment = os.environ | {"PYTHONPATH": str(installed)}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return sent


def longest_prefix(request, earlier):
    text = request.text
    prefixes = (os.path.commonprefix([text, other.text]) for other in earlier)  # noqa: RUF071  (not paths)
    return max(map(len, prefixes), default=0)


def by_marks(request, earlier):
    """What Anthropic would serve: an entry that ends at an earlier mark, and not far before one of these."""
    sizes = list(accumulate(map(len, request.blocks)))
    reachable = {end for mark in request.marks for end in range(max(0, mark - LOOKBACK_BLOCKS + 1), mark + 1)}
    hits = [
        sizes[end]
        for other in earlier
        for end in other.marks
        if end in reachable and other.blocks[: end + 1] == request.blocks[: end + 1]
    ]
    return max(hits, default=0)


def count(sent):
    """Tokens: all of the input, and what each kind of cache would serve."""
    characters = Counter()
    for request in sent:
        earlier = [other for other in sent if other.began <= request.arrived]
        characters["input"] += len(request.text)
        prefix = longest_prefix(request, earlier)
        characters["prefix"] += prefix
        if request.is_first:
            characters["missed first"] += len(request.text) - prefix
        served = by_marks(request, earlier)
        characters["marks"] += served if served >= SHORTEST_PREFIX else 0
    return {name: size // CHARACTERS_PER_TOKEN for name, size in characters.items()}


def main(installed):
    for turns in TURNS:
        sent = record_run(turns, installed)
        tokens = count(sent)
        share = tokens["prefix"] / tokens["input"]
        figure = (
            f"{share:.1%} of {tokens['input']:,} tokens in {len(sent)} requests, "
            f"{tokens['input'] - tokens['prefix']:,} not served "
            f"({tokens['missed first']:,} in first requests); "
            f"by Anthropic's marks {tokens['marks'] / tokens['input']:.1%}"
        )
        report(f"Cacheable input, {turns} turns an agent", figure, f"{TARGET:.0%}", share >= TARGET)


if __name__ == "__main__":
    os.environ["HOME"] = SCRATCH.name
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT)
