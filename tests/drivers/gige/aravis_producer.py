"""A GenTL producer over libaravis, so that discovery, registers and streaming are someone else's.

Discovery broadcasts, so it loads only in a network namespace that has nothing but loopback.
"""

import ctypes
import socket
from collections import deque
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

from inspector_simulators.virtual_camera import gentl
from inspector_simulators.virtual_camera.gentl import _answer, _pick, _put

_MEMORY = (c_int, c_void_p, c_uint64, c_uint, c_void_p, c_void_p)
_SIGNATURES = {
    "get_device_id": (c_char_p, c_uint),
    "get_device_serial_nbr": (c_char_p, c_uint),
    "open_device": (c_void_p, c_char_p, c_void_p),
    "device_get_genicam_xml": (c_char_p, c_void_p, POINTER(c_size_t)),
    "device_read_memory": _MEMORY,
    "device_write_memory": _MEMORY,
    "device_get_integer_feature_value": (c_uint64, c_void_p, c_char_p, c_void_p),
    "device_create_stream": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "buffer_new": (c_void_p, c_size_t, c_void_p),
    "stream_push_buffer": (None, c_void_p, c_void_p),
    "stream_timeout_pop_buffer": (c_void_p, c_void_p, c_uint64),
    "buffer_get_status": (c_int, c_void_p),
    "buffer_get_frame_id": (c_uint64, c_void_p),
    "buffer_get_timestamp": (c_uint64, c_void_p),
}
_XML_AT = 1 << 40  # Past the camera's own addresses.


class _Aravis:
    def __init__(self):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        self._library = ctypes.CDLL("libaravis-0.8.so.0")

    def __getattr__(self, name):
        function = getattr(self._library, f"arv_{name}")
        function.restype, *function.argtypes = _SIGNATURES.get(name, (c_uint,))
        return function


class Producer(gentl.Producer):
    def __init__(self, path):
        super().__init__(path)
        self._arv = _Aravis()
        self._ids, self._device, self._stream = {}, None, None
        self._theirs, self._early, self._shape = {}, deque(), {}
        self.calls |= {
            "IFUpdateDeviceList": self._discover,
            "IFGetNumDevices": lambda _, at, *__: _put(at, "I", len(self._ids)),
            "IFGetDeviceID": lambda _, i, at, size, *__: _answer(
                list(self._ids)[i & 0xFF], 0, at, size
            ),
            "IFGetDeviceInfo": lambda _, name, *rest: _pick(self._info(name), *rest),
            "DSStartAcquisition": self._start,
        }

    def _discover(self, _interface, at, *_):
        self._arv.update_device_list()
        found = range(self._arv.get_n_devices())
        ids = {
            self._arv.get_device_serial_nbr(i).decode(): self._arv.get_device_id(i) for i in found
        }
        self._ids = dict(sorted(ids.items()))
        return _put(at, "?", 1)

    def _info(self, name):
        serial = ctypes.string_at(name).decode()
        return [serial, "Aravis", "Fake", "GEV", serial, ("i", 1), "", serial]

    def _open_device(self, _interface, name, _access, at, *_):
        self._device = self._arv.open_device(self._ids[ctypes.string_at(name).decode()], None)
        return _put(at, "P", gentl._DEVICE) if self._device else gentl._IO

    def _xml(self, port):
        if port != gentl._REMOTE:
            return super()._xml(port)
        return self._arv.device_get_genicam_xml(self._device, byref(c_size_t()))

    def _url(self, port):
        return f"local:fake.xml;{_XML_AT:x};{len(self._xml(port)):x}"

    def _read(self, port, address, at, size_at, *_):
        if address >= _XML_AT:
            return super()._read(port, address - _XML_AT + gentl._XML_AT, at, size_at)
        size = c_size_t.from_address(size_at).value
        return (
            0 if self._arv.device_read_memory(self._device, address, size, at, None) else gentl._IO
        )

    def _write(self, _port, address, at, size_at, *_):
        size = c_size_t.from_address(size_at).value
        return (
            0 if self._arv.device_write_memory(self._device, address, size, at, None) else gentl._IO
        )

    def _feature(self, name):
        return self._arv.device_get_integer_feature_value(self._device, name.encode(), None)

    def _stream_info(self):
        info = super()._stream_info()
        info[7] = ("N", self._feature("PayloadSize"))
        return info

    def _start(self, *_):
        self._stream = self._arv.device_create_stream(self._device, None, None, None)
        self._shape = {10: self._feature("Width"), 11: self._feature("Height")}
        while self._early:
            self._queue(0, self._early.popleft())

    def _queue(self, _stream, address, *_):
        if not self._stream:
            self._early.append(address)
            return
        theirs = self._arv.buffer_new(self._buffers[address].memory.size, address)
        self._theirs[theirs] = self._buffers[address]
        self._arv.stream_push_buffer(self._stream, theirs)

    def _next_buffer(self, _event, at, size_at, timeout_ms, *_):
        if not (theirs := self._arv.stream_timeout_pop_buffer(self._stream, 1000 * timeout_ms)):
            return gentl._TIMEOUT
        buffer = self._theirs.pop(theirs)
        buffer.incomplete = self._arv.buffer_get_status(theirs) != 0
        buffer.frame_id = self._arv.buffer_get_frame_id(theirs)
        buffer.timestamp_ns = self._arv.buffer_get_timestamp(theirs)
        _put(at, "PP", buffer.memory.ctypes.data, buffer.private)
        return _put(size_at, "N", 16)

    def _buffer_info(self, address, command):
        return (
            ("N", self._shape[command])
            if command in self._shape
            else super()._buffer_info(address, command)
        )


def attach(pointer_at, path):
    gentl.attach(pointer_at, path, Producer)
