"""What the line file says about a simulated line."""

from typing import Annotated, Literal

from pydantic import Field

from inspector_drivers.settings import AnyCase, NotNegative, Number, Positive, Rate, StrictSettings


class PlantSettings(StrictSettings):
    """The plant's imperfections. The defaults are those of a nearly ideal one."""

    gain: Positive = 1.0
    """By how many µm of gap the product changes for each µm that the rolls move."""
    delay_s: Annotated[NotNegative, Field(le=600)] = 3.0
    backlash_um: NotNegative = 4.0
    stiction_um: NotNegative = 0.0
    """The actuator at rest ignores a smaller difference from its setpoint."""
    readback_offset_um: Number = 0.0
    readback_noise_um: NotNegative = 0.0
    readback_step_um: Annotated[Positive, Field(ge=1)] = 1.0
    readback_drift_um_per_h: Number = 0.0
    readback_dropouts_per_h: NotNegative = 0.0
    scan_s: Annotated[Positive, Field(le=10)] = 0.05
    scan_jitter_s: Annotated[NotNegative, Field(le=10)] = 0.0
    transfer_s: Annotated[NotNegative, Field(le=1)] = 0.0
    """From an exposure until the camera has delivered its frame."""


ORDINARY_PLANT = PlantSettings(
    gain=1.2,
    delay_s=3.5,
    backlash_um=12,
    stiction_um=3,
    readback_offset_um=9,
    readback_noise_um=2,
    readback_step_um=2,
    readback_drift_um_per_h=3,
    readback_dropouts_per_h=30,
    scan_s=0.04,
    scan_jitter_s=0.02,
    transfer_s=0.012,
)


class SimulatorSettings(StrictSettings):
    kind: Literal["simulator"] = "simulator"
    product: Annotated[str, AnyCase] | None = None
    """By default, the model's."""
    rate_hz: Rate | None = None
    seed: int = Field(0, ge=0)
    gap_mm: Annotated[Positive, Field(ge=0.05, le=5)] = 0.40
    hardness: float = Field(0, ge=-5, le=5)
    faulty_share: float = Field(0, ge=0, le=1)
    """Of the slabs: cracked, holed, stained or broken."""
    plc: bool = False
    """Whether a simulated PLC talks Modbus to the line and works the rolls or the sorter."""
    plant: PlantSettings = PlantSettings()
