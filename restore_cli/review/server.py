"""Listening on the loopback address."""

import errno
import socket
import threading
import webbrowser
from collections.abc import Callable

import uvicorn

from restore_cli.basics.errors import RestoreError
from restore_cli.review.collection import Collection
from restore_cli.review.guard import HOST, Guard
from restore_cli.review.routes import application
from restore_cli.review.warming import warm_up


def listen(port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise RestoreError(f"port {port} {cause}; give another, or leave --port out to take any free one") from None


def serve(
    collection: Collection, listener: socket.socket, announce: Callable[[str], None], opens_browser: bool
) -> None:
    """Until a signal ends the main thread, which only waits, so that no request can delay that."""
    guard = Guard(application(collection), listener.getsockname()[1])
    config = uvicorn.Config(guard, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server = _begin(uvicorn.Server(config).run, [listener])
    announce(guard.address)
    if opens_browser:
        _begin(webbrowser.open, guard.first_address)
    _begin(warm_up)
    server.join()


def _begin(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
