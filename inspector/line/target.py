"""How far a window's product is from the target, in µm of roll gap."""

import math

from inspector.contracts.messages import Size
from inspector.errors import UsageError
from inspector.grading.dataset import class_key
from inspector.grading.grader import Grader, Judgement
from inspector.line import config
from inspector.products.granular.sizes import Sizing

_WIDEST_GAP_MM = 10  # Labels above this are µm already.


class Target:
    def __init__(self, settings: config.Gap, grader: Grader, sizing: Sizing) -> None:
        self._settings, grade = settings, grader.model.grades[0]
        if grader.product.name != "granular":
            raise UsageError("[gap] is for granular product only")
        if settings.target_class is None:
            if not sizing.um_per_px:
                raise UsageError(
                    "gap.target_d50_um needs a scale: calibrate, or set sizes.um_per_px"
                )
            return
        keys = [class_key(name) for name in grade.classes]
        if class_key(settings.target_class) not in keys:
            raise UsageError(
                f"gap.target_class: the model has {', '.join(grade.classes)}, not "
                f"{settings.target_class}"
            )
        if not grade.scale:
            raise UsageError(
                "gap.target_class needs classes that are roll gaps, such as 0.30, 0.40 and 0.50, "
                "and whose product lies in that order"
            )
        self._scale = grade.scale
        self._value = float(grade.scale.values[keys.index(class_key(settings.target_class))])
        self._um = 1000 if grade.scale.values[-1] < _WIDEST_GAP_MM else 1

    def deviation(self, window: Judgement, size: Size | None) -> tuple[float, float] | None:
        """Return the deviation and its standard error."""
        if d50 := self._settings.target_d50_um:
            if not size:
                return None
            (low, high), slope = size.intervals["d50"], self._settings.d50_per_gap
            return (size.d50 - d50) / slope, (high - low) / (2 * 1.96 * slope)
        evidence = window.evidence[0]
        error = self._scale.scatter / math.sqrt(evidence.frames)
        return self._um * (self._scale.read(evidence.vector) - self._value), self._um * error
