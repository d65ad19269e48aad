"""A daemon in a process of its own, watched and worked from outside as a plant would."""

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from inspector.contracts import registers
from inspector.errors import UsageError
from inspector.records import keys
from inspector.runtime import cameras
from inspector.runtime.line_file import read_common_keys
from inspector.stream.sockets import host_and_port
from inspector.stream.subscriber import Follower, Json
from inspector_drivers import processes
from inspector_simulators.settings import ORDINARY_PLANT
from inspector_simulators.world import World

IMPERFECT_PLANT = "".join(f"camera.plant.{key} = {value}\n" for key, value in ORDINARY_PLANT)
"""Lines of a line file."""
_START_S = 180  # Kernels may have to compile.
_RUN = ("inspector", "run")


class NotSeenError(Exception):
    """What was expected did not happen in time."""


def start_daemon(
    line_file: Path, log: Path, program: tuple[str, ...] = _RUN
) -> subprocess.Popen[bytes]:
    with log.open("ab") as file:
        command = [sys.executable, "-P", "-m", *program, str(line_file)]
        return subprocess.Popen(command, stderr=file, preexec_fn=processes.die_with_parent)


class RunningLine:
    """The line file must give its stream a fixed port, so that a restart can be followed."""

    def __init__(self, line_file: Path, program: tuple[str, ...] = _RUN) -> None:
        self.line_file = line_file
        self._program = program
        self.config = read_common_keys(line_file)
        self.log = line_file.with_suffix(".log")
        self._follower = Follower(self.config.stream.bind)
        self.messages: list[Json] = []
        self.health: Json = {}
        self.daemon: subprocess.Popen[bytes]

    def start(self) -> None:
        old_run = self.health.get("run")
        self.daemon = start_daemon(self.line_file, self.log, self._program)

        def running() -> bool:
            if self.daemon.poll() is not None:
                raise NotSeenError(f"the daemon ended: {self.log.read_text('utf-8')[-2000:]}")
            return self.health.get("run") != old_run and self.health["state"] != "starting"

        self.wait(running, _START_S, "the line runs")

    def close(self) -> None:
        processes.stop(self.daemon, 10)
        self._follower.close()

    def wait(self, condition: Callable[[], object], within_s: float, what: str = "it") -> float:
        """Follow the stream until the condition holds; return how long that took."""
        start = time.monotonic()
        while not condition():
            if time.monotonic() > start + within_s:
                raise NotSeenError(f"not within {within_s:g} s: {what}")
            self.listen(0.02)
        return time.monotonic() - start

    def listen(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            for message in self._follower.receive(left):
                self.messages.append(message)
                if message["topic"] == "health":
                    self.health = message

    def of(self, topic: str) -> list[Json]:
        return [message for message in self.messages if message["topic"] == topic]

    def events(self, kind: str) -> list[Json]:
        return [event for event in self.of("event") if event["kind"] == kind]

    @property
    def alarms(self) -> set[str]:
        return {alarm["code"] for alarm in self.health["alarms"]}

    @cached_property
    def world(self) -> World:
        """The surroundings of its simulator."""
        world = cameras.world_of(self.config)
        assert world
        return world

    def act(self, action: str, value: object = None) -> None:
        """Press a button on the page. Raises UsageError if the line refuses."""
        headers = {
            "Authorization": f"Bearer {keys.token(self.config.state_dir)}",
            "Content-Type": "application/json",
        }
        with closing(http.client.HTTPConnection(self.health["endpoints"]["web"])) as page:
            body = json.dumps({"action": action, "value": value})
            page.request("POST", "/api/action", body, headers)
            if error := json.load(page.getresponse()).get("error"):
                raise UsageError(error)

    def modbus(self) -> ModbusTcpClient:
        host, port = host_and_port(self.health["endpoints"]["modbus"])
        return ModbusTcpClient(host, port=int(port), timeout=0.5, retries=0)

    def outputs(self) -> dict[str, int]:
        """Return the registers as a PLC reads them; none if the server does not answer."""
        with closing(self.modbus()) as client, suppress(ModbusException, OSError):
            reply = client.read_input_registers(0, count=registers.length(registers.OUTPUTS))
            return registers.unpack(registers.OUTPUTS, reply.registers)
        return {}

    def has(self, flags: registers.Status) -> bool:
        return flags in registers.Status(self.outputs().get("status", 0))

    def descendants(self) -> list[int]:
        return _descendants(self.daemon.pid)

    def pid_of(self, name: str) -> int:
        """Return the process of an output, or of the `inspection`: its name ends its command."""
        for pid in _children(self.daemon.pid):
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().endswith(f"\0{name}\0"):
                    return pid
        raise NotSeenError(f"there is no process for {name}")


def _children(pid: int) -> list[int]:
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # The thread has ended.
            found += [int(child) for child in task.read_text().split()]
    return found


def _descendants(pid: int) -> list[int]:
    return [each for child in _children(pid) for each in (child, *_descendants(child))]


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
