"""The streamable HTTP transport to one MCP server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from flowboard.config.mcp import McpLaunch

if TYPE_CHECKING:
    import httpx2

_NEEDS_KEY = "it wants a valid key. Give one in `headers`; flowboard does not sign in through OAuth"
_WRONG_PLACE = "check the url. A server that has only the older SSE transport cannot be used"
_HINTS = {401: _NEEDS_KEY, 403: _NEEDS_KEY, 404: _WRONG_PLACE, 405: _WRONG_PLACE}


class HttpTransport:
    def __init__(self) -> None:
        self.refusal = ""  # of the latest POST. The SDK's error does not have the status.

    @asynccontextmanager
    async def streams(self, launch: McpLaunch) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        from flowboard.network import proxy_for, ssl_context

        url = str(launch.url)
        headers = httpx2.Headers({"user-agent": f"flowboard/{version('flowboard')}"})
        headers.update(launch.headers)
        client = httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(launch.timeout, read=None),  # the SDK times each request
            verify=await asyncio.to_thread(ssl_context),
            proxy=proxy_for(httpx2.URL(url)),
            trust_env=False,
            event_hooks={"response": [self._note_status]},
        )
        async with (
            client,
            streamable_http_client(url, http_client=client, keep_open_on_network_error=True) as streams,
        ):
            yield streams

    async def _note_status(self, response: "httpx2.Response") -> None:
        if response.request.method != "POST":
            return
        self.refusal = ""
        if response.is_error:
            self.refusal = f"HTTP {response.status_code}"
            if response.status_code in _HINTS:
                self.refusal += f": {_HINTS[response.status_code]}"
