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
from inspector.products.granular import calibrating as sizes
from inspector.products.slab import calibrating as light


def calibrate(
    out: Path,
    white: Path | None,
    reflectance: float,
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
    made = read_calibration(out) if out.exists() else Calibration()
    runner, said = console.ConsoleRunner(), []
    if white:
        field = light.flat_field(white, reflectance)
        made.flat_field, made.belt = FlatFieldGains.model_validate(vars(field)), None
        gains = [gain for row in made.flat_field.gains for cell in row for gain in cell]
        said.append(
            f"Flat field and white balance: gains from {min(gains):.2f} to {max(gains):.2f}"
        )
    if belt:
        made.belt = light.belt_colour(belt, made.flat_field)
        said.append("Belt: RGB {:.0f}, {:.0f}, {:.0f}".format(*made.belt))
    if discs and disc_um:
        made.um_per_px, count, scatter = sizes.scale(discs, disc_um)
        said.append(
            f"Scale: {made.um_per_px:.5g} µm a pixel, from {count} discs that scatter by "
            f"{scatter:.1%}"
        )
    elif um_per_px:
        made.um_per_px = um_per_px
        said.append(f"Scale: {um_per_px:g} µm a pixel")
    if lab:
        if not made.um_per_px:
            raise UsageError("--lab needs a scale first: add --discs or --um-per-px")
        made.sieving, before, after = sizes.sieving(lab, made.um_per_px, diameter, runner)
        said.append(
            f"Sieves: lab size = {made.sieving.factor:.4g} × size^{made.sieving.exponent:.3f}; "
            f"the error on these samples falls from {before:.1%} to {after:.1%}"
        )
    write_calibration(made, out)
    if as_json:
        console.print_json(made)
    else:
        console.out.print(console.plain("; ".join(said) + f". Saved in {out}"))
    runner.finish()
