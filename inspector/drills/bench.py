"""A daemon in a process of its own, and the means to watch and disturb it."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from inspector.line.config import read_line_file
from inspector.line.private import Client
from inspector.stream.sockets import host_and_port
from inspector.stream.subscriber import Follower, Json
from inspector_drivers import processes, registers

_START_S = 180  # Kernels may have to compile.


class NotSeenError(Exception):
    """What was expected did not happen in time."""


def start_daemon(line_file: Path, log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as file:
        command = [sys.executable, "-P", "-m", "inspector", "run", str(line_file)]
        return subprocess.Popen(command, stderr=file, preexec_fn=processes.die_with_parent)


class Bench:
    """The line file must give its stream a fixed port, so that a restart can be followed."""

    def __init__(self, line_file: Path) -> None:
        self._line_file, self.config = line_file, read_line_file(line_file)
        self.log = line_file.with_suffix(".log")
        self._follower = Follower(self.config.stream.bind)
        self.messages: list[Json] = []
        self.health: Json = {}
        self.daemon: subprocess.Popen[bytes]

    def start(self) -> None:
        self.daemon, old = start_daemon(self._line_file, self.log), self.health.get("run")

        def running() -> bool:
            if self.daemon.poll() is not None:
                raise NotSeenError(f"the daemon ended: {self.log.read_text('utf-8')[-500:]}")
            return self.health.get("run") != old and self.health["state"] != "starting"

        self.wait(running, _START_S, "the line runs")

    def close(self) -> None:
        processes.stop(self.daemon, 5)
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
                self.health = message if message["topic"] == "health" else self.health

    def of(self, topic: str) -> list[Json]:
        return [message for message in self.messages if message["topic"] == topic]

    @property
    def alarms(self) -> set[str]:
        return {alarm["code"] for alarm in self.health["alarms"]}

    def ask(self, command: str, **arguments: Any) -> Any:
        with closing(
            Client(f"ipc://{(self.config.state_dir / '.sockets').resolve()}/requests")
        ) as line:
            return line.ask(command, **arguments)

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
        tasks = Path(f"/proc/{self.daemon.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
