"""Read the lab's table of sieve results."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from inspector.errors import UsageError
from inspector.grading.dataset import listed_path
from inspector.grading.tables import fill_blocks, read_rows

_PAN = re.compile(r"0|<.*|pan|bottom|base|fond|fondo|boden|tava|total|sum|summe", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_SPACES = re.compile(r"[\s'’]")  # noqa: RUF001


def _number(where: str, column: str, cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise UsageError(f"{where}: {column} is '{cell}', which is no number") from None


def _sieve_um(where: str, cell: str) -> float:
    text = _SPACES.sub("", cell).removesuffix("µm").removesuffix("μm").removesuffix("um")
    if _THOUSANDS.fullmatch(text):
        raise UsageError(
            f"{where}: the sieve '{cell}' may have thousands or decimals; write digits only"
        )
    sieve = _number(where, "sieve_um", text)
    if not 10 <= sieve < 1e6:
        raise UsageError(f"{where}: give the sieve in whole µm")
    return sieve


def read(table: Path) -> dict[Path, list[tuple[float, float]]]:
    """Return each sample's sieves that 5 to 95 per cent pass; beyond that, a few grains decide."""
    rows = read_rows(table, ["file", "sieve_um", "passing_percent"])
    fill_blocks(rows, "file")
    samples = defaultdict(list)
    for line, row in rows:
        where = f"{table}, line {line}"
        if _PAN.fullmatch(row["sieve_um"]):
            continue
        if not row["file"]:
            raise UsageError(f"{where}: 'file' is empty")
        percent = _number(where, "passing_percent", row["passing_percent"].strip("% \u00a0\u202f"))
        if not 0 <= percent <= 100:
            raise UsageError(f"{where}: give from 0 to 100 per cent")
        samples[row["file"]].append((_sieve_um(where, row["sieve_um"]), percent))
    for name, results in samples.items():
        for (small, more), (large, less) in pairwise(sorted(results)):
            if small < large and more > less:
                raise UsageError(
                    f"{table}: less of {name} passes {large:g} µm than {small:g}; give the "
                    "cumulative share that passes, and not what is retained"
                )
    usable = {
        listed_path(table, name): kept
        for name, results in samples.items()
        if (kept := [each for each in results if 5 <= each[1] <= 95])
    }
    if not usable:
        raise UsageError(
            f"{table} has no sieve that 5 to 95 per cent pass; give per cent, and no fractions"
        )
    return usable
