"""Lossless recordings: MCAP, with one chunk for each trigger.

A chunk stands alone, so a file that was never finished reads up to its last whole one, and any
process can read any frame from its offset.
"""

import io
import json
import os
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import zstandard
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from google.protobuf import descriptor_pb2, timestamp_pb2
from mcap import records
from mcap.data_stream import ReadDataStream, RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from numpy.typing import NDArray

from inspector_drivers.frames import MAX_PIXELS, Frame
from inspector_drivers.pictures import UnreadableError

SUFFIX = ".mcap"
FORMAT_VERSION = 2
_METADATA = "inline-inspector"
_ZSTD_LEVEL = 1  # Packs noisy frames as well as the default, 3, and much faster.

# The channels' ids, by which stored recordings are read.
_TRIGGER = 1
_IMAGE = 2
_DECISION = 3
_SUMMARY = 4

_ENCODINGS = {
    "mono8": ("u1", 1),
    "mono16": ("<u2", 1),
    "rgb8": ("u1", 3),
    "rgba8": ("u1", 4),
}
_OF_FORMAT_1 = {"rgb16": ("<u2", 3), "rgba16": ("<u2", 4)}
_TRIGGER_FIELDS = (
    "number",
    "captured_ns",
    "exposed_s",
    "part",
    "white_level",
    "problem",
    "skipped",
)
_RECORD_HEAD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<HIQQ")
_MAX_CHUNK = 8 * MAX_PIXELS + (1 << 24)
_MAX_METADATA = 1 << 22


def trigger_of(frame: Frame) -> dict[str, Any]:
    """Return all of a frame but its pixels and source, as plain values."""
    return {name: getattr(frame, name) for name in _TRIGGER_FIELDS} | {"recorded": frame.recorded}


def _serialise(contents: Iterable[records.McapRecord]) -> bytes:
    builder = RecordBuilder()
    for record in contents:
        record.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]


class _ChunkWriter:
    """Lays mcap's records out as an indexed file, since its own Writer cannot set zstd's level."""

    def __init__(
        self,
        file: BinaryIO,
        metadata: records.Metadata,
        schemas: Sequence[records.Schema],
        channels: Sequence[records.Channel],
    ) -> None:
        self._file = file
        self._schemas = schemas
        self._channels = channels
        self._compressor = zstandard.ZstdCompressor(_ZSTD_LEVEL)
        self._chunks: list[records.ChunkIndex] = []
        self._message_counts: Counter[int] = Counter()
        file.write(MCAP0_MAGIC)
        self._append(records.Header(profile="", library="inline-inspector"))
        self._metadata = records.MetadataIndex(*self._append(metadata), metadata.name)
        self._append(*schemas, *channels)

    def _append(self, *contents: records.McapRecord) -> tuple[int, int]:
        """Return the offset and the length of what was written."""
        offset = self._file.tell()
        return offset, self._file.write(_serialise(contents))

    def add_chunk(self, messages: Mapping[int, bytes], time_ns: int, sequence: int) -> None:
        """Write one message for each of these channels, and the indexes that follow a chunk."""
        builder = RecordBuilder()
        indexes = []
        for channel, data in messages.items():
            indexes.append(records.MessageIndex(channel, [(time_ns, builder.count)]))
            records.Message(channel, time_ns, data, time_ns, sequence).write(builder)
        content = builder.end()  # type: ignore[no-untyped-call]
        chunk = records.Chunk(
            compression="zstd",
            data=self._compressor.compress(content),
            message_start_time=time_ns,
            message_end_time=time_ns,
            uncompressed_crc=zlib.crc32(content),
            uncompressed_size=len(content),
        )
        offset, length = self._append(chunk)
        index_offsets = {index.channel_id: self._append(index)[0] for index in indexes}
        self._chunks.append(
            records.ChunkIndex(
                chunk_start_offset=offset,
                chunk_length=length,
                compression=chunk.compression,
                compressed_size=len(chunk.data),
                uncompressed_size=chunk.uncompressed_size,
                message_start_time=time_ns,
                message_end_time=time_ns,
                message_index_offsets=index_offsets,
                message_index_length=self._file.tell() - offset - length,
            )
        )
        self._message_counts.update(messages.keys())

    def finish(self) -> None:
        """Write the summary, by which other readers seek."""
        self._append(records.DataEnd(data_section_crc=0))
        times = [chunk.message_start_time for chunk in self._chunks]
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._message_counts,
            chunk_count=len(self._chunks),
            message_count=self._message_counts.total(),
            message_start_time=min(times, default=0),
            message_end_time=max(times, default=0),
            metadata_count=1,
            schema_count=len(self._schemas),
        )
        footer = records.Footer(self._file.tell(), summary_offset_start=0, summary_crc=0)
        summary = _serialise(
            [*self._schemas, *self._channels, statistics, *self._chunks, self._metadata, footer]
        )
        checked = summary[:-4]  # All but the footer's last field, which is the checksum.
        self._file.write(checked + struct.pack("<I", zlib.crc32(checked)) + MCAP0_MAGIC)


def _schemas_and_channels() -> tuple[list[records.Schema], list[records.Channel]]:
    files = descriptor_pb2.FileDescriptorSet()
    for descriptor in (timestamp_pb2.DESCRIPTOR, RawImage.DESCRIPTOR.file):
        descriptor.CopyToProto(files.file.add())
    image = records.Schema(1, files.SerializeToString(), "protobuf", "foxglove.RawImage")
    plain = records.Schema(2, b'{"type": "object"}', "jsonschema", "object")
    channels = [
        records.Channel(_TRIGGER, "/trigger", "json", {}, plain.id),
        records.Channel(_IMAGE, "/image", "protobuf", {}, image.id),
        records.Channel(_DECISION, "/decision", "json", {}, plain.id),
        records.Channel(_SUMMARY, "/summary", "json", {}, plain.id),
    ]
    return [image, plain], channels


class Recorder:
    """Writes one new file. After an OSError, `abandon` it: writing on would corrupt its middle."""

    def __init__(self, path: Path, about: Mapping[str, Any]) -> None:
        described = {"format_version": FORMAT_VERSION, **about}
        metadata = records.Metadata(
            _METADATA, {key: json.dumps(value) for key, value in described.items()}
        )
        self.path = path
        self._file = path.open("xb")
        self._writer = _ChunkWriter(self._file, metadata, *_schemas_and_channels())

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, frame: Frame, decision: bytes = b"", summary: bytes = b"") -> None:
        pixels, trigger = frame.pixels, trigger_of(frame)
        if pixels is not None and pixels.itemsize == 2 and pixels.ndim == 3:
            # Foxglove has no colour of 16 bits, so its planes lie one under another.
            trigger["planes"] = pixels.shape[2]
            pixels = np.concatenate(np.moveaxis(pixels, 2, 0))
        messages = {_TRIGGER: json.dumps(trigger).encode()}
        if decision:
            messages[_DECISION] = decision
        if summary:
            messages[_SUMMARY] = summary
        if pixels is not None:
            messages[_IMAGE] = _image_message(pixels, frame.captured_ns)
        self._writer.add_chunk(messages, frame.captured_ns, frame.number % 2**32)
        self._file.flush()

    def sync(self) -> None:
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        self._writer.finish()
        self._file.flush()
        self.sync()
        self._file.close()

    def abandon(self) -> None:
        self._file.raw.close()


def _image_message(pixels: NDArray[Any], captured_ns: int) -> bytes:
    layout = ("u1" if pixels.itemsize == 1 else "<u2", pixels[0, 0].size)
    image = RawImage(
        frame_id="camera",
        width=pixels.shape[1],
        height=pixels.shape[0],
        encoding=next(name for name, each in _ENCODINGS.items() if each == layout),
        step=pixels[0].nbytes,
        data=pixels.astype(layout[0], copy=False).tobytes(),
    )
    image.timestamp.FromNanoseconds(captured_ns)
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
    if file.read(8) != MCAP0_MAGIC:
        raise UnreadableError("it is not a recording")
    size = os.fstat(file.fileno()).st_size
    while len(head := file.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
        opcode, length = _RECORD_HEAD.unpack(head)
        end = file.tell() + length
        if opcode == Opcode.DATA_END or not any(head):  # A power cut can leave zeros.
            return
        if end > size or not Opcode.HEADER <= opcode <= Opcode.DATA_END:
            file.seek(-8, os.SEEK_END)
            if end > size and file.read() != MCAP0_MAGIC:
                return  # It was being written.
            raise UnreadableError(f"the recording is damaged at byte {end - length}")
        yield opcode, length
        file.seek(end)


def _about(file: BinaryIO, heads: Iterator[tuple[int, int]]) -> dict[str, Any]:
    for opcode, length in heads:
        if opcode == Opcode.METADATA and length < _MAX_METADATA:
            metadata = records.Metadata.read(ReadDataStream(io.BytesIO(file.read(length))))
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
        heads = _records(file)
        _about(file, heads)
        for opcode, _ in heads:
            if opcode == Opcode.CHUNK:
                yield file.tell() - _RECORD_HEAD.size, int.from_bytes(file.read(8), "little")


def _messages(file: BinaryIO) -> dict[int, memoryview]:
    _, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
    if length > _MAX_CHUNK:
        raise ValueError("a frame is past the limit of size")
    chunk = records.Chunk.read(ReadDataStream(io.BytesIO(file.read(length))))
    if not 0 <= zstandard.frame_content_size(chunk.data) == chunk.uncompressed_size <= _MAX_CHUNK:
        raise ValueError("a frame's size is wrong")
    content = memoryview(zstandard.decompress(chunk.data))
    if zlib.crc32(content) != chunk.uncompressed_crc:
        raise ValueError("a frame does not match its checksum")
    messages = {}
    while content:
        opcode, length = _RECORD_HEAD.unpack_from(content)
        record = content[_RECORD_HEAD.size :][:length]
        content = content[_RECORD_HEAD.size + length :]
        if opcode == Opcode.MESSAGE:
            messages[_MESSAGE_HEAD.unpack_from(record)[0]] = record[_MESSAGE_HEAD.size :]
    return messages


def _pixels(message: memoryview) -> NDArray[Any]:
    image = RawImage.FromString(message)
    dtype, channels = (_ENCODINGS | _OF_FORMAT_1)[image.encoding]
    pixels = np.frombuffer(bytearray(image.data), dtype)
    if channels == 1:
        return pixels.reshape(image.height, image.width)
    return pixels.reshape(image.height, image.width, channels)


def read_frame(path: Path, offset: int, source: str) -> Frame:
    """Return the frame at an offset. Its `recorded` holds the line's notes and its `decision`."""
    with _reading(path) as file:
        file.seek(offset)
        messages = _messages(file)
        pixels = _pixels(messages[_IMAGE]) if _IMAGE in messages else None
        trigger = json.loads(bytes(messages[_TRIGGER]))
        if pixels is not None and "planes" in trigger:
            pixels = np.dstack(np.split(pixels, trigger["planes"]))
        decision = json.loads(bytes(messages.get(_DECISION, b"null")))
        recorded = (trigger["recorded"] or {}) | {"decision": decision}
        fields = {name: trigger[name] for name in _TRIGGER_FIELDS}
        return Frame(source=source, pixels=pixels, recorded=recorded, **fields)
