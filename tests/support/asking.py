"""Asking a loopback server through the model layer alone."""

from contextlib import aclosing

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import AuthRef, Candidate, ModelDef
from flowboard.domain.transcript import Prompt
from flowboard.domain.usage import Prices
from flowboard.llm.client import Clients
from flowboard.llm.request import CompletionRequest, ToolSpec
from tests.support.model_server import KEY, ModelServer

READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
HELLO = (Prompt(text="Hello"),)
CREDENTIAL = Credential(KEY)


def model_at(server, api="openai-completions", **fields):
    fields = {"id": "m", "base_url": server.base_url(api), "prices": Prices(input=1, output=2), **fields}
    return ModelDef(provider="test", api=api, auth=AuthRef(type="none"), **fields)


async def ask(model, entries=HELLO, *, thinking=None, credential=CREDENTIAL, heard=None, **fields):
    fields = {"max_output": 4096, "tools": [READ], **fields}
    request = CompletionRequest(Candidate(model=model, thinking=thinking), "Be brief.", entries, **fields)
    heard = [] if heard is None else heard
    async with aclosing(Clients()) as clients:
        return await clients.ask(request, credential, lambda *piece: heard.append(piece))


async def answer_to(scripted, api="openai-completions", **fields):
    with ModelServer(lambda _: scripted) as server:
        return await ask(model_at(server, api, **fields))
