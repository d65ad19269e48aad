"""`inspector calibrate`."""

from pathlib import Path

from inspector.calibration import (
    Calibration,
    Diameter,
    FlatFieldGains,
    read_calibration,
    write_calibration,
)
from inspector.cli import console
from inspector.errors import UsageError
from inspector.grading.runner import Runner
from inspector.products.granular import calibrating as sizes
from inspector.products.slab import calibrating as light


def _set_flat_field(
    calibration: Calibration,
    white: Path,
    reflectance: float,
    by_column: bool,
    white_level: int | None,
) -> str:
    field = light.flat_field(white, reflectance, by_column, white_level)
    calibration.flat_field = FlatFieldGains.model_validate(vars(field))
    calibration.belt = None  # Its colour was measured under the old gains.
    gains = [gain for row in calibration.flat_field.gains for cell in row for gain in cell]
    return f"Flat field and white balance: gains from {min(gains):.2f} to {max(gains):.2f}"


def _set_belt(calibration: Calibration, belt: Path, white_level: int | None) -> str:
    calibration.belt = light.belt_colour(belt, calibration.flat_field, white_level)
    return "Belt: RGB {:.0f}, {:.0f}, {:.0f}".format(*calibration.belt)


def _set_scale(calibration: Calibration, discs: Path, disc_um: float) -> str:
    um_per_px, count, scatter = sizes.scale(discs, disc_um)
    calibration.um_per_px = um_per_px
    return f"Scale: {um_per_px:.5g} µm a pixel, from {count} discs that scatter by {scatter:.1%}"


def _set_sieving(calibration: Calibration, lab: Path, diameter: Diameter, runner: Runner) -> str:
    if not calibration.um_per_px:
        raise UsageError("--lab needs a scale first: add --discs or --um-per-px")
    sieving, before, after = sizes.sieving(lab, calibration.um_per_px, diameter, runner)
    calibration.sieving = sieving
    return (
        f"Sieves: lab size = {sieving.factor:.4g} × size^{sieving.exponent:.3f}; "
        f"the error on these samples falls from {before:.1%} to {after:.1%}"
    )


def calibrate(
    out: Path,
    white: Path | None,
    reflectance: float,
    by_column: bool,
    white_level: int | None,
    belt: Path | None,
    discs: Path | None,
    disc_um: float | None,
    um_per_px: float | None,
    lab: Path | None,
    diameter: Diameter,
    as_json: bool,
) -> None:
    if not (white or belt or discs or um_per_px or lab):
        raise UsageError("give --white, --belt, --discs, --um-per-px or --lab")
    if bool(discs) != bool(disc_um) or (discs and um_per_px):
        raise UsageError("the scale comes from --discs with --disc-um, or from --um-per-px")
    if by_column and not white:
        raise UsageError("--by-column needs --white")
    calibration = read_calibration(out) if out.exists() else Calibration()
    runner = console.ConsoleRunner()
    sentences = []
    if white:
        sentences.append(_set_flat_field(calibration, white, reflectance, by_column, white_level))
    if belt:
        sentences.append(_set_belt(calibration, belt, white_level))
    if discs and disc_um:
        sentences.append(_set_scale(calibration, discs, disc_um))
    elif um_per_px:
        calibration.um_per_px = um_per_px
        sentences.append(f"Scale: {um_per_px:g} µm a pixel")
    if lab:
        sentences.append(_set_sieving(calibration, lab, diameter, runner))
    write_calibration(calibration, out)
    if as_json:
        console.print_json(calibration)
    else:
        console.out.print(console.plain("; ".join(sentences) + f". Saved in {out}"))
    runner.finish()
