"""Lossless recordings: MCAP, with one chunk for each trigger.

A chunk stands alone, so a file that was never finished reads up to its last whole one, and any
process can read any frame from its offset.
"""

import io
import json
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import mcap.writer
import numpy as np
import zstandard
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from google.protobuf import descriptor_pb2, timestamp_pb2
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Chunk, Metadata

from inspector_drivers.frames import MAX_PIXELS, Frame
from inspector_drivers.images import UnreadableError

SUFFIX = ".mcap"
FORMAT_VERSION = 1
_METADATA = "inline-inspector"
_TRIGGER, _IMAGE, _DECISION, _SUMMARY = range(1, 5)  # Channels, in the order of registering.
_ENCODINGS = {
    "mono8": ("u1", 1),
    "mono16": ("<u2", 1),
    "rgb8": ("u1", 3),
    "rgb16": ("<u2", 3),
    "rgba8": ("u1", 4),
    "rgba16": ("<u2", 4),
}
_TRIGGER_FIELDS = (
    "number",
    "captured_ns",
    "exposed_s",
    "part",
    "white_level",
    "problem",
    "skipped",
)
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<HIQQ")
_MAX_CHUNK, _MAX_METADATA = 8 * MAX_PIXELS + (1 << 24), 1 << 22

# The writer has no setting for this. Level 1 packs noisy frames as well as 3, three times as fast.
mcap.writer.zstandard = SimpleNamespace(compress=partial(zstandard.compress, level=1))  # type: ignore[attr-defined, assignment]


def trigger_of(frame: Frame) -> dict[str, Any]:
    """Return all of a frame but its pixels and source, as plain values."""
    return {name: getattr(frame, name) for name in _TRIGGER_FIELDS} | {"recorded": frame.recorded}


class Recorder:
    """Writes one new file. After an OSError, `abandon` it: writing on would corrupt its middle."""

    def __init__(self, path: Path, about: Mapping[str, Any]) -> None:
        self.path, self._file = path, path.open("xb")
        self._writer = writer = mcap.writer.Writer(self._file, chunk_size=_MAX_CHUNK)
        writer.start()
        described = {"format_version": FORMAT_VERSION, **about}
        writer.add_metadata(_METADATA, {key: json.dumps(value) for key, value in described.items()})
        files = descriptor_pb2.FileDescriptorSet()
        for each in (timestamp_pb2.DESCRIPTOR, RawImage.DESCRIPTOR.file):
            each.CopyToProto(files.file.add())
        image = writer.register_schema("foxglove.RawImage", "protobuf", files.SerializeToString())
        plain = writer.register_schema("object", "jsonschema", b'{"type": "object"}')
        for topic in ("/trigger", "/image", "/decision", "/summary"):
            writer.register_channel(
                topic, *(("protobuf", image) if topic == "/image" else ("json", plain))
            )

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, frame: Frame, decision: bytes = b"", summary: bytes = b"") -> None:
        messages = {
            _TRIGGER: json.dumps(trigger_of(frame)).encode(),
            _DECISION: decision,
            _SUMMARY: summary,
        }
        if frame.pixels is not None:
            messages[_IMAGE] = _image_message(frame)
        for channel, data in messages.items():
            if data:
                self._writer.add_message(
                    channel, frame.captured_ns, data, frame.captured_ns, frame.number % 2**32
                )
        self._writer.flush()  # type: ignore[no-untyped-call]

    def sync(self) -> None:
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        self.sync()
        self._file.close()

    def abandon(self) -> None:
        self._file.raw.close()


def _image_message(frame: Frame) -> bytes:
    pixels = frame.pixels
    assert pixels is not None
    layout = ("u1" if pixels.itemsize == 1 else "<u2", pixels[0, 0].size)
    image = RawImage(
        frame_id="camera",
        width=pixels.shape[1],
        height=pixels.shape[0],
        encoding=next(name for name, each in _ENCODINGS.items() if each == layout),
        step=pixels[0].nbytes,
        data=pixels.astype(layout[0], copy=False).tobytes(),
    )
    image.timestamp.FromNanoseconds(frame.captured_ns)
    return bytes(image.SerializeToString())


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except UnreadableError:
        raise
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
    except Exception as error:  # MCAP, zstd, protobuf and JSON each have their own kinds.
        raise UnreadableError(
            f"the recording is damaged: {error or type(error).__name__}"
        ) from error


def _records(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Yield each whole record's opcode and length, with the file at the start of its content."""
    if file.read(8) != mcap.writer.MCAP0_MAGIC:
        raise UnreadableError("it is not a recording")
    size = os.fstat(file.fileno()).st_size
    while len(head := file.read(_RECORD.size)) == _RECORD.size:
        opcode, length = _RECORD.unpack(head)
        end = file.tell() + length
        if opcode == Opcode.DATA_END or not any(head):  # A power cut can leave zeros.
            return
        if end > size or not Opcode.HEADER <= opcode <= Opcode.DATA_END:
            file.seek(-8, os.SEEK_END)
            if end > size and file.read() != mcap.writer.MCAP0_MAGIC:
                return  # It was being written.
            raise UnreadableError(f"the recording is damaged at byte {end - length}")
        yield opcode, length
        file.seek(end)


def _about(file: BinaryIO, records: Iterator[tuple[int, int]]) -> dict[str, Any]:
    for opcode, length in records:
        if opcode == Opcode.METADATA and length < _MAX_METADATA:
            metadata = Metadata.read(ReadDataStream(io.BytesIO(file.read(length))))
            if metadata.name == _METADATA:
                about = {key: json.loads(value) for key, value in metadata.metadata.items()}
                if about["format_version"] > FORMAT_VERSION:
                    raise UnreadableError(
                        "the recording is of a later format; upgrade inline-inspector"
                    )
                return about
        if opcode != Opcode.HEADER:
            break
    raise UnreadableError("it is not a recording of inline-inspector, or its start is damaged")


def read_about(path: Path) -> dict[str, Any]:
    """Return what was noted at the start: labels, settings and the model's id."""
    with _reading(path) as file:
        return _about(file, _records(file))


def list_chunks(path: Path) -> Iterator[tuple[int, int]]:
    """Yield the offset and the time of each trigger, reading only the records' heads."""
    with _reading(path) as file:
        records = _records(file)
        _about(file, records)
        for opcode, _ in records:
            if opcode == Opcode.CHUNK:
                yield file.tell() - _RECORD.size, int.from_bytes(file.read(8), "little")


def _messages(file: BinaryIO) -> dict[int, memoryview]:
    _, length = _RECORD.unpack(file.read(_RECORD.size))
    if length > _MAX_CHUNK:
        raise ValueError("a frame is past the limit of size")
    chunk = Chunk.read(ReadDataStream(io.BytesIO(file.read(length))))
    if not 0 <= zstandard.frame_content_size(chunk.data) == chunk.uncompressed_size <= _MAX_CHUNK:
        raise ValueError("a frame's size is wrong")
    content = memoryview(zstandard.decompress(chunk.data))
    if zlib.crc32(content) != chunk.uncompressed_crc:
        raise ValueError("a frame does not match its checksum")
    messages = {}
    while content:
        opcode, length = _RECORD.unpack_from(content)
        record, content = content[_RECORD.size :][:length], content[_RECORD.size + length :]
        if opcode == Opcode.MESSAGE:
            messages[_MESSAGE.unpack_from(record)[0]] = record[_MESSAGE.size :]
    return messages


def read_frame(path: Path, offset: int, source: str) -> Frame:
    """Return the frame at an offset. Its `recorded` holds the line's notes and its `decision`."""
    with _reading(path) as file:
        file.seek(offset)
        messages, pixels = _messages(file), None
        if _IMAGE in messages:
            image = RawImage.FromString(messages[_IMAGE])
            kind, channels = _ENCODINGS[image.encoding]
            shape = (image.height, image.width, channels)[: 2 + (channels > 1)]
            pixels = np.frombuffer(bytearray(image.data), kind).reshape(shape)
        trigger = json.loads(bytes(messages[_TRIGGER]))
        noted = (trigger["recorded"] or {}) | {
            "decision": json.loads(bytes(messages.get(_DECISION, b"null")))
        }
        return Frame(
            source=source, pixels=pixels, recorded=noted, **{k: trigger[k] for k in _TRIGGER_FIELDS}
        )
