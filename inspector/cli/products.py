"""Make a product from the options of a command."""

import math
import re
from pathlib import Path
from typing import Any

from inspector.calibration import Sizing, read_calibration
from inspector.catalogue import PRODUCTS
from inspector.cli import options
from inspector.errors import UsageError
from inspector.grading.product import AnyProduct


def numbers(option: str, texts: list[str] | None) -> list[float]:
    """Read positive numbers that were listed with commas or spaces, or by repeating the option."""
    try:
        found = [float(part) for text in texts or () for part in re.split(r"[,;\s]+", text) if part]
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from error
    if not all(0 < number < math.inf for number in found):
        raise UsageError(f"{option} takes numbers above 0, with a point for decimals")
    return list(dict.fromkeys(found))


def from_options(
    name: str,
    features: list[str] | None,
    particles: options.Polarity | None,
    threshold: int | None,
    um_per_px: float | None,
    calibration: Path | None,
    method: options.Method = options.Method.DEFAULT,
) -> AnyProduct:
    kind = PRODUCTS[name]
    if method not in kind.METHODS:
        raise UsageError(f"--method {method} is not for {name}; use {' or '.join(kind.METHODS)}")
    sets = [each.strip() for text in features or () for each in text.split(",")]
    if not sets and method != options.Method.DEFAULT:
        sets = list(kind.PAPER_SETS)
    known = kind.Settings.model_fields
    settings = read_calibration(calibration).settings(known) if calibration else {}
    given = {
        "particles": particles and particles.value,
        "threshold": threshold,
        "um_per_px": um_per_px,
    }
    for key, value in given.items():
        if value is None:
            continue
        if key not in known:
            raise UsageError(f"--{key} is for granular product only")
        settings[key] = value
    return kind(sets or None, **settings)


def sizing(
    product: AnyProduct,
    diameter: options.Diameter,
    sieves: list[str] | None,
    calibration: Path | None,
) -> Sizing:
    um_per_px = product.settings.um_per_px
    if sieves and not um_per_px:
        raise UsageError("--sieves needs a scale: add --um-per-px")
    sieving = read_calibration(calibration).sieving if calibration else None
    fields: dict[str, Any] = sieving.model_dump() if sieving else {"diameter": diameter.value}
    return Sizing(um_per_px, sieves_um=sorted(numbers("--sieves", sieves)), **fields)
