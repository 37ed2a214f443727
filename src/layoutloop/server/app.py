"""The routes. Each does its work on the one worker thread, in the order of arrival."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from layoutloop.server import limits, schemas
from layoutloop.server.guard import Guard
from layoutloop.server.refusals import Problem, Refusal
from layoutloop.server.service import Service

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")

_MEDIA_TYPES = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "webp": "image/webp",
    "svg": "image/svg+xml",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}
_LONGEST_HEADER = 2000
_PAGE = Path(__file__).with_name("page")
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "api", "form", "editor")},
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
}


def _described(refusals: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": words} for status, words in refusals.items()}


class _Worker:
    def __init__(self) -> None:
        self._thread, self._turn = ThreadPoolExecutor(1, "designer"), asyncio.Lock()

    async def run(self, request: Request, work: Callable[[Asked], Answer], asked: Asked) -> Answer:
        async with self._turn:
            if await request.is_disconnected():
                raise Refusal(408, "the client has left")
            return await asyncio.wrap_future(self._thread.submit(work, asked))


def create_app(service: Service, token: str | None = None) -> FastAPI:
    """Without a `token`, picking still needs `service.pick_token`."""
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
    routes = _routes(service)
    queued = {route.path for route in routes.routes if isinstance(route, APIRoute) and route.methods == {"POST"}}
    signed = {"/v1/picks": service.pick_token} if service.picks else {}
    app.add_middleware(Guard, token=token, public=_PAGE_FILES.keys(), queued=queued, signed=signed)
    # The guard checks the token. This only describes it.
    described_token = [Security(HTTPBearer(auto_error=False))] if token else []
    app.include_router(routes, dependencies=described_token)
    for path, (name, media_type) in _PAGE_FILES.items():
        app.add_route(path, _sending((_PAGE / name).read_bytes(), media_type), ["GET"], include_in_schema=False)
    return app


def _routes(service: Service) -> APIRouter:
    routes, worker, refusals = APIRouter(prefix="/v1"), _Worker(), _described(_REFUSALS_OF_WORK)

    @routes.get("/info")
    async def info() -> schemas.Info:
        """What this server's models know, and whether it keeps picks."""
        return service.info

    @routes.post("/generate", responses=refusals, response_model_exclude_none=True)
    async def generate(asked: schemas.GenerateRequest, request: Request) -> schemas.Layouts:
        """Lays out a brief."""
        return await worker.run(request, service.generate, asked)

    @routes.post("/refine", responses=refusals, response_model_exclude_none=True)
    async def refine(asked: schemas.RefineRequest, request: Request) -> schemas.Layouts:
        """Tidies a layout that is slightly off. The answer has one layout."""
        return await worker.run(request, service.refine, asked)

    @routes.post("/score", responses=refusals)
    async def score(asked: schemas.ScoreRequest, request: Request) -> schemas.ScoreOut:
        """Gives a layout's reward, its verdict and its faults."""
        return await worker.run(request, service.score, asked)

    files = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in _MEDIA_TYPES.values()}

    @routes.post("/render", response_class=Response, responses={200: {"content": files}, **refusals})
    async def render(asked: schemas.RenderRequest, request: Request) -> Response:
        """Finishes a layout as a poster. The answer is the file. Its header `Missing-Fonts` names any that it lacks."""
        content, missing = await worker.run(request, service.render, asked)
        headers = {"Content-Disposition": f'attachment; filename="poster.{asked.format}"'}
        if missing:
            headers["Missing-Fonts"] = ", ".join(quote(name, safe=" ") for name in missing)[:_LONGEST_HEADER]
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[asked.format])

    @routes.post("/picks", responses=refusals | _described({409: "This server keeps no picks."}))
    async def pick(asked: schemas.PickRequest, request: Request) -> schemas.PickOut:
        """Journals a pick among options as unaudited pairs. It replaces an earlier pick among the same options."""
        if service.picks is None:
            raise Refusal(409, "this server keeps no picks; serve a workspace whose params.yaml sets serve.picks")
        return await worker.run(request, service.pick, asked)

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
