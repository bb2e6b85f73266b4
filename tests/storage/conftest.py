import contextlib
import secrets
import socket
import threading
import time

import pytest

from tests.rigs.store import BUCKET, WEED, Store


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if not WEED.exists():
        pytest.skip("`make seaweedfs` installs the S3 server")
    with Store(tmp_path_factory.mktemp("s3")) as server:
        yield server


class Gateway:
    """Stands before the server, counts the requests, and answers as `fault` says."""

    def __init__(self, behind):
        self._behind, self._listener = behind, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.requests, self.fault = [], lambda request: None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(self._behind)
            for pair in ((client, server), (server, client)):
                pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pass, args=pair, daemon=True).start()

    def _pass(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if data.startswith((b"GET /", b"HEAD /", b"PUT /", b"POST /", b"DELETE /")):
                    self.requests.append(request := data.partition(b" HTTP/")[0].decode())
                    match self.fault(request):
                        case "throttle":
                            source.sendall(
                                b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                            )
                            break
                        case "absent":
                            break
                        case "slow":
                            time.sleep(4)
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


@pytest.fixture(scope="session")
def gateway(server):
    return Gateway(server.address)


@pytest.fixture
def prefix(server, gateway, monkeypatch, tmp_path):
    """A new prefix in the bucket, which is the setting `storage`."""
    prefix = secrets.token_hex(4)
    settings = {"STORAGE": f"s3://{BUCKET}/{prefix}", "CACHE_DIR": tmp_path / "cache", "PARTITIONS": 3}
    for name, value in (server.env | {"AWS_ENDPOINT_URL": gateway.url}).items():
        monkeypatch.setenv(name, value)
    for name, value in settings.items():
        monkeypatch.setenv(f"PREGEL_{name}", str(value))
    yield prefix
    gateway.fault = lambda request: None
