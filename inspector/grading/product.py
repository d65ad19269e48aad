"""What a product brings. Grading, the line, the daemon and the outputs know no more of one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from inspector.contracts.messages import Reason
from inspector.errors import UsageError
from inspector.grading import feature_sets as sets
from inspector.grading.feature_sets import Features, FeatureSet
from inspector.imaging import pixels
from inspector.parallel import side_by_side
from inspector_drivers.settings import StrictSettings
from inspector_drivers.stored_frames import StoredFrame
from inspector_models.arrays import Array
from inspector_models.drift import Pile
from inspector_models.grade import Evidence
from inspector_models.sensors import Sensor

if TYPE_CHECKING:
    from inspector.grading.grader import Grader, Judgement
    from inspector.grading.runner import Runner
    from inspector.grading.training import Training
    from inspector.line.process import Process
    from inspector_simulators.rig import Rig

Ranges = Mapping[str, tuple[float, float]]
"""The lowest and highest usual value of each figure of image quality, from the training set."""
FEED = "feed"
"""A figure of quality. A model that makes up for it has its range as `MADE_UP_FEED` too."""
MADE_UP_FEED = "made_up_feed"


def _region(region: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    if min(region[:2]) < 0 or min(region[2:]) < 3:
        raise ValueError("give left and top from 0, then a width and a height of 3 or more")
    return region


Region = Annotated[tuple[int, int, int, int], AfterValidator(_region)]


class ProductSettings(BaseModel):
    """How images are measured. A model stores them, and any that are bytes as files."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    feature_sets: tuple[str, ...]
    um_per_px: float | None = None
    white_level: int | None = None
    """The value of white in 16-bit frames."""


class Context(BaseModel):
    """What a line has learnt and passes in with each frame. A recording keeps it."""

    model_config = ConfigDict(frozen=True)

    def recalled(self, notes: Mapping[str, Any]) -> Self:
        """What the line knew when it recorded a frame outranks what this one has learnt."""
        return self.model_validate({key: notes.get(key, value) for key, value in self})


@dataclass
class Measurement:
    """What was found in one image."""

    features: Features

    @property
    def empty(self) -> bool:
        """Whether the frame shows nothing that can be graded."""
        return False

    @property
    def quality(self) -> dict[str, float]:
        """Figures that describe the picture, such as its sharpness, and not the product.

        `amount` is how much product is in view: a count of particles, or 1 for a part.
        """
        return {"amount": 1}

    @property
    def pixels_to_share(self) -> int:
        """The size of the work, if the product's own sets can do theirs side by side."""
        return 0

    def traits(self) -> Features:
        """Return what `Product.with_standards` needs to know of a training frame."""
        return {}


class TrainingSet(NamedTuple):
    traits: Sequence[Features]
    labels: Sequence[Array]
    """For each grade, each frame's class."""
    probabilities: Sequence[Array]
    """Likewise, from a fit that had not seen the frame's fold."""
    folds: Array


class Summary(NamedTuple):
    """What a trainer should check of a new model, besides its scores."""

    lines: Sequence[str] = ()
    defects: dict[str, Any] | None = None


SettingsType = TypeVar("SettingsType", bound=ProductSettings)
MeasurementType = TypeVar("MeasurementType", bound=Measurement)


class Product(ABC, Generic[SettingsType, MeasurementType]):
    """Turns an image into named features. Stateless, so threads may share one."""

    name: ClassVar[str]
    Settings: type[SettingsType]
    Context: ClassVar[type[Context]] = Context
    FEATURE_SETS: ClassVar[Mapping[str, FeatureSet]]
    PAPER_SETS: ClassVar[tuple[str, ...]] = ()
    """What the published methods use."""
    METHODS: ClassVar[tuple[str, ...]] = ("default", "paper")
    LEAST_CLASSES: ClassVar[int] = 2
    PROCESS: ClassVar["type[Process]"]
    """What a line does with its decisions."""
    LINE_SETTINGS: ClassVar[Mapping[str, type[StrictSettings]]] = {}
    """Its process's own parts of the line file."""
    SIMULATOR: ClassVar["type[Rig] | None"] = None
    NUMBERS_ARE_A_SCALE: ClassVar[bool] = False
    """Whether classes that are numbers are steps on a scale, with product between them."""
    NEEDS_TRAINED_SIZE: ClassVar[bool] = False
    """Whether a line's frames must have the size of the training images."""

    def __init__(self, feature_sets: Sequence[str] | None = None, **settings: Any) -> None:
        if feature_sets is not None:
            settings["feature_sets"] = tuple(dict.fromkeys(feature_sets))
        try:
            self.settings = self.Settings(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise UsageError(f"{first['loc'][0]} is {first['input']!r:.200}: {cause}") from error
        self.feature_sets = sets.resolve(self.name, self.settings.feature_sets, self.FEATURE_SETS)
        self._own_sets = [each for each in self.feature_sets if each.name in self.FEATURE_SETS]
        self.users_sets = [each for each in self.feature_sets if each not in self._own_sets]
        self.foreign_sets = [each for each in self.feature_sets if not each.is_built_in]
        """Those of other packages, whose versions and values are checked."""

    @classmethod
    def stored(cls, settings: dict[str, Any]) -> Self:
        """Make one from a model's settings, which an earlier release may have written."""
        return cls(**settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return _remake, (type(self), dict(self.settings))

    @property
    def unchecked(self) -> list[str]:
        """What such a product is usually checked for, and these settings cannot."""
        return []

    def changed(self, **settings: Any) -> Self:
        return type(self)(**dict(self.settings) | settings)

    def sensors(self) -> list[Sensor]:
        """Return how the features are grouped, one group a table."""
        return list(dict.fromkeys(sensor for each in self.feature_sets for sensor in each.sensors))

    def measure(
        self, image: Array, context: Any = None, *, white_level: int | None = None
    ) -> MeasurementType:
        """Measure a grey or RGB image of 8 or 16 bits. `white_level` is the pixel format's."""
        try:
            measurement = self.find(image, context, white_level or self.settings.white_level)
            work = measurement.pixels_to_share
        except sets.FAILURES as error:
            sets.fail_frame("The product's find", error)
        own = side_by_side(methodcaller("features_of", measurement), self._own_sets, work)
        for features in own:
            measurement.features.update(features)
        for each in self.users_sets:  # Last, since they may read the features so far.
            measurement.features.update(each.features_of(measurement))
        return measurement

    def not_finite(self, measurement: Measurement) -> str | None:
        """Name a package's feature with a value that is not a number. The kernels give none."""
        for each in self.foreign_sets:
            for name in each.feature_names:
                if not np.isfinite(measurement.features.get(name, 0)).all():
                    return name
        return None

    @abstractmethod
    def find(self, image: Array, context: Any, white_level: int | None) -> MeasurementType:
        """Find the product in an image. `context` is None where no line passes one."""

    @abstractmethod
    def sample_image(self) -> Array:
        """Return a small image that takes every kernel to measure."""

    def warm_up(self, measurement: MeasurementType) -> None:
        """Run, on the sample image's measurement, the kernels that only odd frames reach."""
        return

    def as_8_bits(self, image: Array, white_level: int | None) -> Array:
        """Return an image at the depth and the levels at which `find` sees it."""
        return pixels.to_8_bits(image, white_level)

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        """Return a copy in which whatever was left to be found is fixed by these images."""
        return self.changed(white_level=self.settings.white_level or white_level)

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array | None:
        """Return an 8-bit image as a sound camera might see it on another day."""
        return None

    def piles(self, images: Sequence[Array]) -> list[Pile]:
        """Measure the first two 8-bit images as one view, then three. Only a feed needs it."""
        return []

    def with_standards(self, known: TrainingSet) -> tuple[Self, Array]:
        """Return a copy that knows what else a frame must meet, and which of these frames do."""
        return self, np.ones(len(known.folds), bool)

    def training_summary(
        self, trained: "Training", defective: Sequence[StoredFrame], runner: "Runner"
    ) -> Summary:
        return Summary()

    def class_reference(self, frames: Sequence[Features], usual: Ranges) -> list[float] | None:
        """Return what `findings` needs to know of one class, from its frames and their quality."""
        return None

    def check_picture(self, measurement: MeasurementType, usual: Ranges) -> Reason | None:
        """Say why a frame can get no class, by comparing it with those of the training set."""
        return Reason(code="empty", text="Nothing is in view") if measurement.empty else None

    def conclude(
        self,
        measurement: MeasurementType,
        evidence: Sequence[Evidence],
        grader: "Grader",
        context: Any,
    ) -> "Judgement":
        """Decide on a frame that the networks have judged. It may add the findings itself."""
        return grader.conclude(evidence)

    def findings(
        self, measurement: MeasurementType, judgement: "Judgement", grader: "Grader", on_line: bool
    ) -> BaseModel | None:
        """Return what is no class. Its fields join the decision, unless they are excluded."""
        return None

    def overlay(self, picture: Array, measurement: MeasurementType) -> None:
        """Draw what was found on an RGB picture of the frame, which may be smaller."""
        return

    def mark(self, picture: Array, scale: float, decision: Mapping[str, Any]) -> None:
        """Draw what a decision places in its frame, on a picture `scale` times that size."""
        return


AnyProduct = Product[Any, Any]


def _remake(kind: type[AnyProduct], settings: dict[str, Any]) -> AnyProduct:
    return kind(**settings)
