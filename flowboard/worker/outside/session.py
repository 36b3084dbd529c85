"""One session with an agent: the requests of the protocol, and the ways in which agents differ in them.

Messages are read as plain JSON, not through the SDK's models: one odd field must not lose a whole tool call.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from acp import RequestError
from acp.connection import Connection

from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.value import Json
from flowboard.worker.outside.tool_server import SERVER_NAME
from flowboard.worker.outside.wire import JsonLines, fields, objects, string

PROTOCOL_VERSION = 1
LOGIN_NEEDED = -32000


class Unsupported(Exception):
    """The agent cannot be used as its entry says."""


class Session:
    def __init__(
        self,
        agent: OutsideAgent,
        lines: JsonLines,
        on_update: Callable[[dict[str, Json]], None],
        on_permission: Callable[[dict[str, Json]], Awaitable[Json]],
    ) -> None:
        self._agent, self._on_update, self._on_permission = agent, on_update, on_permission
        self._connection = Connection(self._handle, lines)
        self._greeting: dict[str, Json] = {}
        self._prompted = False
        self.id = ""
        self.resumed = False

    async def open(
        self, folder: Path, tool_command: Sequence[str], earlier: str | None, mode: str | None
    ) -> None:
        """Resume the `earlier` session if the agent still has it, or else start a new one."""
        client = {"name": "flowboard", "version": "1"}
        self._greeting = await self._request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=client
        )
        version = self._greeting.get("protocolVersion")
        if version != PROTOCOL_VERSION:
            raise Unsupported(f"it speaks version {version} of the protocol, and not {PROTOCOL_VERSION}")
        server = {"name": SERVER_NAME, "command": tool_command[0], "args": tool_command[1:], "env": []}
        place = {"cwd": str(folder), "mcpServers": [server] if self._agent.tools_via == "session" else []}
        state = await self._resume(earlier, place) if earlier else None
        if state is None:
            state = await self._request("session/new", **place)
            self.id = string(state.get("sessionId"))
        if not self.id:
            raise Unsupported("it gave its session no id")
        # Always, because some agents forget these on resuming. The mode is last: a new model can change it.
        for name, value in self._agent.options.items():
            await self._set(state, name, value)
        if mode:
            await self._set(state, "mode", mode)

    async def prompt(self, text: str) -> dict[str, Json]:
        """Returns when the turn ends."""
        self._prompted = True
        return await self._request("session/prompt", sessionId=self.id, prompt=_blocks(text))

    @property
    def takes_steering(self) -> bool:
        return fields(self._greeting, "_meta", "steering").get("supported") is True

    async def steer(self, text: str) -> bool:
        """Whether the running turn took the message."""
        only_in_turn = {"steering": {"idleBehavior": "promptRequired"}}
        try:
            answer = await self._request(
                "_session/steering", sessionId=self.id, prompt=_blocks(text), _meta=only_in_turn
            )
        except (RequestError, ConnectionError):
            return False
        return answer.get("outcome") == "injected"

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.id})

    async def close(self) -> None:
        await self._connection.close()

    async def _request(self, method: str, /, **params: Json) -> dict[str, Json]:
        return fields(await self._connection.send_request(method, params))

    async def _resume(self, earlier: str, place: dict[str, Json]) -> dict[str, Json] | None:
        capabilities = fields(self._greeting, "agentCapabilities")
        if fields(capabilities, "sessionCapabilities").get("resume") is not None:
            method = "session/resume"
        elif capabilities.get("loadSession"):
            method = "session/load"
        else:
            return None
        try:
            state = await self._request(method, sessionId=earlier, **place)
        except RequestError as error:
            if error.code == LOGIN_NEEDED:
                raise
            return None
        self.id, self.resumed = earlier, True
        return state

    async def _set(self, state: dict[str, Json], name: str, value: str) -> None:
        options = objects(state.get("configOptions"))
        option = next((each for each in options if each.get("id") == name), None)
        option = option or next((each for each in options if each.get("category") == name), None)
        try:
            if option is None and name in ("mode", "model"):
                await self._request(f"session/set_{name}", sessionId=self.id, **{f"{name}Id": value})
            else:
                wanted = {"configId": option.get("id") if option else name, "value": value}
                await self._request("session/set_config_option", sessionId=self.id, **wanted)
        except RequestError as error:
            if error.code == LOGIN_NEEDED:
                raise
            choices = ", ".join(_choices(option or {}))
            offered = f". It offers: {choices}" if choices else ""
            raise Unsupported(f"it refused the {name} '{value}' ({error}){offered}") from error

    async def _handle(self, method: str, params: Json, is_notification: bool) -> Json:
        if is_notification:
            # What comes before the first prompt is history, which `session/load` replays.
            if method == "session/update" and self._prompted:
                self._on_update(fields(params, "update"))
            return None
        if method == "session/request_permission":
            return await self._on_permission(fields(params))
        raise RequestError.method_not_found(method)


def _blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _choices(option: dict[str, Json]) -> list[str]:
    listed = objects(option.get("options"))
    grouped = [choice for group in listed for choice in objects(group.get("options"))]
    return [each["value"] for each in (*listed, *grouped) if string(each.get("value"))][:20]
