"""`inspector demo`: the real daemon on a simulated line."""

import json
import os
import tempfile
import webbrowser
from contextlib import ExitStack, closing
from pathlib import Path

import typer

from inspector.cli import console
from inspector.cli.demo_model import demo_model
from inspector.cli.simulate import SIMULATED
from inspector.cli.watch import watch
from inspector.drills.running_line import IMPERFECT_PLANT, start_daemon
from inspector.errors import UsageError
from inspector.records import keys
from inspector.runtime.resources import free_address
from inspector.stream.subscriber import Follower
from inspector_drivers.names import unknown

_RUNNING = ("running", "degraded", "fault")
_DISTURBED_MILL = (
    'camera.hardness = 1.0\ngap.target_class = "0.40"\nsizes.sieves_um = [355, 500, 710]\n'
)
_FAULTY_SLABS = "camera.rate_hz = 1\ncamera.faulty_share = 0.2\n"


def _address(preferred_port: int) -> str:
    try:
        return free_address(f"127.0.0.1:{preferred_port}")
    except UsageError:
        return free_address("127.0.0.1:0")


def _line_file_text(product: str, model: Path, stream: str, web: str) -> str:
    product_keys = _DISTURBED_MILL if product == "granular" else _FAULTY_SLABS
    return (
        'name = "demo"\n'
        f"model = {json.dumps(str(model))}\n"
        f'stream.bind = "{stream}"\n'
        f'web.bind = "{web}"\n'
        f'modbus.bind = "{_address(5020)}"\n'
        'camera.kind = "simulator"\n'
        f"camera.plc = true\n{IMPERFECT_PLANT}{product_keys}"
    )


def _has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def demo(product: str, seconds: float | None, browser: bool, as_json: bool) -> None:
    if product not in SIMULATED:
        raise UsageError(unknown("simulated product", product, SIMULATED))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inspector-demo-")))
        stream = f"tcp://{_address(5555)}"
        web = _address(8080)
        line_file = scratch / "line.toml"
        line_file.write_text(_line_file_text(product, demo_model(product, scratch), stream, web))
        (scratch / "state").mkdir()
        page = f"http://{web}/#token={keys.token(scratch / 'state')}"
        daemon = stack.enter_context(start_daemon(line_file, scratch / "log"))
        stack.callback(daemon.terminate)
        follower = stack.enter_context(closing(Follower(stream, ["health"])))
        while daemon.poll() is None:
            if any(health.get("state") in _RUNNING for health in follower.receive(0.1)):
                break
        console.err.print(
            f"A simulated line publishes on {stream}. Ctrl-C stops it.\nOperator page: {page}"
        )
        if browser and console.out.is_terminal and _has_display():
            webbrowser.open(page)
        watch(stream, None, True, None, seconds, as_json, lambda: daemon.poll() is None)
        if daemon.poll():
            console.err.print((scratch / "log").read_text("utf-8"))
            raise typer.Exit(daemon.returncode)
