"""Run the web server in a thread, and follow the line beside it."""

import threading
import time

import uvicorn

from inspector.outputs.web import WebSettings
from inspector.outputs.web.api import make_app
from inspector.outputs.web.live import Live
from inspector.runtime.service import Service
from inspector.stream.sockets import host_and_port


def serve(service: Service) -> None:
    bind = service.config.output("web", WebSettings).bind
    host, port = host_and_port(bind)
    live = Live(service)

    async def report_alive() -> None:  # From the server's own loop, which is what must not hang.
        service.keep_running()

    settings = uvicorn.Config(
        make_app(service, live),
        host.strip("[]"),
        int(port),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        limit_concurrency=200,
        callback_notify=report_alive,
        timeout_notify=0,
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise OSError(f"cannot listen on {bind}")
        time.sleep(0.01)
    service.ready()
    live.follow(lambda: thread.is_alive() and not service.stopping)
