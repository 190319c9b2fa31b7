"""Puts the admin port together."""

from http import HTTPStatus
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from stanchion import __version__
from stanchion.admin.api import agents, holds, marks, policy, sessions, stats
from stanchion.admin.auth import routes as sign_in
from stanchion.admin.perimeter import MAX_BODY, Perimeter
from stanchion.admin.web import Reply, refused
from stanchion.core.errors import Malformed, Refusal
from stanchion.doors.tool.door import ToolDoor
from stanchion.pipeline.gateway import Gateway
from stanchion.telemetry.telemetry import Telemetry

_CONSOLE = Path(__file__).parent / "console"
_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


def create_admin_app(gateway: Gateway, tools: ToolDoor, telemetry: Telemetry) -> ASGIApp:
    app = FastAPI(
        title="Stanchion admin API",
        version=__version__,
        docs_url=None,  # These two pages load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.gateway = gateway
    app.state.tools = tools
    app.include_router(sign_in.router)
    for subject in (holds, agents, sessions, marks, stats, policy):
        app.include_router(subject.router, prefix="/api")
    app.mount("/console", StaticFiles(directory=_CONSOLE))

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(_CONSOLE / "index.html")

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(await telemetry.scrape(), media_type=_PROMETHEUS_TEXT)

    @app.exception_handler(Refusal)
    async def refuse(_request: Request, refusal: Refusal) -> Response:
        return refused(refusal)

    @app.exception_handler(RequestValidationError)
    async def explain(_request: Request, invalid: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()[:5])
        return refused(Malformed("; ".join(problems)))

    @app.exception_handler(HTTPException)
    async def reshape(_request: Request, failure: HTTPException) -> Response:
        error = {"code": HTTPStatus(failure.status_code).name.lower(), "message": failure.detail}
        return Reply({"error": error}, failure.status_code, failure.headers)

    return Perimeter(app, gateway)
