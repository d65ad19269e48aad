"""The PLC's inputs and outputs over ZeroMQ: a JSON object of inputs in, all outputs back."""

import json
import time
from collections.abc import Collection

import zmq
from zmq.auth.thread import ThreadAuthenticator

from inspector.records.keys import kept_secret
from inspector.services.service import Service
from inspector.stream import sockets
from inspector_drivers import registers

PUBLIC_KEY_FILE = "control.public"


class _Listed:
    def __init__(self, keys: Collection[str]) -> None:
        self._keys = {key.encode() for key in keys}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


def _answer(service: Service, request: bytes) -> dict[str, object]:
    try:
        if not isinstance(inputs := json.loads(request), dict):
            raise ValueError("send a JSON object of inputs, which may be empty")
        return dict(registers.as_of(service.line.ask("plc", **inputs), time.monotonic()))
    except (ValueError, TypeError, TimeoutError, RecursionError) as error:
        return {"error": str(error)}


def serve(service: Service) -> None:
    settings, state_dir = service.config.control, service.config.state_dir
    assert settings
    options: dict[int, int | bytes] = {}
    guard = ThreadAuthenticator(zmq.Context.instance())
    if settings.client_keys:  # Without an authenticator, CURVE would take any key.
        secret = kept_secret(
            state_dir / "control.secret", lambda: zmq.curve_keypair()[1].decode()
        ).encode()
        (state_dir / PUBLIC_KEY_FILE).write_bytes(zmq.curve_public(secret) + b"\n")
        guard.start()
        guard.configure_curve_callback("*", _Listed(settings.client_keys))
        options = {zmq.CURVE_SERVER: 1, zmq.CURVE_SECRETKEY: secret}
    with sockets.bind(zmq.REP, settings.bind, options) as socket:
        service.ready()
        while service.going:
            if socket.poll(100):
                socket.send_json(_answer(service, socket.recv_multipart()[0]))
    guard.stop()
