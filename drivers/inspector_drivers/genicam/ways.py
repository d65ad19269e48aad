"""The ways to do each task on a camera, as `profiles.toml` lists them."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from inspector_drivers.frames import CameraError
from inspector_drivers.names import unknown

_PARTS = ("steps", "later", "needs")
_NO_SETTINGS = ("each", "input_line")
_MAKERS = ("standard", "basler", "flir", "ids", "allied", "hikrobot")


class Step(NamedTuple):
    nodes: list[str]
    values: list[Any]
    is_optional: bool = False
    setting: str | None = None
    """The line file's name for the value."""


class Way(NamedTuple):
    steps: list[Step]
    later: list[Step]
    needs: list[Step]
    chunk: str | None
    reading: str | None


@cache
def _listed() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(files(__package__).joinpath("profiles.toml").read_text("utf-8"))


def maker_of(vendor: str, chosen: str | None) -> str:
    if chosen and chosen not in _MAKERS:
        raise CameraError(unknown("profile", chosen, _MAKERS))
    return chosen or next((name for name in _MAKERS if name in vendor.lower()), "standard")


def step_of(nodes: str, value: Any, values: Mapping[str, Any]) -> Step:
    names, is_optional = nodes.lstrip("?").split("|"), nodes.startswith("?")
    if isinstance(value, dict):
        filled = {key: each.format_map(values) for key, each in value.items()}
        return Step(names, [filled], is_optional)
    if not isinstance(value, str):
        return Step(names, [value], is_optional)
    if value.startswith("{") and value[1:-1] in values:
        key = value[1:-1]
        return Step(names, [values[key]], is_optional, None if key in _NO_SETTINGS else key)
    return Step(names, [each.format_map(values) for each in value.split("|")], is_optional)


def _steps(listed: Sequence[Any], values: Mapping[str, Any]) -> list[Step]:
    return [step_of(nodes, value, values) for nodes, value in listed]


def ways_to(task: str, maker: str, values: Mapping[str, Any]) -> Iterator[Way]:
    listed = [way for way in _listed()[task] if not way.get("only") or maker in way["makers"]]
    listed.sort(key=lambda way: way.get("only") or maker not in way.get("makers", ()))
    for way in listed:
        for each in way.get("each", [""]):
            filled = {**values, "each": each.format_map(values)}
            steps, later, needs = (_steps(way.get(each, ()), filled) for each in _PARTS)
            yield Way(steps, later, needs, way.get("chunk"), way.get("reading"))
