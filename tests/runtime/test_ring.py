import logging

import numpy as np
import pytest

from inspector.runtime.logs import RateLimit
from inspector.runtime.recent_frames import (
    KeptFrame,
    NoteWriter,
    PixelWriter,
    RecentFrames,
    RingMemory,
)
from inspector_drivers.frames import Frame


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_gets_a_frame_whole_or_not_at_all(seed):
    rng = np.random.default_rng(seed)
    memory = RingMemory.of_size(0.08)
    pixels, notes, reader = PixelWriter(memory), NoteWriter(memory), RecentFrames(memory)
    written = []
    for number in range(300):
        shape = (*rng.integers(1, 60, 2), 3)[: rng.integers(2, 4)]
        written.append(rng.integers(0, 256, shape).astype(rng.choice(["u1", "u2"])))
        frame = Frame(number, 0, "é", None, exposed_s=number / 10)
        notes.write(KeptFrame(frame, b"decision", b""), pixels.write(written[-1]))
        oldest = reader.oldest
        for index in range(max(oldest - 3, 0), number + 1):
            kept = reader.read(index)
            assert bool(kept) == (index >= oldest)
            if kept:
                assert np.array_equal(kept.frame.pixels, written[index])
                assert (kept.frame.number, kept.decision) == (index, b"decision")
    assert 0 < reader.seconds == pytest.approx((299 - reader.oldest) / 10)
    assert pixels.write(np.zeros((300, 200), np.uint8)) is None


def test_logs_cannot_flood():
    now = [0.0]
    limit, records = RateLimit(lambda: now[0]), [logging.makeLogRecord({}) for _ in range(1001)]
    assert sum(map(limit.filter, records[:1000])) == 20
    now[0] = 61
    assert limit.filter(records[-1])
    assert records[-1].suppressed == 980
