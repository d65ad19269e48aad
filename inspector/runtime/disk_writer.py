"""Write files in a thread: a sync can take longer than many frames, and a full disk for ever."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

_RETRY_S = 1.0


class _Job(NamedTuple):
    write: Callable[[], None]
    size: int


class DiskWriter:
    """Tries each job until the disk takes it. A job replaces a waiting one of the same key."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, _Job] = {}
        self._changed = threading.Condition()
        self.error: OSError | None = None
        """Why some job is still waiting."""
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    @property
    def waiting_bytes(self) -> int:
        with self._changed:
            return sum(job.size for job in self._jobs.values())

    def submit(self, key: Hashable, write: Callable[[], None], size: int = 0) -> None:
        with self._changed:
            self._jobs[key] = _Job(write, size)
            self._changed.notify_all()

    def finish(self, timeout_s: float) -> None:
        """Wait until every job is done, for as long as the disk takes them."""
        with self._changed:
            self.error = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._jobs or self.error, timeout_s)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
                jobs = dict(self._jobs)
            errors = [error for key, job in jobs.items() if (error := self._try(key, job))]
            with self._changed:
                self.error = errors[0] if errors else None
                self._changed.notify_all()
                if errors and self._jobs.keys() <= jobs.keys():
                    self._changed.wait(_RETRY_S)

    def _try(self, key: Hashable, job: _Job) -> OSError | None:
        try:
            job.write()
        except OSError as error:
            return error
        with self._changed:
            if self._jobs[key] is job:
                del self._jobs[key]
        return None
