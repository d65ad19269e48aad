"""Keep a folder of recordings within its quota, deleting only what was written to be deleted."""

import shutil
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from inspector_drivers.recording import SUFFIX

_KEEP_FREE_BYTES = 200e6  # For the journal.


def new_name(folder: Path, kind: str) -> Path:
    stem = f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S}Z"
    path = folder / f"{stem}{SUFFIX}"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}{SUFFIX}"
    return path


class Quota:
    """A file rotates only while its marker exists and names its inode, so renaming it keeps it."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self.folder = folder
        self._markers = folder / ".rotating"
        self._quota_bytes = quota_bytes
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
            room = min(
                self._quota_bytes - self._used_bytes(),
                shutil.disk_usage(self.folder).free - _KEEP_FREE_BYTES,
            )
            missing = wanted_bytes - room
            rotating = self._rotating()
            if missing > sum(size for _, size, _ in rotating):
                return False  # Deleting would lose recordings, and gain nothing.
            for _, size, path in rotating:
                if missing <= 0:
                    break
                path.unlink(missing_ok=True)
                missing -= size
            return True

    def _used_bytes(self) -> int:
        used = 0
        for path in self.folder.rglob("*"):
            with suppress(OSError):
                if path.is_file():
                    used += path.stat().st_size
        return used

    def _rotating(self) -> list[tuple[int, int, Path]]:
        """Return the time, size and path of each file that may be deleted, oldest first."""
        found = []
        for marker in self._markers.glob(f"*{SUFFIX}"):
            inode, _, name = marker.name.partition(".")
            path = self.folder / name
            if not path.is_file() or str((status := path.stat()).st_ino) != inode:
                marker.unlink()
            elif path not in self.open:
                found.append((status.st_mtime_ns, status.st_size, path))
        return sorted(found)
