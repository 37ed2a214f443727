"""The routes. Each hands its work to a lane: the light one, or the heavy one."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from layoutloop.server import limits, schemas
from layoutloop.server.guard import Guard
from layoutloop.server.lanes import Call, Lane, Worker
from layoutloop.server.refusals import Problem, Refusal

_MEDIA_TYPES = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "webp": "image/webp",
    "svg": "image/svg+xml",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}
_LONGEST_HEADER = 2000
_PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_FILES = {
    f"/{path.name.removesuffix('index.html')}": path
    for path in Path(__file__).with_name("page").iterdir()
    if path.suffix in _PAGE_TYPES
}
_DESCRIPTION = f"""Lays out posters, and scores and draws them. Pictures travel as data URIs.

The pictures of one brief or layout have at most {limits.PICTURE_PIXELS:,} pixels in all, and a canvas has at most
{limits.CANVAS_PIXELS:,}. The same request gives the same answer."""
_REFUSALS = {
    401: "The request lacks the token. A pick always needs one, and all else does if the server was given one.",
    403: "The request names another host, or comes from another site's page.",
}
_REFUSALS_OF_WORK = {
    400: "The body is not JSON.",
    408: f"The body took over {limits.BODY_SECONDS} s to arrive.",
    413: f"The body has over {limits.BODY_BYTES:,} bytes.",
    415: "The content type is not `application/json`.",
    422: "A field is wrong or past a limit, or the brief cannot be met.",
    429: f"{limits.QUEUE} requests are under way or waiting. Try again after `Retry-After` seconds.",
    503: "The process that had the request died. Another takes its place.",
}


def _described(refusals: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": words} for status, words in refusals.items()}


def create_app(
    info: schemas.Info, light: Sequence[Worker], heavy: Sequence[Worker], token: str | None, pick_token: str
) -> FastAPI:
    """Without a `token`, picking still needs the `pick_token`."""
    # FastAPI's own pages of documentation load scripts from the web.
    app = FastAPI(
        title="layoutloop",
        version=version("layoutloop"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        responses=_described(_REFUSALS),
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={Refusal: _refuse, RequestValidationError: _refuse_body, HTTPException: _refuse_route},
    )
    routes = _routes(info.model_copy(update={"workers": len(heavy)}), Lane(light), Lane(heavy))
    queued = {route.path for route in routes.routes if isinstance(route, APIRoute) and route.methods == {"POST"}}
    signed = {} if info.picks == "off" else {"/v1/picks": pick_token}
    app.add_middleware(Guard, token=token, public=_PAGE_FILES.keys(), queued=queued, signed=signed)
    # The guard checks the token. This only describes it.
    described_token = [Security(HTTPBearer(auto_error=False))] if token else []
    app.include_router(routes, dependencies=described_token)
    for path, file in _PAGE_FILES.items():
        app.add_route(path, _sending(file.read_bytes(), _PAGE_TYPES[file.suffix]), ["GET"], include_in_schema=False)
    return app


def _routes(known: schemas.Info, light: Lane, heavy: Lane) -> APIRouter:
    routes, refusals = APIRouter(prefix="/v1"), _described(_REFUSALS_OF_WORK)

    async def run(request: Request, method: str, asked: schemas.Part, *, is_light: bool = False) -> Any:
        return await (light if is_light else heavy).run(request, Call(method, (asked,)))

    @routes.get("/info")
    async def info() -> schemas.Info:
        """What this server's models know, its brand and its fonts, and whether it keeps picks."""
        return known

    @routes.post("/generate", responses=refusals, response_model_exclude_none=True)
    async def generate(asked: schemas.GenerateRequest, request: Request) -> schemas.Layouts:
        """Lays out a brief."""
        return await run(request, "generate", asked)

    @routes.post("/refine", responses=refusals, response_model_exclude_none=True)
    async def refine(asked: schemas.RefineRequest, request: Request) -> schemas.Layouts:
        """Tidies a layout that is slightly off. The answer has one layout."""
        return await run(request, "refine", asked)

    @routes.post("/edit", responses=refusals, response_model_exclude_none=True)
    async def edit(asked: schemas.EditRequest, request: Request) -> schemas.Edited:
        """Changes a design's copy, pictures, boxes, styles, kit or size, and draws it. It uses no layout model."""
        return await run(request, "edit", asked, is_light=asked.is_light)

    @routes.post("/score", responses=refusals)
    async def score(asked: schemas.ScoreRequest, request: Request) -> schemas.ScoreOut:
        """Gives a layout's reward, its verdict and its faults."""
        return await run(request, "score", asked, is_light=asked.layout.is_light and not asked.explain)

    files = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in _MEDIA_TYPES.values()}

    @routes.post("/render", response_class=Response, responses={200: {"content": files}, **refusals})
    async def render(asked: schemas.RenderRequest, request: Request) -> Response:
        """Finishes a layout as a poster. The answer is the file. Its header `Missing-Fonts` names any that it lacks."""
        content, missing = await run(request, "render", asked, is_light=asked.layout.is_light)
        headers = {"Content-Disposition": f'attachment; filename="poster.{asked.format}"'}
        if missing:
            headers["Missing-Fonts"] = ", ".join(quote(name, safe=" ") for name in missing)[:_LONGEST_HEADER]
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[asked.format])

    @routes.post("/picture", responses=refusals)
    async def picture(asked: schemas.PictureRequest, request: Request) -> schemas.PictureOut:
        """Checks a picture, and makes it fit to travel with a design."""
        return await run(request, "picture", asked, is_light=len(asked.image) <= limits.LIGHT_BYTES)

    @routes.post("/ad", responses=refusals, response_model_exclude_none=True)
    async def ad(asked: schemas.Upload, request: Request) -> schemas.AdOut:
        """Reads the one design of a PPTX or PSD file."""
        return await run(request, "ad", asked)

    @routes.post("/feed", responses=refusals)
    async def feed(asked: schemas.FeedRequest, request: Request) -> schemas.FeedOut:
        """Reads a CSV feed, and fills in a design's copy and the names of its pictures for each row."""
        return await run(request, "feed", asked)

    @routes.post("/picks", responses=refusals | _described({409: "This server keeps no picks."}))
    async def pick(asked: schemas.PickRequest, request: Request) -> schemas.PickOut:
        """Journals a pick among options as unaudited pairs. It replaces an earlier pick among the same options."""
        if known.picks == "off":
            raise Refusal(409, "this server keeps no picks; serve a workspace whose params.yaml sets serve.picks")
        return await run(request, "pick", asked)

    return routes


def _sending(content: bytes, media_type: str) -> Callable[[Request], Any]:
    async def send(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return send


async def _refuse(_: Request, refusal: Refusal) -> Response:
    return refusal.response()


async def _refuse_body(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would repeat the input, with all its pictures."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return Refusal(400, f"the body is not JSON: {first['ctx']['error']}", "body").response()
    findings = RequestValidationError([{**one, "loc": one["loc"][1:]} for one in error.errors()[:5]])
    return Refusal.of_findings(cast(ValidationError, findings)).response()


async def _refuse_route(_: Request, error: HTTPException) -> Response:
    field = None if error.status_code in (404, 405) else "body"
    return Refusal(error.status_code, error.detail, field, error.headers).response()
