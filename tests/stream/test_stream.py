import json
import threading
import time
from contextlib import closing, contextmanager
from itertools import takewhile

import pytest
import zmq

from inspector import subscribe
from inspector.contracts.messages import Counters, Event, Health
from inspector.runtime.resources import free_address
from inspector.stream import sockets
from inspector.stream.publisher import Publisher
from inspector.stream.stamper import Stamper
from inspector.stream.subscriber import Follower
from inspector_drivers.clock import SystemClock


@contextmanager
def line(endpoint, history, events):
    """Publish `events[0]` events, and more whenever that number is raised."""
    going, ready = [True], threading.Event()

    def run():
        stamper = Stamper("test", True, SystemClock())
        with closing(Publisher(endpoint, None, history)) as publisher:
            while going:
                while stamper.counts["event"] < events[0]:
                    publisher.send(
                        stamper.stamp(Event(kind="run", code="", text="x" * 500, model=""))
                    )
                ready.set()
                for _ in range(20):
                    publisher.serve()
                    time.sleep(0.001)
                health = Health(
                    state="running",
                    product="",
                    model="",
                    alarms=[],
                    counters=Counters(),
                    statuses={},
                    catch_up=publisher.catch_up,
                )
                publisher.send(stamper.stamp(health))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        assert ready.wait(30)
        yield
    finally:
        going.clear()
        thread.join()


@pytest.fixture
def endpoint():
    return f"tcp://{free_address('127.0.0.1:0')}"


def until(messages, last):
    seen = takewhile(lambda message: message.get("seq") != last, messages)
    return [
        message["seq"] if message["topic"] == "event" else (message["first"], message["last"])
        for message in seen
    ]


def test_a_late_subscriber_catches_up(endpoint):
    with (
        line(endpoint, 5000, [1300]),
        closing(subscribe(endpoint, "event", timeout_s=20)) as messages,
    ):
        assert until(messages, 1299) == list(range(1299))


def test_what_is_no_longer_kept_is_reported(endpoint):
    with (
        line(endpoint, 100, [1000]),
        closing(subscribe(endpoint, ["event"], timeout_s=20)) as messages,
    ):
        assert until(messages, 999) == [(0, 899), *range(900, 999)]


def test_a_stalled_subscriber_blocks_nobody_and_recovers(endpoint):
    events = [1]
    with (
        line(endpoint, 50_000, events),
        closing(subscribe(endpoint, ["event"], timeout_s=20)) as stalled,
    ):
        next(stalled)
        events[0] = 30_000
        with closing(subscribe(endpoint, ["health"], timeout_s=20)) as other:
            next(each for each in other if each["published"]["event"] == 30_000)
        assert until(stalled, 29_999) == list(range(1, 29_999))


def test_a_restart_is_reported_and_the_new_run_comes_whole(endpoint):
    with closing(subscribe(endpoint, ["event"], timeout_s=20)) as messages:
        with line(endpoint, 100, [3]):
            assert until(messages, 2) == [0, 1]
        time.sleep(0.4)
        with line(endpoint, 100, [6]):
            assert until(messages, 5) == [(3, None), 0, 1, 2, 3, 4]


def test_the_catch_up_protocol_in_plain_json(endpoint):
    with (
        line(endpoint, 10, [25]),
        closing(subscribe(endpoint, ["health"], timeout_s=20)) as messages,
    ):
        with sockets.connect(zmq.REQ, next(messages)["catch_up"]) as socket:
            socket.send(b"nonsense")
            assert "error" in socket.recv_json()
            socket.send_json({"topic": "event", "since": 20})
            reply = json.loads(socket.recv())
        assert (reply["oldest"], reply["next"], [each["seq"] for each in reply["messages"]]) == (
            15,
            25,
            [20, 21, 22, 23, 24],
        )


def test_silence_times_out_and_a_wrong_endpoint_is_named(endpoint):
    with pytest.raises(TimeoutError):
        next(subscribe(endpoint, timeout_s=0.1))
    with pytest.raises(ValueError, match="no endpoint"):
        Follower("nowhere")
