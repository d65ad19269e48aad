"""What is known about one slab."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from inspector.errors import UsageError
from inspector.grading.feature_sets import Features
from inspector.grading.product import Measurement
from inspector.products.slab import colour, formats, light, morphology, shape, stones
from inspector.products.slab.encoder import Encoded, Encoder
from inspector.products.slab.kernels import homogeneity
from inspector.products.slab.outline import Outline, resized
from inspector.products.slab.surface import Surface, examine
from inspector_models.arrays import Array

_RIM = 3  # Pixels of the reduced picture; a tile's bevel and the frame's edge are no veins.
_PROBE = 192


@dataclass
class SlabMeasurement(Measurement):
    """Features, and further views that are worked out from the frame when first asked for."""

    frame: Array
    """The region that was searched, in RGB."""
    outline: Outline
    shrink: int
    bare: bool
    """Whether the frame shows only the belt."""
    whole_frame: Array
    origin: tuple[int, int]
    """The left and the top of `frame` in `whole_frame`."""
    manhattan: bool
    encoder: Encoder | None
    drift: light.Drift | None = None

    @property
    def empty(self) -> bool:
        return self.bare

    @property
    def pixels_to_share(self) -> int:
        return 0 if self.bare else self.rgb.size // 3

    @cached_property
    def rgb(self) -> Array:
        """The slab's box of the frame, in the light of training."""
        seen = self.frame[self.outline.box]
        if self.drift:
            return light.made_up(seen, self.drift.gains)
        return np.require(seen, requirements=["C", "W"])

    @property
    def mask(self) -> Array:
        """True on the stone's pixels of `rgb`."""
        mask = self.outline.mask
        return np.ones(self.rgb.shape[:2], bool) if mask is None else mask > 0

    @cached_property
    def reduced(self) -> tuple[Array, Array]:
        """The slab as floats at 1/(2·shrink) of its size, and weights that are 1 on the stone."""
        height, width = (max(round(side / (2 * self.shrink)), 1) for side in self.rgb.shape[:2])
        rgb = resized(self.rgb, (width, height)).astype(np.float32)
        if self.outline.mask is None:
            whole = np.ones((height, width), np.uint8)
        else:
            whole = resized(self.outline.mask, (width, height))
        rim = np.ones((2 * _RIM + 1,) * 2)
        stone = cv2.erode(whole, rim, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        if not stone.any():
            stone = np.ones_like(stone)
        return rgb, stone.astype(np.float32)

    @cached_property
    def stone_pixels(self) -> Array:
        """Rows of RGB from all over the stone, at half the size of `reduced`."""
        height, width = self.reduced[1].shape
        size = ((width + 1) // 2, (height + 1) // 2)
        rgb, stone = (resized(each, size) for each in self.reduced)
        return rgb.reshape(-1, 3).compress(stone.ravel() >= 0.999 * stone.max(), axis=0)

    @cached_property
    def colour(self) -> Features:
        return colour.colour(self.stone_pixels)

    @cached_property
    def figure(self) -> shape.Figure | None:
        return shape.figure_of(self.outline, self.frame)

    @cached_property
    def _own_surface(self) -> Surface:
        mask = self.outline.mask
        if mask is not None and self.outline.is_cut_out:  # Its last pixels may hold belt.
            mask = cv2.erode(mask, np.ones((5, 5)), borderValue=(0,))
        return examine(self.rgb, mask)

    @cached_property
    def surface(self) -> Surface:
        own = self._own_surface
        return replace(own, channels=own.channels + self.encoded.novelty) if self.encoder else own

    @cached_property
    def encoded(self) -> Encoded:
        if not self.encoder:
            raise UsageError("the set 'encoder' needs the setting of that name")
        return self.encoder.encode(self._own_surface.rgb, self._own_surface.zones > 0)

    @cached_property
    def aspects(self) -> tuple[Array, Array]:
        """The values of `stones.ASPECTS`."""
        lightness, *tints = self.colour["lab_spread"].reshape(3, -1)
        ranges = [each[-2] - each[1] for each in tints]
        texture = np.r_[lightness[[0, 1, -2, -1]], ranges, self.surface.roughness]
        return self.colour["lab"], texture

    def traits(self) -> Features:
        return dict(zip(stones.ASPECTS, self.aspects, strict=True)) | {
            "peaks": self.surface.peaks,
            "flaws": formats.flaws_of(self.figure, self.outline.pieces),
            "size": formats.size_of(self.figure),
        }

    @cached_property
    def regions(self) -> homogeneity.Regions:
        return homogeneity.find_regions(self.rgb, self.outline.mask, self.manhattan)

    @cached_property
    def homogeneity_features(self) -> Features:
        found = homogeneity.homogeneity(self.regions)
        colours = np.array([found[name] for name in homogeneity.NAMES[:-1]])
        return found | {
            "main_colour": colours[0, [2, 3, 4, 5, 7, 9]],
            "fragmentation": np.r_[colours[:, :2].ravel(), found["regions_left_over"]],
        }

    @cached_property
    def morphology_features(self) -> Features:
        return morphology.morphology(self.rgb, self.outline.mask)

    def signature(self) -> Array:
        """Return the paper's picture of the slab's regions of one colour."""
        height, width = self.rgb.shape[:2]
        return homogeneity.signature(self.regions, height, width, self.outline.mask)

    @cached_property
    def quality(self) -> dict[str, float]:
        red, green, blue = self.stone_pixels.T
        raw = (self.stone_pixels / self.drift.gains if self.drift else self.stone_pixels).T
        return {
            "amount": 1,
            "brightness": float(green.mean()),
            "clipped": float(np.mean(np.minimum(np.minimum(red, green), blue) > 253)),
            "saturated": float(np.mean(np.maximum(np.maximum(raw[0], raw[1]), raw[2]) > 250)),
            "chroma": float(np.maximum(np.abs(red - green), np.abs(blue - green)).max()),
            "belt": self.outline.belt[1] if self.outline.belt else np.nan,
            "sharpness": self._sharpness(),
            "edge_sharpness": self._edge_sharpness(),
        }

    def _edge_sharpness(self) -> float:
        """Return the steepness of the slab's edge on the belt, which no kind of stone changes."""
        mask = self.outline.mask
        rows, columns = self.outline.box
        if mask is None or not self.outline.belt:
            return np.nan
        steepness = []
        reach = 12 + max(self.frame.shape) // 100
        for stone, green, top, left in (
            (mask, self.frame[..., 1], rows.start, columns.start),
            (mask.T, self.frame[..., 1].T, columns.start, rows.start),
        ):
            lines = np.linspace(0.3 * len(stone), 0.7 * len(stone), 9).astype(int)
            across = left + stone[lines].argmax(axis=1)[:, None] + np.arange(-reach, reach)
            profiles = green[top + lines[:, None], across.clip(0, green.shape[1] - 1)].astype(float)
            if across.min() >= 0:
                steps = np.abs(np.diff(profiles)).max(axis=1) / (np.ptp(profiles, axis=1) + 1)
                steepness.append(float(np.median(steps)))
        return min(steepness, default=np.nan)

    def _sharpness(self) -> float:
        """Return the fine detail over the coarse, in the slab's middle."""
        probe = _PROBE * self.shrink
        top, left = (max((side - probe) // 2, 0) for side in self.rgb.shape[:2])
        green = self.rgb[top : top + probe, left : left + probe, 1]
        size = (max(green.shape[1] // self.shrink, 1), max(green.shape[0] // self.shrink, 1))
        sharp = resized(green.astype(np.float32), size)
        soft, softer, softest = (cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in (0.7, 1.5, 4))
        fine = float(np.median(np.abs(soft - softer)[::2, ::2]))
        coarse = float(np.median(np.abs(softer - softest)[::2, ::2]))
        return (fine + 0.02) / (coarse + 0.02)
