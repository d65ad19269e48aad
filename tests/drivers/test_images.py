import os

import av
import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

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


DEEP = RGB.astype(np.uint16) * 257
GREY = RGB[..., 0].copy()


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, DEEP),
        (DEEP, {"compression": "zstd", "byteorder": ">", "tile": (16, 16)}, DEEP),
        (RGB, {"compression": "lzw", "predictor": True, "bigtiff": True}, RGB),
        (~DEEP[..., 0], {"photometric": "miniswhite"}, DEEP[..., 0]),
        (GREY > 99, {"photometric": "minisblack"}, (GREY > 99) * 255),
        (np.dstack([RGB, GREY]), {"extrasamples": ["unspecified"]}, RGB),
        (np.dstack([RGB, GREY]), {"extrasamples": ["unassalpha"]}, np.dstack([RGB, GREY])),
        (RGB[..., :2], {"extrasamples": ["unassalpha"]}, RGB[..., [0, 0, 0, 1]]),
        (GREY, {"colormap": np.tile(65535 - 257 * np.arange(256), (3, 1))}, np.dstack([~GREY] * 3)),
    ],
)
def test_tiff_in_any_layout(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    (frame,) = read(tmp_path)
    np.testing.assert_array_equal(frame.pixels, expected)


def test_a_thumbnail_is_no_frame_and_a_stack_under_one_directory_is_many(tmp_path):
    with tifffile.TiffWriter(tmp_path / "1.tif") as file:
        file.write(GREY[::4, ::4], subfiletype=1)
        file.write(GREY)
    stack = np.moveaxis(DEEP, 2, 0)
    tifffile.imwrite(tmp_path / "2.tif", stack, imagej=True, truncate=True, byteorder=">")
    np.testing.assert_array_equal([frame.pixels for frame in read(tmp_path)], [GREY, *stack])


def test_a_file_that_states_its_depth(tmp_path):
    levels = DEEP[..., 0] >> 6
    tifffile.imwrite(tmp_path / "1.tif", levels, bitspersample=10)
    (tmp_path / "2.pgm").write_bytes(b"P5\n# 8 bits?\n60 40\n1023\n" + levels.byteswap().tobytes())
    cv2.imwrite(str(tmp_path / "3.png"), levels)
    frames = read(tmp_path)
    assert [frame.white_level for frame in frames] == [1023, 1023, None]
    np.testing.assert_array_equal([frame.pixels for frame in frames], [levels] * 3)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_in_every_format(tmp_path, suffix, orientation):
    image = Image.fromarray(RGB)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / f"a{suffix}", exif=image.getexif(), lossless=True)
    np.testing.assert_array_equal(read(tmp_path)[0].pixels, ImageOps.exif_transpose(image))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_colour_profile_is_applied(tmp_path, suffix):
    wide, srgb = imagecodecs.cms_profile("adobergb"), imagecodecs.cms_profile("srgb")
    colours = RGB // 2 + 64
    stored = imagecodecs.cms_transform(colours, srgb, wide, colorspace="rgb", outcolorspace="rgb")
    Image.fromarray(stored).save(tmp_path / f"a{suffix}", icc_profile=wide)
    assert cv2.absdiff(stored, colours).max() > 15
    assert cv2.absdiff(read(tmp_path)[0].pixels, colours).max() <= 3


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mjpeg"), ("a.mp4", "libx264")])
def test_a_videos_frames_in_any_order(tmp_path, name, codec):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, width=64, height=48, gop_size=10)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for index in range(40):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 6 * index, np.uint8), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    stored = list(list_frames([tmp_path]))
    assert len(stored) == 40
    for index in np.random.default_rng(0).permutation(40):
        assert stored[index].read(0).pixels.mean() == pytest.approx(6 * index, abs=2.9)


def test_a_format_that_is_not_read_is_named(tmp_path):
    (tmp_path / "phone.HEIC").write_bytes(b"ftypheic")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    assert [bool(frame.problem) for frame in read(tmp_path)] == [True, True]
    assert "HEIC" in read(tmp_path)[1].problem


def test_ome_states_its_bits_and_channels_are_no_frames(tmp_path):
    tifffile.imwrite(tmp_path / "1.tif", DEEP >> 2, ome=True, metadata={"SignificantBits": 14})
    tifffile.imwrite(
        tmp_path / "2.tif", np.moveaxis(RGB, 2, 0), imagej=True, metadata={"mode": "composite"}
    )
    deep, *channels = read(tmp_path)
    assert deep.white_level == 16383
    assert all("3 separate channels" in frame.problem for frame in channels)


def test_a_pnm_of_few_levels_is_scaled(tmp_path):
    (tmp_path / "1.pgm").write_bytes(b"P5 2 1 100 " + bytes([40, 100]))
    (tmp_path / "2.pgm").write_bytes(b"P2 2 1 100 40 100 ")
    assert [frame.pixels.tolist() for frame in read(tmp_path)] == [[[102, 255]]] * 2
