"""Make a product from the options of a command."""

import math
import re
from pathlib import Path
from typing import Any

from inspector.calibration import read_calibration
from inspector.cli import options
from inspector.errors import UsageError
from inspector.products.base import Product
from inspector.products.catalogue import PRODUCTS, make_product
from inspector.products.granular.sizes import Sizing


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
    name: options.ProductName,
    features: list[str] | None,
    particles: options.Polarity | None,
    threshold: int | None,
    um_per_px: float | None,
    calibration: Path | None,
    method: options.Method = options.Method.DEFAULT,
) -> Product:
    if method == options.Method.LVQ and name != "slab":
        raise UsageError("--method lvq is for slabs only")
    sets = [each.strip() for text in features or () for each in text.split(",")]
    if not sets and method != options.Method.DEFAULT:
        sets = list(PRODUCTS[name].PAPER_SETS)
    granular = {
        "particles": particles and particles.value,
        "threshold": threshold,
        "um_per_px": um_per_px,
    }
    settings: dict[str, object] = {
        key: value for key, value in granular.items() if value is not None
    }
    if settings and name != "granular":
        raise UsageError(f"--{next(iter(settings)).replace('_', '-')} is for granular product only")
    settings = (read_calibration(calibration).settings(name) if calibration else {}) | settings
    return make_product(name.value, settings | ({"feature_sets": sets} if sets else {}))


def sizing(
    product: Product, diameter: options.Diameter, sieves: list[str] | None, calibration: Path | None
) -> Sizing:
    um_per_px = product.settings()["um_per_px"]
    if sieves and not um_per_px:
        raise UsageError("--sieves needs a scale: add --um-per-px")
    sieving = read_calibration(calibration).sieving if calibration else None
    kind: dict[str, Any] = sieving.model_dump() if sieving else {"diameter": diameter.value}
    return Sizing(um_per_px, sieves_um=sorted(numbers("--sieves", sieves)), **kind)
