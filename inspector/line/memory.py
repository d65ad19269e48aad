"""What a line keeps across a restart."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue


class Memory(BaseModel):
    model_config = ConfigDict(frozen=True)

    held: bool = False
    """By the operator."""
    model: Path | None = None
    """The one in use."""
    file_model: Path | None = None
    """The line file's at that time. The operator's choice lapses when that changes."""
    process: dict[str, JsonValue] = {}
    """The product's process's own."""
