"""Read a table of labels or of lab results, as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from inspector.errors import UsageError
from inspector.text import from_cell, read_text
from inspector_drivers.names import unknown

MAX_BYTES = 1 << 28
_HEADER_WITHIN = 50  # Lines.
_MOST_ROWS, _MOST_COLUMNS = 1 << 20, 256
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|toplam|count)"
    r"( général| general)?:?",
    re.IGNORECASE,
)

_SUBTOTAL = re.compile(r".+ (total|ergebnis)", re.IGNORECASE)
_ERROR = re.compile(r"#(N/A|NV|[A-ZÄÖÜ/0]{3,}[!?])")
_NOT_WORKED_OUT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f>[^<]*</f>(<v ?/>|<v></v>)?</c>')

Row = tuple[int, dict[str, str]]
_Line = tuple[int, list[str]]


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff")


def read_rows(path: Path, required: Sequence[str]) -> list[Row]:
    """Return each row's line number and its cells, by column names in lower case."""
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    (_, header), *lines = (_of_workbook if is_workbook else _of_text)(path, required[0])
    columns = _names(header)
    for name in required:
        if name.casefold() not in columns:
            raise UsageError(f"{path}: {unknown('column', name, filter(None, columns))}")
    for name in (*required, "group"):
        if columns.count(name.casefold()) > 1:
            raise UsageError(f"{path}: the column '{name}' is there twice")
    rows = []
    for line, raw in lines:
        cells = [from_cell(clean(cell)) for cell in raw]
        if any(cells[len(columns) :]) and not is_workbook:
            raise UsageError(
                f"{path}, line {line}: more cells than the header has; "
                "put quotes around a value that holds the separator"
            )
        row = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if any(row.values()) and _names(cells) != columns and not _is_total(path, cells):
            rows.append((line, row))
    for line, row in rows:
        for name in (*required, "group"):
            if _ERROR.fullmatch(cell := row.get(name.casefold(), "")):
                raise UsageError(f"{path}, line {line}: '{name}' is the error {cell}")
    return rows


def fill_blocks(rows: Sequence[Row], column: str) -> None:
    """Repeat a cell that was filled once for its block. A cell that was forgotten stays empty."""
    filled = [index for index, (_, row) in enumerate(rows) if row.get(column)]
    blocks = list(pairwise([*filled, len(rows)]))
    if filled[:1] != [0] or 4 * sum(end - start == 1 for start, end in blocks) > len(blocks):
        return
    for start, end in blocks:
        for _, row in rows[start + 1 : end]:
            row[column] = rows[start][1][column]


def _names(cells: Iterable[str]) -> list[str]:
    return [clean(cell).casefold() for cell in cells]


def _is_header(cells: Sequence[str], key: str) -> bool:
    return key in _names(cells) and sum(map(bool, _names(cells))) > 1


def _no_header(path: Path, key: str) -> UsageError:
    return UsageError(f"{path}: no header row with a column '{key}' and another beside it")


def _is_total(path: Path, cells: Sequence[str]) -> bool:
    first = next(filter(None, cells))
    is_total = _TOTAL.fullmatch(first) or _SUBTOTAL.fullmatch(first)
    return bool(is_total) and not (path.parent / first).exists()


def _of_text(path: Path, key: str) -> Iterator[_Line]:
    """Yield the header, and the lines after it."""
    lines = io.StringIO(read_text(path, MAX_BYTES), newline=None).readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            if _is_header(cells, key):
                yield start + 1, cells
                yield from _parsed(path, lines, start + 1, delimiter)
                return
    raise _no_header(path, key)


def _parsed(path: Path, lines: Sequence[str], start: int, delimiter: str) -> Iterator[_Line]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start + reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"{path}, line {start + reader.line_num}: {error}") from error


def _shown(cell: Any) -> str:
    """Return a cell as the spreadsheet shows it, but with every digit."""
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if "%" in cell.number_format.partition('"')[0].replace("\\%", ""):
        return f"{100 * value:.12g}%"
    decimals = re.fullmatch(r"0\.(0+)", cell.number_format)
    if decimals and round(value, len(decimals[1])) == value:
        return f"{value:.{len(decimals[1])}f}"
    return f"{value:.15g}"


def _of_workbook(path: Path, key: str) -> list[_Line]:
    import openpyxl  # Slow to import.

    tables = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it is past the limit of {MAX_BYTES:,} bytes")
            sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
            if any(_NOT_WORKED_OUT.search(archive.read(name)) for name in sheets):
                raise ValueError("its formulas have no values yet; open it, and save it again")
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
                sheet.reset_dimensions()
                rows = enumerate(islice(sheet.iter_rows(), _MOST_ROWS), 1)
                lines = ((line, list(map(_shown, row[:_MOST_COLUMNS]))) for line, row in rows)
                headers = (
                    each for each in islice(lines, _HEADER_WITHIN) if _is_header(each[1], key)
                )
                if header := next(headers, None):
                    tables[sheet.title] = [header, *lines]
    except Exception as error:  # Zip, XML and openpyxl each have their own kinds.
        raise UsageError(f"{path} cannot be read as a workbook: {error}") from error
    if len(tables) > 1:
        raise UsageError(f"{path}: the sheets {' and '.join(tables)} each have a table; keep one")
    if not tables:
        raise _no_header(path, key)
    return tables.popitem()[1]
