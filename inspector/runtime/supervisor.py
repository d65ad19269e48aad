"""The outputs' processes, as the daemon sees them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from inspector.catalogue import OUTPUTS
from inspector.contracts.commands import AlarmReport, ClipsFinished, RecordClip
from inspector.contracts.registers import Snapshot
from inspector.runtime.child import Alive, Child, Ended, Ready
from inspector.runtime.service import OutputOrders

_START_LIMIT_S = 30.0
_SILENCE_LIMIT_S = 6.0


class Supervisor:
    def __init__(self, orders: OutputOrders) -> None:
        self.children = [
            Child(
                "inspector.runtime.output_process",
                name,
                partial(replace, orders, name=name),
                orders.rings,
                start_limit_s=_START_LIMIT_S,
                silence_limit_s=_SILENCE_LIMIT_S,
            )
            for name in orders.config.outputs
        ]
        self._plc_servers = [each for each in self.children if OUTPUTS[each.name].talks_to_plc]
        self.recorders = [each for each in self.children if OUTPUTS[each.name].records_clips]
        self.awaited = {child.name for child in self.children}
        """The outputs that have neither said that they are ready, nor failed."""
        self._unfinished: dict[Child, list[RecordClip]] = {each: [] for each in self.recorders}

    def show(self, snapshot: Snapshot) -> None:
        for child in self._plc_servers:
            # One that is behind gets the next, which the heartbeat soon brings.
            if child.channel and not child.channel.unsent_bytes:
                child.send(snapshot)

    def record(self, clip: RecordClip) -> None:
        for child in self.recorders:
            self._unfinished[child].append(clip)
            if child.ready:
                child.send(clip)

    def receive(self) -> Iterator[tuple[Child, object]]:
        for child in self.children:
            for message in child.receive():
                if isinstance(message, Ready | Ended):
                    yield from self._on_change(child, message)
                elif isinstance(message, ClipsFinished) and child in self._unfinished:
                    del self._unfinished[child][: message.count]
                elif not isinstance(message, Alive):
                    yield child, message

    def _on_change(self, child: Child, change: Ready | Ended) -> Iterator[tuple[Child, object]]:
        self.awaited.discard(child.name)
        code = f"{child.name}_down"
        if isinstance(change, Ready):
            for clip in self._unfinished.get(child, ()):
                child.send(clip)
            yield child, AlarmReport(code, False)
        elif not child.stopping:
            text = f"The {child.name} process {change.cause}, and is being restarted"
            yield child, AlarmReport(code, True, text)
