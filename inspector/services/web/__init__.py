"""The operator page, its API, and Prometheus metrics."""

import threading
import time

import uvicorn

from inspector.services.service import Service
from inspector.services.web.api import make_app
from inspector.services.web.live import Live
from inspector.stream.sockets import host_and_port


def serve(service: Service) -> None:
    assert service.config.web
    host, port = host_and_port(service.config.web.bind)
    live = Live(service)
    settings = uvicorn.Config(
        make_app(service, live),
        host.strip("[]"),
        int(port),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        limit_concurrency=200,
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise OSError(f"cannot listen on {service.config.web.bind}")
        time.sleep(0.01)
    service.ready()
    live.follow()
