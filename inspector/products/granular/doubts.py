"""Signs that a frame's outlines are not its grains, although they look like some."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.products.granular.kernels import fates, probing, survey
from inspector.products.granular.kernels.grains import AREA, WIDTH
from inspector.products.granular.segment import Segmentation, View
from inspector.products.granular.separation import Separation
from inspector.products.granular.settings import Polarity
from inspector_models.arrays import Array

_MOST_OVERLOOKED, _MOST_LOST, _MOST_SHADOW = 0.3, 0.08, 0.45
_SLENDER, _STRIPED = (1.5, 4.0), (0.4, 0.2)  # The more slender, the fewer need lie so.
_UNEQUAL = 1.6
_GRAIN_A_STRIPE = 7  # In width.
_STRAY_EDGES = 10  # So many say nothing, however few the grains.
_BLACK, _WHITE = 40, 200


@dataclass
class Doubts:
    view: View
    polarity: Polarity
    segmentation: Segmentation
    separation: Separation
    was_searched: bool
    """Whether neither a model nor the user gave the levels."""

    @cached_property
    def reason(self) -> Reason | None:
        if self.overlooked > _MOST_OVERLOOKED or self.lost > _MOST_LOST:
            return codes.of("overlooked").reason()
        if self.is_striped:
            return codes.of("misshapen").reason()
        return codes.of("shadowed").reason() if self.shadow[0] > _MOST_SHADOW else None

    @cached_property
    def _may_overlook(self) -> bool:
        background = self.segmentation.background
        if background is None:  # The user has said what is product.
            return False
        # On black or white a model sees whatever differs.
        return self.view.image.ndim == 3 or self.was_searched or _BLACK < background < _WHITE

    @cached_property
    def _in_window(self) -> tuple[Array, Array]:
        """The field's box of the image, with an axis for its channels, and of `flat`."""
        window = self.view.field.window
        image = np.atleast_3d(np.ascontiguousarray(self.view.image[window]))
        return image, np.ascontiguousarray(self.segmentation.flat[window])

    @cached_property
    def gaps(self) -> tuple[int, int]:
        """How often some rows enter product, and how often after a gap as narrow as a crease."""
        return self._gaps_among(self.separation.typical_width)

    def _gaps_among(self, width: float) -> tuple[int, int]:
        return survey.gaps(self._in_window[1], self.segmentation.threshold, width)

    @cached_property
    def is_striped(self) -> bool:
        """Whether slender parts lie side by side, far more often than chance would lay them."""
        parts = self.separation
        areas, widths = parts.table[AREA][parts.whole], parts.table[WIDTH][parts.whole]
        slenderness = areas.sum() / max(widths @ widths, 1)
        if not self.was_searched or slenderness < _SLENDER[0]:
            return False
        # Stripes shorten towards a grain's rim, and grains that were laid in rows are alike.
        small, large = (fates.weighted_rank(areas, areas, share) for share in (0.1, 0.9))
        if large < _UNEQUAL * small:
            return False
        cover = self.segmentation.greys.size / self.view.field.area
        entries, near = self._gaps_among(_GRAIN_A_STRIPE * self.separation.typical_width)
        by_chance = 2 * cover + np.interp(slenderness, _SLENDER, _STRIPED)
        return bool(near > by_chance * entries + _STRAY_EDGES)

    @cached_property
    def overlooked(self) -> float:
        """The length of the edges that lie in the ground, over that of the grains' outlines."""
        if not self._may_overlook:
            return 0.0
        entries, narrow = self.gaps
        return self._surveyed(survey.lone_edges) / (2 * (entries - narrow) + _STRAY_EDGES)

    @cached_property
    def lost(self) -> float:
        """The area of grains of another colour that lie in the ground, over the product's."""
        return self._surveyed(probing.lost) if self._may_overlook else 0.0

    def _surveyed(self, kernel: Callable[[Array, Array, int, Array, float], float]) -> float:
        inside, width = self.view.field.inside_box, self.separation.typical_width
        return kernel(*self._in_window, self.segmentation.threshold, inside, width)

    @cached_property
    def shadow(self) -> tuple[float, int]:
        """The share of the grains that take in a hard shadow, and the contrast that would not."""
        view, cut, parts = self.view, self.segmentation, self.separation
        if cut.background is None or not (self.polarity == "dark" or view.mix or view.is_folded):
            return 0.0, 0
        image = np.atleast_3d(np.ascontiguousarray(view.image))
        return probing.shadow(
            image, cut.flat, parts.outline, parts.first_point, parts.typical_width
        )
