"""The driver against Aravis's fake GigE camera. `test_gige.py` runs each in a namespace."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from inspector_simulators.virtual_camera.build import build
from tests.drivers.test_genicam import camera_on, take, wait

FAKE_CAMERA = "arv-fake-gv-camera-0.8"
SMALL = {"region": (0, 0, 128, 96), "pixel_format": "Mono8"}


@contextmanager
def powered(serial="A", address="127.0.0.1", lost_of_1000=0):
    command = [FAKE_CAMERA, "-i", address, "-s", serial, "-r", str(lost_of_1000)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        time.sleep(0.3)
        try:
            yield process
        finally:
            process.kill()


def whole(frames):
    return [frame.number for frame, pixels in frames if pixels is not None and pixels.std() > 5]


def free_run(producer):
    with powered(), camera_on(producer, rate_hz=20, exposure_us=5000, **SMALL) as camera:
        frames = take(camera, 20)
    assert whole(frames) == list(range(20))
    assert frames[0][1].shape == (96, 128)


def software_trigger(producer):
    with powered(), camera_on(producer, trigger="software", rate_hz=10, **SMALL) as camera:
        assert whole(take(camera, 10)) == list(range(10))


def packet_loss(producer):
    with powered(lost_of_1000=20), camera_on(producer, rate_hz=20, **SMALL) as camera:
        frames = take(camera, 60)
    assert [frame.number for frame, _ in frames] == list(range(60))
    assert 20 < len(whole(frames)) < 60
    assert any("incomplete" in (frame.problem or "") for frame, _ in frames)


def power_cycle(producer):
    with camera_on(producer, rate_hz=20, **SMALL) as camera:
        with powered():
            take(camera, 3)
        wait(camera, lambda: camera.problem)
        with powered():
            frames = take(camera, 3)
            assert camera.problem is None
    assert whole(frames)[0] >= 3
    assert frames[-1][1].shape == (96, 128)


def two_cameras(producer):
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    with powered("B", "127.0.0.2"), camera_on(producer, rate_hz=20, **SMALL) as camera:
        with powered("A"):
            assert take(camera, 3)[0][0].source.endswith(" A")
        wait(camera, lambda: "among those found (B)" in (camera.problem or ""))
        assert not any(camera.grab(0.1) for _ in range(20))
        with powered("A"):
            assert take(camera, 1)[0][0].source.endswith(" A")


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    globals()[sys.argv[1]](build(Path(sys.argv[2]), "tests.drivers.gige.aravis_producer"))
