"""What the line file says, apart from the settings that products and outputs bring."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from inspector.calibration import Diameter
from inspector.contracts.registers import SIEVES
from inspector.stream.addresses import Endpoint
from inspector.stream.sockets import DEFAULT_ENDPOINT
from inspector_drivers.genicam.settings import GenicamSettings
from inspector_drivers.settings import (
    AnyCase,
    FilePath,
    NotNegative,
    Positive,
    Rate,
    StrictSettings,
    lower,
)
from inspector_simulators.settings import SimulatorSettings

DEFAULT_WINDOW = 50
MAX_WINDOW = 5000

Delivery = Literal["latest", "every"]
"""With `every`, each trigger is a part: it gets a decision even if skipped, and its record and
picture are kept. With `latest`, frames are samples: they are pooled, thinned and pruned."""

RegisterValue = Annotated[int, Field(ge=1, le=65_535)]
Extension = TypeVar("Extension", bound=StrictSettings)


class ReplaySettings(StrictSettings):
    kind: Literal["replay"]
    path: FilePath
    rate_hz: Rate = 25
    loop: bool = False


def _kind_in_any_case(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    named = {lower(key): value for key, value in values.items()}
    if "kind" in named:
        named["kind"] = lower(named["kind"])
    return named


CameraSettings = Annotated[
    ReplaySettings | SimulatorSettings | GenicamSettings,
    Field(discriminator="kind"),
    BeforeValidator(_kind_in_any_case),
]


class StreamSettings(StrictSettings):
    bind: Endpoint = DEFAULT_ENDPOINT
    catch_up: Endpoint | None = None
    history: int = Field(20_000, ge=1, le=1_000_000)


class SizeSettings(StrictSettings):
    um_per_px: Positive | None = None
    diameter: Annotated[Diameter, AnyCase] | None = None
    sieves_um: list[Positive] = Field([], max_length=SIEVES)


class RecordingSettings(StrictSettings):
    continuous: bool = False
    ring_mb: Annotated[NotNegative, Field(le=65_536)] = 256
    quota_mb: Annotated[Positive, Field(ge=1)] = 10_000
    picture_days: Positive | None = None
    """How long the pictures of parts are kept; left out, for ever."""

    @model_validator(mode="after")
    def _needs_a_ring(self) -> Self:
        if self.continuous and not self.ring_mb:
            raise ValueError("continuous recording passes through the ring; set ring_mb above 0")
        return self


class ModelChoices(StrictSettings):
    """The keys that a reload reads again."""

    model: FilePath
    models: dict[RegisterValue, FilePath] = Field({})
    calibration: FilePath | None = None
    class_numbers: dict[str, dict[str, RegisterValue]] = Field({})
    """For each grade, the PLC's number of each class."""

    @property
    def numbered(self) -> dict[int, Path]:
        """The models by number. Unless it is listed, `model` takes the lowest free one."""
        if self.model in self.models.values():
            return dict(self.models)
        free = min(set(range(1, len(self.models) + 2)) - set(self.models))
        return {free: self.model} | self.models

    def number_of(self, path: Path) -> int:
        """Return 0 for a model that is no longer listed."""
        return next((number for number, each in self.numbered.items() if each == path), 0)


class LineFile(ModelChoices):
    """The keys that every line file has."""

    name: str = Field("line", min_length=1, max_length=80)
    state_dir: FilePath = Field(Path("state"), validate_default=True)
    window: int = Field(DEFAULT_WINDOW, ge=1, le=MAX_WINDOW)
    inspection_limit_s: Annotated[Positive, Field(ge=1)] = 8.0
    """An inspection that takes longer counts as hung."""
    camera: CameraSettings
    stream: StreamSettings = StreamSettings()
    sizes: SizeSettings = SizeSettings()
    recording: RecordingSettings = RecordingSettings()

    @property
    def model_choices(self) -> ModelChoices:
        return self.narrowed_to(ModelChoices)


class LineSettings(StrictSettings):
    """What the logic needs, on a live line and in a replay."""

    name: str = "line"
    window: int = DEFAULT_WINDOW
    keeps_recorded_windows: bool = False
    """Whether windows begin where they did when the frames were recorded."""
    has_plc: bool = False
    keeps_recent_frames: bool = False
    shortest_period_s: float | None = None
    """Between two triggers, where that is known."""
    extensions: dict[str, StrictSettings] = Field({})
    """The settings of the product's process, by their keys in the line file."""

    def extension(self, key: str, kind: type[Extension]) -> Extension | None:
        found = self.extensions.get(key)
        return found if isinstance(found, kind) else None
