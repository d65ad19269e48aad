"""The work on a frame that needs its pixels, and no state. A live line and a replay share it."""

import zlib
from dataclasses import replace

import numpy as np

from inspector.grading.grader import Grader
from inspector.grading.product import Context
from inspector.line.events import Inspected
from inspector_drivers.frames import Frame

_FINGERPRINT_ROWS = 8


def inspect_frame(grader: Grader, frame: Frame, context: Context) -> Inspected:
    if frame.recorded:
        context = context.recalled(frame.recorded)
    judgement = grader.judge(frame, context)
    fingerprint = None
    if frame.pixels is not None:
        stride = len(frame.pixels) // _FINGERPRINT_ROWS + 1
        fingerprint = zlib.crc32(np.ascontiguousarray(frame.pixels[stride // 2 :: stride]).data)
    return Inspected(replace(frame, pixels=None), judgement, context, fingerprint=fingerprint)
