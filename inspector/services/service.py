"""What every helper has."""

import json
import time
from typing import Any

import zmq

from inspector.line.private import Client, Orders
from inspector.stream import sockets
from inspector_drivers import registers


class Service:
    def __init__(self, name: str, orders: Orders) -> None:
        self.name, self.orders, self.config = name, orders, orders.config
        self.line = Client(orders.requests)
        self.going = True

    def ready(self) -> None:
        self.line.tell("ready", name=self.name)

    def stop(self) -> None:
        self.going = False

    def close(self) -> None:
        self.line.close()
        zmq.Context.instance().destroy(linger=200)


class Outputs:
    """The line's latest snapshot for the PLC."""

    def __init__(self, orders: Orders) -> None:
        self.socket = sockets.connect(
            zmq.SUB, orders.outputs, {zmq.CONFLATE: 1, zmq.SUBSCRIBE: b""}
        )
        self._snapshot: dict[str, Any] | None = None

    def now(self) -> dict[str, int]:
        while sockets.has_input(self.socket):
            self._snapshot = json.loads(self.socket.recv())
        return registers.as_of(self._snapshot, time.monotonic())

    @property
    def inputs(self) -> dict[str, int]:
        return self._snapshot["inputs"] if self._snapshot else {}
