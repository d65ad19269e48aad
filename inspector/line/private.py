"""How the line and its helper processes find and talk to each other."""

import json
from pathlib import Path
from typing import Any

import zmq
from pydantic import BaseModel

from inspector.errors import UsageError
from inspector.line.config import LineConfig
from inspector.stream import sockets

_REPLY_S = 2.0


class Orders(BaseModel):
    """What a helper is started with."""

    config: LineConfig
    run: str
    product: str
    stream: str
    sockets: Path
    """A folder that only this user can enter."""
    ring: int
    """The descriptor of the ring's memory."""

    @property
    def requests(self) -> str:
        return f"ipc://{self.sockets}/requests"

    @property
    def outputs(self) -> str:
        return f"ipc://{self.sockets}/outputs"


class Client:
    """Sends commands to the line. For one thread at a time."""

    def __init__(self, endpoint: str) -> None:
        self._socket = sockets.connect(zmq.DEALER, endpoint, {zmq.SNDHWM: 200})
        self._asked = 0

    def tell(self, command: str, **arguments: Any) -> bool:
        """Send without waiting for an answer; False if the line is not taking commands."""
        return self._send({"command": command, "arguments": arguments})

    def ask(self, command: str, **arguments: Any) -> Any:
        """Return the line's answer. Raises UsageError on a refusal, TimeoutError on silence."""
        self._asked += 1
        sent = self._send({"command": command, "arguments": arguments, "id": self._asked})
        while sent and self._socket.poll(int(1000 * _REPLY_S)):
            if (reply := json.loads(self._socket.recv()))["id"] == self._asked:
                if "error" in reply:
                    raise UsageError(reply["error"])
                return reply["result"]
        raise TimeoutError("the line does not answer")

    def alarm(self, code: str, text: str | None) -> None:
        self.tell("alarm", code=code, text=text)

    def close(self) -> None:
        self._socket.close(linger=200)

    def _send(self, request: dict[str, Any]) -> bool:
        try:
            self._socket.send(json.dumps(request).encode(), zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True
