"""The production driver, through unmodified harvesters. No producer here uses the network."""

import signal
import sys
import threading
import time
import warnings
from contextlib import closing
from importlib.resources import files

import numpy as np
import pytest
from pydantic import ValidationError

from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Bookmark, CameraError
from inspector_drivers.genicam import pixel_formats
from inspector_drivers.genicam.camera import GenicamCamera, describe_camera, list_cameras
from inspector_drivers.genicam.settings import SEARCH_PATH, GenicamSettings
from inspector_drivers.genicam.triggers import FrameIds, Unwrapper
from inspector_simulators.virtual_camera import imaging
from inspector_simulators.virtual_camera.features import PIXEL_FORMATS
from inspector_simulators.virtual_camera.world import World

VIKY = files("genicam") / "viky.cti"
STROBED = {
    "trigger": "software",
    "rate_hz": 50,
    "exposure_us": 100,
    "strobe": {"delay_us": 10, "length_us": 20},
}
PATTERN = {"SimulatedScene": "Pattern"}


def camera_on(producer, **settings):
    return closing(GenicamCamera(GenicamSettings(producer=producer, **settings), SystemClock()))


def take(camera, count, within_s=60):
    """Return frames, each with a copy of its pixels."""
    frames, end = [], time.monotonic() + within_s
    while len(frames) < count:
        assert time.monotonic() < end, camera.problem
        if frame := camera.grab(0.02):
            frames.append((frame, None if frame.pixels is None else frame.pixels.copy()))
    return frames


def wait(camera, condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end, camera.problem
        camera.grab(0.02)


def stamp(pixels):
    return int.from_bytes(pixels[0, :3].astype(np.uint8).tobytes(), "little")


@pytest.mark.parametrize(
    ("name", "data", "pixels"),
    [
        ("Mono12p", [0x23, 0x61, 0x45], [0x123, 0x456]),
        ("Mono12Packed", [0x12, 0x63, 0x45], [0x123, 0x456]),
        ("Mono10Packed", [0xFF, 0x21, 0x80], [0x3FD, 0x202]),
        ("Mono10p", [0x01, 0x08, 0x30, 0xC0, 0xFF], [1, 2, 3, 1023]),
        ("Mono10p", [0x01, 0x08, 0x30, 0x00], [1, 2, 3]),
    ],
)
def test_packed_layouts_by_hand(name, data, pixels):
    into = np.empty((1, len(pixels)), np.uint16)
    pixel_formats.decode(np.array(data, np.uint8), pixel_formats.parse(name), 0, into)
    assert into.tolist() == [pixels]


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("name", [name for name in PIXEL_FORMATS if "YUV" not in name])
def test_every_format_decodes_exactly(name, padding):
    kind = pixel_formats.parse(name)
    image = imaging.pattern(6, 12, kind.bits, kind.layout != "Mono")
    into = np.empty(kind.shape(6, 12), kind.dtype)
    pixel_formats.decode(
        np.pad(imaging.rows_of(image, kind), ((0, 0), (0, padding))).ravel(), kind, padding, into
    )
    np.testing.assert_array_equal(into, image)


def test_bayer_rg_has_red_first():
    into, mosaic = (
        np.empty((4, 4, 3), np.uint8),
        np.tile(np.array([[200, 120], [120, 40]], np.uint8), (2, 2)),
    )
    pixel_formats.decode(mosaic.ravel(), pixel_formats.parse("BayerRG8"), 0, into)
    assert into[1, 1].tolist() == [200, 120, 40]


def test_counters_wrap():
    ids, counter = FrameIds(), Unwrapper(1 << 16, 65534)
    assert [ids.count(raw) for raw in (65534, 65535, 1, 3)] == [1, 2, 3, 5]
    assert [counter.count(raw) for raw in (65535, 2, 0, 3)] == [1, 4, 2, 5]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"strobe": {"delay_us": 90, "length_us": 20}}, "after the exposure"),
        ({"rate_hz": 5000}, "duty cycle"),
        ({"exposure_us": 30_000}, "does not fit"),
        ({"exposure_us": None}, "needs exposure_us"),
        ({"trigger": "line", "trigger_line": "Line1"}, "both the trigger and the strobe"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_camera(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        GenicamSettings(**STROBED | changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes": {"ExposureTime": 20}}, "as the camera has it, the flash ends"),
        ({"nodes": {"Gama": 1}}, "no node Gama"),
        ({"gain_db": 99}, "outside -12 to 24"),
        ({"pixel_format": "YUV422_8"}, "not supported"),
        ({"exposure_us": 11, "strobe": {"length_us": 5}}, "reads back as 10"),
    ],
)
def test_what_the_camera_refuses_is_refused_before_the_strobe_fires(producer, changes, cause):
    with (
        camera_on(producer, **STROBED | changes) as camera,
        pytest.raises(CameraError, match=cause),
    ):
        take(camera, 1)
    assert World(producer).flashes == 0


def test_the_strobe_lights_the_frame_and_is_off_after_a_stop(producer):
    world, handler, filters = (
        World(producer),
        signal.getsignal(signal.SIGINT),
        list(warnings.filters),
    )
    with camera_on(producer, device="VIRTUAL-1", **STROBED) as camera:
        assert take(camera, 1)[0][1].max() > 200
        assert camera.opened.read_back["strobe_length_us"] == 20
        world.set("SimulatedLampDelay", 500)
        assert take(camera, 70)[-1][1].max() < 30
    assert world.flashes > 0
    assert imaging.flash_us(world) is None
    assert (signal.getsignal(signal.SIGINT), warnings.filters) == (handler, filters)
    assert "harvesters.core" not in sys.modules


def test_region_padding_offset_and_packing_arrive_exactly(producer):
    nodes = PATTERN | {"SimulatedRowPadding": 7, "SimulatedImageOffset": 33}
    with camera_on(
        producer, rate_hz=200, region=(8, 4, 100, 30), pixel_format="Mono10Packed", nodes=nodes
    ) as camera:
        frame, pixels = take(camera, 1)[0]
        time.sleep(0.2)  # The camera goes on filling buffers meanwhile.
        np.testing.assert_array_equal(frame.pixels, pixels)
    np.testing.assert_array_equal(pixels[1:], imaging.pattern(30, 100, 10, False)[1:])
    assert (frame.white_level, World(producer).get("OffsetX")) == (1023, 8)


def test_a_burst_is_not_starved_and_a_last_lost_trigger_is_reported(producer):
    world = World(producer)
    with camera_on(
        producer, trigger="line", trigger_edge="falling", trigger_delay_us=7, nodes=PATTERN
    ) as camera:
        wait(camera, lambda: camera.settled)
        assert camera.grab(0.1) is None
        for _ in range(12):
            world.pulse()
        assert [stamp(pixels) for _, pixels in take(camera, 12)] == list(range(1, 13))
        world.set("SimulatedLossShare", 1)
        world.pulse()
        ((frame, pixels),) = take(camera, 1)
    assert (frame.number, pixels, frame.problem) == (
        12,
        None,
        "The camera gave no frame for this trigger",
    )
    assert (world.choice("TriggerActivation"), world.get("TriggerDelay")) == ("FallingEdge", 7)


def account(producer, triggers, unplugs, rate_hz):
    """Send line triggers through losses, wraps and unplugs; return each one's frame and stamp."""
    world, every = World(producer), triggers // (unplugs + 1)
    first = world.triggers = 65_536 - triggers // 3  # The counter wraps too.
    nodes = PATTERN | {
        "SimulatedLossShare": 0.01,
        "SimulatedIncompleteShare": 0.01,
        "SimulatedFirstFrameId": 65_500,
    }

    def pulse():
        for index in range(triggers):
            world.unplugged = (
                index > every // 2
                and index % every < 0.15 * rate_hz
                and index < (unplugs + 1) * every
            )
            world.pulse()
            time.sleep(1 / rate_hz)

    with camera_on(
        producer, trigger="line", region=(0, 0, 64, 48), buffers=256, nodes=nodes
    ) as camera:
        wait(camera, lambda: camera.settled)
        sender = threading.Thread(target=pulse)
        sender.start()
        frames = take(camera, triggers, 60 + 2 * triggers / rate_hz)
        sender.join()
    return [
        (frame, None if pixels is None else stamp(pixels) - first - 1) for frame, pixels in frames
    ]


def test_every_trigger_is_accounted_for_and_none_gets_anothers_frame(producer):
    frames = account(producer, 2400, unplugs=1, rate_hz=500)
    assert [frame.number for frame, _ in frames] == list(range(2400))
    assert all(shown in (None, frame.number) for frame, shown in frames)
    problems = " ".join({frame.problem or "" for frame, _ in frames})
    assert all(cause in problems for cause in ("incomplete", "no frame", "away"))
    assert sum(shown is not None for _, shown in frames) > 1000


@pytest.mark.parametrize("trigger", ["timer", "software"])
def test_without_a_counter_losses_are_found_by_time(producer, trigger):
    World(producer).plain = True
    with camera_on(
        producer, trigger=trigger, rate_hz=100, nodes=PATTERN | {"SimulatedLossShare": 0.1}
    ) as camera:
        frames = take(camera, 14)
        assert not camera.opened.counts_triggers
    assert [pixels is None for _, pixels in frames].count(True) == 2
    assert all(pixels is None or stamp(pixels) == frame.number + 1 for frame, pixels in frames)


def test_without_a_timer_the_flash_must_equal_the_exposure(producer):
    World(producer).plain = True
    with (
        camera_on(producer, **STROBED) as camera,
        pytest.raises(CameraError, match="as long as its exposure"),
    ):
        take(camera, 1)
    with camera_on(
        producer, **STROBED | {"exposure_us": 20, "strobe": {"length_us": 20}}
    ) as camera:
        assert take(camera, 1)[0][1].max() > 200


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("unplugged", "cable"), ("silent", "silent"), ("hangs", "hangs"), ("crashes", "crashed")],
)
def test_the_camera_returns_unaided(producer, fault, cause):
    world = World(producer)
    with camera_on(producer, rate_hz=100, nodes=PATTERN) as camera:
        take(camera, 1)
        setattr(world, fault, True)
        while not camera.problem:
            camera.grab(0.02)
        assert cause in camera.problem
        setattr(world, fault, False)
        world.power_cycle()
        assert take(camera, 1)[0][1] is not None
        assert camera.problem is None


def test_an_independent_producer(monkeypatch):
    monkeypatch.setenv(SEARCH_PATH, str(VIKY.parent))
    assert [each["model"] for each in list_cameras(None)] == ["Viky"] * 3
    with camera_on(None, device=1, rate_hz=100, pixel_format="Mono8") as camera:
        frames = take(camera, 20)
        assert not camera.simulated
    assert [frame.number for frame, _ in frames] == list(range(20))
    assert any(
        pixels is not None and pixels.shape == (400, 400) and pixels.std() > 5
        for _, pixels in frames
    )


def test_a_file_that_is_no_producer_is_refused(tmp_path):
    (tmp_path / "text.cti").write_text("no library")
    with pytest.raises(CameraError, match="no GenTL producer"):
        list_cameras(tmp_path / "text.cti")


@pytest.mark.parametrize("lacking", ["no_chunks", "no_counters"])
def test_either_half_of_a_counter_finds_a_lost_trigger(producer, lacking):
    world = World(producer)
    setattr(world, lacking, True)
    with camera_on(producer, trigger="line", nodes=PATTERN) as camera:
        wait(camera, lambda: camera.settled)
        assert camera.opened.counts_triggers
        for is_lost in (0, 0, 1, 0, 1, 0):
            world.set("SimulatedLossShare", is_lost)
            world.pulse()
            time.sleep(0.3)
        frames = take(camera, 6)
    assert [frame.number for frame, _ in frames] == list(range(6))
    assert [None if each is None else stamp(each) for _, each in frames] == [1, 2, None, 4, None, 6]


def test_a_camera_that_another_program_holds_is_named_and_awaited(producer):
    world = World(producer)
    world.busy = True
    with camera_on(producer, rate_hz=100, nodes=PATTERN) as camera:
        wait(camera, lambda: camera.problem)
        assert camera.problem.startswith("Another program holds the camera")
        world.busy = False
        assert take(camera, 1)[0][1] is not None


def test_another_camera_does_not_stand_in_for_the_one_that_was_opened(producer):
    settings, earlier = GenicamSettings(producer=producer), Bookmark(serial="GONE-2")
    with closing(GenicamCamera(settings, SystemClock(), earlier)) as camera:
        wait(camera, lambda: camera.settled)
        assert "GONE-2 is not among those found (VIRTUAL-1)" in camera.problem


def test_a_camera_gives_its_description_and_its_lines(producer):
    xml, lines = describe_camera(GenicamSettings(producer=producer))
    assert xml.endswith(b"</RegisterDescription>")
    assert [line.name for line in lines] == ["Line0", "Line1", "Line2"]
