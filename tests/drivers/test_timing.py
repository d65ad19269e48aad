import numpy as np
import pytest

from inspector.runtime import arrivals
from inspector_drivers.frames import Span
from inspector_drivers.genicam.timing import CameraClock


@pytest.mark.parametrize("drift", [-100e-6, -20e-6, 0, 100e-6])
def test_the_span_holds_the_truth_and_stays_narrow_through_a_nights_pause(drift):
    rng, clock, now = np.random.default_rng(0), CameraClock(), 0.0
    for _ in range(200):
        now += rng.choice([0.3, 5, 30_000])
        for _ in range(10):
            out, back = rng.exponential(0.0003, 2)
            clock.latched(1e6 + (now + out) * (1 + drift), Span(now, now + out + back))
            now += 0.05
        earliest, latest = clock.stamped(1e6 + now * (1 + drift), now + 0.02, now + 0.06)
        assert now - 0.001 < earliest <= now <= latest < now + 0.001


@pytest.mark.parametrize("ticks_a_second", [None, 0.125, 8])
def test_a_clock_that_cannot_be_read_rightly_gives_only_what_the_arrival_says(ticks_a_second):
    clock = CameraClock()
    for step in range(20 if ticks_a_second else 0):
        clock.latched(step * 0.05 * ticks_a_second, Span(step * 0.05, step * 0.05 + 0.001))
    earliest, latest = clock.stamped(ticks_a_second or 5, 1.02, 1.06)
    assert earliest < 0.8 < 1 < latest


def test_a_write_that_is_read_after_a_stall_may_have_come_at_any_time_during_it(monkeypatch):
    now = [10.0]
    monkeypatch.setattr(arrivals.time, "monotonic", lambda: now[0])
    server = arrivals.Arrivals(None)
    stamps = []
    for step in (0.004, 2, 0.001, 0.006):
        now[0] += step
        stamps.append(server.stamped({}).earliest_s)
    assert stamps == [None, 10, 10, None]
