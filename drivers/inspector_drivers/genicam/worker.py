"""The camera's process: it puts frames in shared memory, and tells of every trigger."""

import signal
import sys
import threading
from contextlib import ExitStack
from multiprocessing.connection import Connection

from inspector_drivers import processes
from inspector_drivers.frames import CameraError
from inspector_drivers.genicam import device, notices
from inspector_drivers.genicam.acquisition import Acquisition
from inspector_drivers.genicam.outlet import Outlet, SilenceError
from inspector_drivers.genicam.scanning import Scanning


def _failure(error: Exception) -> notices.Failed:
    text = device.first_line(error)
    match error:
        case device.ProducerError():
            return notices.Failed(text, "producer")
        case CameraError():
            return notices.Failed(text, "settings")
        case device.BusyError():
            return notices.Failed(text, "busy")
        case SilenceError():
            return notices.Failed(text, "silent")
    return notices.Failed(text, "lost")


def main() -> None:
    parent, descriptor, memory = map(int, sys.argv[1:])
    processes.die_with_parent(parent)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    connection = Connection(descriptor)
    order = connection.recv()
    try:
        with ExitStack() as stack:
            if isinstance(order, notices.Order):
                opened = device.Device(order.settings, order.bookmark.serial or None, stack)
                kind = Scanning if order.settings.line_scan else Acquisition
                kind(opened, order, Outlet(connection, memory)).run(stop)
            elif isinstance(order, notices.Describe):
                connection.send(device.describe(order.settings, stack))
            else:
                connection.send(device.list_devices(order))
    except Exception as error:  # A producer may raise anything; the parent starts us anew.
        connection.send(_failure(error))


if __name__ == "__main__":
    main()
