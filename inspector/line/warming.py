"""Compile or load every kernel before the first frame: on the line, that would lose frames."""

import numpy as np

from inspector.grading.grader import Grader
from inspector.products.granular import sizes
from inspector.products.granular.kernels.dirt import DirtTracker
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models import encoders


def warm_up(grader: Grader) -> None:
    measurement = grader.warm_up()
    if isinstance(measurement, GranularMeasurement):
        sizes.size_of([measurement.sized()], sizes.Sizing())
        DirtTracker().observe(measurement.boxes, *measurement.grey.shape)
        # A model of the other method may be switched in later.
        for encoder in (encoders.Intervals(np.ones(1)), encoders.SoftIntervals(np.ones(1))):
            encoder.encode({"": np.ones(1)}, ("",))
