"""The rolls' position as the PLC measures it: with noise, steps, spikes and dropouts."""

import math
import statistics
from collections import deque

_SAMPLE_S = 0.04
_SPAN_S = 1.0
_DROPOUT_S = 0.5
_SPIKE_UM = 25


class Readback:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()
        self._since_s = math.inf
        self._means: deque[tuple[float, float]] = deque()
        self.um: float | None = None
        """The mean of the last second, without spikes. None at first, and after a loss."""

    @property
    def speed_um_per_s(self) -> float:
        """Of `um` over the last second; positive while the gap opens."""
        return (self._means[-1][1] - self._means[0][1]) / _SPAN_S if self._means else 0.0

    def update(self, now: float, raw_um: int | None) -> None:
        samples = self._samples
        if raw_um is None:
            if samples and now > samples[-1][0] + _DROPOUT_S:
                samples.clear()
                self.um = None
            return
        if not samples:
            self._since_s = now
        elif now < samples[-1][0] + _SAMPLE_S:
            return
        samples.append((now, raw_um))
        while samples[0][0] < now - _SPAN_S:
            samples.popleft()
        if now >= self._since_s + _SPAN_S / 2:
            middle = statistics.median_low(um for _, um in samples)
            self.um = statistics.fmean(um for _, um in samples if abs(um - middle) <= _SPIKE_UM)
            self._means.append((now, self.um))
            while self._means[0][0] < now - _SPAN_S:
                self._means.popleft()
