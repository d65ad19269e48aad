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


class Nodes:
    """Holds the node map, which must not be touched once its device is closed."""

    def __init__(self, node_map: Any, settings: GenicamSettings, vendor: str) -> None:
        self._map, self._settings = node_map, settings
        self._profile = profile_for(vendor, settings.profile)
        strobe = settings.strobe.model_dump() if settings.strobe else {}
        self._values = settings.model_dump() | {
            f"strobe_{key}": value for key, value in strobe.items()
        }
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
        self._set_all([("?AcquisitionMode", "Continuous")])
        if settings.pixel_format:
            self._set_all([("PixelFormat", settings.pixel_format)])
        if settings.region:
            left, top, width, height = settings.region
            # The offsets limit the size, so they go to 0 first.
            self._set_all([("?OffsetX", 0), ("?OffsetY", 0), ("Width", width), ("Height", height)])
            self._set_all(step for step in (("OffsetX", left), ("OffsetY", top)) if step[1])
        wanted = {
            "exposure": settings.exposure_us is not None,
            "gain": settings.gain_db is not None,
            settings.trigger: True,
            "rate": settings.trigger == "free" and settings.rate_hz,
        }
        for name in filter(wanted.get, wanted):
            self._run(name)
        if settings.trigger != "free":
            (self._run if settings.trigger_delay_us else self._tried)("delay")
        counted = settings.trigger != "free" and self._tried("counter")
        self._set_all(settings.nodes.items())
        return counted and self.chunk("ChunkCounterValue") is not None

    def strobe_on(self) -> None:
        """Check the timing as the camera has it after every other node, and only then enable it."""
        if not (strobe := self._settings.strobe):
            return
        timed = self._tried("strobe_timed")
        exposure_us = float(self.read("ExposureTime") or self.read("ExposureTimeAbs"))
        flash = (0.0, exposure_us)
        if timed:
            flash = (
                float(self.read_back["strobe_delay_us"]),
                float(self.read_back["strobe_length_us"]),
            )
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
        free = self._settings.trigger == "free" and self.read("AcquisitionFrameRate")
        return free or self._settings.rate_hz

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
        errors = []
        for name in names.lstrip("?").split("|"):
            for value in values.split("|") if isinstance(values, str) else [values]:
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
            raise NodeError(
                f"the camera refuses {name} = {value}: {str(error).partition(' : ')[0]}"
            ) from error
        close = isinstance(value, float) and math.isclose(
            float(found), value, rel_tol=_TOLERANCE, abs_tol=0.5
        )
        if found != value and not close:
            raise NodeError(f"{name} was set to {value}, and reads back as {found}")
        self.read_back[name] = found
        return found
