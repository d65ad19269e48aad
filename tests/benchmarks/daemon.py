"""The running line, with stream, Modbus, journal, ring and page on."""

import http.client
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import zmq

from inspector.contracts import registers
from inspector.stream import sockets
from inspector_drivers import recording
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.support import running

# Each thread asks for what an open page asks for, as often.
_PAGES = """
import http.client, sys, threading, time
def poll(path, pause):
    connection = http.client.HTTPConnection(sys.argv[1])
    while True:
        connection.request("GET", path); connection.getresponse().read(); time.sleep(pause)
for _ in range(10):
    for each in (("/api/live", 0.4), ("/api/frame.jpg", 0.3), ("/api/reviews", 4)):
        threading.Thread(target=poll, args=each).start()
"""


@contextmanager
def _line(scratch, name, rate_hz, rest=""):
    model, folder = common.megapixel_model(scratch), scratch / name
    folder.mkdir()
    frames = scratch / "megapixel-data/0.40"
    camera = f'camera = {{ kind = "replay", path = "{frames}", rate_hz = {rate_hz}, loop = true }}'
    with running(
        folder, model, f'{camera}\nmodbus.bind = 0\nweb.bind = 0\ngap.target_class = "0.40"\n{rest}'
    ) as line:
        yield line


def _observe(line, seconds, settle_s=3):
    """Return the decisions and the count of lost frames over a span. A PLC polls meanwhile."""

    def poll(client, span_s):
        for beat in range(round(10 * span_s)):
            client.read_input_registers(0, count=registers.length(registers.OUTPUTS))
            client.write_registers(0, [beat, 0, 0, 400])
            line.listen(0.1)

    with closing(line.modbus()) as client:
        poll(client, settle_s)
        first, skipped = len(line.messages), line.health["counters"]["skipped"]
        poll(client, seconds)
    decisions = [each for each in line.messages[first:] if each["topic"] == "decision"]
    assert np.all(np.diff([each["frame"] for each in decisions]) > 0)
    return decisions, line.health["counters"]["skipped"] - skipped


def _row(name, decisions, skipped):
    median, p99 = np.quantile([each["latency_ms"] for each in decisions], (0.5, 0.99))
    return [name, f"{len(decisions):,}", f"{skipped:,}", f"{median:.2f}", f"{p99:.2f}"]


def load(scratch):
    rows = []
    with _line(scratch, "100", 100) as line, ExitStack() as stack:
        rows.append(_row("100 a second", *_observe(line, 20)))
        stack.enter_context(
            sockets.connect(
                zmq.SUB,
                line.config.stream.bind,
                {zmq.RCVHWM: 1, zmq.RCVBUF: 1024, zmq.SUBSCRIBE: b""},
            )
        )
        pages = stack.enter_context(
            subprocess.Popen([sys.executable, "-c", _PAGES, line.health["endpoints"]["web"]])
        )
        stack.callback(pages.kill)
        rows.append(
            _row("With ten pages and a stalled subscriber", *_observe(line, 20, settle_s=5))
        )
    with _line(scratch, "recorded", 100, "recording.continuous = true") as line:
        decisions, skipped = _observe(line, 20)
    recorded = {
        recording.read_frame(path, offset, "").number
        for path in line.config.state_dir.glob("recordings/*.mcap")
        for offset, _ in recording.list_chunks(path)
    }
    absent = sum(each["frame"] not in recorded for each in line.of("decision"))
    rows.append(_row(f"100, recording ({absent} frames not recorded)", decisions, skipped))
    for name, rate_hz in (("500 a second", 500), ("3,000 a second: overloaded", 3000)):
        with _line(scratch, str(rate_hz), rate_hz) as line:
            rows.append(_row(name, *_observe(line, 20 if rate_hz < 1000 else 5)))
    return table(
        ["Frames of 1280×1024", "Decisions", "Skipped", "Median latency, ms", "p99, ms"], rows
    )


def _median_ms(call, count=200):
    times = []
    for _ in range(count):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1000 * np.median(times):.2f} ms"


def answers(scratch):
    with _line(scratch, "answers", 100) as line:
        rows = []
        for stop in (signal.SIGTERM, signal.SIGINT):
            start = time.perf_counter()
            line.daemon.send_signal(stop)
            line.daemon.wait()
            stopped = time.perf_counter()
            line.start()
            rows += [[f"Stop on {stop.name}", f"{stopped - start:.2f} s"]]
        rows += [
            ["Start, with warm kernels, until running", f"{time.perf_counter() - stopped:.2f} s"]
        ]
        with closing(line.modbus()) as client:
            rows += [
                [
                    "Modbus: read all results",
                    _median_ms(
                        lambda: client.read_input_registers(
                            0, count=registers.length(registers.OUTPUTS)
                        )
                    ),
                ]
            ]
        with closing(http.client.HTTPConnection(line.health["endpoints"]["web"])) as web:
            for path in ("/api/live", "/api/frame.jpg", "/api/history", "/metrics"):
                rows += [
                    [
                        f"`GET {path}`",
                        _median_ms(
                            lambda path=path: web.request("GET", path) or web.getresponse().read()
                        ),
                    ]
                ]
    return table(["", "Time"], rows)
