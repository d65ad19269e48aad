"""Read the frames of a video."""

import os
import threading
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from inspector_drivers.pictures import Picture, UnreadableError, check_size

_NEAR = 64  # Frames: so many are decoded sooner than the file is opened again.


def _stream(container: InputContainer) -> VideoStream:
    if not container.streams.video:
        raise UnreadableError("it has no video")
    stream = container.streams.video[0]
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_count = 1  # Threads do not survive a fork.
    return stream


def list_frames(path: Path) -> list[tuple[int, int]]:
    """Return each frame's index, and that of the last from which it can be decoded."""
    with av.open(path) as container:
        stream = _stream(container)
        packets = [
            (each.pts or 0, each.is_keyframe, each.is_discard)
            for each in container.demux(stream)
            if each.size
        ]
    shown = sum(not is_discarded for *_, is_discarded in packets)
    # A key frame is a fresh start only if nothing after it is shown before it.
    earliest = list(accumulate((time for time, *_ in reversed(packets)), min))[::-1]
    starts = (
        index * (is_key and time <= earliest[index] and shown == len(packets))
        for index, (time, is_key, _) in enumerate(packets)
    )
    return list(islice(enumerate(accumulate(starts, max)), shown)) or [(0, 0)]


def _decoded(path: Path, start: int) -> Iterator[VideoFrame]:
    with av.open(path) as container:
        packets: Iterator[Packet[VideoStream]] = container.demux(_stream(container))
        for _ in islice(filter(lambda each: each.size, packets), start):
            pass
        for packet in packets:
            yield from packet.decode()


class _Reader(threading.local):
    """Keeps its place, since most frames are coded by those before them."""

    def __init__(self) -> None:
        self._source: object = None
        self._frames: Iterator[VideoFrame] = iter(())
        self._next = 0

    def frame(self, path: Path, index: int, start: int) -> VideoFrame:
        source = (os.getpid(), path, path.stat().st_mtime_ns)  # A fork shares the file's offset.
        if source != self._source or not start - _NEAR <= self._next <= index:
            self._frames, self._next = _decoded(path, start), start
        self._source = None  # Until this frame is known to be sound.
        for frame in self._frames:
            self._next += 1
            if self._next > index:
                self._source = source
                return frame
        raise UnreadableError("the video is cut short")


_reader = _Reader()


def read(path: Path, index: int, start: int) -> Picture:
    frame = _reader.frame(path, index, start)
    if frame.is_corrupt:
        raise UnreadableError("the frame is damaged")
    bits = frame.format.components[0].bits  # Fewer than 16 are scaled up.
    grey, colour = ("gray16le", "rgb48le") if bits > 8 else ("gray", "rgb24")
    pixels = frame.to_ndarray(format=grey if frame.format.name.startswith("gray") else colour)
    turned = np.rot90(pixels, round(frame.rotation / 90))
    return Picture(np.array(turned, order="C"), 65535 if 8 < bits < 16 else None)
