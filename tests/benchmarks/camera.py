"""The GenICam driver, through the virtual camera and through the genicam wheel's own producer."""

import time
from collections import Counter

from inspector_simulators.virtual_camera.build import build
from tests.benchmarks.common import cpu_seconds, table
from tests.drivers.test_genicam import PATTERN, VIKY, account, camera_on, take, wait


def _work_a_frame_ms(producer, **settings):
    """Return the processor time of the camera's process and of `grab`, for each frame."""
    with camera_on(producer, rate_hz=100, **settings) as camera:
        take(camera, 80)
        before, frames = cpu_seconds(camera.pid) + time.thread_time(), 0
        while frames < 1000:
            frames += bool(camera.grab(1))
        return f"{1000 * (cpu_seconds(camera.pid) + time.thread_time() - before) / frames:.2f} ms"


def driver(scratch):
    frames = account(build(scratch / "account"), 10_000, unplugs=3, rate_hz=500)
    causes = Counter(
        frame.problem or ("skipped" if frame.skipped else "with their frame") for frame, _ in frames
    )
    rows = [
        [
            "Of 10,000 triggers, those with exactly one outcome, in order",
            f"{sum(f.number == n for n, (f, _) in enumerate(frames)):,}",
        ],
        [
            "Given another trigger's frame",
            sum(shown not in (None, frame.number) for frame, shown in frames),
        ],
        *(
            [
                f"“{cause.partition(';')[0]}”" if cause[0].isupper() else cause.capitalize(),
                f"{count:,}",
            ]
            for cause, count in causes.most_common()
        ),
    ]
    producer = build(scratch / "timing")
    rows += [
        [
            "Processor time a 1280×1024 frame, the virtual camera's own work included",
            _work_a_frame_ms(producer, region=(0, 0, 1280, 1024), nodes=PATTERN),
        ],
        [
            "The same for 800×800 from `viky.cti`, without its drawing thread",
            _work_a_frame_ms(VIKY, region=(0, 0, 800, 800), pixel_format="Mono8"),
        ],
    ]
    with camera_on(producer, trigger="line") as camera:
        wait(camera, lambda: camera.settled)
        before, start = cpu_seconds(camera.pid) + time.thread_time(), time.monotonic()
        while time.monotonic() < start + 5:
            camera.grab(0.004)
        share = (cpu_seconds(camera.pid) + time.thread_time() - before) / (time.monotonic() - start)
    return table(
        ["", "Result"], [*rows, ["Share of a core while waiting for a trigger", f"{share:.1%}"]]
    )
