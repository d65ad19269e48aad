"""Give messages their envelope."""

import uuid
from collections import Counter
from typing import TypeVar

from inspector.contracts.messages import Health, Message, iso_time
from inspector_drivers.clock import Clock

AnyMessage = TypeVar("AnyMessage", bound=Message)


def new_run() -> str:
    return uuid.uuid4().hex[:16]


class Stamper:
    """Numbers the messages of one run."""

    def __init__(self, line: str, simulated: bool, clock: Clock) -> None:
        self.run = new_run()
        self.line = line
        self.simulated = simulated
        self._clock = clock
        self.counts: Counter[str] = Counter()

    def stamp(self, message: AnyMessage) -> AnyMessage:
        if isinstance(message, Health):
            message.published = dict(self.counts)
        vars(message).update(
            line=self.line,
            run=self.run,
            seq=self.counts[message.topic],
            time=iso_time(self._clock.utc_ns()),
            simulated=self.simulated,
        )
        self.counts[message.topic] += 1
        return message
