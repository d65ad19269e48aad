import logging

import numpy as np
import pytest

from inspector.line import ring
from inspector.line.logs import RateLimit
from inspector_drivers.frames import Frame


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_gets_a_frame_whole_or_not_at_all(seed):
    rng, memory = np.random.default_rng(seed), ring.memory_for(0.05)
    writer, reader, written = ring.Ring(memory, writer=True), ring.Ring(memory), []
    for number in range(300):
        written.append(
            rng.integers(0, 256, rng.integers(1, 70, 2)).astype(rng.choice(["u1", "u2"]))
        )
        assert writer.write(
            Frame(number, 0, "é", written[-1], exposed_s=number / 10), b"decision", b""
        )
        for index in range(max(reader.oldest - 3, 0), number + 1):
            kept = reader.read(index)
            assert bool(kept) == (index >= reader.oldest)
            assert not kept or (
                np.array_equal(kept.frame.pixels, written[index]) and kept.decision == b"decision"
            )
    assert reader.seconds == pytest.approx((299 - reader.oldest) / 10)
    assert not writer.write(Frame(0, 0, "", np.zeros((200, 200), np.uint8)), b"", b"")


def test_logs_cannot_flood():
    now = [0.0]
    limit, records = RateLimit(lambda: now[0]), [logging.makeLogRecord({}) for _ in range(1001)]
    assert sum(map(limit.filter, records[:1000])) == 20
    now[0] = 61
    assert limit.filter(records[-1])
    assert records[-1].suppressed == 980
