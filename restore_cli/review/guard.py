"""Access control: a request must come from this server's own pages, at an address that holds the secret token."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """ASGI middleware. The token leads every path, because a cookie would also be sent to this host's other ports."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._hosts = [host if port == 80 else f"{host}:{port}" for host in (HOST, "localhost")]
        self._one_time_token: str | None = secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{port}/{self._token}/"
        # Other users can read a browser's command line, so the browser is started with an address that works once.
        self.one_time_address = f"http://{HOST}:{port}/{self._one_time_token}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._intercept(scope) or self._app
        await app(dict(scope, root_path=f"/{self._token}"), receive, send_with_headers)

    def _intercept(self, scope: Scope) -> Response | None:
        """A refusal or a redirect to send in place of the application's response, or None if the request may pass."""
        headers, given = Headers(scope=scope), scope["path"].lstrip("/").partition("/")[0].encode(errors="replace")
        host, origin = headers.get("host"), headers.get("origin")
        if host in self._hosts and origin in (None, f"http://{host}"):
            if secrets.compare_digest(given, self._token.encode()):
                return None
            if self._one_time_token and secrets.compare_digest(given, self._one_time_token.encode()):
                self._one_time_token = None
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse("Open the address that restore review printed.\n", 403)
