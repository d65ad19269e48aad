"""The line file's `[gap]`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from inspector_drivers.settings import NotNegative, Positive, StrictSettings

Micrometres = Annotated[int, Field(ge=1, le=65_535)]


class GapSettings(StrictSettings):
    target_class: str | None = None
    um_per_label: Positive | None = None
    """What 1 in a class's label stands for. Left out, it is a mm or a µm, whichever can be."""
    target_d50_um: Positive | None = None
    d50_per_gap: Positive = 1.0
    min_um: Micrometres = 50
    max_um: Micrometres = 2000
    step_um: Micrometres = 20
    trim_um: Micrometres = 200
    deadband_um: NotNegative = 10
    delay_s: NotNegative = 3.0
    follow_s: Positive = 5.0
    stale_s: Positive = 2.0

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if (self.target_class is None) == (self.target_d50_um is None):
            raise ValueError("give one of target_class and target_d50_um")
        if self.min_um >= self.max_um:
            raise ValueError("min_um must be under max_um")
        return self
