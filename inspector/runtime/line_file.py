"""Read a line file, with the settings that its product and its outputs bring."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from inspector.catalogue import OUTPUTS, PRODUCTS
from inspector.errors import UsageError
from inspector.line.config import CameraSettings, LineFile
from inspector.text import read_text
from inspector_drivers.names import unknown
from inspector_drivers.settings import StrictSettings, plainly_named

MAX_BYTES = 1 << 20
_MOST_PROBLEMS = 5
Settings = TypeVar("Settings", bound=StrictSettings)


class LineConfig(LineFile):
    outputs: Mapping[str, StrictSettings | None]
    """Those that are on, each with its settings if it has any."""
    process_settings: Mapping[str, StrictSettings]

    def output(self, name: str, kind: type[Settings]) -> Settings:
        settings = self.outputs[name]
        assert isinstance(settings, kind)
        return settings


class _CameraKey(StrictSettings):
    camera: CameraSettings


def read_line_file(path: Path) -> LineConfig:
    values = _values_in(path)
    outputs: dict[str, StrictSettings | None] = {}
    process_settings = {}
    for key in [key for key in values if key not in LineFile.model_fields]:
        if key in OUTPUTS and (kind := OUTPUTS[key].settings):
            outputs[key] = _validated(kind, values.pop(key), path, key)
        elif key in OUTPUTS and key not in OUTPUTS.built_in:
            _validated(StrictSettings, values.pop(key), path, key)
            outputs[key] = None
        else:
            process_settings[key] = _validated(_process_key(key, path), values.pop(key), path, key)
    common = _validated(LineFile, values, path)
    config = LineConfig.model_construct(
        **dict(common), outputs=outputs, process_settings=process_settings
    )
    for name in OUTPUTS.built_in:
        output = OUTPUTS[name]
        if name not in outputs and output.wanted(config):
            outputs[name] = output.settings() if output.settings else None
    return config


def read_common_keys(path: Path) -> LineFile:
    """Read only what every line file has, which loads no product and no output."""
    values = {key: value for key, value in _values_in(path).items() if key in LineFile.model_fields}
    return _validated(LineFile, values, path)


def read_camera(path: Path) -> CameraSettings:
    """Read the camera alone, which is wanted before there is a model."""
    return _validated(_CameraKey, {"camera": _values_in(path).get("camera", {})}, path).camera


def _values_in(path: Path) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES))
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}") from error
    try:
        return plainly_named(values)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error


def _process_key(key: str, path: Path) -> type[StrictSettings]:
    known = [*LineFile.model_fields, *OUTPUTS.names]
    for name in PRODUCTS.names:
        own = PRODUCTS[name].LINE_SETTINGS
        if key in own:
            return own[key]
        known += own
    raise UsageError(f"{path}: {unknown('key', key, [each for each in known if each != key])}")


def _validated(kind: type[Settings], values: object, path: Path, *place: str) -> Settings:
    try:
        return kind.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = list(_problems(error, place))[:_MOST_PROBLEMS]
        raise UsageError(f"{path}: {'; '.join(problems)}") from error


def _problems(error: ValidationError, within: tuple[str, ...]) -> Iterator[str]:
    for each in error.errors():
        place = [*within, *map(str, each["loc"])]
        if place[:1] == ["camera"]:
            del place[1:2]  # The camera's kind.
        text = each["msg"].removeprefix("Value error, ").replace("Field required", "it is missing")
        if each["type"] == "union_tag_invalid":
            kinds = each["ctx"]["expected_tags"].replace("'", "").split(", ")
            text = unknown("kind", each["ctx"]["tag"], kinds)
        elif each["type"] == "union_tag_not_found":
            text = "the key 'kind' is missing"
        yield f"{'.'.join(place)}: {text}" if place else text
