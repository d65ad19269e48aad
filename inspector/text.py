"""Text files that people write and open."""

import os
from functools import partial
from itertools import islice
from pathlib import Path

from inspector.errors import UsageError

_BLOCK = 1 << 18
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            blocks = iter(partial(file.read, _BLOCK), b"")
            content = b"".join(islice(blocks, max_bytes // _BLOCK + 1))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(content) > max_bytes:
        raise UsageError(f"{path} is past the limit of {max_bytes:,} bytes")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def as_cell(value: object) -> object:
    """Keep text from being run as a formula when a spreadsheet opens the CSV."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def from_cell(cell: str) -> str:
    """Undo `as_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace a file, so that a crash leaves the old one or the new."""
    new = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(new, "wb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
