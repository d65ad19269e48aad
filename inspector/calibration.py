"""The calibration file of one camera at one line."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inspector.errors import UsageError
from inspector.text import read_text, write_atomically

FORMAT_VERSION = 1
_MAX_BYTES = 1 << 20
_SCALE_TOLERANCE = 0.02

Diameter = Literal["area", "feret"]
Positive = Annotated[float, Field(gt=0)]


class FlatFieldGains(BaseModel):
    size: tuple[Annotated[int, Field(gt=0, le=32_000)], Annotated[int, Field(gt=0, le=32_000)]]
    gains: list[list[tuple[Positive, Positive, Positive]]]


class Sieving(BaseModel):
    """The lab's sieve size = factor × our size ** exponent, in µm."""

    diameter: Diameter
    factor: Positive
    exponent: Annotated[float, Field(gt=0, le=3)]


@dataclass(frozen=True)
class Sizing:
    """How pixels become the sizes that a line gives."""

    um_per_px: float | None = None
    diameter: Diameter = "area"
    sieves_um: Sequence[float] = ()
    factor: float = 1.0
    exponent: float = 1.0
    """With `factor`, the lab's correction: sieve size = factor × size ** exponent."""


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    um_per_px: Positive | None = None
    flat_field: FlatFieldGains | None = None
    belt: tuple[float, float, float] | None = None
    sieving: Sieving | None = None

    def settings(self, names: Collection[str]) -> dict[str, Any]:
        """Return what this changes in a product that has settings of these names."""
        return self.model_dump(include=set(names), exclude_none=True)

    def scale_conflict(self, trained: float | None) -> str | None:
        """Say why a model of this scale must not be used under this calibration."""
        if self.um_per_px and trained and abs(self.um_per_px / trained - 1) > _SCALE_TOLERANCE:
            return (
                f"it was trained at {trained:.4g} µm a pixel, and the line has {self.um_per_px:.4g}"
            )
        return None

    def conflict(self, trained: Mapping[str, Any]) -> str | None:
        """Say why a model with these settings must not be used under this calibration."""
        if conflict := self.scale_conflict(trained["um_per_px"]):
            return conflict
        if "flat_field" in trained and bool(trained["flat_field"]) != bool(self.flat_field):
            if self.flat_field:
                return "it was trained without a flat field; train it again with --calibration"
            return "it was trained with a flat field, and the line has none; calibrate with --white"
        return None


def read_calibration(path: Path) -> Calibration:
    try:
        calibration = Calibration.model_validate_json(read_text(path, _MAX_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path} is no calibration file: {place} {first['msg']}") from error
    if calibration.format_version > FORMAT_VERSION:
        raise UsageError(f"{path} is of a later format; upgrade inline-inspector")
    return calibration


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_atomically(path, calibration.model_dump_json(exclude_none=True).encode())
