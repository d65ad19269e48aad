import socket
import threading

import numpy as np

from inspector.runtime.channel import Channel
from inspector.runtime.disk_writer import DiskWriter
from inspector.runtime.memory_file import MemoryFile


def test_messages_of_any_size_come_whole_and_in_order_and_nobody_blocks():
    rng = np.random.default_rng(0)
    sender, receiver = map(Channel, socket.socketpair())
    sent = [rng.bytes(int(10 ** rng.uniform(0, 6.3))) for _ in range(60)]
    for message in sent:
        sender.send(message)
    assert sender.unsent_bytes
    received = []
    while sender.unsent_bytes:
        received += receiver.receive()
        sender.flush()
    sender.close()
    assert (received + receiver.receive(), receiver.ended) == (sent, True)
    receiver.send("to nobody")
    assert not receiver.unsent_bytes


def test_a_write_waits_for_the_disk_and_holds_up_no_other():
    writer, written, room = DiskWriter(), [], threading.Event()

    def large():
        if not room.is_set():
            raise OSError(28, "No space left on device")
        written.append("large")

    writer.submit("large", large)
    writer.submit("small", lambda: written.append("small"))
    while not (written and writer.error):
        writer.finish(10)
    assert (written, writer.waiting) == (["small"], 1)
    room.set()
    while writer.waiting:
        writer.finish(10)
    assert written == ["small", "large"]


def test_the_released_memory_opens(tmp_path):
    (tmp_path / "operator.json").write_text('{"held": true, "model": "b", "file_model": "a"}')
    memory = MemoryFile(tmp_path).read()
    assert (memory.held, memory.model.name, memory.process) == (True, "b", {})
