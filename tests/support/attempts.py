"""One agent attempt at the runner's seam, where a test chooses the job and can cut it off at will."""

import asyncio

from flowboard.domain.graph.spec import DEFAULT_LIMITS, Limits
from flowboard.domain.job import Contract, Job, PendingMessage, Reservation, RetryAdvice
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Failure
from flowboard.store.transcripts import read_transcript
from flowboard.worker.context import Context
from flowboard.worker.executors.agent import run as run_agent
from tests.support.asking import model_at
from tests.support.model_server import ModelServer
from tests.support.workbench import WatchingHost, eventually, site_of


class RecordingHost(WatchingHost):
    def __init__(self, site):
        super().__init__(site)
        self.most_output = 1_000_000
        self.reserved, self.settled, self.waits, self.switches, self.inbox = [], [], [], [], []

    def begin(self, attempt):
        """Serve another attempt, or the same one after a restart."""
        self._attempt, self._transcript = attempt, None

    async def reserve(self, candidate, input_tokens, max_output, terms):
        if terms.more_than >= self.most_output:
            return Failure(kind="budget", message="There is no more room.")
        self.reserved.append((input_tokens, max_output))
        return Reservation(id=len(self.reserved), max_output=min(max_output, self.most_output))

    async def settle(self, ticket, usage, at_most=None, failure=None):
        self.settled.append(usage)
        if failure and failure.retry_after:
            self.waits.append(failure.retry_after)
        return RetryAdvice()

    async def switched(self, model, reason):
        self.switches.append(model)

    async def messages(self):
        return [PendingMessage(id=number, text=text) for number, text in enumerate(self.inbox, 1)]

    async def delivered(self, last_id):
        del self.inbox[:last_id]


def in_turn(*answers):
    """A script that gives these answers one after another, and then the last for ever."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class Attempts(ModelServer):
    """A model server, and attempts of one node against it."""

    def __init__(self, project, script, **model_fields):
        super().__init__(script)
        self.site = site_of(project)
        self.host = RecordingHost(self.site)
        self.chain = [model_at(self, **model_fields)]

    async def run(self, attempt=1, *, limits=None, **fields):
        job = {name: fields.pop(name) for name in list(fields) if name in Job.model_fields}
        fields = {"task": "Do the task.", "tools": ("read", "ls", "write"), "allow": ("write",), **fields}
        contract = Contract(
            node="n",
            attempt=attempt,
            role="worker",
            limits=Limits(**limits or {}).over(DEFAULT_LIMITS),
            chain=tuple(Candidate(model=model) for model in self.chain),
            **fields,
        )
        self.host.begin(attempt)
        try:
            return await run_agent(
                Context(self.site, Job(contract=contract, **job), self.host, self.site.project)
            )
        finally:
            await self.site.aclose()

    async def cut_off(self, condition, **fields):
        running = asyncio.create_task(self.run(**fields))
        await eventually(condition)
        running.cancel()
        await asyncio.wait([running])

    def transcript(self, attempt=1):
        return read_transcript(self.site.folder.transcript("n", attempt))[0]

    def keep_entries(self, count, attempt=1):
        """Leave the transcript as a kill after its first `count` entries would have."""
        path = self.site.folder.transcript("n", attempt)
        path.write_bytes(b"".join(line + b"\n" for line in path.read_bytes().split(b"\n")[:-1][:count]))
