"""The line's present state. However many pages are open, the line is asked a few times a second."""

import json
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

from inspector.contracts.commands import AskStatus, LineStatus
from inspector.errors import UsageError
from inspector.records import history
from inspector.records.journal import milliseconds
from inspector.runtime import cameras
from inspector.runtime.recent_frames import RecentFrames
from inspector.runtime.service import Service
from inspector.stream.subscriber import Follower, Json

_ASK_S = 0.25
_TREND_MS = 15 * 60_000
_TREND_POINTS = 450
_WINDOWS_APART_MS = 1500  # They can come many times a second, which the trend has no room for.


def _point(message: Json) -> Json:
    gap = message.get("gap") or {}
    size = message.get("size") or {}
    return {
        "ms": milliseconds(message["time"]),
        "status": message["status"],
        "part": message.get("part"),
        "classes": [grade["class"] for grade in message["grades"].values()],
        "d50": size.get("d50"),
        "deviation": gap.get("deviation_um"),
        "readback": gap.get("readback_um"),
    }


class Live:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.frames = RecentFrames(service.orders.rings)
        self.world = cameras.world_of(service.config)
        self._topic = "decision" if service.orders.delivery == "every" else "summary"
        self._trend: deque[Json] = deque(maxlen=_TREND_POINTS)
        self._events: deque[Json] = deque(maxlen=200)
        self.result: Json | None = None
        """The last window or part."""
        self._result_s = self._heard_s = time.monotonic()
        self.status: LineStatus | None = None

    def refresh(self) -> None:
        with suppress(TimeoutError, UsageError):
            self.status = self._service.ask(AskStatus())
            self._heard_s = time.monotonic()

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._heard_s

    def state(self) -> Json:
        config, orders = self._service.config, self._service.orders
        return {
            "line": config.name,
            "clock_s": time.monotonic(),
            "delivery": orders.delivery,
            "status": self.status,
            "status_age_s": self.age_s,
            "result": self.result,
            "result_age_s": time.monotonic() - self._result_s,
            "frame": self._newest_frame(),
            "trend": list(self._trend),
            "events": list(self._events),
            "gap_settings": config.process_settings.get("gap"),
            "ring_s": self.frames.seconds,
            "disturbances": self._disturbances(),
        }

    def follow(self, keep_following: Callable[[], bool]) -> None:
        self._recall()
        topics = (self._topic, "event")
        with closing(Follower(self._service.orders.stream, topics, from_start=False)) as follower:
            while keep_following():
                if self.age_s > _ASK_S:
                    self.refresh()
                for message in follower.receive(0.05):
                    self._take(message)

    def _newest_frame(self) -> Json | None:
        if not (kept := self.frames.newest()):
            return None
        return {
            "number": kept.frame.number,
            "status": json.loads(kept.decision)["status"],
            "age_s": time.monotonic() - (kept.frame.exposed_s or 0),
        }

    def _disturbances(self) -> dict[str, bool] | None:
        if not self.world:
            return None
        return {name: bool(self.world[name]) for name in self._service.orders.disturbances}

    def _recall(self) -> None:
        since = time.time_ns() // 1_000_000 - _TREND_MS
        state_dir = self._service.config.state_dir
        with suppress(UsageError):
            for topic in (self._topic, "event"):
                found = history.search(state_dir, history.Query(topic, since), _TREND_POINTS)
                for message in reversed(found):
                    self._take(message)
        self.result = None  # Its age is not known.

    def _take(self, message: Json) -> None:
        if message["topic"] == "event":
            event = {key: message[key] for key in ("kind", "code", "text", "values")}
            self._events.append(event | {"ms": milliseconds(message["time"])})
        elif message["topic"] == self._topic:
            self.result = message
            self._result_s = time.monotonic()
            point = _point(message)
            crowded = self._trend and abs(point["ms"] - self._trend[-1]["ms"]) <= _WINDOWS_APART_MS
            if self._topic == "decision" or not crowded:
                self._trend.append(point)
