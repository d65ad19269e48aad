"""A loaded model: from an image to a decision."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from inspector.calibration import Calibration, Sizing, read_calibration
from inspector.catalogue import PRODUCTS
from inspector.contracts import codes
from inspector.contracts.messages import STATUSES, Decision, GradeResult, Reason, Status, iso_time
from inspector.errors import FeatureVersionError, ImageError, UsageError
from inspector.grading.feature_sets import FAILURES, FIRST_VERSION, fail_frame
from inspector.grading.product import Context, Measurement
from inspector.stream.stamper import new_run
from inspector_drivers.frames import Frame
from inspector_models import store
from inspector_models.arrays import Array
from inspector_models.grade import Evidence, Grade

_MOST_NAMED = 5


@dataclass
class Judgement:
    """What a model made of one frame or window. It holds no pixels, so it is cheap to pass on."""

    status: Status
    reason: Reason | None
    grades: dict[str, GradeResult]
    evidence: list[Evidence] = field(default_factory=list)
    """One for each grade, where the networks ran."""
    findings: BaseModel | None = None

    @property
    def bad_input(self) -> str | None:
        """Why the input itself failed, as against a finding about what it shows."""
        if self.reason and codes.Trait.BAD_INPUT in codes.of(self.reason.code).traits:
            return self.reason.text
        return None

    def decision(self, frame: Frame, model_id: str, latency_s: float) -> Decision:
        return Decision(
            model=model_id,
            status=self.status,
            reason=self.reason,
            grades=self.grades,
            frame=frame.number,
            captured=iso_time(frame.captured_ns),
            source=frame.source,
            part=frame.part,
            latency_ms=round(1000 * max(latency_s, 0), 3),
            **(self.findings.model_dump() if self.findings else {}),
        )


class Grader:
    """Stateless, so threads may share one. `sizing` is how its line gives sizes."""

    def __init__(self, model: store.Model, sizing: Sizing | None = None) -> None:
        settings: dict[str, Any] = model.settings | model.assets
        self.product = PRODUCTS[model.product].stored(settings)
        for each in self.product.foreign_sets:
            trained = model.feature_versions.get(each.name, FIRST_VERSION)
            if trained != each.version:
                raise FeatureVersionError(each.name, trained, each.version)
        if not self.product.NUMBERS_ARE_A_SCALE:
            model = replace(model, grades=[replace(grade, scale=None) for grade in model.grades])
        self.model = model
        self.sizing = sizing or Sizing(self.product.settings.um_per_px)
        self._run = new_run()

    def __reduce__(self) -> tuple[type, tuple[store.Model, Sizing]]:
        return Grader, (self.model, self.sizing)

    def inspect(self, image: Array, *, white_level: int | None = None) -> dict[str, Any]:
        """Return the decision on a grey or RGB image, as `inspector classify --json` prints it."""
        start = time.perf_counter()
        frame = Frame(0, time.time_ns(), "", image, white_level)
        decision = self.judge(frame).decision(frame, self.model.id, time.perf_counter() - start)
        decision.run = self._run
        decision.time = decision.captured
        return decision.model_dump()

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first real frame does not wait for them."""
        product = self.product
        with suppress(ValueError):  # A user's feature may fail on so odd a picture.
            measurement = product.measure(product.sample_image(), product.Context())
            product.warm_up(measurement)
            self._check(measurement)
            if not (measurement.empty or product.not_finite(measurement)):
                judgement = self._conclude(measurement, product.Context())
                self._findings(measurement, judgement, on_line=True)

    def warm_up_pooling(self) -> None:
        """Do the same for a process that only pools evidence, and measures nothing."""
        for grade in self.model.grades:
            size = sum(channel.encoder.size for channel in grade.classifier.channels)
            grade.strange_sensors(Evidence(np.empty(0), np.empty(0), np.zeros(size), 1.0))

    def judge(self, frame: Frame, context: Context | None = None) -> Judgement:
        """Decide on a frame. Only a line passes a context."""
        if frame.pixels is None:
            return self.refusal(_why_missing(frame))
        on_line = context is not None
        try:
            if on_line:
                self._check_size(frame.pixels)
            measurement = self.product.measure(frame.pixels, context, white_level=frame.white_level)
            if reason := self._check(measurement):
                judgement = self.refusal(reason)
            else:
                judgement = self._conclude(measurement, context)
            if not judgement.findings:
                judgement.findings = self._findings(measurement, judgement, on_line)
        except ImageError as error:
            return self.refusal(Reason(code=error.code, text=str(error)))
        return judgement

    def refusal(self, reason: Reason) -> Judgement:
        status = codes.status_of(reason)
        grades = {grade.name: GradeResult(status=status) for grade in self.model.grades}
        return Judgement(status, reason, grades)

    def conclude(
        self,
        evidence: Sequence[Evidence],
        doubt: Reason | None = None,
        least_confidence: float | None = None,
    ) -> Judgement:
        """Give each grade its status: that of `doubt`, unless the evidence earns a worse one."""
        grades = {}
        reasons = []
        for grade, found in zip(self.model.grades, evidence, strict=True):
            probabilities = np.exp(found.log_probabilities).tolist()
            if not np.isfinite(sum(probabilities)):
                return self.refusal(Reason(code="not_finite", text="A network failed"))
            least = least_confidence or grade.least_confidence
            reason = _worst([doubt, _doubt(grade, found, probabilities, least)])
            best = grade.classes[probabilities.index(max(probabilities))]
            grades[grade.name] = GradeResult(
                status=_status(reason),
                class_=None if reason else best,
                probabilities=dict(zip(grade.classes, probabilities, strict=True)),
            )
            reasons.append(reason)
        worst = _worst(reasons)
        return Judgement(_status(worst), worst, grades, list(evidence))

    def _check(self, measurement: Measurement) -> Reason | None:
        try:
            reason = self.product.check_picture(measurement, self.model.usual)
        except FAILURES as error:
            fail_frame("The product's check_picture", error)
        if reason:
            return reason
        if name := self.product.not_finite(measurement):
            text = f"The feature '{name}' gave a value that is not a number"
            return Reason(code="not_finite", text=text, features=[name])
        return None

    def _conclude(self, measurement: Measurement, context: Context | None) -> Judgement:
        evidence = self._weigh(measurement)
        try:
            return self.product.conclude(measurement, evidence, self, context)
        except FAILURES as error:
            fail_frame("The product's conclude", error)

    def _findings(
        self, measurement: Measurement, judgement: Judgement, on_line: bool
    ) -> BaseModel | None:
        try:
            return self.product.findings(measurement, judgement, self, on_line)
        except FAILURES as error:
            fail_frame("The product's findings", error)

    def _weigh(self, measurement: Measurement) -> list[Evidence]:
        # A thin frame is weaker evidence, and scatters more, than those of the training set.
        frames = min(measurement.quality["amount"] / self.model.usual["amount"][0], 1.0)
        evidence: list[Evidence] = []
        for grade in self.model.grades:
            parent = evidence[0].log_probabilities if evidence else None
            try:
                evidence.append(grade.weigh(measurement.features, parent, max(frames, 0.01)))
            except ValueError as error:  # A user's feature gave another count than in training.
                raise ImageError("feature_failed", f"A feature failed: {error}") from error
        return evidence

    def _check_size(self, image: Array) -> None:
        height, width = image.shape[:2]
        sizes = self.model.frame_sizes
        if self.product.NEEDS_TRAINED_SIZE and sizes and (width, height) not in sizes:
            trained = " or ".join("{}×{}".format(*size) for size in sizes)
            text = f"The frame is {width}×{height}, and the model was trained on {trained}"
            raise ImageError("wrong_size", text)


def _why_missing(frame: Frame) -> Reason:
    if frame.skipped:
        return codes.of("skipped").reason()
    return codes.of("unreadable" if frame.unreadable else "lost").reason(frame.problem)


def _doubt(
    grade: Grade, evidence: Evidence, probabilities: list[float], least_confidence: float
) -> Reason | None:
    if strange := grade.strange_sensors(evidence)[:_MOST_NAMED]:
        text = f"The product is unlike the training set in {', '.join(strange[:3])}"
        return Reason(code="unfamiliar", text=text, features=strange)
    if grade.scale:
        reading = grade.scale.read(evidence.vector)
        if not grade.scale.covers(reading, evidence.frames):
            text = f"The product reads as {reading:.3g}, far beyond the trained classes"
            return Reason(code="beyond_scale", text=text, features=[grade.name])
    if max(probabilities) < least_confidence:
        first, second = (grade.classes[k] for k in np.argsort(probabilities)[:-3:-1])
        return Reason(code="too_close", text=f"Too close to call: {first} or {second}")
    return None


def _status(reason: Reason | None) -> Status:
    return codes.status_of(reason) if reason else "ok"


def _worst(reasons: Sequence[Reason | None]) -> Reason | None:
    return max(reasons, key=lambda reason: STATUSES.index(_status(reason)))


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
    if conflict := calibration.conflict(model.settings):
        raise UsageError(f"the model in {folder} does not fit this calibration: {conflict}")
    return Grader(replace(model, settings=model.settings | calibration.settings(model.settings)))
