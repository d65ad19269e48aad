"""The operator page, its API, and Prometheus metrics."""

from typing import Annotated

from pydantic import Field

from inspector.records import keys
from inspector.runtime.service import ListeningSettings, Output, Service
from inspector.stream.addresses import Address
from inspector_drivers.settings import AnyCase


class WebSettings(ListeningSettings):
    bind: Address = "127.0.0.1:8080"
    hosts: list[Annotated[str, AnyCase]] = Field([])


def serve(service: Service) -> None:
    from inspector.outputs.web import server  # Only this output's own process loads FastAPI.

    server.serve(service)


OUTPUT = Output(
    serve, WebSettings, prepare=lambda config: keys.token(config.state_dir), niceness=10
)
