"""The MCP server that an agent starts. It only joins its standard streams to the worker's socket.

It runs as a script inside the agent's sandbox, so it imports nothing of flowboard's.
"""

import os
import socket
import sys
import threading

_CHUNK = 1 << 16


def _forward_input(connection: socket.socket) -> None:
    try:
        while data := os.read(0, _CHUNK):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
    except OSError:
        os._exit(1)


def main(address: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    threading.Thread(target=_forward_input, args=(connection,), daemon=True).start()
    while data := connection.recv(_CHUNK):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
