"""Doubtful frames that wait for a person, and the label set that their grades go into."""

import csv
import io
import json
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.errors import UsageError
from inspector.grading.labels_csv import read_rows
from inspector.text import as_cell, write_atomically

Json = dict[str, Any]
_NAME = re.compile(r"[0-9a-f]{16}-[0-9]{1,18}")


def name_of(decision: Json) -> str:
    return f"{decision['run']}-{decision['frame']}"


class Reviews:
    def __init__(self, state_dir: Path) -> None:
        self._pending, self._pictures, self.labels = (
            state_dir / name for name in ("review", "pictures", "labels")
        )
        self._lock = threading.Lock()

    def picture(self, name: str) -> Path:
        """Return where a frame's JPEG is, or would be. Each run has folders of 1,000."""
        run, frame = self._checked(name).split("-")
        return self._pictures / run / str(int(frame) // 1000) / f"{frame}.jpg"

    def keep_picture(self, name: str, jpeg: bytes) -> None:
        self.picture(name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.picture(name), jpeg)

    def add(self, decision: Json, png: bytes) -> None:
        self._pending.mkdir(exist_ok=True)
        write_atomically(self._pending / f"{name_of(decision)}.png", png)
        write_atomically(self._pending / f"{name_of(decision)}.json", json.dumps(decision).encode())

    def names(self) -> list[str]:
        """Return the waiting frames, the oldest first."""
        dated = []
        for path in self._pending.glob("*.json"):
            with suppress(FileNotFoundError):
                dated += (
                    [(path.stat().st_mtime_ns, path.stem)] if _NAME.fullmatch(path.stem) else []
                )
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
            write_atomically(
                self.labels / f"{name}.png", (self._pending / f"{name}.png").read_bytes()
            )
            # Frames of one hour are of one lot, as near as can be told.
            first = labels[next(iter(decision["grades"]))]
            self._append(
                {
                    "file": f"{name}.png",
                    "label": first,
                    **labels,
                    "group": decision["captured"][:13],
                }
            )
            self.dismiss(name)
            return decision

    def _append(self, row: dict[str, str]) -> None:
        manifest = self.labels / "manifest.csv"
        rows = [cells for _, cells in read_rows(manifest, ["file"])] if manifest.exists() else []
        rows = [
            *(old for old in rows if old["file"] != row["file"]),
            {k.casefold(): v for k, v in row.items()},
        ]
        text = io.StringIO()
        columns = list(dict.fromkeys(name for each in rows for name in each))
        csv.writer(text).writerows(
            [columns, *([as_cell(each.get(name, "")) for name in columns] for each in rows)]
        )
        write_atomically(manifest, text.getvalue().encode("utf-8-sig"))

    @staticmethod
    def _checked(name: str) -> str:
        if not _NAME.fullmatch(name):
            raise UsageError("that is not the name of a frame")
        return name
