"""A loaded model: from an image to a decision."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from inspector.calibration import Calibration, read_calibration
from inspector.contracts.messages import (
    STATUSES,
    Colour,
    Decision,
    GradeResult,
    Reason,
    Status,
    iso_time,
)
from inspector.errors import ImageError, UsageError
from inspector.products.base import Fault, Measurement
from inspector.products.catalogue import make_product
from inspector.products.slab.colour import ciede2000
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Frame
from inspector_models import store
from inspector_models.arrays import Array
from inspector_models.grade import Evidence, Grade

_MOST_NAMED = 5
_SKIPPED = Reason(code="skipped", text="The line was behind; lower the rate of triggers")


@dataclass
class Judgement:
    """What was made of one frame or window."""

    status: Status
    reason: Reason | None
    grades: dict[str, GradeResult]
    evidence: list[Evidence] = field(default_factory=list)
    """One for each grade, where the networks ran."""
    measurement: Measurement | None = None
    colour: Colour | None = None


class Grader:
    """Stateless, so threads may share one."""

    def __init__(self, model: store.Model) -> None:
        self.model = model
        self.product = make_product(model.product, model.settings)
        self._clock = SystemClock()
        self._run = Stamper("", True, self._clock).run

    def __reduce__(self) -> tuple[type, tuple[store.Model]]:
        return Grader, (self.model,)

    def inspect(self, image: Array, *, white_level: int | None = None) -> dict[str, Any]:
        """Return the decision on a grey or RGB image, as `inspector classify --json` prints it."""
        start, now = time.perf_counter(), self._clock.utc_ns()
        frame = Frame(0, now, "", image, white_level)
        judgement = self.judge(frame)
        decision = self.decision(frame, judgement, time.perf_counter() - start)
        decision.run, decision.time = self._run, decision.captured
        return decision.model_dump()

    def warm_up(self) -> Measurement:
        """Compile or load the kernels now, so that the first real frame does not wait for them."""
        dirt = np.array([[0, 0, 2, 2]], np.int32)
        measurement = self.product.measure(self.product.sample_image(), dirt=dirt)
        self.product.diagnose(measurement, self.model.usual, dirt)
        if not measurement.empty:
            self.conclude(self._weigh(measurement))
        return measurement

    def judge(self, frame: Frame, dirt: Array | None = None, *, live: bool = False) -> Judgement:
        """Decide on a frame. On a line (`live`), a mill's frames must have the trained size."""
        if frame.pixels is None:
            if frame.skipped:
                return self.refusal("missed", _SKIPPED)
            code = "unreadable" if frame.unreadable else "lost"
            return self.refusal("missed", Reason(code=code, text=frame.problem or "No frame came"))
        try:
            if live:
                self._check_size(frame.pixels)
            measurement = self.product.measure(
                frame.pixels, white_level=frame.white_level, dirt=dirt
            )
            fault = self.product.diagnose(measurement, self.model.usual, dirt)
        except ImageError as error:
            return self.refusal("bad_image", Reason(code=error.code, text=str(error)))
        if not fault and not all(
            np.isfinite(measurement.features[name]).all() for name in self.product.unchecked
        ):
            fault = Fault("bad_image", "not_finite", "A feature gave a value that is not a number")
        if fault:
            reason = Reason(code=fault.code, text=fault.text, features=list(fault.features))
            judgement = self.refusal(fault.status, reason)
        else:
            judgement = self.conclude(self._weigh(measurement))
            judgement.colour = self._colour(measurement)
        judgement.measurement = measurement
        return judgement

    def refusal(self, status: Status, reason: Reason) -> Judgement:
        grades = {grade.name: GradeResult(status=status) for grade in self.model.grades}
        return Judgement(status, reason, grades)

    def conclude(
        self, evidence: Sequence[Evidence], doubt: tuple[Status, Reason] | None = None
    ) -> Judgement:
        """Give each grade its status: `doubt`, unless the evidence itself earns a worse one."""
        grades, doubts = {}, []
        for grade, found in zip(self.model.grades, evidence, strict=True):
            probabilities = np.exp(found.log_probabilities).tolist()
            if not np.isfinite(sum(probabilities)):
                return self.refusal("bad_image", Reason(code="not_finite", text="A network failed"))
            status, reason = _worst([doubt, _doubt(grade, found, probabilities)])
            best = grade.classes[probabilities.index(max(probabilities))]
            grades[grade.name] = GradeResult(
                status=status,
                class_=best if status == "ok" else None,
                probabilities=dict(zip(grade.classes, probabilities, strict=True)),
            )
            doubts.append((status, reason))
        return Judgement(*_worst(doubts), grades, list(evidence))

    def decision(self, frame: Frame, judgement: Judgement, latency_s: float) -> Decision:
        return Decision(
            model=self.model.id,
            status=judgement.status,
            reason=judgement.reason,
            grades=judgement.grades,
            colour=judgement.colour,
            frame=frame.number,
            captured=iso_time(frame.captured_ns),
            source=frame.source,
            part=frame.part,
            latency_ms=round(1000 * max(latency_s, 0), 3),
        )

    def _weigh(self, measurement: Measurement) -> list[Evidence]:
        # A thin frame is weaker evidence, and scatters more, than those of the training set.
        frames = min(measurement.quality["amount"] / self.model.usual["amount"][0], 1.0)
        evidence: list[Evidence] = []
        for grade in self.model.grades:
            parent = evidence[0].log_probabilities if evidence else None
            evidence.append(grade.weigh(measurement.features, parent, max(frames, 0.01)))
        return evidence

    def _colour(self, measurement: Measurement) -> Colour | None:
        if not self.model.colours:
            return None
        lab = measurement.features["lab"].round(2).tolist()
        delta_e = {
            grade.name: {
                name: round(ciede2000(reference, lab), 2)
                for name, reference in zip(
                    grade.classes, self.model.colours[grade.name], strict=True
                )
            }
            for grade in self.model.grades
        }
        return Colour(lab=lab, delta_e=delta_e)

    def _check_size(self, image: Array) -> None:
        size, sizes = (image.shape[1], image.shape[0]), self.model.frame_sizes
        if self.product.name == "granular" and sizes and size not in sizes:
            trained = " or ".join(f"{width}×{height}" for width, height in sizes)
            text = f"The frame is {size[0]}×{size[1]}, and the model was trained on {trained}"
            raise ImageError("wrong_size", text)


def _doubt(
    grade: Grade, evidence: Evidence, probabilities: list[float]
) -> tuple[Status, Reason] | None:
    if strange := grade.strange_sensors(evidence)[:_MOST_NAMED]:
        text = f"The product is unlike the training set in {', '.join(strange[:3])}"
        return "unfamiliar", Reason(code="unfamiliar", text=text, features=strange)
    if grade.scale and not grade.scale.covers(
        reading := grade.scale.read(evidence.vector), evidence.frames
    ):
        text = f"The product reads as {reading:.3g}, far beyond the trained classes"
        return "unfamiliar", Reason(code="beyond_scale", text=text, features=[grade.name])
    if max(probabilities) < grade.least_confidence:
        first, second = (grade.classes[k] for k in np.argsort(probabilities)[:-3:-1])
        return "unsure", Reason(code="too_close", text=f"Too close to call: {first} or {second}")
    return None


def _worst(doubts: Sequence[tuple[Status, Reason | None] | None]) -> tuple[Status, Reason | None]:
    return max(filter(None, doubts), key=lambda each: STATUSES.index(each[0]), default=("ok", None))


def load(
    folder: str | os.PathLike[str], calibration: Calibration | str | os.PathLike[str] | None = None
) -> Grader:
    """Open a model folder, for a camera with this calibration or with that of the training.

    Raises ValueError, with the cause, if the model is damaged or does not fit the calibration.
    """
    model = store.load(Path(folder))
    if calibration is None:
        return Grader(model)
    if not isinstance(calibration, Calibration):
        calibration = read_calibration(Path(calibration))
    if conflict := calibration.conflict(model.product, model.settings):
        raise UsageError(f"the model in {folder} does not fit this calibration: {conflict}")
    return Grader(replace(model, settings=model.settings | calibration.settings(model.product)))
