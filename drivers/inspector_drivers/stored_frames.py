"""The frames that a path stands for, listed first and read when wanted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from inspector_drivers import images, recording
from inspector_drivers.frames import Frame


class StoredFrame(Protocol):
    """A stored frame. Small and picklable, so that another process can do the reading."""

    @property
    def path(self) -> Path: ...

    def read(self, number: int) -> Frame:
        """Return the frame, or one with a `problem`. `number` serves if it has none of its own."""


def printable(path: Path) -> str:
    """Return a path as text that survives UTF-8, whatever bytes its name has."""
    return str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True)
class Page:
    path: Path
    page: int = 0

    def read(self, number: int) -> Frame:
        try:
            pixels = images.read_page(self.path, self.page)
            return Frame(number, self.path.stat().st_mtime_ns, printable(self.path), pixels)
        except (images.UnreadableError, OSError) as error:
            where = f"page {self.page + 1}: " if self.page else ""
            return Unreadable(self.path, f"{where}{error}").read(number)


@dataclass(frozen=True)
class Recorded:
    path: Path
    offset: int
    captured_ns: int

    def read(self, number: int) -> Frame:
        try:
            return recording.read_frame(self.path, self.offset, printable(self.path))
        except images.UnreadableError as error:
            return Unreadable(self.path, str(error)).read(number)


@dataclass(frozen=True)
class Unreadable:
    path: Path
    problem: str

    def read(self, number: int) -> Frame:
        return Frame(number, 0, printable(self.path), None, problem=self.problem, unreadable=True)


def find_sources(folder: Path) -> list[Path]:
    """Return the files of a folder that hold frames, at any depth and in natural order."""
    return list(images.find_files(folder, images.SUFFIXES | {recording.SUFFIX}))


def list_frames(paths: Iterable[Path]) -> Iterator[StoredFrame]:
    """Yield every frame of these images, folders and recordings, in order."""
    for path in paths:
        try:
            files = find_sources(path) if path.is_dir() else [path]
        except OSError as error:
            yield Unreadable(path, str(error))
            continue
        if not files:
            yield Unreadable(path, "the folder holds no images")
        for file in files:
            if file.suffix.lower() == recording.SUFFIX:
                yield from _recorded(file)
            else:
                yield from (Page(file, page) for page in range(images.count_pages(file)))


def _recorded(path: Path) -> Iterator[StoredFrame]:
    try:
        yield from (Recorded(path, *chunk) for chunk in recording.list_chunks(path))
    except images.UnreadableError as error:
        yield Unreadable(path, str(error))
