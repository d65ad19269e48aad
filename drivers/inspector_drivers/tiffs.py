"""Read TIFF, in any layout and compression."""

import logging
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from inspector_drivers.pictures import Picture, UnreadableError, check_size, in_srgb, upright

_IN_RGB = (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_IN_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
# As OME and ImageJ describe a stack. Some writers call any plain stack's frames channels.
_CHANNELS = re.compile(r'SizeC="([2-4])"|channels=([2-9])\n(?s:.*)(?:=composite|frames=|slices=)')
_SIGNIFICANT_BITS = re.compile(r'SignificantBits="(1[0-4])"')
_NO_FRAME = tifffile.FILETYPE.REDUCEDIMAGE | tifffile.FILETYPE.MASK

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # The errors name each fault.


def list_pages(path: Path) -> list[tuple[int, int]]:
    """Return each frame's directory and its place there, with the first that is damaged."""
    pages: list[tuple[int, int]] = []
    try:
        with tifffile.TiffFile(path) as file:
            for page in file.pages:
                if not page.aspage().subfiletype & _NO_FRAME:
                    pages.append((page.offset, 0))
            if len(pages) == 1 and file.series[0].is_truncated:
                count = file.series[0].size // file.pages.first.size
                return [(pages[0][0], place) for place in range(count)]
            file.filehandle.seek(file.pages.next_page_offset or 0)
            following = file.filehandle.read(file.tiff.offsetsize)
            if any(following):  # It was cut short.
                pages.append((file.filehandle.size, 0))
    except Exception:  # Reading that page will name the cause.
        pages.append((path.stat().st_size if pages else 0, 0))
    return pages or [(0, 0)]


def read(path: Path, offset: int = 0, place: int = 0) -> Picture:
    """An offset of 0 is the first frame's. ImageJ keeps a whole stack under one."""
    with tifffile.TiffFile(path) as file:
        described = file.pages.first.description
        if (channels := _CHANNELS.search(described)) and file.pages.first.samplesperpixel == 1:
            raise UnreadableError(
                f"it has {channels[1] or channels[2]} separate channels; save one, or RGB"
            )
        if offset:
            file.filehandle.seek(offset)
            page = tifffile.TiffPage(file, index=0)
        else:
            pages = (each.aspage() for each in file.pages)
            page = next(
                (each for each in pages if not each.subfiletype & _NO_FRAME), file.pages.first
            )
        check_size(page.imagewidth, page.imagelength * page.imagedepth)
        if place:
            file.filehandle.seek(page.dataoffsets[0] + place * page.nbytes)
            assert page.dtype
            stored = file.filehandle.read_array(file.byteorder + page.dtype.char, page.size)
        else:
            stored = page.asarray(maxworkers=1)
        pixels = stored.reshape(page.shape)
        picture = _as_shown(page, np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels)
        if (bits := _SIGNIFICANT_BITS.search(described)) and picture.pixels.itemsize == 2:
            picture = picture._replace(white_level=(1 << int(bits[1])) - 1)
        turned = upright(picture.pixels, page.tags.valueof("Orientation", 1))
        return in_srgb(Picture(turned, picture.white_level), page.iccprofile)


def _as_shown(page: tifffile.TiffPage, pixels: NDArray[Any]) -> Picture:
    is_decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression in (6, 7)  # By JPEG.
    if page.photometric not in (*_IN_RGB, *_IN_GREY) and not is_decoded:
        kind = PHOTOMETRIC(page.photometric).name.replace("SEPARATED", "CMYK")
        raise UnreadableError(f"its colours are {kind}; save it as RGB or grey")
    if page.photometric == PHOTOMETRIC.PALETTE:
        assert page.colormap is not None
        return Picture((page.colormap >> 8).astype(np.uint8).T[pixels])
    if pixels.dtype.kind not in "bu":
        return Picture(pixels)
    top = (1 << int(np.max(page.bitspersample))) - 1
    if pixels.itemsize == 1 and top < 255:
        pixels, top = pixels.astype(np.uint8) * np.uint8(255 // top), 255
    colours = 1 if page.photometric in _IN_GREY else 3
    has_alpha = bool(page.extrasamples) and page.extrasamples[0] in _ALPHA
    if colours == 1 and pixels.ndim == 3 and pixels.shape[2] > 1 + has_alpha:
        raise UnreadableError(f"it has {pixels.shape[2]} grey channels; save one, or RGB")
    pixels = np.atleast_3d(pixels)[..., : colours + has_alpha]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = top - pixels[..., 0]
    if colours == 1:
        pixels = pixels[..., [0, 0, 0, 1]] if has_alpha else pixels[..., 0]
    if has_alpha and page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA and pixels.itemsize == 1:
        pixels = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_mRGBA2RGBA)
    stated = int(np.max(page.tags.valueof("MaxSampleValue", top)))
    top = stated if stated in (1023, 4095, 16383) else top
    return Picture(pixels, top if 255 < top < 65535 else None)
