"""A relay to a loopback HTTP server that notes requests, and can delay or hold them."""

import contextlib
import re
import socket
import threading
import time

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) \S+ HTTP/1\.1\r\n")


class Proxy:
    def __init__(self, target, latency=0.0):
        self.latency = latency  # Seconds that are added to each request.
        self.requests = []  # The moment and the method of each.
        self.held = set()  # Requests with these methods wait.
        self._target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def methods(self):
        return [method for _, method in self.requests]

    def round_trips(self):
        """Requests that set out before the first of them could be answered count as one."""
        trips, began = 0, -self.latency
        for moment, _ in self.requests:
            if moment - began >= self.latency:
                trips, began = trips + 1, moment
        return trips

    def close(self):
        self.held = set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(("127.0.0.1", self._target)) as server:
            answers = threading.Thread(target=self._relay, args=[server, client], daemon=True)
            answers.start()
            self._relay(client, server)
            answers.join()

    def _relay(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                if request := _REQUEST.match(data):
                    self.requests.append((time.monotonic(), method := request[1].decode()))
                    time.sleep(self.latency)
                    while method in self.held:
                        time.sleep(0.01)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
