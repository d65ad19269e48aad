"""One open camera. Only the camera's own process imports this.

Importing harvesters changes warning filters, opening a device takes over Ctrl-C, fetching holds
the GIL, and a node that is read after closing kills the interpreter.
"""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from genicam import gentl
from harvesters.core import Callback, Harvester
from numpy.typing import NDArray

from inspector_drivers.frames import MAX_PIXELS, CameraError, Span
from inspector_drivers.genicam import pixel_formats
from inspector_drivers.genicam.nodes import Nodes
from inspector_drivers.genicam.settings import GenicamSettings, find_producers
from inspector_drivers.genicam.timing import CameraClock

_LATCHES = (
    ("TimestampLatch", "TimestampLatchValue"),
    ("GevTimestampControlLatch", "GevTimestampValue"),
    ("TimestampLatch", "Timestamp"),
)


class AbsentError(Exception):
    """The camera is not there now, and may come."""


class Exposure(NamedTuple):
    buffer: Any
    frame_id: int
    counter: int | None
    timestamp_ns: int | None


def _info(device: Any, name: str) -> str:
    with suppress(gentl.GenericException):
        return str(getattr(device, name))
    return ""


@contextmanager
def _harvester(producers: Sequence[Path]) -> Iterator[Any]:
    harvester = Harvester()  # One a process: a second sees no devices.
    try:
        for producer in producers:
            try:
                harvester.add_file(str(producer), check_existence=True, check_validity=True)
            except OSError as error:
                raise CameraError(f"{producer} is no GenTL producer: {error}") from error
        harvester.update()
        yield harvester
    finally:
        with suppress(Exception):
            harvester.reset()


def list_devices(producers: Sequence[Path]) -> list[dict[str, Any]]:
    with _harvester(producers) as harvester:
        return [
            {"index": index}
            | {name: _info(each, name) for name in ("serial_number", "vendor", "model", "tl_type")}
            for index, each in enumerate(harvester.device_info_list)
        ]


class _Counting(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Device:
    def __init__(self, settings: GenicamSettings, stack: ExitStack) -> None:
        """Open and configure; `stack` turns the strobe off and closes, each step on its own."""
        harvester = stack.enter_context(_harvester(find_producers(settings.producer)))
        devices = harvester.device_info_list
        serials = [_info(device, "serial_number") for device in devices]
        index = (
            serials.index(str(settings.device))
            if str(settings.device) in serials
            else settings.device
        )
        if isinstance(settings.device, int) and settings.device < len(devices):
            index = settings.device
        if not isinstance(index, int) or index >= len(devices):
            raise AbsentError(
                f"camera {settings.device} is not among those found "
                f"({', '.join(serials) or 'none'})"
            )
        handler = signal.getsignal(signal.SIGINT)
        self._acquirer = acquirer = harvester.create(index)
        signal.signal(signal.SIGINT, handler)
        for step in (acquirer.destroy, acquirer.stop):
            stack.callback(_quietly, step)
        self.serial = serials[index]
        self.vendor = _info(devices[index], "vendor")
        self.name = f"{self.vendor} {_info(devices[index], 'model')} {self.serial}".strip()
        self.nodes = Nodes(acquirer.remote_device.node_map, settings, self.vendor)
        stack.callback(_quietly, self.nodes.strobe_off)
        self.kept_counting = self.nodes.read("CounterEventSource") == "FrameTrigger"
        self._counter = self.nodes.chunk("ChunkCounterValue") if self.nodes.configure() else None
        self.format = pixel_formats.parse(self.nodes.read("PixelFormat"))
        self.shape = self.format.shape(self.nodes.read("Height"), self.nodes.read("Width"))
        if self.shape[0] * self.shape[1] > MAX_PIXELS:
            raise CameraError(f"the camera's frame is past the limit of {MAX_PIXELS:,} pixels")
        acquirer.num_buffers = settings.buffers
        self._incomplete = _Counting()
        self._incomplete_told = 0
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        self._stream = acquirer.data_streams[0].module
        self._clock = CameraClock()
        self._latch = self._find_latch()
        self._ticks_a_second = self.nodes.read("GevTimestampTickFrequency") or 1e9
        self._empty_s = time.monotonic()
        """When the stream last had no frame."""

    @property
    def counts_triggers(self) -> bool:
        return self._counter is not None

    def start(self) -> None:
        self.nodes.strobe_on()
        self._acquirer.start()
        self._empty_s = time.monotonic()
        self.read_clock()

    def fetch(self, timeout_s: float) -> Exposure | None:
        """Return the next whole frame, which must be given to `release`."""
        # One long wait in the producer, not a loop of short ones. A timeout of 0 would be for ever.
        wait_ms = max(int(1000 * timeout_s), 1)
        self._acquirer.timeout_period_on_update_event_data_call = wait_ms
        began_s = time.monotonic()
        if (buffer := self._acquirer.try_fetch(timeout=wait_ms / 2000, is_raw=True)) is None:
            self._empty_s = began_s
            return None
        counter = None if self._counter is None else self._counter.value
        return Exposure(buffer, buffer.frame_id, counter, _optional(buffer, "timestamp_ns") or None)

    def decode(self, exposure: Exposure, into: NDArray[Any]) -> None:
        buffer = exposure.buffer
        raw = np.frombuffer(buffer.raw_buffer, np.uint8)
        if _optional(buffer, "payload_type") == gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
            part = buffer.parts[0]
            offset = part.data_offset
            padding = part.x_padding
        else:
            offset = _optional(buffer, "image_offset")
            padding = _optional(buffer, "padding_x")
        pixel_formats.decode(raw[offset:], self.format, padding, into)

    def release(self, exposure: Exposure) -> None:
        self._stream.queue_buffer(exposure.buffer, False)  # False: without filling it with zeros.

    def read_clock(self) -> None:
        """Compare the camera's clock with ours, where it can be latched."""
        if self._latch:
            command, value = self._latch
            before = time.monotonic()
            command.execute()
            during = Span(before, time.monotonic())
            self._clock.latched(value.get_value(False, True) / self._ticks_a_second, during)

    def stamped(self, exposure: Exposure) -> Span:
        """Return when the camera stamped a frame that has just been fetched."""
        camera_s = exposure.timestamp_ns / 1e9 if exposure.timestamp_ns else None
        return self._clock.stamped(camera_s, self._empty_s, time.monotonic())

    def _find_latch(self) -> tuple[Any, Any] | None:
        for names in _LATCHES:
            command, value = map(self.nodes.find, names)
            if command is not None and value is not None:
                return command, value
        return None

    def cause_of_loss(self) -> str:
        """Say why a trigger has no frame. An incomplete buffer carries no id, only its turn."""
        if self._incomplete_told < self._incomplete.count:
            self._incomplete_told += 1
            return "The frame arrived incomplete; check the cable and the bandwidth"
        return "The camera gave no frame for this trigger"


def _optional(buffer: Any, name: str) -> Any:
    try:
        return getattr(buffer, name)
    except gentl.GenericException:
        return 0


def _quietly(step: Any) -> None:
    with suppress(Exception):  # After an unplug, each may raise.
        step()
