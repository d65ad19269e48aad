"""Semolina falling past a strobed camera, with the truth about every particle."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from inspector_models.arrays import Array
from inspector_simulators import drawing, sensor

_STRAY_LIGHT = 4.0


@dataclass(frozen=True)
class Mill:
    """The stock, the optics and the sensor. The documented figures rest on these defaults."""

    gap_mm: float = 0.40
    hardness: float = 0.0
    """Wheat harder by 1 breaks as if the gap were 0.10 mm wider."""
    particles: float = 120
    """The mean count in view."""
    width: int = 640
    height: int = 512
    um_per_px: float = 30.0
    bran_share: float = 0.08
    surge: float = 0.02
    """The relative scatter of the median size from frame to frame."""
    defocus_px: float = 0.7
    strobe_us: float = 20.0
    fall_m_per_s: float = 1.5
    light: float = 1.0
    vignetting: float = 0.15
    black_level: float = 10.0
    read_noise: float = 1.5
    dust_specks: int = 0
    """Specks on the window, which stay where they are."""

    @property
    def median_um(self) -> float:
        """The median diameter of the endosperm, by count."""
        return 420 * math.pow(max(self.gap_mm + 0.1 * self.hardness, 0.02) / 0.40, 0.42)


@dataclass(frozen=True)
class Truth:
    """Every particle whose centre is in view."""

    diameters_um: Array
    """Area-equivalent."""
    centres_px: Array
    bran: Array


def draw_sizes(mill: Mill, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Return the diameters in µm of one frame's particles, and which of them are bran."""
    median = mill.median_um * rng.lognormal(0, mill.surge)
    bran = rng.random(count) < mill.bran_share
    # The sifter before the camera cuts both tails.
    spread = np.fmod(rng.standard_normal(count), 2.5) * 0.33
    return median * np.exp(spread) * np.where(bran, 1.25, 1.0), bran


def render(mill: Mill, rng: np.random.Generator) -> tuple[Array, Truth]:
    """Return one 8-bit frame and its truth."""
    margin = math.ceil(2 * mill.median_um / mill.um_per_px)
    size = np.array([mill.width, mill.height])
    count = rng.poisson(mill.particles * np.prod(1 + 2 * margin / size))
    diameters, bran = draw_sizes(mill, rng, count)
    centres = rng.uniform(-margin, size + margin, (count, 2))
    scene = np.full((mill.height, mill.width), _STRAY_LIGHT, np.float32)
    streak_px = mill.fall_m_per_s * mill.strobe_us / mill.um_per_px
    _scatter(scene, rng, diameters / mill.um_per_px, centres, bran, mill.defocus_px, streak_px)
    if specks := mill.dust_specks:
        window = np.random.default_rng(0)
        places = window.uniform(0.05 * size, 0.95 * size, (specks, 2))
        _scatter(scene, window, window.uniform(5, 14, specks), places, np.zeros(specks, bool), 1, 0)
    frame = sensor.expose(
        scene, rng, mill.light, mill.vignetting, mill.black_level, mill.read_noise
    )
    inside = np.all((centres >= 0) & (centres < size), axis=1)
    return frame, Truth(diameters[inside], centres[inside], bran[inside])


@cache
def _grain() -> Array:
    noise = np.random.default_rng(0).standard_normal((512, 512), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.2)
    return np.asarray(smooth / smooth.std(), np.float32)


def _scatter(
    scene: Array,
    rng: np.random.Generator,
    diameters: Array,
    centres: Array,
    bran: Array,
    defocus_px: float,
    streak_px: float,
) -> None:
    """Draw endosperm, angular with two faces that catch the light differently, and flat bran."""
    count = diameters.size

    def draw_by_kind(flake: tuple[float, float], endosperm: tuple[float, float]) -> Array:
        low, high = np.where(bran[:, None], flake, endosperm).T
        return np.asarray(rng.uniform(low, high))

    corners = draw_by_kind((11, 17), (5, 10)).astype(int)[:, None]
    # Every outline has 16 points; one with fewer corners repeats its last.
    corner = np.minimum(np.arange(16), corners - 1)
    jitter, radii = (np.take_along_axis(rng.random((count, 16)), corner, 1) for _ in range(2))
    angles = (corner + 0.7 * jitter) * 2 * np.pi / corners
    radii = 1 - radii * np.where(bran, 0.36, 0.25)[:, None]
    stretch = np.sqrt(draw_by_kind((1.3, 2.4), (1.0, 1.55)))[:, None]
    points = radii * (np.cos(angles) * stretch + 1j * np.sin(angles) / stretch)
    areas = (points.conj() * np.roll(points, -1, axis=1)).imag.sum(axis=1) / 2
    scale = diameters / 2 * np.sqrt(np.pi / areas) * np.exp(2j * np.pi * rng.random(count))
    outlines = points * scale[:, None] + (centres @ [1, 1j])[:, None]
    grey = draw_by_kind((105, 135), (160, 200))
    grain_depth = draw_by_kind((3, 3), (11, 11))
    ridge_height = draw_by_kind((0, 0), (0, 14))
    ridge_direction = rng.uniform(0, 2 * np.pi, count)
    surfaces = np.column_stack([grey, grain_depth, ridge_height, ridge_direction])
    blurs = defocus_px * rng.uniform(0.6, 1.5, count)  # By the distance from the plane of focus.
    drawing.draw(scene, outlines, surfaces, blurs, float(streak_px), _grain())
