"""How far a window's product is from the target, in µm of roll gap."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from inspector.errors import UsageError
from inspector.grading.dataset import class_key
from inspector.grading.grader import Grader
from inspector.products.granular.kernels import openings
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.windows import Window
from inspector_models.arrays import Array
from inspector_models.encoders import SoftIntervals
from inspector_models.grade import Grade

_UNITS_UM = {"mm": 1000.0, "µm": 1.0}
_FARTHEST = 3  # No trained gap is so many times wider or narrower than the rolls ever stand.
_SIZE_SENSORS = ("grain_area_px", "area_px", openings.NAME)


class Deviation(NamedTuple):
    um: float
    """How much too wide the gap is."""
    error_um: float
    """Its standard error."""


class Target(Protocol):
    def deviation(self, window: Window) -> Deviation | None: ...

    def fits_rolls_at(self, position_um: float) -> bool: ...


def target_for(settings: GapSettings, grader: Grader) -> Target:
    """Raises UsageError if the model cannot tell how far the product is from the target."""
    if settings.target_class is not None:
        return ClassTarget(settings, settings.target_class, grader.model.grades[0])
    assert settings.target_d50_um
    if not grader.sizing.um_per_px:
        raise UsageError("gap.target_d50_um needs a scale: calibrate, or set sizes.um_per_px")
    return SizeTarget(settings.target_d50_um, settings.d50_per_gap)


class SizeTarget(NamedTuple):
    d50_um: float
    d50_per_gap: float

    def deviation(self, window: Window) -> Deviation | None:
        if not (size := window.summary.size):
            return None
        low, high = size.intervals["d50"]
        error = (high - low) / (2 * 1.96)
        return Deviation((size.d50 - self.d50_um) / self.d50_per_gap, error / self.d50_per_gap)

    def fits_rolls_at(self, position_um: float) -> bool:
        return True


class ClassTarget:
    def __init__(self, settings: GapSettings, name: str, grade: Grade) -> None:
        keys = [class_key(each) for each in grade.classes]
        if class_key(name) not in keys:
            classes = ", ".join(grade.classes)
            raise UsageError(f"gap.target_class: the model has {classes}, not {name}")
        if not grade.scale:
            raise UsageError(
                "gap.target_class needs classes that are roll gaps, such as 0.30, 0.40 and 0.50, "
                "and whose product lies in that order"
            )
        self._scale = grade.scale
        self._label = float(grade.scale.values[keys.index(class_key(name))])
        self._um_per_label = _unit_of(grade, self._label, settings)
        _check_direction(grade)

    def deviation(self, window: Window) -> Deviation | None:
        evidence = window.judgement.evidence[0]
        off = self._scale.read(evidence.vector) - self._label
        error = self._scale.scatter / math.sqrt(evidence.frames)
        return Deviation(self._um_per_label * off, self._um_per_label * error)

    def fits_rolls_at(self, position_um: float) -> bool:
        narrowest, widest = self._um_per_label * self._scale.values[[0, -1]]
        return bool(narrowest / _FARTHEST <= position_um <= widest * _FARTHEST)


def _unit_of(grade: Grade, target: float, settings: GapSettings) -> float:
    """Return the one unit, in µm, in which the labels can be this line's gaps."""
    assert grade.scale
    lowest, highest = grade.scale.values[[0, -1]]
    units = _UNITS_UM
    if settings.um_per_label:
        units = {f"steps of {settings.um_per_label:g} µm": settings.um_per_label}
    fitting = [
        um
        for um in units.values()
        if settings.min_um <= round(um * target) <= settings.max_um
        and settings.min_um / _FARTHEST <= um * lowest
        and um * highest <= settings.max_um * _FARTHEST
    ]
    if len(fitting) == 1:
        return fitting[0]
    labels = f"gap.target_class: the labels {', '.join(grade.classes)}"
    if fitting:
        raise UsageError(f"{labels} may be mm or µm; set gap.um_per_label")
    raise UsageError(
        f"{labels}, read in {' or '.join(units)}, cannot be the gaps of rolls that stand from "
        f"{settings.min_um} to {settings.max_um} µm; correct the limits, or set gap.um_per_label"
    )


def _check_direction(grade: Grade) -> None:
    coarseness = _coarseness(grade)
    if coarseness is None:
        raise UsageError(
            "gap.target_class: this model has no feature of size, so nothing shows that a higher "
            "label is a wider gap; train it with the set grains, particles or openings"
        )
    if (np.diff(coarseness) <= 0).any():
        raise UsageError(
            f"gap.target_class: the product does not get coarser from {grade.classes[0]} to "
            f"{grade.classes[-1]}, so the labels are no roll gaps; label each class with its gap"
        )


def _coarseness(grade: Grade) -> Array | None:
    """Return, for each class, a figure that rises with the size of its training particles."""
    by_name = {
        channel.sensor.name: (channel.encoder, region)
        for channel, region in zip(grade.classifier.channels, grade.regions, strict=True)
    }
    name = next((name for name in _SIZE_SENSORS if name in by_name), None)
    if name is None:
        return None
    encoder, region = by_name[name]
    means: Array = np.linalg.solve(region.whitener.T, region.means.T).T
    if name == openings.NAME:
        return np.asarray(means.sum(axis=1))
    shares = means**2 if isinstance(encoder, SoftIntervals) else means  # It takes square roots.
    return np.asarray(shares @ np.arange(shares.shape[1]) / shares.sum(axis=1))
