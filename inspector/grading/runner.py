"""How a long job works through its frames, and tells of those that fail."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from inspector import parallel
from inspector.grading.cluster_runner import on_cluster
from inspector.parallel import Item, Result

log = logging.getLogger(__name__)


class Runner:
    """Uses every core of this machine, or a Dask cluster. The commands add progress bars."""

    def __init__(self, scheduler: str | None = None) -> None:
        self._scheduler = scheduler
        self.failures = 0

    def reachable(self, paths: Sequence[Path]) -> list[Path]:
        """Return the paths as the workers can open them, from any working folder."""
        return [path.absolute() if self._scheduler else path for path in paths]

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        title: str,
        total: int | None = None,
    ) -> Iterator[Result]:
        if self._scheduler:
            return on_cluster(self._scheduler, work, items)
        return parallel.over_frames(work, items)

    def failed(self, source: str, problem: str) -> None:
        self.failures += 1
        self.left_out(source, problem)

    def left_out(self, source: str, problem: str) -> None:
        self.note(f"{source}: {problem}")

    def note(self, text: str) -> None:
        log.warning(text)
