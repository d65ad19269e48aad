import json

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.reader import make_reader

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
    assert recording.read_about(path) == {"format_version": 1, "labels": {"label": "0.30"}}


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
    recording.Recorder(tmp_path / "b.mcap", {"format_version": 2}).close()
    assert "later format" in read(tmp_path / "b.mcap")[0].problem
