"""Runs the application under uvicorn, until a signal stops it."""

import contextlib
import ipaddress
import logging
import socket

import uvicorn

from pregel.errors import BadParameter, ServerError
from pregel.jobs.service import Service
from pregel.settings import Settings

from .app import create_app

log = logging.getLogger("pregel.api")


def serve(settings: Settings) -> None:
    with _listen(settings) as listener, contextlib.closing(Service(settings, served=True)) as service:
        service.resume_all()
        host, port = listener.getsockname()[:2]
        log.info("serving %s at http://%s:%d", settings.home, f"[{host}]" if ":" in host else host, port)
        create_server(service).run([listener])


def create_server(service: Service) -> uvicorn.Server:
    app = create_app(service)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    app.state.stopping = lambda: server.should_exit  # Long polls see this, and answer before shutdown.
    return server


def _listen(settings: Settings) -> socket.socket:
    """Binds the port before any job is resumed, so a server that cannot start has changed nothing."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        if not settings.token and not ipaddress.ip_address(address[0]).is_loopback:
            raise BadParameter(f"other machines can reach {settings.host}: set PREGEL_TOKEN to serve there")
        # asyncio turns off Nagle's 40 ms delay only on a socket that names its protocol.
        return socket.socket(family, kind, protocol, socket.create_server(address, family=family).detach())
    except (OSError, UnicodeError) as error:
        raise ServerError(
            f"cannot listen on {settings.host}:{settings.port}: {error}. Choose another --host or --port"
        ) from None
