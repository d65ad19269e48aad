"""Apply a line file to a camera's nodes. The strobe fires only once all is known to fit."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from inspector_drivers.frames import CameraError
from inspector_drivers.genicam import pixel_formats
from inspector_drivers.genicam.nodes import NodeError, Nodes, is_close
from inspector_drivers.genicam.settings import GenicamSettings, LineScan, Strobe
from inspector_drivers.genicam.ways import Step, Way, maker_of, ways_to

_INVERTED = {"LineInverter": True, "SyncOutPolarity": "Invert"}


def _number_in(line: str) -> int:
    return int(found[0]) if (found := re.search(r"\d{1,2}$", line)) else 0


def _values_of(settings: GenicamSettings) -> dict[str, Any]:
    values = settings.model_dump()
    for prefix, part in (("strobe", settings.strobe), ("scan", settings.line_scan)):
        values |= {f"{prefix}_{key}": value for key, value in part or ()}
    values["trigger_edge"] = f"{settings.trigger_edge.title()}Edge"
    values["period_us"] = 1e6 / (settings.rate_hz or 1)
    if settings.strobe:
        values["strobe_number"] = _number_in(settings.strobe.line)
    return values


class Setup:
    def __init__(self, nodes: Nodes, settings: GenicamSettings, vendor: str) -> None:
        self._nodes = nodes
        self._settings = settings
        self._maker = maker_of(vendor, settings.profile)
        self._values = _values_of(settings)
        self._timer: Way | None = None
        self._flash: Way | None = None
        self._owns_strobe = False
        self.counter: Way | None = None
        """How triggers are counted, if they are."""
        self.presence: tuple[str, int] | None = None
        """The chunk and its bit that say whether a slab is at the barrier."""
        self.flash_is_timed = False

    @property
    def period_us(self) -> float | None:
        """The time between frames, as the camera has it, where the camera paces them."""
        if self._timer:
            return float(self._nodes.read_back["period_us"])
        if self._settings.trigger not in ("free", "timer"):
            return None
        rate_hz = self._nodes.read_any("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
        return 1e6 / rate_hz if rate_hz else None

    def configure(self) -> list[str]:
        """Apply the line file, with the strobe off. Return why it does not fit, part by part."""
        parts = (self._claim_strobe, self._set_format, self._set_region, self._set_exposure)
        causes = []
        for part in (*parts, self._set_gain, self._set_pace, self._set_nodes):
            try:
                part()
            except CameraError as error:
                causes.append(str(error))
        if self._settings.strobe and self._owns_strobe and not causes:
            try:
                self._prepare_flash(self._settings.strobe)
            except CameraError as error:
                causes.append(str(error))
        return causes

    def before_frames(self) -> None:
        if self._flash:
            self._do("strobe_line")
            self._take(self._flash.later)
        if self.counter:
            self._take(self.counter.later)

    def once_acquiring(self) -> None:
        if self._timer:
            self._take(self._timer.later)

    def strobe_off(self) -> None:
        if self._owns_strobe:
            self._do("strobe_line")
            self._do("strobe_off")

    def _claim_strobe(self) -> None:
        if not (strobe := self._settings.strobe):
            return
        self._do("strobe_line")
        inverted = strobe.inverted
        for name, value in _INVERTED.items():
            if name in self._settings.nodes:
                inverted = self._settings.nodes[name] == value
            elif inverted is None and self._nodes.read(name) == value:
                raise CameraError(
                    f"the camera inverts {strobe.line}, so that off may be on; "
                    "say how the lamp is wired with strobe.inverted = true or false"
                )
        self._do("strobe_off")
        self._owns_strobe = True
        if inverted is not None:
            polarity = "Invert" if inverted else "Normal"
            self._values |= {"strobe_inverted": inverted, "strobe_polarity": polarity}
            (self._do if inverted else self._tried)("strobe_polarity")

    def _set_format(self) -> None:
        self._take([Step(["AcquisitionMode"], ["Continuous"], is_optional=True)])
        if self._settings.pixel_format:
            self._nodes.set("PixelFormat", self._settings.pixel_format)
        if name := self._nodes.read("PixelFormat"):
            pixel_formats.parse(name)

    def _set_region(self) -> None:
        if self._settings.region:
            left, top, width, height = self._settings.region
            # The offsets limit the size, so they go to 0 first.
            self._take(Step([name], [0], is_optional=True) for name in ("OffsetX", "OffsetY"))
            sizes = {"Width": width, "Height": height, "OffsetX": left, "OffsetY": top}
            self._take(Step([name], [value]) for name, value in sizes.items() if value)
        if self._settings.line_scan:
            self._nodes.set("Height", self._settings.line_scan.strip_lines)

    def _set_exposure(self) -> None:
        if self._settings.exposure_us is not None:
            self._do("exposure")

    def _set_gain(self) -> None:
        nodes = self._nodes
        if self._settings.gain_raw is not None:
            self._do("gain_raw")
        if self._settings.gain_db is None:
            return
        if nodes.exists("GainRaw") and not (nodes.exists("Gain") or nodes.exists("GainAbs")):
            raise CameraError("the camera's gain is not in dB; set gain_raw in place of gain_db")
        self._do("gain")

    def _set_pace(self) -> None:
        settings = self._settings
        for way in ways_to("no_trigger", self._maker, self._values):
            with suppress(NodeError):
                self._take(way.steps)
        if settings.line_scan:
            self._set_scan(settings.line_scan)
            return
        if self._nodes.read("DeviceScanType") == "Linescan":
            raise CameraError("it is a line-scan camera; add [camera.line_scan]")
        if settings.trigger == "timer" and self._tried("frame_trigger"):
            self._timer = self._tried("timer")
        if settings.trigger in ("line", "software") or self._timer:
            self._set_trigger()
        elif settings.rate_hz:
            self._do("rate")

    def _set_trigger(self) -> None:
        settings = self._settings
        self._tried("no_rate")
        if not self._timer:
            self._make_input(settings.trigger_line if settings.trigger == "line" else None)
            self._do("frame_trigger")
            self._do(settings.trigger)
        # Without a delay, this clears an old one.
        (self._do if settings.trigger_delay_us else self._tried)("delay")
        self.counter = self._tried("counter")
        if not self.counter and settings.trigger == "line":
            self.counter = self._tried("line_counter")

    def _set_scan(self, scan: LineScan) -> None:
        if self._nodes.read("DeviceScanType") == "Areascan":
            raise CameraError("it is no line-scan camera; leave [camera.line_scan] out")
        self._make_input(scan.encoder)
        self._do("encoder" if scan.encoder else "line_rate")
        if scan.presence_line:
            self._nodes.set("LineSelector", scan.presence_line)
            self._make_input(scan.presence_line)
            facts = self._nodes.facts("LineSelector")
            first = min(_number_in(each) for each in (facts.choices if facts else ()))
            chunk = self._do("presence").chunk
            self.presence = str(chunk), _number_in(scan.presence_line) - min(first, 1)

    def _make_input(self, line: str | None) -> None:
        if line:
            self._values["input_line"] = line
            self._tried("input")

    def _set_nodes(self) -> None:
        errors = []
        for name, value in self._settings.nodes.items():
            try:
                if name in _INVERTED and self._owns_strobe and self._settings.trigger != "line":
                    self._do("strobe_line")
                self._nodes.set(name, value)
            except NodeError as error:
                errors.append(str(error))
        if errors:
            raise CameraError("; ".join(errors))

    def _prepare_flash(self, strobe: Strobe) -> None:
        """Check the timing as the camera has it after every other node."""
        nodes = self._nodes
        exposure_us = float(nodes.read_any("ExposureTime", "ExposureTimeAbs"))
        flash = (0.0, exposure_us)
        self._do("strobe_line")
        if not strobe.delay_us and is_close(strobe.length_us, self._values["exposure_us"]):
            way = self._tried("flash_of_exposure")
        else:
            way = None
        if not way:
            way = self._timed_flash()
            flash = (
                float(nodes.read_back["strobe_delay_us"]),
                float(nodes.read_back["strobe_length_us"]),
            )
        period_us = self.period_us
        rate_hz = 1e6 / period_us if period_us else self._settings.rate_hz
        if problem := self._settings.timing_problem(exposure_us, rate_hz, flash):
            raise CameraError(f"as the camera has it, {problem}")
        self._flash = way

    def _timed_flash(self) -> Way:
        try:
            way = self._do("timed_flash")
        except NodeError as error:
            raise CameraError(
                f"this camera's flash lasts as long as its exposure ({error}); set length_us to "
                "exposure_us, and no delay"
            ) from error
        self.flash_is_timed = True
        return way

    def _take(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._nodes.take(step)

    def _tried(self, task: str) -> Way | None:
        with suppress(NodeError):
            return self._do(task)
        return None

    def _do(self, task: str) -> Way:
        """Take the first way that works; else say why the first that has its nodes does not."""
        refusals, absences = [], []
        for way in ways_to(task, self._maker, self._values):
            needed = [step.nodes for step in way.steps + way.later if not step.is_optional]
            needed += [[name] for name in (way.chunk, way.reading) if name]
            if lacking := [names[0] for names in needed if not any(map(self._nodes.exists, names))]:
                absences.append(NodeError(f"the camera has no node {lacking[0]}"))
                continue
            try:
                for step in way.needs:
                    if self._nodes.facts(step.nodes[0]):
                        self._nodes.check(step)
                self._take(way.steps)
                for step in way.later:
                    self._nodes.check(step)
            except NodeError as error:
                refusals.append(error)
            else:
                return way
        raise (refusals + absences)[0]
