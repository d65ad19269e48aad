"""The line file."""

import ipaddress
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from inspector.errors import UsageError
from inspector.stream.sockets import DEFAULT_ENDPOINT, host_and_port, is_loopback
from inspector.text import read_text
from inspector_drivers.genicam.settings import GenicamSettings
from inspector_drivers.names import unknown
from inspector_drivers.registers import SIEVES
from inspector_drivers.settings import (
    AnyCase,
    FilePath,
    NotNegative,
    Positive,
    Rate,
    StrictSettings,
    lower,
)

MAX_BYTES = 1 << 20
DEFAULT_WINDOW, MAX_WINDOW = 50, 5000


def _address(text: str) -> str:
    """Return `host:port`, whether or not `tcp://` was written; a bare port is on loopback."""
    found = re.fullmatch(r"(?:tcp://)?(?:([\w.*-]+|\[[0-9a-f:]+\]):)?([0-9]{1,5}|\*)", text.lower())
    if not found or (found[2] != "*" and int(found[2]) > 65535):
        raise ValueError(f"'{text}' is no address; write it like 127.0.0.1:5555")
    host = {None: "127.0.0.1", "localhost": "127.0.0.1", "*": "0.0.0.0"}.get(found[1], found[1])
    return f"{host}:{found[2].replace('*', '0')}"


def _network(text: str) -> str:
    return str(ipaddress.ip_network(text, strict=False))


def is_local(address: str) -> bool:
    return is_loopback(host_and_port(address)[0])


Address = Annotated[str, AfterValidator(_address)]
Endpoint = Annotated[Address, AfterValidator(lambda address: f"tcp://{address}")]
Micrometres = Annotated[int, Field(ge=1, le=65_535)]


class ReplayCamera(StrictSettings):
    kind: Literal["replay"]
    path: FilePath
    rate_hz: Rate = 25
    loop: bool = False


class SimulatedCamera(StrictSettings):
    kind: Literal["simulator"]
    product: Annotated[Literal["granular", "slab"], AnyCase] | None = None
    """By default, the model's."""
    rate_hz: Rate | None = None
    seed: int = Field(0, ge=0)
    gap_mm: Annotated[Positive, Field(ge=0.05, le=5)] = 0.40
    hardness: float = Field(0, ge=-5, le=5)
    plc: bool = False
    """Whether a simulated PLC talks Modbus to the line and works the rolls or the sorter."""


def _kind_in_any_case(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {
        lower(key): lower(value) if lower(key) == "kind" else value for key, value in values.items()
    }


Camera = Annotated[
    ReplayCamera | SimulatedCamera | GenicamSettings,
    Field(discriminator="kind"),
    BeforeValidator(_kind_in_any_case),
]


class Stream(StrictSettings):
    bind: Endpoint = DEFAULT_ENDPOINT
    catch_up: Endpoint | None = None
    history: int = Field(20_000, ge=1, le=1_000_000)


class Sizes(StrictSettings):
    um_per_px: Positive | None = None
    diameter: Annotated[Literal["area", "feret"], AnyCase] | None = None
    sieves_um: list[Positive] = Field([], max_length=SIEVES)


class Gap(StrictSettings):
    target_class: str | None = None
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


class Modbus(StrictSettings):
    bind: Address = "127.0.0.1:5020"
    allow: list[Annotated[str, AfterValidator(_network)]] = Field([])
    swap_words: bool = False


class Opcua(StrictSettings):
    bind: Address = "127.0.0.1:4840"
    certificate: FilePath | None = None
    private_key: FilePath | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("certificate and private_key go together")
        return self


class Control(StrictSettings):
    bind: Endpoint = "tcp://127.0.0.1:5556"
    client_keys: list[
        Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]
    ] = Field([])

    @model_validator(mode="after")
    def _keys_off_loopback(self) -> Self:
        if not (is_local(self.bind) or self.client_keys):
            raise ValueError(
                "off loopback, it needs client_keys: the CURVE public keys that may connect"
            )
        return self


class Web(StrictSettings):
    bind: Address = "127.0.0.1:8080"
    hosts: list[Annotated[str, AnyCase]] = Field([])


class Journal(StrictSettings):
    max_mb: Annotated[Positive, Field(ge=1)] = 2000


class Recording(StrictSettings):
    continuous: bool = False
    ring_mb: Annotated[NotNegative, Field(le=65_536)] = 256
    quota_mb: Annotated[Positive, Field(ge=1)] = 10_000

    @model_validator(mode="after")
    def _needs_a_ring(self) -> Self:
        if self.continuous and not self.ring_mb:
            raise ValueError("continuous recording passes through the ring; set ring_mb above 0")
        return self


class LineConfig(StrictSettings):
    name: str = Field("line", min_length=1, max_length=80)
    model: FilePath
    models: dict[Annotated[int, Field(ge=1, le=65_535)], FilePath] = Field({})
    calibration: FilePath | None = None
    state_dir: FilePath = Field(Path("state"), validate_default=True)
    window: int = Field(DEFAULT_WINDOW, ge=1, le=MAX_WINDOW)
    camera: Camera
    stream: Stream = Stream()
    sizes: Sizes = Sizes()
    journal: Journal = Journal()
    recording: Recording = Recording()
    gap: Gap | None = None
    modbus: Modbus | None = None
    opcua: Opcua | None = None
    control: Control | None = None
    web: Web | None = None

    @model_validator(mode="after")
    def _can_rehearse(self) -> Self:
        if self.camera.kind == "simulator" and self.camera.plc and not self.modbus:
            raise ValueError("the simulated PLC needs a [modbus] section")
        return self

    @property
    def has_plc(self) -> bool:
        return bool(self.modbus or self.opcua or self.control)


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
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES))
    try:
        return LineConfig.model_validate(
            tomllib.loads(text), context={"folder": path.absolute().parent}
        )
    except ValidationError as error:
        raise UsageError(f"{path}: {'; '.join(list(_problems(error))[:5])}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}") from error
