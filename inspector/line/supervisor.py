"""Start the helper processes, and start again whichever ends."""

import subprocess
import time
from collections.abc import Sequence

from inspector.line.alarms import Alarms
from inspector.line.private import Orders
from inspector_drivers import processes

_FIRST_RETRY_S, _LAST_RETRY_S = 0.2, 30.0
_LAST_RESORT_S = 0.9


class Supervisor:
    def __init__(self, orders: Orders, names: Sequence[str], alarms: Alarms) -> None:
        self._orders, self._alarms = orders, alarms
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._start_at = dict.fromkeys(names, 0.0)
        self._retry_s = dict.fromkeys(names, _FIRST_RETRY_S)
        self._started_s = dict.fromkeys(names, 0.0)
        self.awaited = set(names)
        """The helpers that have not said that they are ready."""

    @property
    def pids(self) -> dict[str, int]:
        return {name: process.pid for name, process in self._running.items()}

    def ready(self, name: str) -> None:
        self.awaited.discard(name)
        self._alarms.set(f"{name}_down", None)

    def tick(self) -> None:
        now = time.monotonic()
        for name, start_at in self._start_at.items():
            if name not in self._running:
                if now >= start_at:
                    arguments = (
                        "inspector.services",
                        name,
                        self._orders.model_dump_json(exclude_none=True),
                    )
                    self._running[name] = processes.spawn(
                        *arguments, descriptors=[self._orders.ring]
                    )
                    self._started_s[name] = now
            elif (code := self._running[name].poll()) is not None:
                del self._running[name]
                lasted = now - self._started_s[name] > 5 or code < 0
                self._retry_s[name] = (
                    _FIRST_RETRY_S if lasted else min(2 * self._retry_s[name], _LAST_RETRY_S)
                )
                self._start_at[name] = now + self._retry_s[name]
                self.awaited.discard(name)
                self._alarms.set(
                    f"{name}_down",
                    f"The {name} process ended with status {code}, and is being restarted",
                )

    def close(self) -> None:
        end = time.monotonic() + _LAST_RESORT_S
        for process in self._running.values():
            process.terminate()
        for process in self._running.values():
            processes.stop(process, end - time.monotonic())
