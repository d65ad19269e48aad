"""How a long job works through its frames, and tells of those that fail."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from inspector import parallel

Item, Result = TypeVar("Item"), TypeVar("Result")
log = logging.getLogger(__name__)


class Runner:
    """Uses every core of this machine. The commands add progress bars."""

    def __init__(self) -> None:
        self.failures = 0

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        title: str,
        total: int | None = None,
    ) -> Iterator[Result]:
        return parallel.over_frames(work, items)

    def failed(self, source: str, problem: str) -> None:
        self.failures += 1
        self.left_out(source, problem)

    def left_out(self, source: str, problem: str) -> None:
        self.note(f"{source}: {problem}")

    def note(self, text: str) -> None:
        log.warning(text)
