"""Doubtful frames that wait for a person, and the label set that their grades go into."""

import csv
import io
import json
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from inspector.errors import UsageError
from inspector.grading.tables import read_rows
from inspector.text import as_cell, write_atomically

Json = dict[str, Any]
_NAME = re.compile(r"[0-9a-f]{16}-[0-9]{1,18}")


def frame_name(run: str, frame: int) -> str:
    return f"{run}-{frame}"


def _in_number_order(paths: Iterable[Path]) -> list[Path]:
    return sorted((path for path in paths if path.stem.isdecimal()), key=lambda p: int(p.stem))


class Reviews:
    def __init__(self, state_dir: Path) -> None:
        self._pending = state_dir / "review"
        self._pictures = state_dir / "pictures"
        self.labels = state_dir / "labels"
        self._lock = threading.Lock()

    def picture(self, name: str) -> Path:
        """Return where a frame's JPEG is, or would be. Each run has folders of 1,000."""
        run, frame = self._checked(name).split("-")
        return self._pictures / run / str(int(frame) // 1000) / f"{frame}.jpg"

    def keep_picture(self, name: str, jpeg: bytes) -> None:
        self.picture(name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.picture(name), jpeg)

    def delete_picture(self, name: str) -> None:
        picture = self.picture(name)
        picture.unlink(missing_ok=True)
        with suppress(OSError):  # Other pictures are left in it.
            picture.parent.rmdir()
            picture.parent.parent.rmdir()

    def delete_pictures_before(self, utc_ns: int) -> None:
        """Those of frames that wait for review stay."""
        waiting = set(self.names())
        for run in self._pictures.glob("*"):
            folders = _in_number_order(run.glob("*"))
            pictures = (path for each in folders for path in _in_number_order(each.glob("*.jpg")))
            for picture in takewhile(lambda path: path.stat().st_mtime_ns < utc_ns, pictures):
                name = f"{run.name}-{picture.stem}"
                if _NAME.fullmatch(name) and name not in waiting:
                    self.delete_picture(name)

    def keep_frame(self, name: str, png: bytes) -> None:
        """With its decision, in either order, this puts a frame up for review."""
        self._keep_pending(f"{name}.png", png)

    def keep_decision(self, name: str, decision: bytes) -> None:
        self._keep_pending(f"{name}.json", decision)

    def _keep_pending(self, file: str, content: bytes) -> None:
        self._pending.mkdir(parents=True, exist_ok=True)
        write_atomically(self._pending / file, content)

    def names(self) -> list[str]:
        """Return the waiting frames, the oldest first."""
        dated = []
        for path in self._pending.glob("*.json"):
            if _NAME.fullmatch(path.stem) and path.with_suffix(".png").exists():
                with suppress(FileNotFoundError):
                    dated.append((path.stat().st_mtime_ns, path.stem))
        return [name for _, name in sorted(dated)]

    def decision(self, name: str) -> Json:
        try:
            return dict(json.loads((self._pending / f"{self._checked(name)}.json").read_bytes()))
        except FileNotFoundError as error:
            raise UsageError("that frame no longer waits for review") from error

    def dismiss(self, name: str) -> None:
        for suffix in (".json", ".png"):
            (self._pending / f"{self._checked(name)}{suffix}").unlink(missing_ok=True)

    def label(self, name: str, labels: Mapping[str, str]) -> Json:
        """Move a frame to the label set under a person's grades, and return its decision."""
        with self._lock:
            decision = self.decision(name)
            if set(labels) != set(decision["grades"]) or not all(labels.values()):
                raise UsageError(f"give a class for each of: {', '.join(decision['grades'])}")
            self.labels.mkdir(exist_ok=True)
            file = f"{name}.png"
            write_atomically(self.labels / file, (self._pending / file).read_bytes())
            first_grade = next(iter(decision["grades"]))
            # Frames of one hour are of one lot, as near as can be told.
            hour = decision["captured"][:13]
            self._append({"file": file, "label": labels[first_grade], **labels, "group": hour})
            self.dismiss(name)
            return decision

    def _append(self, row: dict[str, str]) -> None:
        manifest = self.labels / "manifest.csv"
        rows = []
        if manifest.exists():
            rows = [old for _, old in read_rows(manifest, ["file"]) if old["file"] != row["file"]]
        rows.append({column.casefold(): cell for column, cell in row.items()})
        columns = list(dict.fromkeys(column for each in rows for column in each))
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows([as_cell(each.get(column, "")) for column in columns] for each in rows)
        write_atomically(manifest, text.getvalue().encode("utf-8-sig"))

    @staticmethod
    def _checked(name: str) -> str:
        if not _NAME.fullmatch(name):
            raise UsageError("that is not the name of a frame")
        return name
