"""The frames that a path stands for, listed first and read when wanted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from inspector_drivers import images, recording
from inspector_drivers.frames import Frame
from inspector_drivers.pictures import Picture, UnreadableError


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
    """An image file, or one frame of a stack or a video."""

    path: Path
    page: int = 0
    reader: Callable[[], Picture] | None = None
    """None where the file has no other frame."""

    def read(self, number: int) -> Frame:
        try:
            with images.naming_faults():
                pixels, white_level = (
                    self.reader() if self.reader else images.read_picture(self.path)
                )
                captured_ns = self.path.stat().st_mtime_ns
            return Frame(number, captured_ns, printable(self.path), pixels, white_level)
        except UnreadableError as error:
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
        except UnreadableError as error:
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
            try:
                with images.naming_faults():
                    yield from _frames_of(file)
            except UnreadableError as error:
                yield Unreadable(file, str(error))


def _frames_of(path: Path) -> Iterator[StoredFrame]:
    suffix = path.suffix.lower()
    if suffix == recording.SUFFIX:
        yield from (Recorded(path, *chunk) for chunk in recording.list_chunks(path))
        return
    readers: list[Callable[[], Picture] | None] = [None]
    # Both are slow to import.
    if suffix in images.TIFF:
        from inspector_drivers import tiffs

        if len(pages := tiffs.list_pages(path)) > 1:
            readers = [partial(tiffs.read, path, *page) for page in pages]
    elif suffix in images.VIDEO:
        from inspector_drivers import videos

        readers = [partial(videos.read, path, *each) for each in videos.list_frames(path)]
    yield from (Page(path, *each) for each in enumerate(readers))
