"""Which model is in use, and the steps from one to the next."""

from collections.abc import Callable, Iterator

from inspector.calibration import Calibration
from inspector.contracts.registers import Status
from inspector.errors import UsageError
from inspector.grading.grader import Grader
from inspector.line.alarms import Alarms
from inspector.line.events import LoadedModel
from inspector.line.plc import ClassNumbers
from inspector.line.requests import HurryModel, InstallModel, LoadModel


class ModelSwitcher:
    """A model is loaded, checked, and installed for inspection; only then is it in use."""

    def __init__(self, first: LoadedModel, check: Callable[[Grader], None], alarms: Alarms) -> None:
        self._check_with_process = check
        self._alarms = alarms
        self.current = first
        self.class_numbers = ClassNumbers(first.grader, first.choices)
        self.previous: LoadedModel | None = None
        self._um_per_px = first.grader.sizing.um_per_px
        self._wanted: int | LoadedModel | None = None
        self._reread = False
        self._loading = False
        self._installing: LoadedModel | None = None
        self._hurried = False
        self._refused = False

    @property
    def flags(self) -> Status:
        flags = Status.MODEL_REFUSED if self._refused else Status(0)
        if self._busy or self._request_waits:
            flags |= Status.MODEL_LOADING
        return flags

    @property
    def _busy(self) -> bool:
        return self._loading or self._installing is not None

    @property
    def _request_waits(self) -> bool:
        return self._reread or self._wanted is not None

    def select(self, number: int) -> None:
        self._wanted = number
        self._refused = False

    def reread(self) -> None:
        self._reread = True
        self._refused = False

    def roll_back(self) -> None:
        if not self.previous:
            raise UsageError("there is no earlier model to go back to")
        earlier = self.previous.as_listed_in(self.current.choices)
        self._check(earlier)
        self._wanted = earlier

    def next_steps(self) -> Iterator[LoadModel | InstallModel | HurryModel]:
        """Begin what is wanted, one switch at a time."""
        if self._installing and self._request_waits and not self._hurried:
            self._hurried = True
            yield HurryModel()
        if self._busy:
            return
        if self._reread:
            self._reread = False
            self._loading = True
            yield LoadModel(self.current.choices, self.current.path, reread=True)
        elif (wanted := self._wanted) is not None:
            self._wanted = None
            yield from self._begin(wanted)

    def loaded(self, model: LoadedModel) -> Iterator[InstallModel]:
        self._loading = False
        try:
            self._check(model)
        except UsageError as error:
            self.refuse(str(error))
            return
        self._installing = model
        self._hurried = False
        yield InstallModel(model.grader)

    def installed(self) -> None:
        assert self._installing
        if self._installing.grader.model.id != self.current.grader.model.id:
            self.previous = self.current
        self.current = self._installing
        self.class_numbers = ClassNumbers(self.current.grader, self.current.choices)
        self._um_per_px = self.current.grader.sizing.um_per_px or self._um_per_px
        self._installing = None
        self._refused = False
        self._alarms.set("model_refused", False)

    def refuse(self, cause: str) -> None:
        self._loading = False
        self._installing = None
        self._refused = self._wanted is None  # The PLC reads it as the answer to its last request.
        text = f"The new model was refused, and the old one stays: {cause}"
        self._alarms.set("model_refused", True, text)

    def _begin(self, wanted: int | LoadedModel) -> Iterator[LoadModel | InstallModel]:
        choices = self.current.choices
        if isinstance(wanted, LoadedModel):
            yield from self.loaded(wanted)
        elif wanted in choices.numbered:
            self._loading = True
            yield LoadModel(choices, choices.numbered[wanted])
        else:
            self.refuse(f"the line file has no model {wanted}")

    def _check(self, model: LoadedModel) -> None:
        grader = model.grader
        if grader.product.name != self.current.grader.product.name:
            raise UsageError(f"{model.path} is a model for {grader.product.name}")
        # Switching a model changes no lens: without a calibration, the scale so far is the line's.
        conflict = Calibration(um_per_px=self._um_per_px).scale_conflict(grader.sizing.um_per_px)
        if conflict and not model.scale_is_given:
            raise UsageError(f"{conflict}; if the optics have changed, calibrate or restart")
        ClassNumbers(grader, model.choices)
        self._check_with_process(grader)
