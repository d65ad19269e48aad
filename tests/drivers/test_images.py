import os

import cv2
import numpy as np
import pytest
from PIL import Image

from inspector_drivers.clock import VirtualClock
from inspector_drivers.frames import Frame
from inspector_drivers.paced import PacedCamera
from inspector_drivers.stored_frames import list_frames

RGB = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def read(path):
    return [stored.read(0) for stored in list_frames([path])]


def test_formats_keep_depth_alpha_and_the_order_of_colours(tmp_path):
    deep, with_alpha = RGB.astype(np.uint16) * 16, np.dstack([RGB, RGB[..., 0]])
    cv2.imwrite(str(tmp_path / "1.tif"), deep[..., ::-1])
    Image.fromarray(with_alpha).save(tmp_path / "2.png")
    palette = Image.fromarray(RGB).quantize(16)
    palette.save(tmp_path / os.fsdecode(b"3\xff.PNG"))
    frames = read(tmp_path)
    for frame, expected in zip(
        frames, (deep, with_alpha, np.array(palette.convert("RGB"))), strict=True
    ):
        np.testing.assert_array_equal(frame.pixels, expected)
    assert frames[2].source.endswith("3\\xff.PNG")


def test_a_phones_jpeg_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / "phone.jpg", exif=exif)
    assert read(tmp_path)[0].pixels.shape == (60, 40, 3)


def test_every_page_of_a_tiff_and_the_page_where_it_is_cut(tmp_path):
    path, pages = tmp_path / "stack.tiff", [RGB[..., channel].copy() for channel in range(3)]
    cv2.imwritemulti(str(path), pages)
    np.testing.assert_array_equal([frame.pixels for frame in read(path)], pages)
    path.write_bytes(path.read_bytes()[:-1500])
    assert [frame.unreadable for frame in read(path)] == [False, False, True]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6])
def test_a_truncated_file_is_a_problem_and_never_half_grey(tmp_path, suffix, share):
    content = cv2.imencode(suffix, RGB)[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(content[: int(share * len(content))])
    (frame,) = read(tmp_path)
    assert frame.pixels is None
    assert frame.problem


def test_a_link_back_up_is_followed_once(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), RGB)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(read(tmp_path)) == 1


def test_a_paced_camera_keeps_time_and_drops_what_it_is_too_late_for():
    clock = VirtualClock()
    camera = PacedCamera(lambda number: Frame(number, 0, "", RGB), 100, clock, count=300)
    assert [camera.grab(1).captured_ns for _ in range(3)] == [0, 10_000_000, 20_000_000]
    assert camera.grab(0.001) is None
    clock.sleep(0.1)
    assert camera.grab(1).number == 3
    clock.sleep(1)
    assert camera.grab(1).number == 112
    clock.sleep(9)
    assert camera.grab(1).number == 299
    with pytest.raises(EOFError):
        camera.grab(1)
