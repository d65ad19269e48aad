"""Which outlines are usual: the sizes, the chips and the squareness of the trained slabs."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from inspector.products.slab.shape import Figure
from inspector_models.arrays import Array

FLAWS = ("corner", "edge", "skew", "pieces", "dent")
_LEAST_FLAWS = (0.0006, 0.0006, 0.7, 0.5, 0.002)
_PLAIN_FLAWS = (0.003, 0.003, 1.5, 0.5, 0.01)  # Usual only if many slabs have them.
_FEW_HAVE, _USUAL, _MARGIN = 0.8, 0.97, 1.5
_JUMP = 3
_OFTEN_CUT = 0.1
_LEAST_TOLERANCE = 0.02
_MOST_SIZES = 400


def flaws_of(figure: Figure | None, pieces: int) -> Array:
    """Return the values of `FLAWS`."""
    if not figure:
        return np.zeros(len(FLAWS))
    skew = 0 if figure.is_cut else figure.skew_deg
    gaps = [figure.largest_gap(kind) for kind in ("corner", "edge")]
    return np.array([*gaps, skew, pieces - 1, figure.dent / figure.area])


def size_of(figure: Figure | None) -> Array:
    """Return the length and the width, or NaN unless the whole slab is in view."""
    return np.array([figure.length, figure.width] if figure and not figure.is_cut else [np.nan] * 2)


def _apart(logs: Array, others: Array) -> Array:
    """Return the larger of the differences in length and in width."""
    return np.asarray(np.abs(logs - others).max(axis=-1))


class UsualFormats(BaseModel, frozen=True):
    may_be_cut: bool
    most_flaws: list[float]
    sizes: list[tuple[float, float]]
    """In pixels; none where most slabs were not wholly in view."""
    tolerance: float
    """As a share."""

    @cached_property
    def _logs(self) -> Array:
        return np.log(self.sizes)

    def flaws_beyond(self, flaws: Array) -> list[str]:
        return [name for name, beyond in zip(FLAWS, flaws > self.most_flaws, strict=True) if beyond]

    def fits(self, size: Array) -> bool:
        return not self.sizes or bool(_apart(self._logs, np.log(size)).min() <= self.tolerance)

    def nominal(self, size: Array) -> Array:
        """Return the middle of the trained format that is nearest."""
        nearest = self._logs[_apart(self._logs, np.log(size)).argmin()]
        return np.asarray(
            np.median(np.exp(self._logs)[_apart(self._logs, nearest) <= self.tolerance], 0)
        )


def _most(values: Array, least: float) -> float:
    """Return how large a flaw may be. A few slabs far beyond all others have slipped in."""
    ranked = np.sort(values)
    first = len(ranked) - min(max(2, len(ranked) // 10), len(ranked) // 4)
    jumps = np.flatnonzero(ranked[first:] > _JUMP * (ranked[first - 1 : -1] + least))
    usual = ranked[: first + jumps[0]] if jumps.size else ranked
    return float(_MARGIN * np.quantile(usual, _USUAL, method="lower") + least)


def learn(flaws: Array, sizes: Array) -> tuple[UsualFormats, Array]:
    """Return what is usual, and which slabs are."""
    most_flaws = np.array([_most(*pair) for pair in zip(flaws.T, _LEAST_FLAWS, strict=True)])
    most_flaws = np.minimum(
        most_flaws, _PLAIN_FLAWS + _JUMP * np.quantile(flaws, _FEW_HAVE, axis=0)
    )
    is_sound = (flaws <= most_flaws).all(axis=1)
    is_seen = np.isfinite(sizes[:, 0])
    may_be_cut = bool(np.mean(~is_seen) >= _OFTEN_CUT)
    kept = sizes[is_sound & is_seen]
    kept = kept[:: len(kept) // _MOST_SIZES + 1] if 2 * len(kept) > len(flaws) else kept[:0]
    tolerance = _LEAST_TOLERANCE
    if len(kept) > 1:
        logs = np.log(kept)
        to_nearest = np.sort(_apart(logs[:, None], logs))[:, 1]
        tolerance = max(tolerance, 3.5 * np.quantile(to_nearest, 0.75))
        kept = kept[to_nearest <= tolerance]  # One slab alone is no format.
    usual = UsualFormats(
        may_be_cut=may_be_cut,
        most_flaws=most_flaws.tolist(),
        sizes=kept.round(1).tolist(),
        tolerance=tolerance,
    )
    fits = [
        usual.fits(size) if seen else may_be_cut for size, seen in zip(sizes, is_seen, strict=True)
    ]
    return usual, is_sound & np.array(fits)
