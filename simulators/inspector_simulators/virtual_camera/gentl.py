"""The GenTL functions of the virtual camera. Arguments arrive from C as plain integers."""

import ctypes
import os
import struct
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from inspector_drivers.genicam.camera import VIRTUAL_VENDOR
from inspector_simulators.virtual_camera import features
from inspector_simulators.virtual_camera.camera import CHUNK_BYTES, Buffer, Camera
from inspector_simulators.virtual_camera.world import World

FUNCTIONS = """
GCInitLib GCCloseLib GCGetInfo GCGetLastError GCGetPortInfo GCGetNumPortURLs GCGetPortURL
GCGetPortURLInfo GCReadPort GCWritePort GCReadPortStacked GCWritePortStacked GCRegisterEvent
GCUnregisterEvent TLOpen TLClose TLGetInfo TLUpdateInterfaceList TLGetNumInterfaces
TLGetInterfaceID TLGetInterfaceInfo TLOpenInterface IFGetInfo IFClose IFUpdateDeviceList
IFGetNumDevices IFGetDeviceID IFGetDeviceInfo IFGetParentTL IFOpenDevice DevGetInfo DevGetPort
DevClose DevGetNumDataStreams DevGetDataStreamID DevGetParentIF DevOpenDataStream DSGetInfo
DSClose DSAnnounceBuffer DSAllocAndAnnounceBuffer DSRevokeBuffer DSQueueBuffer DSFlushQueue
DSStartAcquisition DSStopAcquisition DSGetBufferID DSGetBufferInfo DSGetBufferChunkData
DSGetParentDev DSGetNumBufferParts DSGetBufferPartInfo EventGetInfo EventGetData
EventGetDataInfo EventFlush EventKill DSAnnounceCompositeBuffer DSGetNumFlows DSGetFlowInfo
DSGetNumBufferSegments DSGetBufferSegmentInfo
""".split()  # noqa: SIM905

_ERROR = -1001
_NOT_IMPLEMENTED = -1003
_ACCESS_DENIED = -1005
_IO = -1010
_TIMEOUT = -1011
_NOT_AVAILABLE = -1014
_TOO_SMALL = -1016

# The handles: there is one of each.
_SYSTEM, _INTERFACE, _DEVICE, _REMOTE, _STREAM, _EVENT = range(1, 7)
_MODULES = {
    _SYSTEM: "TLSystem",
    _INTERFACE: "TLInterface",
    _DEVICE: "TLDevice",
    _REMOTE: "Device",
    _STREAM: "TLDataStream",
}
_TYPES = {"s": 1, "i": 5, "I": 6, "Q": 8, "P": 10, "?": 11, "N": 12}  # By `struct` code.
_XML_AT = 0x100000
_NEW_BUFFER = 1
_LOW_WORD = 0xFFFFFFFF
_NAME = "Virtual"
_TRANSPORT = "Custom"
_SERIAL = "VIRTUAL-1"
_DOING_NOTHING = (
    "GCInitLib",
    "GCCloseLib",
    "GCUnregisterEvent",
    "TLClose",
    "IFClose",
    "DevClose",
    "DSClose",
    "DSStartAcquisition",
    "DSStopAcquisition",
    "EventKill",
)

Info = str | tuple[str, int] | None
"""Text, or a `struct` code with its number; None where the camera does not know."""

_INTERFACE_INFO: list[Info] = [_NAME, _NAME, _TRANSPORT]
_DEVICE_INFO: list[Info] = [
    _SERIAL,
    VIRTUAL_VENDOR,
    _NAME,
    _TRANSPORT,
    _NAME,
    ("i", 1),
    "",
    _SERIAL,
    "1.0",
    ("Q", 10**9),
]
_EVENT_INFO: list[Info] = [("i", _NEW_BUFFER), ("N", 0), ("Q", 0), ("N", 16), ("N", 16)]


def _put(address: int, code: str, *values: int) -> int:
    if address:
        data = struct.pack(code, *values)
        ctypes.memmove(address, data, len(data))
    return 0


def _answer(info: Info, kind_at: int, buffer_at: int, size_at: int) -> int:
    if info is None:
        return _NOT_AVAILABLE
    if isinstance(info, str):
        code = "s"
        data = info.encode() + b"\0"
    else:
        code = info[0]
        data = struct.pack(*info)
    if buffer_at and ctypes.c_size_t.from_address(size_at).value < len(data):
        return _TOO_SMALL
    if buffer_at:
        ctypes.memmove(buffer_at, data, len(data))
    _put(kind_at, "i", _TYPES[code])
    _put(size_at, "N", len(data))
    return 0


def _pick(infos: Sequence[Info], command: int, *places: int) -> int:
    """Answer from a list in the order of the standard's numbers for the commands."""
    command &= _LOW_WORD
    return _answer(infos[command] if command < len(infos) else None, *places[:3])


def _system_info(path: Path) -> list[Info]:
    names = [_NAME, VIRTUAL_VENDOR, _NAME, "1.0", _TRANSPORT, path.name, str(path), _NAME]
    return [*names, ("i", 0), ("I", 1), ("I", 5)]


def _last_error(code_at: int, text_at: int, size_at: int, *_: int) -> int:
    _put(code_at, "i", _ERROR)
    return _answer("the virtual camera failed, or is unplugged", 0, text_at, size_at)


def _register_event(_module: int, kind: int, at: int, *_: int) -> int:
    if kind & _LOW_WORD != _NEW_BUFFER:
        return _NOT_IMPLEMENTED
    return _put(at, "P", _EVENT)


class Producer:
    """Each entry of `calls` takes a function's arguments, and returns its error code or None."""

    def __init__(self, path: Path) -> None:
        self._world = World(path)
        self._camera = Camera(self._world)
        self._buffers: dict[int, Buffer] = {}
        system = _system_info(path)
        self.calls: dict[str, Callable[..., int | None]] = {
            **dict.fromkeys(_DOING_NOTHING, lambda *_: None),
            "GCGetInfo": lambda *rest: _pick(system, *rest),
            "GCGetLastError": _last_error,
            "GCGetPortInfo": lambda port, *rest: _pick(self._port_info(port), *rest),
            "GCGetNumPortURLs": lambda _port, at, *_: _put(at, "I", 1),
            "GCGetPortURL": lambda port, at, size, *_: _answer(self._url(port), 0, at, size),
            "GCGetPortURLInfo": lambda port, _index, *rest: _pick(self._url_info(port), *rest),
            "GCReadPort": self._read,
            "GCWritePort": self._write,
            "GCRegisterEvent": _register_event,
            "TLOpen": lambda at, *_: _put(at, "P", _SYSTEM),
            "TLGetInfo": lambda _system, *rest: _pick(system, *rest),
            "TLUpdateInterfaceList": lambda _system, at, *_: _put(at, "?", 0),
            "TLGetNumInterfaces": lambda _system, at, *_: _put(at, "I", 1),
            "TLGetInterfaceID": lambda _system, _index, at, size, *_: _answer(_NAME, 0, at, size),
            "TLGetInterfaceInfo": lambda _system, _name, *rest: _pick(_INTERFACE_INFO, *rest),
            "TLOpenInterface": lambda _system, _name, at, *_: _put(at, "P", _INTERFACE),
            "IFGetInfo": lambda _interface, *rest: _pick(_INTERFACE_INFO, *rest),
            "IFUpdateDeviceList": lambda _interface, at, *_: _put(at, "?", 1),
            "IFGetNumDevices": lambda _interface, at, *_: _put(at, "I", not self._world.unplugged),
            "IFGetDeviceID": lambda _interface, _index, at, size, *_: _answer(_SERIAL, 0, at, size),
            "IFGetDeviceInfo": lambda _interface, _name, *rest: _pick(_DEVICE_INFO, *rest),
            "IFOpenDevice": self._open_device,
            "DevGetInfo": lambda _device, *rest: _pick(_DEVICE_INFO, *rest),
            "DevGetPort": lambda _device, at, *_: _put(at, "P", _REMOTE),
            "DevGetNumDataStreams": lambda _device, at, *_: _put(at, "I", 1),
            "DevGetDataStreamID": lambda _device, _index, at, size, *_: _answer(_NAME, 0, at, size),
            "DevOpenDataStream": lambda _device, _name, at, *_: _put(at, "P", _STREAM),
            "DSGetInfo": lambda _stream, *rest: _pick(self._stream_info(), *rest),
            "DSAnnounceBuffer": self._announce,
            "DSRevokeBuffer": self._revoke,
            "DSQueueBuffer": self._queue,
            "DSFlushQueue": self._flush,
            "DSGetBufferInfo": self._describe_buffer,
            "DSGetBufferChunkData": self._chunks,
            "EventGetInfo": lambda _event, *rest: _pick(_EVENT_INFO, *rest),
            "EventGetData": self._next_buffer,
            "EventFlush": lambda *_: self._camera.filled.clear(),
        }

    def dispatch(self, index: int, *arguments: int) -> int:
        while self._world.hangs:
            time.sleep(0.05)
        if self._world.crashes:
            self._world.crashes = False
            os._exit(139)
        try:
            call = self.calls.get(FUNCTIONS[index])
            if call is None:
                return _NOT_IMPLEMENTED
            return call(*arguments) or 0
        except Exception:  # It cannot pass through C.
            traceback.print_exc()
            return _ERROR

    def _open_device(self, _interface: int, _name: int, _access: int, at: int, *_: int) -> int:
        return _ACCESS_DENIED if self._world.busy else _put(at, "P", _DEVICE)

    def _xml(self, port: int) -> bytes:
        return features.description(self._camera.feature_names if port == _REMOTE else [])

    def _url(self, port: int) -> str:
        return f"local:virtual.xml;{_XML_AT:x};{len(self._xml(port)):x}"

    def _url_info(self, port: int) -> list[Info]:
        return [self._url(port), ("i", 1), ("i", 1)]

    def _port_info(self, port: int) -> list[Info]:
        flags: list[Info] = [("?", flag) for flag in (1, 0, 1, 1, 0, 0)]
        return [_NAME, VIRTUAL_VENDOR, _NAME, _TRANSPORT, _MODULES[port], *flags, "1.0", "Device"]

    def _read(self, port: int, address: int, at: int, size_at: int, *_: int) -> int:
        if port == _REMOTE and self._world.unplugged:
            return _IO
        if address >= _XML_AT:
            data = self._xml(port)[address - _XML_AT :]
        else:
            data = self._camera.read(address)
        ctypes.memmove(at, data, min(len(data), ctypes.c_size_t.from_address(size_at).value))
        return 0

    def _write(self, _port: int, address: int, at: int, *_: int) -> int:
        if self._world.unplugged:
            return _IO
        return 0 if self._camera.write(address, ctypes.string_at(at, 8)) else _ACCESS_DENIED

    def _stream_info(self) -> list[Info]:
        camera = self._camera
        counts = [("Q", camera.delivered), ("Q", camera.underruns), ("N", len(self._buffers))]
        queues = [("N", len(camera.waiting)), ("N", len(camera.filled)), ("Q", camera.delivered)]
        return [
            _NAME,
            *counts,
            *queues,
            ("N", camera.payload_size),
            ("?", 1),
            ("?", 1),
            _TRANSPORT,
            ("N", 1),
            ("N", 1),
            ("N", 1),
        ]

    def _queue(self, _stream: int, address: int, *_: int) -> None:
        self._camera.waiting.append(self._buffers[address])

    def _flush(self, *_: int) -> None:
        self._camera.waiting.clear()
        self._camera.filled.clear()

    def _announce(
        self, _stream: int, address: int, size: int, private: int, at: int, *_: int
    ) -> None:
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        self._buffers[address] = Buffer(memory, private)
        _put(at, "P", address)

    def _revoke(self, _stream: int, address: int, memory_at: int, private_at: int, *_: int) -> None:
        _put(memory_at, "P", address)
        _put(private_at, "P", self._buffers.pop(address).private)

    def _next_buffer(self, _event: int, at: int, size_at: int, timeout_ms: int, *_: int) -> int:
        if self._world.unplugged:  # It looks like an idle line.
            time.sleep(timeout_ms / 1000)
        elif buffer := self._camera.next_buffer(timeout_ms / 1000):
            _put(at, "PP", buffer.memory.ctypes.data, buffer.private)
            _put(size_at, "N", 16)
            return 0
        return _TIMEOUT

    def _has_chunk(self) -> int:
        enabled = self._world.get("ChunkModeActive") and self._world.get("ChunkEnable")
        return int(enabled and "ChunkEnable" in self._camera.feature_names)

    def _chunks(self, _stream: int, _buffer: int, at: int, count_at: int, *_: int) -> None:
        if self._has_chunk():
            offset = self._camera.payload_size - CHUNK_BYTES
            _put(at, "QnN", features.CHUNK_ID, offset, CHUNK_BYTES)
        _put(count_at, "N", self._has_chunk())

    def _describe_buffer(self, _stream: int, address: int, command: int, *places: int) -> int:
        return _answer(self._buffer_info(address, command & _LOW_WORD), *places)

    def _buffer_info(self, address: int, command: int) -> Info:
        buffer = self._buffers[address]
        sizes = {
            10: "Width",
            11: "Height",
            12: "OffsetX",
            13: "OffsetY",
            14: "SimulatedRowPadding",
            18: "SimulatedImageOffset",
        }
        if command in sizes:
            return "N", int(self._world.get(sizes[command]))
        infos: dict[int, Info] = {
            0: ("P", address),
            1: ("N", buffer.memory.size),
            2: ("P", buffer.private),
            3: ("Q", buffer.timestamp_ns),
            7: ("?", buffer.incomplete),
            8: _TRANSPORT,
            9: ("N", buffer.memory.size),
            15: ("N", 0),
            16: ("Q", buffer.frame_id),
            17: ("?", 1),
            19: ("N", 1),
            20: ("Q", int(self._world.get("PixelFormat"))),
            21: ("Q", 4),
            28: ("Q", buffer.timestamp_ns),
            30: ("?", self._has_chunk()),
        }
        return infos.get(command)


_dispatchers: list[Any] = []  # C holds only their addresses, so they must be kept alive here.


def attach(pointer_at: int, path: bytes, kind: type[Producer] = Producer) -> None:
    """Give the shim its dispatcher. It is called from C, once."""
    signature = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_uint64] * 7)
    producer = kind(Path(os.fsdecode(path)))
    dispatcher = signature(producer.dispatch)
    _dispatchers.append(dispatcher)
    _put(pointer_at, "P", ctypes.cast(dispatcher, ctypes.c_void_p).value or 0)
