"""The addresses that the pages use, and what answers at each."""

from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from restore_cli.basics.errors import RestoreError, printable
from restore_cli.records.record import Count
from restore_cli.report.templating import filled
from restore_cli.review import listings, orders, pictures
from restore_cli.review.asking import OfChannel
from restore_cli.review.collection import Collection
from restore_cli.review.desk import Desk
from restore_cli.review.sound import Sound

Handler = Callable[[Desk, Any], object]  # its second argument's type says what a request must hold
_PACKAGE = "restore_cli.review"


class Chunk(OfChannel, kw_only=True):
    number: Count


def sound(desk: Desk, asked: Chunk) -> bytes:
    opened = asked.open(desk)
    return Sound(opened.previews.pair(desk.draft).only(asked.channels(opened))).chunk(asked.number)


QUESTIONS: list[Handler] = [
    *(listings.state, listings.repairs, listings.decisions),
    *(pictures.waveform, pictures.spectrogram, pictures.marks, pictures.density, sound),
]
ORDERS: list[Handler] = [
    *(orders.mark, orders.add, orders.withdraw, orders.try_setting, orders.step_back),
    *(orders.save, orders.mark_reviewed),
]


def application(collection: Collection) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", _list_page),
            Route("/files/{key}/", _file_page),
            Route("/files/{key}/next", _next_page),
            *(_route(handler, "GET") for handler in QUESTIONS),
            *(_route(handler, "POST") for handler in ORDERS),
            Mount("/static", StaticFiles(packages=[(_PACKAGE, "static")])),
            Mount("/report", StaticFiles(packages=[("restore_cli.report", "templates")])),
        ],
        exception_handlers=dict.fromkeys((RestoreError, OSError, msgspec.DecodeError), _refused),
    )
    app.state.collection = collection
    return app


def _list_page(request: Request) -> Response:
    collection: Collection = request.app.state.collection
    if not collection.is_folder:
        return RedirectResponse(f"files/{collection.order[0]}/")
    return HTMLResponse(filled("files.html", _PACKAGE, name=collection.name, table=collection.table()))


def _file_page(request: Request) -> Response:
    has_others = request.app.state.collection.is_folder
    return HTMLResponse(filled("file.html", _PACKAGE, name=_desk(request).name, has_others=has_others))


def _next_page(request: Request) -> Response:
    key = request.app.state.collection.next_unreviewed(request.path_params["key"])
    return RedirectResponse(f"../{key}/" if key else "../../")


def _route(handler: Handler, method: str) -> Route:
    """At the handler's own name. It runs in a thread, since it may read audio."""
    _, asked_type, _ = get_type_hints(handler).values()

    async def endpoint(request: Request) -> Response:
        if method == "GET":
            asked = msgspec.convert(dict(request.query_params), asked_type, strict=False)
        else:
            asked = msgspec.json.decode(await request.body(), type=asked_type)
        answer = await run_in_threadpool(handler, _desk(request), asked)
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return Route(f"/files/{{key}}/{handler.__name__}", endpoint, methods=[method])


def _desk(request: Request) -> Desk:
    collection: Collection = request.app.state.collection
    if (key := request.path_params["key"]) not in collection:
        raise HTTPException(404)
    return collection.desk(key)


def _refused(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": printable(str(error))}, 400)
