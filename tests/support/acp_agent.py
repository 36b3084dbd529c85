"""A scripted agent that speaks the Agent Client Protocol. It needs only the standard library.

Its one argument is a folder with `script.json`. It writes all that it hears and sees to `log.jsonl` there.
The script's `turns` maps a word of the first prompt to a list of turns, and a turn is a list of steps:
each is the name of a method of `Turn`, and its arguments. The last turn is repeated.
"""

import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
SCRIPT = json.loads((FOLDER / "script.json").read_text())
MODES = {"id": "mode", "category": "mode", "options": [{"value": "asking"}, {"value": "auto"}]}
ids, answers, writing = itertools.count(1), {}, threading.Lock()
cancelled, steered = threading.Event(), threading.Event()
session = {}


def log(event, **details):
    with (FOLDER / "log.jsonl").open("a") as file:
        file.write(json.dumps({"event": event, **details}) + "\n")


def logged(event):
    entries = map(json.loads, (FOLDER / "log.jsonl").read_text().splitlines())
    return [entry for entry in entries if entry["event"] == event]


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, params):
    number = next(ids)
    answers[number] = queue.Queue()
    send(id=number, method=method, params=params)
    return answers[number].get()


def update(sort, **fields):
    send(
        method="session/update",
        params={"sessionId": session["id"], "update": {"sessionUpdate": sort, **fields}},
    )


def mcp(method, **params):
    server = session["server"]
    server.stdin.write(
        json.dumps({"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}) + "\n"
    )
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]


class Turn:
    def __init__(self):
        self.answer = {"result": {"stopReason": "end_turn"}}

    def say(self, *chunks, sort="agent_message_chunk"):
        for chunk in chunks:
            update(sort, content={"type": "text", "text": chunk})

    def think(self, text):
        self.say(text, sort="agent_thought_chunk")

    def update(self, sort, fields):
        update(sort, **fields)

    def cost(self, amount):
        update("usage_update", used=1, size=2, cost={"amount": amount, "currency": "USD"})

    def tokens(self, usage):
        self.answer["result"]["usage"] = usage

    def call(self, name, arguments):
        """A tool of flowboard's, reported and asked about as Claude Code does."""
        if self._begin("other", f"mcp__flowboard__{name}", arguments, asks=True):
            result = mcp("tools/call", name=name, arguments=arguments)
            log("result", name=name, text=result["content"][0]["text"], error=result["isError"])
            update("tool_call_update", toolCallId=self.call_id, status="completed")

    def submit(self, summary="Done.", more=None):
        self.call("submit_result", {"summary": summary, **(more or {})})

    def run(self, command, asks=True, kind="execute", given=None):
        """In a session of its own, as real agents run their commands."""
        if not self._begin(kind, command, given or {"command": command}, asks):
            return
        done = subprocess.run(command, shell=True, capture_output=True, text=True, start_new_session=True)
        log("ran", command=command, code=done.returncode, output=done.stdout + done.stderr)
        update(
            "tool_call_update",
            toolCallId=self.call_id,
            status="failed" if done.returncode else "completed",
            content=[{"type": "content", "content": {"type": "text", "text": done.stdout}}],
            rawOutput={"exit_code": done.returncode},
        )

    def write(self, path, text, asks=True):
        self.run(f"printf '%s' '{text}' > {path}", asks, "edit", {"file_path": str(Path(path).absolute())})

    def request(self, method):
        log("answer", **ask(method, {}))

    def print(self, text, times=1):
        with writing:
            print(text * times, flush=True)

    def wait(self, until="cancelled"):
        log("waiting")
        {"cancelled": cancelled, "steered": steered, "never": threading.Event()}[until].wait()

    def wait_for_file(self, name):
        log("waiting")
        while not (FOLDER / name).exists():
            time.sleep(0.01)

    def error(self, code, message):
        self.answer = {"error": {"code": code, "message": message}}

    def exit(self, code, stderr=""):
        print(stderr, file=sys.stderr, flush=True)
        os._exit(code)

    def _begin(self, kind, title, given, asks):
        self.call_id = f"t{next(ids)}"
        update("tool_call", toolCallId=self.call_id, title=title, kind=kind, status="pending", rawInput={})
        update("tool_call_update", toolCallId=self.call_id, rawInput=given)
        if not asks:
            return True
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": f"id-{each}", "kind": each, "name": each} for each in kinds]
        params = {"sessionId": session["id"], "toolCall": {"toolCallId": self.call_id}, "options": options}
        chosen = ask("session/request_permission", params)["result"]["outcome"].get("optionId")
        log("permission", title=title, chosen=chosen)
        if chosen != "id-allow_once":
            update("tool_call_update", toolCallId=self.call_id, status="failed")
        return chosen == "id-allow_once"


def take_turn(number, text):
    earlier = [each for each in logged("prompt") if each["session"] == session["id"]]
    word = earlier[0]["word"] if earlier else next(word for word in SCRIPT["turns"] if word in text)
    turns = SCRIPT["turns"][word]
    count = sum(each["word"] == word for each in logged("prompt"))
    log("prompt", session=session["id"], word=word, text=text, mode=session["mode"], cwd=str(Path.cwd()))
    turn = Turn()
    for name, *arguments in turns[min(count, len(turns) - 1)]:
        getattr(turn, name)(*arguments)
        if cancelled.is_set():
            turn.answer["result"]["stopReason"] = "cancelled"
            break
    send(id=number, **turn.answer)


def open_session(method, params):
    if method != "session/new" and SCRIPT.get("forgets"):
        return {"error": {"code": -32002, "message": "No such session"}}
    session.update(id=params.get("sessionId") or os.urandom(6).hex(), mode="auto")
    for server in params["mcpServers"]:
        command = [server["command"], *server["args"]]
        session["server"] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        mcp("initialize", protocolVersion="2025-06-18")
        log("tools", names=[tool["name"] for tool in mcp("tools/list")["tools"]])
    if method == "session/load":
        Turn().say("Replayed history.")
    return {"result": {"sessionId": session["id"], "configOptions": [] if SCRIPT.get("old") else [MODES]}}


def answer(method, params):
    if method in SCRIPT.get("answers", {}):
        return SCRIPT["answers"][method]
    if method == "initialize":
        resumes = {"loadSession": True} if SCRIPT.get("old") else {"sessionCapabilities": {"resume": {}}}
        steering = {"steering": {"supported": bool(SCRIPT.get("steering"))}}
        return {"result": {"protocolVersion": 1, "agentCapabilities": resumes, "_meta": steering}}
    if method in ("session/new", "session/resume", "session/load"):
        return open_session(method, params)
    if method == "_session/steering":
        steered.set()
        return {"result": {"outcome": "injected"}}
    if params.get("configId") == "mode" or method == "session/set_mode":
        session["mode"] = params.get("value") or params["modeId"]
    return {"result": {}}


def main():
    log("start", variables=dict(os.environ))
    for name, *arguments in SCRIPT.get("at_start", ()):
        getattr(Turn(), name)(*arguments)
    for message in map(json.loads, sys.stdin):
        method, params = message.get("method"), message.get("params")
        if method is None:
            answers[message["id"]].put(message)
            continue
        log(method, params=params)
        if method == "session/cancel":
            cancelled.set()
        elif method == "session/prompt":
            cancelled.clear()
            arguments = (message["id"], params["prompt"][0]["text"])
            threading.Thread(target=take_turn, args=arguments, daemon=True).start()
        elif "id" in message:
            send(id=message["id"], **answer(method, params))
    if SCRIPT.get("ignores_end_of_input"):
        threading.Event().wait()
    os._exit(0)


if __name__ == "__main__":
    main()
