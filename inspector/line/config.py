"""The line file."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from inspector.errors import UsageError, unknown
from inspector.stream.sockets import DEFAULT_ENDPOINT
from inspector.text import read_text

MAX_BYTES = 1 << 20
DEFAULT_WINDOW = 50
MAX_WINDOW = 5000


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _address(text: str) -> str:
    """Return `host:port`, whether or not `tcp://` was written; a bare port is on loopback."""
    found = re.fullmatch(r"(?:tcp://)?(?:([\w.*-]+|\[[0-9a-f:]+\]):)?(\d{1,5}|\*)", text.lower())
    if not found or (found[2] != "*" and int(found[2]) > 65535):
        raise ValueError(f"'{text}' is no address; write it like 127.0.0.1:5555")
    host = {None: "127.0.0.1", "localhost": "127.0.0.1", "*": "0.0.0.0"}.get(found[1], found[1])
    return f"{host}:{found[2].replace('*', '0')}"


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


AnyCase = BeforeValidator(_lower)
FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Address = Annotated[str, AfterValidator(_address)]
Endpoint = Annotated[Address, AfterValidator(lambda address: f"tcp://{address}")]
Positive = Annotated[float, BeforeValidator(_no_truth_value), Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(
        allow_inf_nan=False, str_strip_whitespace=True, coerce_numbers_to_str=True, frozen=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        named = {key.strip().lower().replace("-", "_"): value for key, value in values.items()}
        if len(named) < len(values):
            raise ValueError("a key is there twice, in different spellings")
        for key in named:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return named


class ReplayCamera(Section):
    kind: Literal["replay"]
    path: FilePath
    rate_hz: Annotated[Positive, Field(le=100_000)] = 25
    loop: bool = False


class SimulatedCamera(Section):
    kind: Literal["simulator"]
    rate_hz: Annotated[Positive, Field(le=100_000)] | None = None
    seed: int = Field(0, ge=0)
    gap_mm: Annotated[Positive, Field(le=5)] = 0.40


def _kind_in_any_case(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {
        _lower(key): _lower(value) if _lower(key) == "kind" else value
        for key, value in values.items()
    }


Camera = Annotated[
    ReplayCamera | SimulatedCamera, Field(discriminator="kind"), BeforeValidator(_kind_in_any_case)
]


class Stream(Section):
    bind: Endpoint = DEFAULT_ENDPOINT
    catch_up: Endpoint | None = None
    history: int = Field(20_000, ge=1, le=1_000_000)


class Sizes(Section):
    um_per_px: Positive | None = None
    diameter: Annotated[Literal["area", "feret"], AnyCase] = "area"
    sieves_um: list[Positive] = Field([], max_length=32)
    factor: Positive = 1.0
    exponent: Annotated[Positive, Field(le=3)] = 1.0


class LineConfig(Section):
    name: str = Field("line", min_length=1, max_length=80)
    model: FilePath
    state_dir: FilePath = Field(Path("state"), validate_default=True)
    window: int = Field(DEFAULT_WINDOW, ge=1, le=MAX_WINDOW)
    camera: Camera
    stream: Stream = Stream()
    sizes: Sizes = Sizes()


def _problems(error: ValidationError) -> Iterator[str]:
    for each in error.errors():
        place = [str(part) for part in each["loc"]]
        if place[:1] == ["camera"]:
            del place[1:2]  # The camera's kind.
        text = each["msg"].removeprefix("Value error, ").replace("Field required", "it is missing")
        if each["type"] == "union_tag_invalid":
            kinds = each["ctx"]["expected_tags"].replace("'", "").split(", ")
            text = unknown("kind", each["ctx"]["tag"], kinds)
        elif each["type"] == "union_tag_not_found":
            text = "the key 'kind' is missing"
        yield f"{'.'.join(place)}: {text}" if place else text


def read_line_file(path: Path) -> LineConfig:
    try:
        values = tomllib.loads("\n".join(re.split(r"\r\n?", read_text(path, MAX_BYTES))))
        return LineConfig.model_validate(values, context={"folder": path.absolute().parent})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}") from error
    except ValidationError as error:
        raise UsageError(f"{path}: {'; '.join(_problems(error))}") from error
