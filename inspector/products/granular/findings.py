"""What a mill keeps of each frame, for its window's sizes and to watch its glass and lamp."""

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from inspector.contracts.messages import Reason
from inspector.products.granular.feed import Feed
from inspector.products.granular.sizes import Grains
from inspector_models.arrays import Array


class GranularFindings(BaseModel):
    """None of it is published with the frame: sizes are given by the window."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    boxes: SkipValidation[Array] = Field(exclude=True)
    """Of every blob, known specks among them."""
    shape: tuple[int, int] = Field(exclude=True)
    gain: float = Field(exclude=True)
    """By how much the frame was brightened to make up for the light."""
    feed: SkipValidation[Feed] = Field(exclude=True)
    grains: SkipValidation[Grains | None] = Field(exclude=True)
    """None where the frame shows no product."""
    size_reason: Reason | None = Field(exclude=True)
    """Why its grains give no size."""
