"""Follow a line's stream in order, recovering what was missed or saying that it was."""

import json
import time
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping
from typing import Any

import zmq

from inspector.stream import sockets
from inspector.stream.holes import hole

Json = dict[str, Any]

_REPLY_MS = 2000
_HEALTH_WAIT_S = 1.5
_MOST_WAITING = 5000


class Follower:
    """One subscription. `resume` gives a run and the next `seq` wanted in each of its topics."""

    def __init__(
        self,
        endpoint: str,
        topics: Collection[str] | None = None,
        from_start: bool = True,
        resume: tuple[str, Mapping[str, int]] | None = None,
    ) -> None:
        self._endpoint = endpoint
        self._topics = topics
        self._from_start = from_start
        # Heartbeats notice a line whose machine lost power, and so never closed the connection.
        self.socket = sockets.connect(
            zmq.SUB, endpoint, {zmq.HEARTBEAT_IVL: 2000, zmq.HEARTBEAT_TIMEOUT: 10_000}
        )
        for topic in ("health", *topics) if topics else ("",):
            self.socket.subscribe(topic)
        self._run = resume[0] if resume else ""
        self._next = dict(resume[1]) if resume else {}
        self._catch_up: str | None = None
        self._waiting: deque[Json] = deque()
        self._waiting_since = 0.0

    def close(self) -> None:
        self.socket.close()

    def receive(self, timeout_s: float) -> Iterator[Json]:
        """Wait for one message; yield it after whatever had to come before it."""
        if self.socket.poll(round(1000 * timeout_s)) and (message := _parse(self.socket.recv())):
            if message["run"] != self._run:
                yield from self._release()
                yield from self._begin(message["run"])
            if message["topic"] == "health":
                self._catch_up = self._reachable(message.get("catch_up"))
            if not self._waiting:
                self._waiting_since = time.monotonic()
            self._waiting.append(message)
        # Until health names the catch-up socket, a hole could only be reported.
        overdue = time.monotonic() > self._waiting_since + _HEALTH_WAIT_S
        if self._catch_up is not None or overdue or len(self._waiting) > _MOST_WAITING:
            self._catch_up = self._catch_up or ""
            yield from self._release()

    def _wanted(self, topic: str) -> bool:
        return not self._topics or topic in self._topics

    def _reachable(self, announced: str | None) -> str:
        if not announced:
            return ""
        host, port = sockets.host_and_port(announced)
        if host in ("0.0.0.0", "[::]") or sockets.is_loopback(host):
            host = sockets.host_and_port(self._endpoint)[0]
        return f"tcp://{host}:{port}"

    def _begin(self, run: str) -> Iterator[Json]:
        if self._run:
            self._from_start = True
            for topic, first in self._next.items():
                yield self._hole(topic, first, None, "restart")
        self._run = run
        self._next = {}
        self._catch_up = None

    def _release(self) -> Iterator[Json]:
        while self._waiting:
            message = self._waiting.popleft()
            topic, seq = message["topic"], message["seq"]
            if topic == "health":
                yield from self._fill_others(message.get("published", {}))
            if self._wanted(topic):
                yield from self._fill(topic, seq)
                if seq == self._next[topic]:
                    self._next[topic] += 1
                    yield message

    def _fill_others(self, published: Mapping[str, int]) -> Iterator[Json]:
        """Health counts the other topics, so a hole shows even if nothing follows it."""
        for topic, count in published.items():
            if topic != "health" and self._wanted(topic):
                yield from self._fill(topic, count)

    def _fill(self, topic: str, until: int) -> Iterator[Json]:
        self._next.setdefault(topic, 0 if self._from_start and topic != "health" else until)
        while (first := self._next[topic]) < until:
            recovered = [each for each in self._ask(topic, first) if first <= each["seq"] < until]
            resumes = recovered[0]["seq"] if recovered else until
            if resumes > first:
                yield self._hole(topic, first, resumes - 1, "not_kept")
            self._next[topic] = recovered[-1]["seq"] + 1 if recovered else until
            yield from ({"topic": topic} | each for each in recovered)

    def _ask(self, topic: str, since: int) -> list[Json]:
        if not self._catch_up:
            return []
        with sockets.connect(zmq.REQ, self._catch_up) as socket:
            socket.send_json({"topic": topic, "since": since})
            if not socket.poll(_REPLY_MS):
                self._catch_up = ""  # Until the next health.
                return []
            reply = json.loads(socket.recv())
        return list(reply["messages"]) if reply.get("run") == self._run else []

    def _hole(self, topic: str, first: int, last: int | None, cause: str) -> Json:
        return hole(topic, self._run, first, last, cause)


def _parse(frame: bytes) -> Json | None:
    topic, _, body = frame.partition(b" ")
    try:
        message = {"topic": topic.decode()} | json.loads(body)
    except (ValueError, TypeError):
        return None
    return message if "run" in message and "seq" in message else None


def subscribe(
    endpoint: str = sockets.DEFAULT_ENDPOINT,
    topics: Collection[str] | None = None,
    *,
    from_start: bool = True,
    timeout_s: float | None = None,
) -> Generator[Json, None, None]:
    """Yield a line's messages as dictionaries with a `topic`, each once and in its topic's order.

    What cannot be recovered comes as a message of the topic `gap`. With `from_start`, the messages
    that the line still holds come first. Raises TimeoutError after `timeout_s` of silence.
    """
    follower = Follower(endpoint, [topics] if isinstance(topics, str) else topics, from_start)
    try:
        heard = time.monotonic()
        while timeout_s is None or time.monotonic() < heard + timeout_s:
            for message in follower.receive(0.1):
                yield message
                heard = time.monotonic()
        raise TimeoutError(f"nothing came from {endpoint} in {timeout_s} s")
    finally:
        follower.close()
