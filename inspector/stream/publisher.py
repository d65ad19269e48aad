"""Publish a line's messages, and keep the recent ones for subscribers that missed them."""

import json
from collections import defaultdict, deque
from itertools import islice

import zmq
from pydantic import BaseModel, Field, ValidationError

from inspector.contracts.messages import Message
from inspector.stream import sockets

_MOST_A_REPLY = 500


class _Request(BaseModel):
    topic: str
    since: int = Field(ge=0)


class Publisher:
    """Never waits for a subscriber. Used by one thread, which calls `serve` often."""

    def __init__(self, bind: str, catch_up: str | None, history: int) -> None:
        self._stream = sockets.bind(zmq.XPUB, bind, {zmq.XPUB_VERBOSE: 1, zmq.SNDHWM: 2000})
        any_port = f"tcp://{sockets.host_and_port(bind)[0]}:*"
        try:
            self._requests = sockets.bind(zmq.ROUTER, catch_up or any_port, {zmq.SNDHWM: 4})
        except BaseException:
            self._stream.close()
            raise
        self.endpoint = sockets.bound_endpoint(self._stream)
        self.catch_up = sockets.bound_endpoint(self._requests)
        self._recent: dict[str, deque[bytes]] = defaultdict(lambda: deque(maxlen=history))
        self.next_seq: dict[str, int] = {}
        self._run = ""
        self.sockets = (self._stream, self._requests)
        """Input on either is a reason to call `serve`."""

    def send(self, message: Message) -> None:
        body = message.model_dump_json().encode()
        self._stream.send(b"%s %s" % (message.topic.encode(), body))
        self._recent[message.topic].append(body)
        self.next_seq[message.topic] = message.seq + 1
        self._run = message.run

    def latest(self, topic: str) -> bytes:
        """Return the JSON of a topic's last message."""
        return self._recent[topic][-1]

    def serve(self) -> bool:
        """Answer at most one catch-up request. Return whether a subscriber has joined."""
        if sockets.has_input(self._requests):
            *route, request = self._requests.recv_multipart()
            if len(route) <= 2:
                self._requests.send_multipart([*route, self._answer(request)])
        return sockets.has_input(self._stream) and self._stream.recv()[:1] == b"\x01"

    def close(self) -> None:
        self._requests.close()
        self._stream.close(linger=300)

    def _answer(self, text: bytes) -> bytes:
        try:
            request = _Request.model_validate_json(text)
        except ValidationError:
            return json.dumps({"error": 'ask like {"topic": "decision", "since": 0}'}).encode()
        recent = self._recent.get(request.topic, deque())
        following = self.next_seq.get(request.topic, 0)
        oldest = following - len(recent)
        start = min(max(request.since - oldest, 0), len(recent))
        bodies = b",".join(islice(recent, start, start + _MOST_A_REPLY))
        head = (self._run.encode(), oldest, following)
        return b'{"run":"%s","oldest":%d,"next":%d,"messages":[%s]}' % (*head, bodies)
