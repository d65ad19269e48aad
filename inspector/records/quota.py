"""Keep a folder of recordings within its quota, deleting only what was written to be deleted."""

import shutil
import threading
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from inspector_drivers.recording import SUFFIX

_KEEP_FREE_BYTES = 200e6  # For the journal.


def new_name(folder: Path, kind: str) -> Path:
    stem = f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S}Z"
    names = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{SUFFIX}" for number in count(1))
    return next(path for path in names if not path.exists())


class Quota:
    """A file rotates only while its marker exists and names its inode, so renaming it keeps it."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self.folder, self._markers, self._bytes = folder, folder / ".rotating", quota_bytes
        self._lock = threading.Lock()
        self.open: set[Path] = set()
        """Files that are still being written."""

    def mark(self, path: Path) -> None:
        self._markers.mkdir(exist_ok=True)
        (self._markers / f"{path.stat().st_ino}.{path.name}").touch()

    def make_room(self, wanted_bytes: float) -> bool:
        """Delete the oldest rotating files until this much more fits; False if it cannot."""
        with self._lock:
            self.folder.mkdir(exist_ok=True)
            used = 0
            for path in self.folder.rglob("*"):
                with suppress(OSError):
                    used += path.stat().st_size if path.is_file() else 0
            free = shutil.disk_usage(self.folder).free - _KEEP_FREE_BYTES
            short, rotating = wanted_bytes - min(self._bytes - used, free), self._rotating()
            if short > sum(size for _, size, _ in rotating):
                return False  # Deleting would lose recordings, and gain nothing.
            for _, size, path in rotating:
                if short > 0:
                    path.unlink(missing_ok=True)
                    short -= size
            return True

    def _rotating(self) -> list[tuple[int, int, Path]]:
        found = []
        for marker in self._markers.glob(f"*{SUFFIX}"):
            inode, _, name = marker.name.partition(".")
            path = self.folder / name
            if not path.is_file() or str((status := path.stat()).st_ino) != inode:
                marker.unlink()
            elif path not in self.open:
                found.append((status.st_mtime_ns, status.st_size, path))
        return sorted(found)
