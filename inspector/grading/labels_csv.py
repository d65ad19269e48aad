"""Read a CSV of labels as people and spreadsheets save it."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from inspector.errors import UsageError
from inspector.text import from_cell, read_text
from inspector_drivers.names import unknown

MAX_BYTES = 1 << 28
_HEADER_WITHIN = 50  # Lines.


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff")


def read_rows(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line number and its cells, by column names in lower case."""
    text = read_text(path, MAX_BYTES)
    delimiter, header_line, columns = _find_header(path, text, required[0])
    for name in required:
        if name.casefold() not in columns:
            raise UsageError(f"{path}: {unknown('column', name, filter(None, columns))}")
    for name in (*required, "group"):
        if columns.count(name.casefold()) > 1:
            raise UsageError(f"{path}: the column '{name}' is there twice")
    reader = csv.reader(
        _lines(text)[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows = []
    try:
        for raw in reader:
            cells = [from_cell(clean(cell)) for cell in raw]
            line = header_line + reader.line_num
            if any(cells[len(columns) :]):
                raise UsageError(
                    f"{path}, line {line}: more cells than the header has; "
                    f"put quotes around a value with '{delimiter}' in it"
                )
            if any(cells) and [cell.casefold() for cell in cells] != columns:
                rows.append((line, dict(zip(columns, cells + [""] * len(columns), strict=False))))
    except csv.Error as error:
        raise UsageError(f"{path}, line {header_line + reader.line_num}: {error}") from error
    return rows


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline=None).readlines()


def _find_header(path: Path, text: str, key: str) -> tuple[str, int, list[str]]:
    for number, line in enumerate(_lines(text[:65536])[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [clean(cell).casefold() for cell in cells]
            if key in columns and sum(map(bool, columns)) > 1:
                return delimiter, number, columns
    raise UsageError(f"{path}: no header row with a column '{key}' and another beside it")
