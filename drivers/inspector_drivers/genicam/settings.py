"""What the line file says about a GenICam camera."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from inspector_drivers.frames import CameraError
from inspector_drivers.settings import (
    AnyCase,
    FilePath,
    NotNegative,
    Number,
    Positive,
    Rate,
    StrictSettings,
)

SEARCH_PATH = "GENICAM_GENTL64_PATH"
_MOST_ASPECT, _MOST_LINES = 8, 28_000
NodeValue = StrictBool | StrictInt | float | str
Pixels = Annotated[int, Field(ge=0)]


class Strobe(StrictSettings):
    line: str = "Line1"
    delay_us: NotNegative = 0
    length_us: Positive
    max_duty: Annotated[Positive, Field(le=1)] = 0.05
    """The share of the time that the lamp may be on."""
    inverted: bool | None = None
    """Whether the camera must invert the line for the lamp to be off between flashes."""


class LineScan(StrictSettings):
    um_per_px: Positive
    """Across the belt. Pictures have square pixels of this size."""
    um_per_line: Positive
    encoder: str | None = None
    """The source that triggers each line."""
    line_rate_hz: Annotated[Positive, Field(le=1e6)] | None = None
    presence_line: str | None = None
    """An input that is high while a slab is at the barrier; else its ends are found."""
    presence_lead_mm: Annotated[NotNegative, Field(le=2000)] = 0
    """How far the barrier stands before the scan line."""
    strip_lines: int = Field(64, ge=8, le=4096)
    shortest_mm: Positive = 120
    narrowest_mm: Positive = 120
    longest_mm: Positive = 3600
    gap_mm: Positive = 15
    """So much belt ends a slab."""

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if bool(self.encoder) == bool(self.line_rate_hz):
            raise ValueError("give either encoder or line_rate_hz")
        if not 1 / _MOST_ASPECT <= self.um_per_line / self.um_per_px <= _MOST_ASPECT:
            raise ValueError(f"the two scales differ by over {_MOST_ASPECT} times")
        if self.shortest_mm >= self.longest_mm or self.gap_mm >= self.longest_mm:
            raise ValueError("longest_mm must be over shortest_mm and gap_mm")
        if 1000 * self.longest_mm / min(self.um_per_px, self.um_per_line) > _MOST_LINES:
            raise ValueError(f"longest_mm is past the limit of {_MOST_LINES:,} lines")
        return self

    def lines(self, millimetres: float) -> int:
        return round(1000 * millimetres / self.um_per_line)


class GenicamSettings(StrictSettings):
    kind: Literal["genicam"] = "genicam"
    producer: FilePath | None = None
    device: Annotated[StrictInt, Field(ge=0)] | str = 0
    """An index, or a serial number in quotes."""
    trigger: Annotated[Literal["free", "software", "timer", "line"], AnyCase] = "free"
    rate_hz: Rate | None = None
    """For a line trigger: the highest rate at which it comes."""
    trigger_line: str = "Line0"
    trigger_edge: Annotated[Literal["rising", "falling"], AnyCase] = "rising"
    trigger_delay_us: NotNegative = 0
    exposure_us: Positive | None = None
    gain_db: Number | None = None
    gain_raw: StrictInt | None = None
    pixel_format: str | None = None
    region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    """Left, top, width and height."""
    strobe: Strobe | None = None
    line_scan: LineScan | None = None
    profile: Annotated[str, AnyCase] | None = None
    buffers: int = Field(16, ge=4, le=1024)
    nodes: dict[str, NodeValue] = Field({})

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.trigger == "line" and self.trigger_line == "Software":
            raise ValueError('Software is no line; set trigger = "software"')
        if self.gain_db is not None and self.gain_raw is not None:
            raise ValueError("give gain_db or gain_raw, and not both")
        if self.line_scan and (self.strobe or self.trigger != "free"):
            raise ValueError("a line scan has a steady lamp and its own pace: no strobe or trigger")
        if self.trigger in ("software", "timer") and not self.rate_hz:
            raise ValueError(f"a {self.trigger} trigger needs rate_hz")
        if self.strobe and not (self.exposure_us and self.rate_hz):
            raise ValueError("a strobe needs exposure_us and rate_hz, to be checked against them")
        if self.strobe and self.trigger == "line" and self.strobe.line == self.trigger_line:
            raise ValueError(f"{self.trigger_line} cannot be both the trigger and the strobe")
        flash = (self.strobe.delay_us, self.strobe.length_us) if self.strobe else None
        if problem := self.timing_problem(self.exposure_us, self.rate_hz, flash):
            raise ValueError(problem)
        return self

    def timing_problem(
        self, exposure_us: float | None, rate_hz: float | None, flash_us: tuple[float, float] | None
    ) -> str | None:
        """Say why an exposure, a rate and a flash's delay and length cannot work together."""
        if exposure_us and rate_hz and exposure_us * rate_hz > 1e6:
            return f"an exposure of {exposure_us:g} µs does not fit {rate_hz:g} frames a second"
        if not (self.strobe and flash_us and exposure_us and rate_hz):
            return None
        if sum(flash_us) > exposure_us:
            return (
                f"the flash ends at {sum(flash_us):g} µs, after the exposure of {exposure_us:g} µs"
            )
        if (duty := flash_us[1] * rate_hz / 1e6) > self.strobe.max_duty:
            return (
                f"the strobe's duty cycle is {duty:.2%}, over max_duty of "
                f"{self.strobe.max_duty:.2%}"
            )
        return None


def find_producers(producer: Path | None) -> list[Path]:
    if producer:
        if not producer.is_file():
            raise CameraError(f"the producer {producer} does not exist")
        return [producer]
    folders = filter(None, os.environ.get(SEARCH_PATH, "").split(os.pathsep))
    found = [path for folder in folders for path in sorted(Path(folder).glob("*.cti"))]
    if not found:
        raise CameraError(
            f"no producer is named, and {SEARCH_PATH} has no .cti file; install the camera maker's"
        )
    return found
