"""A SOCKS5 proxy on loopback. Whatever host is asked for, it connects to that port on loopback."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _Handler(BaseRequestHandler):
    def _read(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def _field(self):
        return self._read(self._read(1)[0])

    def handle(self):
        self._read(1)
        self._field()
        if self.server.broken:
            self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        elif self._admits():
            assert self._read(4) == b"\x05\x01\x00\x03", "the name should be left to the proxy"
            self.server.hosts.append(self._field().decode())
            port = int.from_bytes(self._read(2), "big")
            with socket.create_connection(("127.0.0.1", port)) as target, suppress(ConnectionError):
                self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
                self._relay({self.request: target, target: self.request})

    def _admits(self):
        if not self.server.login:
            self.request.sendall(b"\x05\x00")
            return True
        self.request.sendall(b"\x05\x02")
        self._read(1)
        admitted = b":".join([self._field(), self._field()]).decode() == self.server.login
        self.request.sendall(bytes([1, not admitted]))
        return admitted

    def _relay(self, other_end):
        while True:
            for ready in select.select(list(other_end), [], [])[0]:
                data = ready.recv(65536)
                if not data:
                    return
                other_end[ready].sendall(data)


class SocksProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hosts, self.login, self.broken = [], "", False
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
