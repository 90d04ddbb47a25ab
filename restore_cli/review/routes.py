"""The server's URLs, and the handler for each."""

import mimetypes
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from restore_cli.basics.errors import ChangedError, RestoreError, printable
from restore_cli.records.record import Count
from restore_cli.report.templating import render_template
from restore_cli.review import actions, kinds, listings, pictures, tracks
from restore_cli.review.collection import Collection
from restore_cli.review.playback import PlaybackAudio
from restore_cli.review.requests import ChannelRequest
from restore_cli.review.session import ReviewSession

Handler = Callable[[ReviewSession, Any], object]  # the type of the second argument defines the request's parameters
_PACKAGE = "restore_cli.review"


class ChunkRequest(ChannelRequest, kw_only=True):
    number: Count


def sound(session: ReviewSession, query: ChunkRequest) -> bytes:
    opened = query.open(session)
    return PlaybackAudio(opened.previews.pair(session.draft).only(query.channels(opened))).chunk(query.number)


GET_HANDLERS: list[Handler] = [
    *(listings.state, listings.repairs, listings.decisions),
    *(pictures.waveform, pictures.spectrogram, pictures.marks, pictures.density, pictures.blanks, sound),
]
POST_HANDLERS: list[Handler] = [
    *(actions.mark, actions.add, actions.withdraw, actions.repair_again, actions.try_setting, kinds.switch_kind),
    *(tracks.edit_track, actions.step_back, actions.discard_set_aside, actions.save, actions.mark_reviewed),
]


def application(collection: Collection) -> Starlette:
    # The system's own table may say text/plain, as Windows' registry often does. A browser then refuses the file.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = Starlette(
        routes=[
            Route("/", _list_page),
            Route("/saves", lambda _: JSONResponse(collection.saves())),
            Route("/files/{key}/", _file_page),
            Route("/files/{key}/next", _next_page),
            *(_route(handler, "GET") for handler in GET_HANDLERS),
            *(_route(handler, "POST") for handler in POST_HANDLERS),
            Mount("/static", StaticFiles(packages=[(_PACKAGE, "static")])),
            Mount("/report", StaticFiles(packages=[("restore_cli.report", "templates")])),
        ],
        exception_handlers=dict.fromkeys((RestoreError, OSError, msgspec.DecodeError), _error_response),
    )
    app.state.collection = collection
    return app


def _list_page(request: Request) -> Response:
    collection: Collection = request.app.state.collection
    if not collection.is_folder:
        return RedirectResponse(f"files/{collection.order[0]}/")
    return HTMLResponse(render_template("files.html", _PACKAGE, name=collection.name, table=collection.table()))


def _file_page(request: Request) -> Response:
    has_others = request.app.state.collection.is_folder
    return HTMLResponse(render_template("file.html", _PACKAGE, name=_session(request).name, has_others=has_others))


def _next_page(request: Request) -> Response:
    key = request.app.state.collection.next_unreviewed(request.path_params["key"])
    return RedirectResponse(f"../{key}/" if key else "../../")


def _route(handler: Handler, method: str) -> Route:
    """A route named after the handler. The handler runs in a thread, since it may read audio."""
    _, query_type, _ = get_type_hints(handler).values()

    async def endpoint(request: Request) -> Response:
        if method == "GET":
            query = msgspec.convert(dict(request.query_params), query_type, strict=False)
        else:
            query = msgspec.json.decode(await request.body(), type=query_type)
            if seen_input := request.query_params.get("input"):
                await run_in_threadpool(_session(request).check_input, seen_input)
        work = partial(_looked_up, handler) if method == "GET" else handler
        answer = await run_in_threadpool(work, _session(request), query)
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return Route(f"/files/{{key}}/{handler.__name__}", endpoint, methods=[method])


def _looked_up(handler: Handler, session: ReviewSession, query: object) -> object:
    """If a save or another run replaces the audio during a request, the answer comes from the new audio."""
    try:
        return handler(session, query)
    except ChangedError:
        session.wait_for_save()
        return handler(session, query)


def _session(request: Request) -> ReviewSession:
    collection: Collection = request.app.state.collection
    if (key := request.path_params["key"]) not in collection:
        raise HTTPException(404)
    return collection.session(key)


def _error_response(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": printable(str(error))}, 400)
