"""A TCP proxy on loopback that can lose a reply, or fall silent in one direction or both."""

import socket
import threading
from contextlib import contextmanager, suppress

from tests.support.servers import free_port


class Proxy:
    def __init__(self, target_port):
        self.port = free_port()
        self.dropped = 0
        self.target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._lock = threading.Lock()
        self._marker, self._to_drop = b"", 0
        self._passes = {"requests": threading.Event(), "replies": threading.Event()}
        for way in self._passes.values():
            way.set()

    @contextmanager
    def cut(self, *ways):
        """Hold back "requests", "replies" or both. As with TCP, they arrive late, not never."""
        for way in ways:
            self._passes[way].clear()
        try:
            yield
        finally:
            for way in ways:
                self._passes[way].set()

    def drop_replies(self, to, count=1):
        """Hang up in place of the replies to the next `count` requests that hold these bytes."""
        with self._lock:
            self._marker, self._to_drop = to, count

    def _is_doomed(self, request):
        with self._lock:
            doomed = self._to_drop > 0 and self._marker in request
            self._to_drop -= doomed
            return doomed

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        doomed = threading.Event()
        place = "127.0.0.1", self.target_port
        with client, suppress(OSError), socket.create_connection(place) as target:
            for end in (client, target):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _in_background(self._pass_requests, client, target, doomed)
            try:
                while (reply := target.recv(1 << 16)) and not doomed.is_set():
                    self._passes["replies"].wait()
                    client.sendall(reply)
            finally:
                with self._lock:
                    self.dropped += doomed.is_set()
                client.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, client, target, doomed):
        with suppress(OSError):
            while request := client.recv(1 << 16):
                if not doomed.is_set() and self._is_doomed(request):
                    doomed.set()
                self._passes["requests"].wait()
                target.sendall(request)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread that accepts
        self._listener.close()


def _in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()
