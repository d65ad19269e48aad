"""The virtual camera's behaviour: triggers in, buffers out."""

import struct
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from inspector_drivers.genicam import pixel_formats
from inspector_models.arrays import Array
from inspector_simulators.virtual_camera import imaging
from inspector_simulators.virtual_camera.features import CHUNKS, COUNTER_MODULUS, FEATURES
from inspector_simulators.virtual_camera.world import World

_NAMES = list(FEATURES)
_LOCKED = {"Width", "Height", "PixelFormat", "SimulatedRowPadding", "SimulatedImageOffset"}
_PULSE_POLL_S = 0.002
_GOLDEN_FRACTION = 0.6180339887498949  # Its multiples spread faults evenly over the triggers.
CHUNK_BYTES = 8 * len(CHUNKS)
_FRAME_START, _LINE_START = range(2)
_STOPS = 0.7548776662466927  # As the golden fraction, and independent of it.


@dataclass
class Buffer:
    memory: Array
    private: int
    trigger: int = 0
    frame_id: int = 0
    timestamp_ns: int = 0
    incomplete: bool = False
    arrives_s: float = 0.0


class Camera:
    """Has no thread: whatever was due happens when it is next asked anything."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.waiting: deque[Buffer] = deque()
        self.filled: deque[Buffer] = deque()
        self.underruns = 0
        self.delivered = 0
        self._acquiring = False
        self._frame_id = 0
        self._pulses_seen = 0
        self._next_tick = 0.0

    @property
    def feature_names(self) -> list[str]:
        world = self.world
        lacking: tuple[str, ...] = ("TimerDelay",) if world.plain else ()
        lacking += ("Counter", "ChunkCounter") if world.plain or world.no_counters else ()
        lacking += ("Chunk",) if world.plain or world.no_chunks else ()
        return [name for name in (*FEATURES, *CHUNKS) if not name.startswith(lacking)]

    @property
    def payload_size(self) -> int:
        world = self.world
        bits = int(world.get("PixelFormat")) >> 16 & 0xFF
        row = -(-int(world.get("Width")) * bits // 8) + int(world.get("SimulatedRowPadding"))
        return int(world.get("SimulatedImageOffset") + row * world.get("Height")) + CHUNK_BYTES

    def read(self, address: int) -> bytes:
        name = _NAMES[address // 8]
        self._catch_up()
        value = self.world.get(name)
        if name == "PayloadSize":
            value = self.payload_size
        elif name == "CounterValue":
            value = (self.world.pulses + self.world.triggers) % COUNTER_MODULUS
        if FEATURES[name].kind == "Float":
            return struct.pack("<d", value)
        return struct.pack("<q", int(value))

    def write(self, address: int, data: bytes) -> bool:
        """Return False if the register is locked."""
        name = _NAMES[address // 8]
        world = self.world
        (value,) = struct.unpack("<d" if FEATURES[name].kind == "Float" else "<q", data)
        if name in _LOCKED and self._acquiring:
            return False
        if name == "AcquisitionStart":
            self._start()
        elif name == "AcquisitionStop":
            self._acquiring = False
        elif name == "TriggerSoftware" and self._source() == "Software":
            self._own_trigger(time.monotonic())
        elif name == "TimestampLatch":
            world.set("TimestampLatchValue", self._clock_ns(time.monotonic()))
        elif FEATURES[name].kind != "Command":
            # A sensor counts its exposure in rows, here of 2 µs.
            world.set(name, value // 2 * 2 if name == "ExposureTime" else value)
        return True

    def next_buffer(self, timeout_s: float) -> Buffer | None:
        end = time.monotonic() + timeout_s
        while True:
            self._catch_up()
            if self.filled and self.filled[0].arrives_s <= time.monotonic():
                buffer = self.filled.popleft()
                self._fill(buffer)
                self.delivered += 1
                return buffer
            if (left := end - time.monotonic()) <= 0:
                return None
            tick = self._next_tick - time.monotonic() if self._period_s() else _PULSE_POLL_S
            if self.filled:
                tick = min(tick, self.filled[0].arrives_s - time.monotonic())
            time.sleep(max(min(left, tick), 0))

    def _start(self) -> None:
        # This compiles the kernels, before any trigger can wait on them.
        imaging.picture(self.world, 0, self._format())
        self._acquiring = True
        self.world.silent = False
        self._pulses_seen = self.world.pulses
        self._next_tick = time.monotonic()
        self._frame_id = int(self.world.get("SimulatedFirstFrameId")) - 1

    def _clock_ns(self, when_s: float) -> int:
        """Return the camera's own time. Its crystal is off by some parts in a million."""
        return round(1e9 * when_s * (1 + self.world.get("SimulatedClockDrift") / 1e6)) + 10**15

    def _format(self) -> pixel_formats.PixelFormat:
        return pixel_formats.parse(self.world.choice("PixelFormat"))

    def _source(self) -> str:
        is_triggered = self.world.get("TriggerMode", _FRAME_START)
        return self.world.choice("TriggerSource", _FRAME_START) if is_triggered else "Free"

    def _period_s(self) -> float | None:
        world = self.world
        source = self._source()
        if source == "Timer0End" and world.choice("TimerTriggerSource", 0) == "Timer0End":
            return world.get("TimerDuration", 0) / 1e6
        if imaging.is_scan(world):
            by_encoder = world.get("TriggerMode", _LINE_START)
            rate = world.get("SimulatedEncoderRate" if by_encoder else "AcquisitionLineRate")
            rate /= world.get("Height")
        elif source == "Free":
            rate = world.get("AcquisitionFrameRate")
        elif source == "Line0":
            rate = world.get("SimulatedPulseRate")
        else:
            return None
        return 1 / rate if rate else None

    def _catch_up(self) -> None:
        if not self._acquiring:
            return
        world = self.world
        on_line = self._source() == "Line0"
        period = self._period_s()
        while period and self._next_tick <= time.monotonic():
            if on_line:
                world.pulse(self._next_tick)
            else:
                self._own_trigger(self._next_tick)
            self._next_tick += period
            if world.triggers * _STOPS % 1 < world.get("SimulatedStopShare"):
                self._next_tick += world.get("SimulatedStopTime") / 1e6
        while on_line and self._pulses_seen < world.pulses:
            when_s = world.pulse_time(self._pulses_seen)
            self._pulses_seen += 1
            self._expose(self._pulses_seen + world.triggers, when_s)

    def _own_trigger(self, when_s: float) -> None:
        self.world.triggers += 1
        self._expose(self.world.pulses + self.world.triggers, when_s)

    def _expose(self, trigger: int, when_s: float) -> None:
        world = self.world
        luck = trigger * _GOLDEN_FRACTION % 1
        is_lost = luck < world.get("SimulatedLossShare")
        if is_lost and imaging.is_scan(world):  # On its way, as no encoder loses a whole strip.
            self._frame_id = self._frame_id % 0xFFFF + 1
        if not self._acquiring or is_lost or world.silent:
            return  # A lost trigger leaves no hole in the frame ids.
        if imaging.flash_us(world) is not None:
            world.flashes += 1
        self._frame_id = self._frame_id % 0xFFFF + 1
        if not self.waiting:
            self.underruns += 1
            return
        buffer = self.waiting.popleft()
        buffer.trigger = trigger
        buffer.frame_id = self._frame_id
        exposed_s = when_s + world.get("TriggerDelay") / 1e6
        buffer.timestamp_ns = self._clock_ns(exposed_s)
        transfer_us = world.get("ExposureTime") + world.get("SimulatedTransferTime")
        buffer.arrives_s = exposed_s + transfer_us / 1e6
        buffer.incomplete = 1 - luck < world.get("SimulatedIncompleteShare")
        self.filled.append(buffer)

    def _fill(self, buffer: Buffer) -> None:
        kind = self._format()
        offset = int(self.world.get("SimulatedImageOffset"))
        rows = imaging.rows_of(imaging.picture(self.world, buffer.trigger, kind), kind)
        end = self.payload_size - CHUNK_BYTES
        arrived = len(rows) // 2 if buffer.incomplete else len(rows)
        buffer.memory[offset:end].reshape(len(rows), -1)[:arrived, : rows.shape[1]] = rows[:arrived]
        line_levels = imaging.is_at_barrier(self.world, buffer.trigger)  # The barrier is on Line0.
        chunk = struct.pack("<3q", buffer.trigger % COUNTER_MODULUS, buffer.trigger, line_levels)
        buffer.memory[end : end + CHUNK_BYTES] = np.frombuffer(chunk, np.uint8)
