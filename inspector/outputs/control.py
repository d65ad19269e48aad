"""The PLC's inputs and outputs over ZeroMQ: a JSON object of inputs in, all outputs back."""

import json
import time
from collections.abc import Collection
from typing import Annotated, Self

import zmq
from pydantic import Field, model_validator
from zmq.auth.thread import ThreadAuthenticator

from inspector.contracts import registers
from inspector.records.keys import kept_secret
from inspector.runtime.arrivals import Arrivals
from inspector.runtime.service import ListeningSettings, Output, Service
from inspector.stream import sockets
from inspector.stream.addresses import Endpoint, is_local

PUBLIC_KEY_FILE = "control.public"
_SECRET_KEY_FILE = "control.secret"
_CurveKey = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class ControlSettings(ListeningSettings):
    bind: Endpoint = "tcp://127.0.0.1:5556"
    client_keys: list[_CurveKey] = Field([])

    @model_validator(mode="after")
    def _keys_off_loopback(self) -> Self:
        if not (is_local(self.bind) or self.client_keys):
            raise ValueError(
                "off loopback, it needs client_keys: the CURVE public keys that may connect"
            )
        return self


class _ListedKeys:
    def __init__(self, keys: Collection[str]) -> None:
        self._keys = {key.encode() for key in keys}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


def _answer(service: Service, arrivals: Arrivals, request: bytes) -> dict[str, object]:
    try:
        if not isinstance(inputs := json.loads(request), dict):
            raise ValueError("send a JSON object of inputs, which may be empty")
        snapshot = service.ask(arrivals.stamped(inputs))
    except (ValueError, TimeoutError, RecursionError) as error:
        return {"error": str(error)}
    return dict(registers.as_of(snapshot, time.monotonic()))


def serve(service: Service) -> None:
    settings = service.config.output("control", ControlSettings)
    state_dir = service.config.state_dir
    options: dict[int, int | bytes] = {}
    guard = ThreadAuthenticator(zmq.Context.instance())
    if settings.client_keys:  # Without an authenticator, CURVE would take any key.
        secret = kept_secret(state_dir / _SECRET_KEY_FILE, lambda: zmq.curve_keypair()[1].decode())
        (state_dir / PUBLIC_KEY_FILE).write_bytes(zmq.curve_public(secret.encode()) + b"\n")
        guard.start()
        guard.configure_curve_callback("*", _ListedKeys(settings.client_keys))
        options = {zmq.CURVE_SERVER: 1, zmq.CURVE_SECRETKEY: secret.encode()}
    arrivals = Arrivals(service)
    with sockets.bind(zmq.REP, settings.bind, options) as socket:
        service.ready()
        while service.keep_running():
            arrivals.awake()
            if socket.poll(round(1000 * Arrivals.PERIOD_S)):
                socket.send_json(_answer(service, arrivals, socket.recv_multipart()[0]))
    guard.stop()


OUTPUT = Output(serve, ControlSettings, talks_to_plc=True)
