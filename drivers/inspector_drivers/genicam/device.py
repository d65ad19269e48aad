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
from urllib.parse import unquote

import numpy as np
from genicam import gentl
from harvesters.core import Callback, Harvester
from numpy.typing import NDArray

from inspector_drivers.frames import MAX_PIXELS, CameraError, Span
from inspector_drivers.genicam import notices, pixel_formats
from inspector_drivers.genicam.description import as_xml
from inspector_drivers.genicam.live_nodes import LiveNodes
from inspector_drivers.genicam.set_up import Setup
from inspector_drivers.genicam.settings import GenicamSettings, find_producers
from inspector_drivers.genicam.timing import CameraClock

_BUFFERED_LINES = 8192
_LATCHES = (
    ("TimestampLatch", "TimestampLatchValue"),
    ("GevTimestampControlLatch", "GevTimestampValue"),
    ("TimestampLatch", "Timestamp"),
)


class AbsentError(Exception):
    """The camera is not there now, and may come."""


class BusyError(Exception):
    """Another program holds the camera, and may let go of it."""


class ProducerError(CameraError):
    """The maker's library cannot be used."""


class Exposure(NamedTuple):
    buffer: Any
    frame_id: int
    counter: int | None
    timestamp_ns: int | None
    is_present: bool | None
    """Whether a slab is at the barrier of a line scan."""


def _info(device: Any, name: str) -> str:
    with suppress(gentl.GenericException):
        return str(getattr(device, name))
    return ""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def _harvester(producers: Sequence[Path]) -> Iterator[Any]:
    harvester = Harvester()  # One a process: a second sees no devices.
    try:
        for producer in producers:
            try:
                harvester.add_file(str(producer), check_existence=True, check_validity=True)
            except OSError as error:
                raise ProducerError(f"{producer} is no GenTL producer: {error}") from error
        try:
            harvester.update()
        except gentl.GenericException as error:
            raise ProducerError(f"the producer does not load: {first_line(error)}") from error
        if not harvester._systems:  # harvesters only logs a producer that does not start.
            raise ProducerError(f"the producer does not start: {', '.join(map(str, producers))}")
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


def _chosen(devices: Sequence[Any], wanted: int | str) -> Any:
    serials = [_info(device, "serial_number") for device in devices]
    if isinstance(wanted, int) and wanted < len(devices):
        return devices[wanted]
    if str(wanted) in serials:
        return devices[serials.index(str(wanted))]
    raise AbsentError(f"camera {wanted} is not among those found ({', '.join(serials) or 'none'})")


def _opened(harvester: Any, info: Any, stack: ExitStack) -> Any:
    handler = signal.getsignal(signal.SIGINT)
    try:
        acquirer = harvester.create(info)
    except (
        gentl.AccessDeniedException,
        gentl.ResourceInUseException,
        gentl.BusyException,
    ) as error:
        raise BusyError(f"camera {_info(info, 'serial_number')}: {first_line(error)}") from error
    signal.signal(signal.SIGINT, handler)
    for step in (acquirer.destroy, acquirer.stop):
        stack.callback(_quietly, step)
    return acquirer


def describe(settings: GenicamSettings, stack: ExitStack) -> notices.Described:
    """Open a camera without changing a setting, but for the selectors of its lines."""
    harvester = stack.enter_context(_harvester(find_producers(settings.producer)))
    remote = _opened(
        harvester, _chosen(harvester.device_info_list, settings.device), stack
    ).remote_device
    nodes = LiveNodes(remote.node_map)
    lines = []
    for selector, mode in (
        ("LineSelector", None),
        ("SyncInSelector", "Input"),
        ("SyncOutSelector", "Output"),
    ):
        for name in facts.choices if (facts := nodes.facts(selector)) else ():
            nodes.set(selector, name)
            source = (
                nodes.read("SyncOutSource" if mode else "LineSource") if mode != "Input" else None
            )
            lines.append(notices.Line(name, mode or nodes.read("LineMode"), source))
    place, _, rest = remote.port.url_info_list[0].url.partition("?")[0].partition(":")
    if place.lower() == "file":
        return notices.Described(as_xml(Path(unquote(rest)).read_bytes()), lines)
    address, size = (int(each, 16) for each in rest.split(";")[1:])
    return notices.Described(as_xml(remote.port.read(address, size)[1]), lines)


class _Counting(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Device:
    def __init__(self, settings: GenicamSettings, serial: str | None, stack: ExitStack) -> None:
        """Open and configure; `stack` turns the strobe off and closes, each step on its own.

        `serial` is that of the camera that the line has had, which outranks an index.
        """
        harvester = stack.enter_context(_harvester(find_producers(settings.producer)))
        info = _chosen(harvester.device_info_list, settings.device if serial is None else serial)
        self.serial = _info(info, "serial_number")
        self.name = f"{_info(info, 'vendor')} {_info(info, 'model')} {self.serial}".strip()
        self._acquirer = acquirer = _opened(harvester, info, stack)
        self.nodes = LiveNodes(acquirer.remote_device.node_map)
        self.setup = Setup(self.nodes, settings, _info(info, "vendor"))
        stack.callback(_quietly, self.setup.strobe_off)
        # A camera that has lost its power has lost its settings too.
        self.kept_counting = self.nodes.read("TriggerMode") == "On"
        if causes := self.setup.configure():
            raise CameraError("; ".join(causes))
        counter, presence = self.setup.counter, self.setup.presence
        self._counter = self.nodes.node(counter.chunk) if counter and counter.chunk else None
        self._lines = self.nodes.node(presence[0]) if presence else None
        self.format = pixel_formats.parse(self.nodes.read("PixelFormat"))
        self.shape = self.format.shape(self.nodes.read("Height"), self.nodes.read("Width"))
        if self.shape[0] * self.shape[1] > MAX_PIXELS:
            raise CameraError(f"the camera's frame is past the limit of {MAX_PIXELS:,} pixels")
        acquirer.num_buffers = settings.buffers
        if settings.line_scan:  # Strips go on coming while a slab is handed over.
            acquirer.num_buffers = max(settings.buffers, _BUFFERED_LINES // self.shape[0])
        self._incomplete = _Counting()
        self._incomplete_told = 0
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        self._stream = acquirer.data_streams[0].module
        self._clock = CameraClock()
        self._latch = self._find_latch()
        self._ticks_a_second = self.nodes.read("GevTimestampTickFrequency") or 1e9
        self._empty_s = time.monotonic()
        """When the stream last had no frame."""

    def start(self) -> None:
        self.setup.before_frames()
        self._acquirer.start()
        self.setup.once_acquiring()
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
        is_present = None
        if self.setup.presence and self._lines is not None:
            is_present = bool(self._lines.value >> self.setup.presence[1] & 1)
        timestamp_ns = _optional(buffer, "timestamp_ns") or None
        return Exposure(buffer, buffer.frame_id, counter, timestamp_ns, is_present)

    @property
    def incomplete(self) -> int:
        """How many buffers have arrived in part."""
        return self._incomplete.count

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
