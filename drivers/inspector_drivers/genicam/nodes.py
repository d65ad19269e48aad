"""Set a camera's nodes, read each back, and let the strobe fire only once all is known to fit."""

import math
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

from genicam import genapi

from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.settings import GenicamSettings, NodeValue
from inspector_drivers.names import unknown

_TOLERANCE = 0.05  # A camera rounds times to its own clock.
Step = Sequence[Any]


class NodeError(CameraError):
    """The camera lacks a node, or will not take a value."""


def profile_for(vendor: str, chosen: str | None) -> dict[str, list[Step]]:
    profiles = tomllib.loads(files(__package__).joinpath("profiles.toml").read_text("utf-8"))
    if chosen and chosen not in profiles:
        raise CameraError(unknown("profile", chosen, profiles))
    name = chosen or next((name for name in profiles if name in vendor.lower()), "standard")
    return dict(profiles["standard"] | profiles[name])


def _agrees(found: NodeValue, wanted: NodeValue) -> bool:
    if isinstance(wanted, float):
        return math.isclose(float(found), wanted, rel_tol=_TOLERANCE, abs_tol=0.5)
    return found == wanted


class Nodes:
    """Holds the node map, which must not be touched once its device is closed."""

    def __init__(self, node_map: Any, settings: GenicamSettings, vendor: str) -> None:
        self._map = node_map
        self._settings = settings
        self._profile = profile_for(vendor, settings.profile)
        self._values = settings.model_dump()
        if settings.strobe:
            for key, value in settings.strobe.model_dump().items():
                self._values[f"strobe_{key}"] = value
        self._values["trigger_edge"] = f"{settings.trigger_edge.title()}Edge"
        self._values["period_us"] = 1e6 / (settings.rate_hz or 1)
        self.read_back: dict[str, NodeValue] = {}
        """What the camera says that it has, by node, and by the line file's name for a value."""

    def find(self, name: str) -> Any:
        node = getattr(self._map, name, None)
        return node if node is not None and genapi.is_available(node) else None

    def chunk(self, name: str) -> Any:
        """Return a node that becomes available only with a frame."""
        return getattr(self._map, name, None)

    def read(self, name: str) -> Any:
        node = self.find(name)
        return None if node is None else node.get_value(False, True)

    def configure(self) -> bool:
        """Apply the line file, with the strobe off. Return whether frames carry a trigger count."""
        settings = self._settings
        if settings.strobe:
            self._run("strobe_off")
        self._set_any("?AcquisitionMode", "Continuous")
        if settings.pixel_format:
            self._set_any("PixelFormat", settings.pixel_format)
        if settings.region:
            self._set_region(*settings.region)
        if settings.exposure_us is not None:
            self._run("exposure")
        if settings.gain_db is not None:
            self._run("gain")
        counted = self._set_trigger()
        self._set_all(settings.nodes.items())
        return counted and self.chunk("ChunkCounterValue") is not None

    def _set_region(self, left: int, top: int, width: int, height: int) -> None:
        # The offsets limit the size, so they go to 0 first.
        self._set_all([("?OffsetX", 0), ("?OffsetY", 0), ("Width", width), ("Height", height)])
        if left:
            self._set_any("OffsetX", left)
        if top:
            self._set_any("OffsetY", top)

    def _set_trigger(self) -> bool:
        """Return whether the camera counts its triggers."""
        settings = self._settings
        self._run(settings.trigger)
        if settings.trigger == "free":
            if settings.rate_hz:
                self._run("rate")
            return False
        if settings.trigger_delay_us:
            self._run("delay")
        else:
            self._tried("delay")  # Clears an old delay, if the camera can have one.
        return self._tried("counter")

    def strobe_on(self) -> None:
        """Check the timing as the camera has it after every other node, and only then enable it."""
        if not (strobe := self._settings.strobe):
            return
        timed = self._tried("strobe_timed")
        exposure_us = float(self.read("ExposureTime") or self.read("ExposureTimeAbs"))
        flash = (0.0, exposure_us)
        if timed:
            delay_us = float(self.read_back["strobe_delay_us"])
            length_us = float(self.read_back["strobe_length_us"])
            flash = (delay_us, length_us)
        elif strobe.delay_us or not math.isclose(strobe.length_us, exposure_us, rel_tol=_TOLERANCE):
            raise CameraError(
                "this camera's flash lasts as long as its exposure; set length_us to exposure_us, "
                "and no delay"
            )
        if problem := self._settings.timing_problem(exposure_us, self._rate_hz(), flash):
            raise CameraError(f"as the camera has it, {problem}")
        self._run("strobe_on" if timed else "strobe_on_exposure")

    def strobe_off(self) -> None:
        if self._settings.strobe:
            self._run("strobe_off")

    def _rate_hz(self) -> float | None:
        if self._settings.trigger == "timer":
            return 1e6 / float(self.read_back["period_us"])
        if self._settings.trigger == "free":
            return self.read("AcquisitionFrameRate") or self._settings.rate_hz
        return self._settings.rate_hz

    def _tried(self, name: str) -> bool:
        with suppress(NodeError):
            self._run(name)
            return True
        return False

    def _run(self, name: str) -> None:
        for node, value in self._profile[name]:
            key = value[1:-1] if isinstance(value, str) and value.startswith("{") else None
            found = self._set_any(node, self._values[key] if key else value)
            if key and found is not None:
                self.read_back[key] = found

    def _set_all(self, steps: Iterable[Step]) -> None:
        for node, value in steps:
            self._set_any(node, value)

    def _set_any(self, names: str, values: NodeValue) -> NodeValue | None:
        """Try alternatives, which "|" parts, in turn. After a leading "?", all may fail."""
        alternatives = values.split("|") if isinstance(values, str) else [values]
        errors = []
        for name in names.lstrip("?").split("|"):
            for value in alternatives:
                try:
                    return self._set(name, value)
                except NodeError as error:
                    errors.append(error)
        if names.startswith("?"):
            return None
        raise errors[0]

    def _set(self, name: str, value: NodeValue) -> NodeValue:
        if (node := self.find(name)) is None:
            raise NodeError(f"the camera has no node {name}")
        try:
            if isinstance(node, genapi.ICommand):
                node.execute()
                return value
            if isinstance(node, genapi.IEnumeration) and value not in node.symbolics:
                raise NodeError(f"{name}: {unknown('value', str(value), node.symbolics)}")
            if isinstance(node, genapi.IFloat | genapi.IInteger) and not isinstance(value, str):
                if not node.min <= value <= node.max:
                    raise NodeError(f"{name} = {value:g} is outside {node.min:g} to {node.max:g}")
                value = round(value) if isinstance(node, genapi.IInteger) else float(value)
            if genapi.is_writable(node):
                node.value = value
            found: NodeValue = node.get_value(False, True)
        except (genapi.InvalidArgumentException, genapi.OutOfRangeException, TypeError) as error:
            why = str(error).partition(" : ")[0]
            raise NodeError(f"the camera refuses {name} = {value}: {why}") from error
        if not _agrees(found, value):
            raise NodeError(f"{name} was set to {value}, and reads back as {found}")
        self.read_back[name] = found
        return found
