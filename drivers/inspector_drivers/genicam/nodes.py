"""Set a camera's nodes, and read each back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.settings import NodeValue
from inspector_drivers.genicam.ways import Step
from inspector_drivers.names import unknown

_TOLERANCE = 0.05  # A camera rounds times to its own clock.


class NodeError(CameraError):
    """The camera lacks a node, or will not take a value."""


class Facts(NamedTuple):
    """What a node takes."""

    kind: Literal["integer", "float", "enumeration", "boolean", "command", "string"]
    choices: Sequence[str] = ()
    least: float = -math.inf
    most: float = math.inf


def is_close(found: float, wanted: float) -> bool:
    return math.isclose(found, wanted, rel_tol=_TOLERANCE, abs_tol=0.5)


class Nodes(ABC):
    """Of an open camera, or of its description alone."""

    def __init__(self) -> None:
        self.read_back: dict[str, NodeValue] = {}
        """What the camera says that it has, by node, and by the line file's name for a value."""

    @abstractmethod
    def exists(self, name: str) -> bool:
        """Say whether it has such a node, which other settings or a frame may make available."""

    @abstractmethod
    def facts(self, name: str) -> Facts | None:
        """Return None for a node that is not available now."""

    @abstractmethod
    def read(self, name: str) -> Any:
        """Return None where the value cannot be had."""

    @abstractmethod
    def _write(self, name: str, value: NodeValue) -> None: ...

    def read_any(self, *names: str) -> Any:
        return next((value for name in names if (value := self.read(name)) is not None), None)

    def check(self, step: Step) -> None:
        """Raise unless the step could be taken now, and change nothing."""
        self._first(step, self._checked)

    def take(self, step: Step) -> None:
        found = self._first(step, self.set)
        if step.setting and found is not None:
            self.read_back[step.setting] = found

    def set(self, name: str, wanted: Any) -> NodeValue:
        value = self._checked(name, wanted)
        self._write(name, value)
        if (facts := self.facts(name)) and facts.kind == "command":
            return value
        found: NodeValue = self.read(name)
        agrees = is_close(float(found), wanted) if isinstance(wanted, float) else found == value
        if not agrees:
            raise NodeError(f"{name} was set to {value}, and reads back as {found}")
        self.read_back[name] = found
        return found

    def _first(self, step: Step, act: Any) -> NodeValue | None:
        errors = []
        for name in [each for each in step.nodes if self.exists(each)] or step.nodes:
            for value in step.values:
                try:
                    found: NodeValue = act(name, value)
                except NodeError as error:
                    errors.append(error)
                else:
                    return found
        if step.is_optional:
            return None
        raise errors[0]

    def _checked(self, name: str, value: Any) -> NodeValue:
        """Return the value in the node's own type."""
        if (facts := self.facts(name)) is None:
            raise NodeError(f"the camera has no node {name}")
        if isinstance(value, dict):
            return int(self.read(name) or 0) & ~(1 << int(value["without_bit"]) >> 1)
        if facts.kind == "enumeration" and value not in facts.choices:
            raise NodeError(f"{name}: {unknown('value', str(value), facts.choices)}")
        if facts.kind == "boolean" and not isinstance(value, bool):
            raise NodeError(f"the camera refuses {name} = {value}: it takes true or false")
        if facts.kind not in ("integer", "float"):
            checked: NodeValue = value
            return checked
        if isinstance(value, str | bool):
            raise NodeError(f"the camera refuses {name} = {value}: it takes a number")
        if not facts.least <= value <= facts.most:
            raise NodeError(f"{name} = {value:g} is outside {facts.least:g} to {facts.most:g}")
        number: float = value
        return round(number) if facts.kind == "integer" else float(value)
