"""What helper processes may ask of the line. Each command runs between two frames."""

import json
from collections.abc import Callable
from typing import Any

import pydantic_core
import zmq

from inspector.errors import UsageError
from inspector.grading.explanation import votes_of
from inspector.line import outputs
from inspector.line.core import Line
from inspector.line.keeper import Keeper
from inspector.line.shelf import Memory, Shelf
from inspector.line.supervisor import Supervisor
from inspector.stream import sockets
from inspector_drivers.frames import Camera
from inspector_simulators.rig import Rig

_MOST_A_TURN = 4


class Commands:
    def __init__(
        self,
        socket: sockets.Socket,
        line: Line,
        shelf: Shelf,
        memory: Memory,
        keeper: Keeper,
        helpers: Supervisor,
    ) -> None:
        self._socket, self._line, self._shelf, self._memory = socket, line, shelf, memory
        self._keeper, self._helpers = keeper, helpers
        self.camera: Camera | None = None
        self.stored: dict[str, int] = {}
        """For each topic, the `seq` up to which the journal has acknowledged."""
        self.changed = False
        """Whether the PLC's outputs may have changed since this was last cleared."""
        self._handlers: dict[str, Callable[..., Any]] = {
            "ready": helpers.ready,
            "alarm": line.alarms.set,
            "stored": self.stored.update,
            "plc": self.write_inputs,
            "status": self._status,
            "settings": self._settings,
            "saved": self._saved,
            "act": self._act,
            "rig": self._rig,
        }

    def serve(self) -> None:
        for _ in range(_MOST_A_TURN):
            if not sockets.has_input(self._socket):
                return
            sender, text = self._socket.recv_multipart()
            request = json.loads(text)
            try:
                reply = {"result": self._handlers[request["command"]](**request["arguments"])}
            except (ValueError, TypeError) as error:
                reply = {"error": str(error)}
            if "id" in request:
                self._socket.send_multipart(
                    [sender, pydantic_core.to_json(reply | {"id": request["id"]})], zmq.NOBLOCK
                )

    def snapshot(self) -> dict[str, Any]:
        return outputs.snapshot(self._line, self._shelf.number, self._shelf.flags)

    def write_inputs(self, **inputs: object) -> dict[str, Any]:
        plc = self._line.plc
        assert plc is not None
        requested = plc.inputs["model_request"]
        plc.write(inputs, self._line.clock.monotonic())
        if (number := plc.inputs["model_request"]) not in (0, requested):
            self._shelf.select(number)
        self._line.tick()
        self.changed = True
        return self.snapshot()

    def _status(self) -> dict[str, Any]:
        line, shelf, model = self._line, self._shelf, self._line.grader.model
        plc = line.plc
        return {
            "health": line.health(),
            "simulated": line.stamper.simulated,
            "held": bool(line.rolls and line.rolls.held),
            "classes": {grade.name: grade.classes for grade in model.grades},
            "votes": votes_of(model, line.latest) if line.latest else {},
            "votes_part": line.latest_part,
            "model_name": shelf.current.path.name,
            "model_number": shelf.number,
            "models": {number: path.name for number, path in shelf.paths.items()},
            "previous_model": shelf.previous and shelf.previous.path.name,
            "plc": plc
            and {
                "alive": plc.alive(line.clock.monotonic()),
                "queued": len(plc.results),
                "lost": plc.lost,
            },
            "helpers": self._helpers.pids,
            "disturbances": self.camera.disturbances if isinstance(self.camera, Rig) else None,
        }

    def _settings(self) -> dict[str, Any]:
        return {"settings": self._line.grader.product.settings(), "sizing": self._line.setup.sizing}

    def _saved(self, name: str) -> None:
        self._line.tell("recording", "clip", f"Recent frames saved as {name}", file=name)

    def _act(self, action: str, by: str, value: Any = None) -> None:
        line = self._line
        if action in ("hold", "resume"):
            if not line.rolls:
                raise UsageError("this line does not control a gap")
            line.rolls.held = self._memory.held = action == "hold"
            if action == "resume":
                line.rolls.controller.resume()
            self._memory.save()
        elif action == "acknowledge":
            line.alarms.acknowledge(value)
            if value in (None, "model_refused"):  # Nothing but a good model would clear it.
                line.alarms.set("model_refused", None)
        elif action == "save":
            self._keeper.request_clip()
        elif action == "switch":
            if value not in self._shelf.paths:
                raise UsageError(f"the line file has no model {value}")
            self._shelf.select(value)
        elif action == "roll_back":
            self._shelf.roll_back()
        elif action == "disturb":
            self._rig(**value)
        elif action != "review":
            raise UsageError(f"unknown action '{action}'")
        line.tell(
            "action", action, f"{action.replace('_', ' ').capitalize()} by {by}", by=by, value=value
        )
        line.tick()
        self.changed = True

    def _rig(self, **values: Any) -> dict[str, Any]:
        if not isinstance(self.camera, Rig):
            raise UsageError("only a simulated line can be disturbed")
        return self.camera.apply(values)
