"""Find and read image files."""

import io
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from inspector_drivers.pictures import Picture, UnreadableError, check_size, in_srgb, upright

TIFF = {".tif", ".tiff"}
VIDEO = {".avi", ".mp4", ".m4v", ".mov", ".mkv"}
UNREAD = {
    ".heic",
    ".heif",
    ".avif",
    ".jxl",
    ".gif",
    ".psd",
    ".exr",
    ".hdr",
    ".tga",
    ".ser",
    ".fits",
}
UNREAD |= {".raw", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".czi", ".nd2"}
SUFFIXES = {".png", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".webp", ".jp2", *TIFF, *VIDEO, *UNREAD}
SUFFIXES |= {".jpg", ".jpeg", ".jpe", ".jfif"}
OVERLAY_SUFFIX = ".overlay.png"
"""Of the pictures that `--overlay` writes, which are no frames of the folder that they lie in."""
_NO_IMAGE = "it is not an image, or is cut short"
_METADATA, _SBIT_WITHIN = 1 << 16, 256  # Bytes.

Image.MAX_IMAGE_PIXELS = None  # Ours is the limit.


def natural_key(name: str) -> list[Any]:
    """Order frame2 before frame10."""
    parts = re.split(r"(\d{1,40})", name.casefold())
    return [[int(part) if index % 2 else part for index, part in enumerate(parts)], name]


def is_hidden(name: str) -> bool:
    """Say whether an operating system or a file server left this for itself."""
    return name.startswith((".", "@eaDir", "__MACOSX", "$RECYCLE.BIN", "~$"))


def find_files(
    folder: Path, suffixes: Collection[str], _above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Yield the files of these kinds at any depth, in natural order."""
    real = folder.resolve()
    if real in _above:  # A link that leads back up.
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: natural_key(entry.name))
    for entry in entries:
        if is_hidden(entry.name) or entry.name.endswith(OVERLAY_SUFFIX):
            continue
        path = folder / entry.name
        if entry.is_dir():
            yield from find_files(path, suffixes, _above | {real})
        elif path.suffix.lower() in suffixes:
            yield path


@contextmanager
def naming_faults() -> Iterator[None]:
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:  # Each library has kinds of its own.
        cause = getattr(error, "strerror", None) or getattr(error, "err", None) or error
        raise UnreadableError(str(cause) or "it is damaged") from error


def read_picture(path: Path) -> Picture:
    """Return an image file's picture; of a stack, the first."""
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise UnreadableError(f"{suffix[1:].upper()} files are not read; save it as PNG or TIFF")
    with naming_faults():
        with path.open("rb") as file:
            start = file.read(2)
        if not start:
            raise UnreadableError("the file is empty")
        if start in (b"II", b"MM"):
            from inspector_drivers import tiffs  # Slow to import.

            return tiffs.read(path)
        return _decoded(path.read_bytes())


def _profile_of(described: Image.Image) -> bytes | None:
    """Cameras mark Adobe RGB in Exif alone."""
    profile: bytes | None = described.info.get("icc_profile")
    if profile or b"R03\0" not in described.info.get("exif", b""):
        return profile
    import imagecodecs  # Slow to import.

    is_adobe = described.getexif().get_ifd(ExifTags.IFD.Interop).get(1) == "R03"
    return imagecodecs.cms_profile("adobergb") if is_adobe else None


def _decoded(content: bytes) -> Picture:
    """OpenCV decodes fastest, and Pillow reads what the file says of its pixels."""
    try:
        described = Image.open(io.BytesIO(content))
    except UnidentifiedImageError as error:
        raise UnreadableError(_NO_IMAGE) from error
    check_size(*described.size)
    if described.format != "MPO" and getattr(described, "is_animated", False):
        raise UnreadableError("it is an animation; save it as a TIFF stack or a video")
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise UnreadableError(_NO_IMAGE)
    if pixels.ndim == 3 and pixels.dtype.char in "BH":
        conversion = cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        pixels = cv2.cvtColor(pixels, conversion)
    # Pillow decodes a whole PNG in search of Exif that is not before its pixels.
    if described.format != "PNG" or b"eXIf" in content[:_METADATA] + content[-_METADATA:]:
        pixels = upright(pixels, described.getexif().get(ExifTags.Base.Orientation, 1))
    white_level = None
    if described.format == "PPM" and described.mode not in ("1", "F"):
        most = int(re.sub(rb"#.*", b"", content[:_METADATA]).split()[3])
        white_level = most if most > 255 else None
        is_raw = content[1:2] in b"56"  # OpenCV scales only the levels that are written as text.
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / most) if most < 255 and is_raw else pixels
    elif pixels.itemsize == 2 and described.format == "PNG" and b"sBIT" in content[:_SBIT_WITHIN]:
        white_level = 65535  # Fewer bits are stored scaled up.
    return in_srgb(Picture(pixels, white_level), _profile_of(described))


def encode(image: NDArray[Any], suffix: str, *options: int) -> bytes:
    """Return a grey or RGB image as the bytes of a file."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored, options)[1].tobytes()
