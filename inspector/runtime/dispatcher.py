"""Hand events to the line, and carry out whatever it asks for."""

import logging
import queue
import threading
from functools import partial
from pathlib import Path

from inspector.contracts.commands import RecordClip
from inspector.contracts.messages import Event, Message
from inspector.contracts.registers import Snapshot
from inspector.line import requests
from inspector.line.config import LineFile
from inspector.line.events import LineEvent
from inspector.line.line import Line
from inspector.records.reviews import Reviews, frame_name
from inspector.runtime import model_loading
from inspector.runtime.disk_writer import DiskWriter
from inspector.runtime.memory_file import MemoryFile
from inspector.runtime.recent_frames import KeptFrame, NoteWriter, RingMemory
from inspector.runtime.supervisor import Supervisor
from inspector.runtime.worker_link import WorkerLink
from inspector.stream.publisher import Publisher

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        line: Line,
        config: LineFile,
        line_file: Path,
        publisher: Publisher,
        rings: RingMemory,
        worker: WorkerLink,
        outputs: Supervisor,
    ) -> None:
        self._line = line
        self._config = config
        self._line_file = line_file
        self._publisher = publisher
        self._notes = NoteWriter(rings)
        self._worker = worker
        self._outputs = outputs
        self._memory_file = MemoryFile(config.state_dir)
        self._reviews = Reviews(config.state_dir)
        self.disk = DiskWriter()
        self._from_threads: queue.SimpleQueue[LineEvent] = queue.SimpleQueue()

    def dispatch(self, event: LineEvent) -> None:
        """Raises UsageError if the line refuses the event."""
        for outgoing in self._line.handle(event):
            match outgoing:
                case Message():
                    self._publish(outgoing)
                case requests.KeepFrame():
                    self._keep(outgoing)
                case Snapshot():
                    self._outputs.show(outgoing)
                case RecordClip():
                    self._outputs.record(outgoing)
                case requests.UseContext(context):
                    self._worker.use_context(context)
                case requests.InstallModel(grader):
                    self._worker.install(grader)
                case requests.HurryModel():
                    self._worker.hurry()
                case requests.LoadModel():
                    threading.Thread(target=self._load, args=(outgoing,), daemon=True).start()
                case requests.Remember(memory):
                    self.disk.submit("memory", partial(self._memory_file.write, memory))

    def dispatch_finished_work(self) -> None:
        while not self._from_threads.empty():
            self.dispatch(self._from_threads.get())

    def _publish(self, message: Message) -> None:
        self._publisher.send(message)
        if isinstance(message, Event):
            level = logging.WARNING if message.kind == "alarm" else logging.INFO
            log.log(level, message.text, extra={message.kind: message.code})

    def _keep(self, request: requests.KeepFrame) -> None:
        frame = request.frame
        decision = self._publisher.latest("decision")
        if request.awaits_review:
            name = frame_name(self._line.run, frame.number)
            self.disk.submit(name, partial(self._reviews.keep_decision, name, decision))
        had_no_pixels = frame.skipped or frame.problem
        if request.ring_place is not None or had_no_pixels:
            summary = self._publisher.latest("summary") if request.ends_window else b""
            self._notes.write(KeptFrame(frame, decision, summary), request.ring_place)

    def _load(self, request: requests.LoadModel) -> None:
        self._from_threads.put(model_loading.answer(request, self._line_file, self._config.sizes))
