import io
import json
import struct
import zlib

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap import records
from mcap.opcode import Opcode
from mcap.reader import NonSeekingReader, make_reader
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from inspector_drivers import recording
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import list_frames
from tests.damage import damaged, memory_cap

RNG = np.random.default_rng(0)
PIXELS = [
    RNG.integers(0, 256, (9, 13), np.uint8),
    RNG.integers(0, 4096, (9, 13), np.uint16),
    None,
    RNG.integers(0, 256, (5, 7, 3), np.uint8),
    RNG.integers(0, 65536, (5, 7, 4), np.uint16),
]


@pytest.fixture
def path(tmp_path):
    recorder = recording.Recorder(tmp_path / "a.mcap", {"labels": {"label": "0.30"}})
    for number, pixels in enumerate(PIXELS):
        recorder.write(
            Frame(2 * number, 10**18 + number, "", pixels, 4095, f"part {number}"),
            b'{"status": "ok"}',
        )
    recorder.close()
    return recorder.path


def read(path):
    return [stored.read(-1) for stored in list_frames([path])]


def is_true_to(frame):
    expected = PIXELS[frame.number // 2]
    return frame.part == f"part {frame.number // 2}" and np.array_equal(frame.pixels, expected)


def test_it_is_lossless(path):
    frames = read(path)
    assert [(frame.number, frame.captured_ns - 10**18, frame.white_level) for frame in frames] == [
        (2 * n, n, 4095) for n in range(5)
    ]
    assert all(map(is_true_to, frames))
    assert frames[0].recorded["decision"] == {"status": "ok"}
    assert recording.read_about(path) == {"format_version": 2, "labels": {"label": "0.30"}}


def test_another_reader_decodes_it_from_its_own_schema(path):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        schema, _, message = next(reader.iter_messages("/image"))
        assert [json.loads(m.data)["number"] for _, _, m in reader.iter_messages("/trigger")] == [
            0,
            2,
            4,
            6,
            8,
        ]
    pool = descriptor_pool.DescriptorPool()
    for each in descriptor_pb2.FileDescriptorSet.FromString(schema.data).file:
        pool.Add(each)
    image = message_factory.GetMessageClass(
        pool.FindMessageTypeByName("foxglove.RawImage")
    ).FromString(message.data)
    assert (image.encoding, image.width, image.step, image.data) == (
        "mono8",
        13,
        13,
        PIXELS[0].tobytes(),
    )


def test_another_reader_finds_the_same_messages_with_and_without_the_index(path):
    content = path.read_bytes()
    indexed = make_reader(io.BytesIO(content), validate_crcs=True)
    streamed = NonSeekingReader(io.BytesIO(content), validate_crcs=True)
    assert list(indexed.iter_messages()) == list(streamed.iter_messages())
    assert [each.name for each in indexed.iter_metadata()] == ["inline-inspector"]
    summary_start, _, checksum = struct.unpack("<QQI", content[-28:-8])
    assert checksum == zlib.crc32(content[summary_start:-12])


def test_the_indexes_are_those_of_the_librarys_writer(path):
    def message_indexes(content):
        found = StreamReader(io.BytesIO(content)).records
        return [record for record in found if isinstance(record, records.MessageIndex)]

    ours = path.read_bytes()
    summary = make_reader(io.BytesIO(ours)).get_summary()
    twin = io.BytesIO()
    writer = Writer(twin)
    writer.start()
    for schema in summary.schemas.values():
        writer.register_schema(schema.name, schema.encoding, schema.data)
    for channel in summary.channels.values():
        writer.register_channel(channel.topic, channel.message_encoding, channel.schema_id)
    writer.add_metadata("", {})
    for record in StreamReader(io.BytesIO(ours)).records:
        if isinstance(record, records.Message):
            if record.channel_id == 1:
                writer.flush()
            writer.add_message(**vars(record))
    writer.finish()
    theirs = twin.getvalue()
    assert summary.statistics == make_reader(io.BytesIO(theirs)).get_summary().statistics
    # The library also puts the schemas in its first chunk, which shifts that one's three messages.
    assert message_indexes(ours)[3:] == message_indexes(theirs)[3:]
    for chunk in summary.chunk_indexes:
        end = chunk.chunk_start_offset + chunk.chunk_length
        assert min(chunk.message_index_offsets.values()) == end
        assert chunk.message_index_length == 31 * len(chunk.message_index_offsets)
        for channel, offset in chunk.message_index_offsets.items():
            assert struct.unpack_from("<BQH", ours, offset) == (Opcode.MESSAGE_INDEX, 22, channel)


def test_a_file_cut_anywhere_reads_up_to_its_last_whole_frame(path):
    content, offsets = path.read_bytes(), [offset for offset, _ in recording.list_chunks(path)]
    for length in range(offsets[0], len(content), 23):
        path.write_bytes(content[:length])
        frames = read(path)
        assert all(map(is_true_to, frames))
        assert len(frames) >= sum(offset <= length for offset in offsets[1:])


def test_damage_never_gives_a_wrong_frame(path):
    content, rng, named = path.read_bytes(), np.random.default_rng(1), 0
    with memory_cap():
        for _ in range(500):
            path.write_bytes(damaged(content, rng))
            frames = read(path)
            assert all(frame.problem if frame.unreadable else is_true_to(frame) for frame in frames)
            named += any(frame.unreadable for frame in frames)
    assert named > 200


def test_a_later_format_is_refused(tmp_path):
    recording.Recorder(tmp_path / "b.mcap", {"format_version": 3}).close()
    assert "later format" in read(tmp_path / "b.mcap")[0].problem
