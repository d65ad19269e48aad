"""Find and read image files."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from inspector_drivers.frames import MAX_PIXELS

_JPEG = {".jpg", ".jpeg", ".jpe", ".jfif"}
_TIFF = {".tif", ".tiff"}
SUFFIXES = {".png", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".webp", ".jp2", *_JPEG, *_TIFF}
OVERLAY_SUFFIX = ".overlay.png"
"""Of the pictures that `--overlay` writes, which are no frames of the folder that they lie in."""


class UnreadableError(Exception):
    """A file is missing, damaged or of the wrong kind."""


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


def count_pages(path: Path) -> int:
    """Return the number of pages of a TIFF, with the first damaged one; 1 for any other file."""
    if path.suffix.lower() not in _TIFF:
        return 1
    pages = 0
    try:
        with Image.open(path) as stack:
            while True:
                pages += 1
                stack.seek(pages)
    except EOFError:
        return pages
    except Exception:  # Reading that page will name the cause.
        return pages + 1


def read_page(path: Path, page: int = 0) -> NDArray[Any]:
    """Return one page as grey, RGB or RGBA, at the depth it was stored in."""
    try:
        content = np.memmap(path, np.uint8, "r") if page else np.fromfile(path, np.uint8)
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
    if not content.size:
        raise UnreadableError("the file is empty")
    # Only IMREAD_UNCHANGED keeps alpha, and only the other flags turn a phone's JPEG upright.
    flags = cv2.IMREAD_ANYCOLOR if path.suffix.lower() in _JPEG else cv2.IMREAD_UNCHANGED
    try:
        _, images = cv2.imdecodemulti(content, flags, None, (page, page + 1))
    except cv2.error as error:
        too_large = "CV_IO_MAX_IMAGE" in str(error)
        cause = f"it is past the limit of {MAX_PIXELS:,} pixels" if too_large else error.err
        raise UnreadableError(cause) from error
    if not images:
        raise UnreadableError("it is not an image, or is cut short")
    image: NDArray[Any] = images[0]
    if image.ndim == 3 and image.dtype.char in "BH":
        conversion = cv2.COLOR_BGR2RGB if image.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        return cv2.cvtColor(image, conversion)
    return image


def encode(image: NDArray[Any], suffix: str, *options: int) -> bytes:
    """Return a grey or RGB image as the bytes of a file."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored, options)[1].tobytes()
