"""Building blocks for the settings in the line file."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from inspector_drivers.names import unknown


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if "\0" in str(path):
        raise ValueError("a path cannot hold a null character")
    return folder / os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


AnyCase = BeforeValidator(lower)
FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Number = Annotated[float, BeforeValidator(_no_truth_value)]
Positive = Annotated[Number, Field(gt=0)]
NotNegative = Annotated[Number, Field(ge=0)]
Rate = Annotated[Positive, Field(le=100_000)]


Base = TypeVar("Base", bound=BaseModel)


def plainly_named(values: dict[str, Any]) -> dict[str, Any]:
    """Return the values with their keys in lower case, and with `_` for `-`."""
    named = {lower(key).replace("-", "_"): value for key, value in values.items()}
    if len(named) < len(values):
        raise ValueError("a key is there twice, in different spellings")
    return named


class StrictSettings(BaseModel):
    """Takes its keys in any letter case, and refuses an unknown one by naming the nearest."""

    model_config = ConfigDict(
        allow_inf_nan=False, str_strip_whitespace=True, coerce_numbers_to_str=True, frozen=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        named = plainly_named(values)
        for key in named:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return named

    def narrowed_to(self, base: type[Base]) -> Base:
        """Return the values that a class it derives from has."""
        return base.model_construct(**{name: getattr(self, name) for name in base.model_fields})
