"""Make a product from the options of a command."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from inspector.calibration import Sizing, read_calibration
from inspector.catalogue import PRODUCTS
from inspector.cli import options
from inspector.errors import UsageError
from inspector.grading.product import AnyProduct
from inspector_models import store


def numbers(option: str, texts: list[str] | None) -> list[float]:
    """Read positive numbers that were listed with commas or spaces, or by repeating the option."""
    try:
        found = [float(part) for text in texts or () for part in re.split(r"[,;\s]+", text) if part]
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from error
    if not all(0 < number < math.inf for number in found):
        raise UsageError(f"{option} takes numbers above 0, with a point for decimals")
    return list(dict.fromkeys(found))


def given(
    particles: options.Polarity | None,
    threshold: int | None,
    um_per_px: float | None,
    region: str | None,
    mask: Path | None,
    white_level: int | None,
    fills_frame: bool,
    reference: str | None = None,
    encoder: str | None = None,
) -> dict[str, Any]:
    """Return the settings that these options make."""
    settings = {
        "particles": particles and particles.value,
        "threshold": threshold,
        "um_per_px": um_per_px,
        "region": None if region is None else _box("--region", region),
        "reference": None if reference is None else _box("--reference", reference),
        "encoder": None if encoder is None else network(encoder),
        "mask": mask and str(mask),
        "white_level": white_level,
        "fills_frame": fills_frame or None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def network(name: str) -> bytes:
    """Return the ONNX file that `--encoder` names."""
    from inspector.products.slab.encoder import Encoder  # Both are slow to import.
    from inspector_models import resnet

    if name.strip().lower() == resnet.NAME:
        return resnet.fetch()
    if not (path := Path(name)).is_file():
        raise UsageError(f"--encoder takes {resnet.NAME} or an ONNX file; there is no file {name}")
    if path.stat().st_size > store.MAX_BYTES:
        raise UsageError(f"{name} is past the limit of {store.MAX_BYTES:,} bytes")
    file = path.read_bytes()
    try:
        Encoder(file, None).encode(np.zeros((224, 224, 3), np.uint8), np.ones((28, 28), bool))
    except Exception as error:  # ONNX Runtime has kinds of its own.
        raise UsageError(f"{name} cannot serve as an encoder: {error}") from error
    return file


def _box(option: str, text: str) -> tuple[int, ...]:
    parts = re.split(r"[,;\s]+", text.strip())
    if len(parts) != 4 or not all(re.fullmatch(r"\d{1,9}", part) for part in parts):
        raise UsageError(f"{option} takes LEFT,TOP,WIDTH,HEIGHT in whole pixels, not '{text}'")
    return tuple(map(int, parts))


def from_options(
    name: str,
    features: list[str] | None,
    chosen: dict[str, Any],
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
    for key in chosen.keys() - known:
        owner = "slabs" if key in PRODUCTS["slab"].Settings.model_fields else "granular product"
        raise UsageError(f"--{key.replace('_', '-')} is for {owner} only")
    if "encoder" in chosen:
        sets = [*(sets or known["feature_sets"].default), "encoder"]
    elif "encoder" in sets and "encoder" in known:
        raise UsageError("the feature set 'encoder' needs --encoder")
    return kind(sets or None, **settings | chosen)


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
