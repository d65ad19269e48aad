"""The routes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import prometheus_client
import pydantic_core
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from inspector.contracts.codes import Trait
from inspector.contracts.commands import ActionDone
from inspector.errors import UsageError
from inspector.outputs.web import WebSettings, access
from inspector.outputs.web.actions import Action, carry_out
from inspector.outputs.web.live import Live
from inspector.outputs.web.metrics import LineCollector
from inspector.outputs.web.preview import Preview
from inspector.records import history, keys
from inspector.records.reviews import Reviews
from inspector.reports.shift import shift_report
from inspector.runtime.service import Service

_STATIC = Path(__file__).parent / "static"
_PAGE = 100
_REVIEWS_SHOWN = 24
Milliseconds = Annotated[int | None, Query(ge=0, le=253_000_000_000_000)]


class Review(BaseModel):
    labels: dict[str, str] | None
    """None dismisses the frame."""


def _query(
    topic: Literal["decision", "summary", "event", "gap"] = "decision",
    since: Milliseconds = None,
    until: Milliseconds = None,
    status: str | None = None,
    part: str | None = None,
) -> history.Query:
    return history.Query(topic, since, until, status or None, part or None)


Search = Annotated[history.Query, Depends(_query)]


def _json(value: Any) -> Response:
    return Response(pydantic_core.to_json(value), media_type="application/json")


def _who(request: Request) -> str:
    return f"the page at {request.client.host if request.client else 'unknown'}"


def _guard(app: FastAPI, service: Service) -> None:
    settings = service.config.output("web", WebSettings)
    rules = access.Access(settings, keys.token(service.config.state_dir))

    @app.middleware("http")
    async def guard(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        if not (refusal := rules.refusal(request)):
            response = await onward(request)
        elif refusal[0] == 401 and request.url.path == "/":  # The empty page asks for the token.
            response = HTMLResponse((_STATIC / "index.html").read_bytes(), 401)
        else:
            response = JSONResponse({"error": refusal[1]}, refusal[0])
        for name, value in access.HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.exception_handler(UsageError)
    @app.exception_handler(OSError)
    def refuse(_request: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, 503 if isinstance(error, OSError) else 400)


def _live_routes(app: FastAPI, service: Service, live: Live) -> None:
    preview = Preview(service, live.frames)
    registry = prometheus_client.CollectorRegistry()
    registry.register(LineCollector(live))

    @app.get("/api/live")
    async def state() -> Response:
        return _json(live.state())

    @app.get("/api/codes")
    async def words() -> Response:
        return _json(
            {
                code.name: {
                    "words": code.words,
                    "check": code.check,
                    "sensor": Trait.SENSOR in code.traits,
                    "needs_resume": Trait.NEEDS_RESUME in code.traits,
                }
                for code in service.orders.codes
            }
        )

    @app.get("/api/frame.jpg")
    def frame() -> Response:
        jpeg = preview.jpeg()
        return Response(jpeg, 200 if jpeg else 204, media_type="image/jpeg")

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(
            prometheus_client.generate_latest(registry), media_type="text/plain; version=0.0.4"
        )

    @app.post("/api/action")
    def act(action: Action, request: Request) -> Response:
        carry_out(action, _who(request), service, live)
        live.refresh()
        return _json({})


def _history_routes(app: FastAPI, service: Service) -> None:
    state_dir = service.config.state_dir

    @app.get("/api/history")
    def search(
        query: Search, after_ms: Milliseconds = None, after_id: Milliseconds = None
    ) -> Response:
        return _json(
            history.search(
                state_dir, query, _PAGE, (after_ms, after_id) if after_ms and after_id else None
            )
        )

    @app.get("/api/history.csv")
    def table(query: Search) -> Response:
        history.search(state_dir, query, 1)  # Any refusal comes before the first byte.
        return StreamingResponse(
            history.as_csv(history.everything(state_dir, query)), media_type="text/csv"
        )

    @app.get("/api/report")
    def report(query: Search) -> Response:
        page = shift_report(service.config.name, state_dir, query.since_ms, query.until_ms)
        return HTMLResponse(
            page,
            headers={
                "Content-Security-Policy": (
                    "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
                )
            },
        )


def _review_routes(app: FastAPI, service: Service) -> None:
    reviews = Reviews(service.config.state_dir)

    @app.get("/api/reviews")
    def waiting() -> Response:
        names = reviews.names()
        shown = []
        for name in reversed(names[-_REVIEWS_SHOWN:]):
            with suppress(UsageError):
                shown.append({"name": name} | reviews.decision(name))
        return _json({"waiting": len(names), "shown": shown})

    @app.get("/api/pictures/{name}")
    def picture(name: str) -> Response:
        path = reviews.picture(name)
        return FileResponse(path) if path.is_file() else Response(status_code=204)

    @app.post("/api/reviews/{name}")
    def review(name: str, body: Review, request: Request) -> Response:
        decision = reviews.decision(name)
        for grade, label in (body.labels or {}).items():
            if label not in (decision["grades"].get(grade, {}).get("probabilities") or ()):
                raise UsageError(f"'{label}' is no class of '{grade}'")
        if body.labels is None:
            reviews.dismiss(name)
        else:
            reviews.label(name, body.labels)
        graded = {"frame": name, "part": decision["part"], "labels": body.labels}
        service.tell(ActionDone("review", _who(request), graded))
        return _json({})


def make_app(service: Service, live: Live) -> FastAPI:
    app = FastAPI(openapi_url=None)
    _guard(app, service)
    _live_routes(app, service, live)
    _history_routes(app, service)
    _review_routes(app, service)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    return app
