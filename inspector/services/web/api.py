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
from pydantic import BaseModel, Field

from inspector.errors import UsageError
from inspector.records import history, keys
from inspector.records.reviews import Reviews
from inspector.reports.shift import shift_report
from inspector.services.service import Service
from inspector.services.web import access
from inspector.services.web.live import Live
from inspector.services.web.metrics import LineCollector
from inspector.services.web.preview import Preview

_STATIC = Path(__file__).parent / "static"
_PAGE, _REVIEWS_SHOWN = 100, 24
Milliseconds = Annotated[int | None, Query(ge=0, le=253_000_000_000_000)]


class Action(BaseModel):
    action: Literal["hold", "resume", "acknowledge", "save", "switch", "roll_back", "disturb"]
    value: int | Annotated[str, Field(max_length=80)] | dict[str, bool] | None = None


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
    assert service.config.web
    rules = access.Access(service.config.web, keys.token(service.config.state_dir))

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
    preview, registry = Preview(live, service.orders.product), prometheus_client.CollectorRegistry()
    registry.register(LineCollector(live))

    @app.get("/api/live")
    async def state() -> Response:
        return _json(live.state())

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
        live.ask("act", by=_who(request), **action.model_dump())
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


def _review_routes(app: FastAPI, service: Service, live: Live) -> None:
    reviews = Reviews(service.config.state_dir)

    @app.get("/api/reviews")
    def waiting() -> Response:
        names, shown = reviews.names(), []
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
        live.ask(
            "act",
            action="review",
            by=_who(request),
            value={"frame": name, "part": decision["part"], "labels": body.labels},
        )
        return _json({})


def make_app(service: Service, live: Live) -> FastAPI:
    app = FastAPI(openapi_url=None)
    _guard(app, service)
    _live_routes(app, service, live)
    _history_routes(app, service)
    _review_routes(app, service, live)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    return app
