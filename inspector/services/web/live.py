"""The line's present state. However many pages are open, the line is asked a few times a second."""

import json
import threading
import time
from collections import deque
from contextlib import closing, suppress
from typing import Any

from inspector.errors import UsageError
from inspector.line.private import Client
from inspector.line.ring import Ring
from inspector.records import history
from inspector.records.journal import milliseconds
from inspector.services.service import Service
from inspector.stream.subscriber import Follower, Json

_ASK_S = 0.25
_TREND_MS, _TREND_POINTS = 15 * 60_000, 450


def _point(message: Json) -> Json:
    gap, size = message.get("gap") or {}, message.get("size") or {}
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
        self._service, self.ring = service, Ring(service.orders.ring)
        self._topic = "summary" if service.orders.product == "granular" else "decision"
        self._line, self._lock = Client(service.orders.requests), threading.Lock()
        self._trend: deque[Json] = deque(maxlen=_TREND_POINTS)
        self._events: deque[Json] = deque(maxlen=200)
        self._result: Json | None = None
        self._result_s = self._heard_s = time.monotonic()
        self.status: Json | None = None

    def ask(self, command: str, **arguments: Any) -> Any:
        with self._lock:
            return self._line.ask(command, **arguments)

    def refresh(self) -> None:
        with suppress(TimeoutError):
            self.status, self._heard_s = self.ask("status"), time.monotonic()

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._heard_s

    @property
    def decision(self) -> Json | None:
        kept = self.ring.read(self.ring.count - 1, pixels=False)
        return json.loads(kept.decision) if kept else None

    def state(self) -> Json:
        config, kept = self._service.config, self.ring.read(self.ring.count - 1, pixels=False)
        age_s = time.monotonic() - (kept.frame.exposed_s or 0) if kept else 0
        return {
            "line": config.name,
            "status": self.status,
            "status_age_s": self.age_s,
            "result": self._result,
            "result_age_s": time.monotonic() - self._result_s,
            "frame": kept
            and {
                "number": kept.frame.number,
                "status": json.loads(kept.decision)["status"],
                "age_s": age_s,
            },
            "trend": list(self._trend),
            "events": list(self._events),
            "gap_settings": config.gap and config.gap.model_dump(),
            "ring_s": self.ring.seconds,
        }

    def follow(self) -> None:
        self._recall()
        with closing(
            Follower(self._service.orders.stream, (self._topic, "event"), from_start=False)
        ) as follower:
            while self._service.going:
                if self.age_s > _ASK_S:
                    self.refresh()
                for message in follower.receive(0.05):
                    self._take(message)

    def _recall(self) -> None:
        since = time.time_ns() // 1_000_000 - _TREND_MS
        with suppress(UsageError):
            for topic in (self._topic, "event"):
                found = history.search(
                    self._service.config.state_dir, history.Query(topic, since), _TREND_POINTS
                )
                for message in reversed(found):
                    self._take(message)
        self._result = None  # Its age is not known.

    def _take(self, message: Json) -> None:
        if message["topic"] == "event":
            self._events.append(
                {"ms": milliseconds(message["time"])}
                | {k: message[k] for k in ("kind", "code", "text", "values")}
            )
        elif message["topic"] == self._topic:
            self._result, self._result_s = message, time.monotonic()
            # Windows can come many times a second; the trend needs one every two.
            if (
                self._topic == "decision"
                or not self._trend
                or abs(milliseconds(message["time"]) - self._trend[-1]["ms"]) > 1500
            ):
                self._trend.append(_point(message))
