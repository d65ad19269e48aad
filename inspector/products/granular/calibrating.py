"""Work out the scale from pictures of discs, and the correction from the lab's sieves."""

from functools import partial
from pathlib import Path

import numpy as np

from inspector.calibration import Diameter, Sieving, Sizing
from inspector.errors import ImageError, UsageError
from inspector.grading.runner import Runner
from inspector.imaging.references import reference_images
from inspector.products.granular import lab_results, sizes
from inspector.products.granular.kernels import fates
from inspector.products.granular.kernels.grains import FULLNESS, LENGTH, WIDTH
from inspector.products.granular.product import Granular
from inspector_drivers.stored_frames import StoredFrame, list_frames, printable
from inspector_models.arrays import Array

_LEAST_DISC_PX = 8
_MOST_DISC_SCATTER = 0.05


def _round_diameters_px(path: Path) -> Array:
    """Return those of the grains that could be discs, in rising order."""
    diameters: list[float] = []
    for image in reference_images(path):
        seen = Granular().measure(image)
        table = seen.separation.table[:, seen.verdict.fates == fates.SIZED]
        is_disc = (table[WIDTH] > 0.86 * table[LENGTH]) & (table[FULLNESS] > 0.97)
        diameters += seen.verdict.grains.diameters_px[is_disc].tolist()
    return np.sort(diameters)


def _median_by_area(diameters: Array) -> float:
    if not diameters.size:
        return 0
    areas = diameters**2
    return float(diameters[np.searchsorted(np.cumsum(areas), np.sum(areas) / 2)])


def scale(path: Path, disc_um: float) -> tuple[float, int, float]:
    """Return µm a pixel, the number of discs that it rests on, and their relative scatter."""
    diameters = _round_diameters_px(path)
    typical = _median_by_area(diameters)  # So that dust does not outvote the discs.
    if typical < _LEAST_DISC_PX:
        raise UsageError(f"{path} shows no whole discs of {_LEAST_DISC_PX} pixels or more")
    discs = diameters[diameters > typical / 2]
    if (scatter := discs.std() / discs.mean()) > _MOST_DISC_SCATTER:
        raise UsageError(
            f"the discs in {path} differ in size by {scatter:.0%}; use discs of one size"
        )
    return float(disc_um / np.sqrt(np.mean(discs**2))), discs.size, float(scatter)


def _grains(diameter: Diameter, stored: StoredFrame) -> sizes.Grains | tuple[str, str] | None:
    """Return the frame's grains, its source and problem, or None if it was missed."""
    frame = stored.read(0)
    if frame.pixels is None:
        return (frame.source, frame.problem or "") if frame.unreadable else None
    try:
        seen = Granular(["grains"]).measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return frame.source, str(error)
    verdict = seen.judged(diameter)
    if verdict.reason and verdict.reason.code != "empty":
        return frame.source, verdict.reason.text
    return verdict.grains


def _size_of_sample(path: Path, um_per_px: float, diameter: Diameter, runner: Runner) -> sizes.Size:
    pool = sizes.Pool()
    work = partial(_grains, diameter)
    for found in runner.map(work, list_frames([path]), f"Measuring {path.name}"):
        if isinstance(found, sizes.Grains):
            pool.add(found)
        elif found:
            runner.failed(*found)
    if not (size := pool.size(Sizing(um_per_px))):
        raise UsageError(f"{printable(path)} has no frame that can be sized")
    return size


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def sieving(
    table: Path, um_per_px: float, diameter: Diameter, runner: Runner
) -> tuple[Sieving, float, float]:
    """Fit our sizes to the lab's; also return the relative error before and after."""
    pairs = []
    for path, results in lab_results.read(table).items():
        size = _size_of_sample(path, um_per_px, diameter, runner)
        for sieve, percent in results:
            pairs.append((np.interp(percent, range(5, 100, 5), size.curve), sieve))
    ours, theirs = np.log(pairs).T
    exponent = np.polyfit(ours, theirs, 1)[0] if len(pairs) > 2 and np.ptp(ours) > 0.2 else 1.0
    if not 0.3 < exponent < 3:
        raise UsageError(
            f"the results in {table} do not follow our sizes; is the column cumulative passing?"
        )
    offset = np.mean(theirs - exponent * ours)
    before = _rms(theirs - ours)
    after = _rms(theirs - (offset + exponent * ours))
    return Sieving(diameter=diameter, factor=np.exp(offset), exponent=exponent), before, after
