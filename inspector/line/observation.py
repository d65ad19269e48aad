"""The part of the work on a frame that needs its pixels and no state."""

import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from inspector.grading.grader import Grader, Judgement
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.sizes import Diameter, Grains
from inspector_drivers.frames import Frame
from inspector_models.arrays import Array


class Traces(NamedTuple):
    """What a mill keeps of a frame."""

    boxes: Array
    height: int
    width: int
    fingerprint: int
    gain: float
    grains: Grains | None


@dataclass
class Observation:
    frame: Frame
    judgement: Judgement
    traces: Traces | None

    def without_pixels(self) -> "Observation":
        judgement = replace(self.judgement, measurement=None)
        return Observation(replace(self.frame, pixels=None), judgement, self.traces)


def observe(grader: Grader, frame: Frame, dirt: Array | None, diameter: Diameter) -> Observation:
    if frame.recorded and "dirt" in frame.recorded:
        dirt = np.array(frame.recorded["dirt"], np.int32).reshape(-1, 4)
    judgement = grader.judge(frame, dirt, live=True)
    seen = judgement.measurement
    if not isinstance(seen, GranularMeasurement) or judgement.status == "bad_image":
        return Observation(frame, judgement, None)
    found = seen.segmentation
    grains = seen.sized(diameter) if judgement.evidence else None
    # Noise makes every true exposure unique, in any row.
    fingerprint = zlib.crc32(found.boxes_seen.tobytes() + seen.grey[len(seen.grey) // 2].tobytes())
    traces = Traces(
        found.boxes_seen, len(seen.grey), seen.grey.shape[1], fingerprint, found.gain, grains
    )
    return Observation(frame, judgement, traces)
