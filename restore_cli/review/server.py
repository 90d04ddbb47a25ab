"""The review's HTTP server, which listens on the loopback address only."""

import asyncio
import errno
import socket
import threading
import time
import webbrowser
from collections.abc import Callable

import uvicorn

from restore_cli.basics.errors import RestoreError
from restore_cli.review.collection import Collection
from restore_cli.review.guard import HOST, Guard
from restore_cli.review.routes import application
from restore_cli.review.warm_up import warm_up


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
    """Serve until a signal arrives. The main thread only waits, so no request can delay the signal's handling."""
    guard = Guard(application(collection), listener.getsockname()[1])
    config = uvicorn.Config(guard, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server = _start_thread(_run, uvicorn.Server(config), listener)
    announce(guard.address)
    if opens_browser:
        _start_thread(webbrowser.open, guard.one_time_address)
    _start_thread(warm_up)
    while server.is_alive():
        time.sleep(1)  # on Windows, Ctrl-C interrupts a sleep but not a join


def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    """The loop is the usual one on Linux. Windows' own logs a traceback whenever a browser drops a connection."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(server.serve([listener]))


def _start_thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
