"""The file in which a line keeps its memory across a restart."""

import os
from pathlib import Path

from pydantic import ValidationError

from inspector.errors import UsageError
from inspector.line.config import ModelChoices
from inspector.line.memory import Memory
from inspector.text import write_atomically

_ROOM_BYTES = 32_768  # For a full queue of results. The file is padded to it with spaces.


class MemoryFile:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "operator.json"
        # An empty file needs no room, so a hold outlasts a restart on a full disk too.
        self._hold_marker = state_dir / "operator.held"

    def read(self) -> Memory:
        memory = Memory()
        if self._path.exists():
            try:
                memory = Memory.model_validate_json(self._path.read_bytes())
            except ValidationError as error:
                raise UsageError(
                    f"{self._path} is damaged; delete it to forget the hold, the chosen model and "
                    "the results that waited for the PLC"
                ) from error
        return memory.model_copy(update={"held": memory.held or self._hold_marker.exists()})

    def write(self, memory: Memory) -> None:
        try:
            self._replace(memory.model_dump_json().encode().ljust(_ROOM_BYTES))
        except OSError:
            if memory.held:
                self._hold_marker.touch()
            raise
        self._hold_marker.unlink(missing_ok=True)

    def _replace(self, content: bytes) -> None:
        try:
            write_atomically(self._path, content)
        except OSError:  # On a full disk, the file's own room is all there is.
            if not self._path.exists() or self._path.stat().st_size < len(content):
                raise
            with self._path.open("r+b") as file:
                file.write(content.ljust(self._path.stat().st_size))
                file.flush()
                os.fsync(file.fileno())


def model_to_start_with(memory: Memory, choices: ModelChoices) -> Path:
    """The operator's choice lasts while the line file lists it and names the same `model`."""
    if memory.model and memory.file_model == choices.model and choices.number_of(memory.model):
        return memory.model
    return choices.model
