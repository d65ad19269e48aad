"""Marble slabs on a belt, with the truth about each."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from inspector_models.arrays import Array
from inspector_simulators import sensor, stone_faults
from inspector_simulators.stone_faults import fixed_point

# Neighbours in this order overlap.
COLOURS = {
    "white": (214, 212, 207),
    "cream": (211, 204, 189),
    "beige": (199, 185, 164),
    "rose": (199, 178, 169),
    "grey": (168, 166, 165),
    "blue": (155, 161, 169),
}
VEINS = {"none": 0.08, "light": 0.45, "strong": 1.0}
"""The density of veins."""
BELT = (30, 38, 35)
_REFERENCE = 150


@dataclass(frozen=True)
class StoneLine:
    """The optics and the lamp. The documented figures rest on these defaults."""

    width: int = 640
    height: int = 480
    light: float = 1.0
    lamp_drift: float = 0.015
    """The relative scatter of the lamp from slab to slab."""
    glare: float = 9.0
    """The mean peak, in grey levels, of the lamp's reflection in the polish."""
    vignetting: float = 0.10
    defocus_px: float = 0.5
    read_noise: float = 1.0
    empty: bool = False
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """The lamp's red, green and blue."""
    reference: bool = False
    """Whether a grey patch is mounted at the left of the view."""


def render(
    line: StoneLine, colour: str, veins: str, rng: np.random.Generator, fault: str | None = None
) -> tuple[Array, Array]:
    """Return one RGB frame, and the mask of the slab. `fault` is of `stone_faults.FAULTS`."""
    shape = (line.height, line.width)
    ribs = 1 + 0.06 * np.sin(np.arange(line.width) * 0.9 + rng.uniform(0, 7), dtype=np.float32)
    belt = (ribs * (1 + 0.04 * _clouds(rng, shape, 40, 2)))[..., None] * np.array(BELT, np.float32)
    cover = np.zeros(shape, np.float32) if line.empty else _outline(rng, shape)
    stone = _stone(rng, shape, _ground(rng, colour), VEINS[veins] * rng.lognormal(0, 0.25))
    if fault in stone_faults.SURFACE:
        stone = stone_faults.marred(stone, fault, rng)
    elif fault and not line.empty:
        cover = stone_faults.broken(cover, fault, rng)
    if line.reference:
        belt[round(0.44 * line.height) : round(0.56 * line.height), : line.width // 40] = _REFERENCE
    ys, xs = ((np.arange(n, dtype=np.float32) / n - rng.uniform(0.2, 0.8)) ** 2 for n in shape)
    stone += (rng.exponential(line.glare) * np.outer(np.exp(-60 * ys), np.exp(-25 * xs)))[..., None]
    scene = cv2.blendLinear(stone, belt.astype(np.float32), cover, 1 - cover)
    warmth = rng.normal(0, line.lamp_drift / 4)
    blurred = cv2.GaussianBlur(scene, (0, 0), line.defocus_px)
    scene = cv2.multiply(blurred, np.array([1 + warmth, 1, 1 - warmth, 1]) * [*line.tint, 1])
    light = line.light * rng.lognormal(0, line.lamp_drift)
    return sensor.expose(scene, rng, light, line.vignetting, 0.0, line.read_noise), cover > 0.5


def _ground(rng: np.random.Generator, colour: str) -> Array:
    """Return a slab's own colour, which leans towards one of its neighbours."""
    place = list(COLOURS).index(colour) + rng.normal(0, 0.28)
    rgb = [
        np.interp(place, range(len(COLOURS)), channel)
        for channel in zip(*COLOURS.values(), strict=True)
    ]
    return np.asarray(np.array(rgb) * rng.lognormal(0, 0.018) + rng.normal(0, 1.0, 3))


def _clouds(
    rng: np.random.Generator, shape: tuple[int, int], size: float, octaves: int, stretch: float = 1
) -> Array:
    """Return noise of unit deviation, with detail from `size` pixels down."""
    total: Array = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        cell = size / 2**octave
        grid = (math.ceil(shape[1] / cell / stretch) + 2, math.ceil(shape[0] / cell) + 2)
        total = cv2.resize(total, grid, interpolation=cv2.INTER_CUBIC)
        total = total + 0.62**octave * rng.standard_normal(total.shape, np.float32)
    total = cv2.resize(total / total.std(), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(total - total.mean(), np.float32)


def _outline(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Return the cover of a skewed rectangle, some of whose corners are chipped."""
    half = np.array([shape[1], shape[0]]) * rng.uniform(0.37, 0.42, 2)
    corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    corners = corners.real * half[0] + 1j * corners.imag * half[1]
    points = []
    for before, corner, after in zip(
        np.roll(corners, 1), corners, np.roll(corners, -1), strict=True
    ):
        chip = rng.uniform(0.03, 0.12, 2) * (rng.random() < 0.15)
        start = corner + chip[0] * (before - corner)
        end = corner + chip[1] * (after - corner)
        points += [start, (start + end) / 2 * (1 - chip.min() / 6), end]
    placed = np.array(points) * np.exp(1j * rng.normal(0, 0.045))
    placed += complex(*(np.array(shape[::-1]) * (0.5 + rng.uniform(-0.03, 0.03, 2))))
    cover = cv2.fillPoly(np.zeros(shape, np.uint8), [fixed_point(placed)], (255,), cv2.LINE_AA, 4)
    return cover.astype(np.float32) / 255


def _draw_vein(
    ink: Array,
    rng: np.random.Generator,
    start: complex,
    heading: float,
    steps: int,
    strength: float,
) -> None:
    """Draw a wandering line that thins out, and the branches that leave it."""
    turns = heading + rng.normal(0, 0.09, steps).cumsum() * 0.6 + rng.normal(0, 0.3, steps)
    path = start + np.cumsum(5 * np.exp(1j * turns))
    swell = np.exp(rng.normal(0, 0.22, steps // 4 + 1).cumsum()).clip(0.4, 1.8)
    points = fixed_point(path)
    for piece in range(steps // 4):
        level = strength * swell[piece] * min(1, 4 * (1 - 4 * piece / steps))
        grey = min(255 * level, 255 * level**0.3)
        thickness = 1 + int(level * 1.6)
        corners = points[4 * piece : 4 * piece + 5]
        cv2.polylines(ink, [corners], False, (grey,), thickness, cv2.LINE_AA, 4)
    if strength <= 0.2:
        return
    for fork in rng.integers(steps, size=rng.poisson(steps / 35)):
        turn = rng.choice([-1, 1]) * rng.uniform(0.25, 0.9)
        branch_steps = max(int(steps * rng.uniform(0.15, 0.5)), 5)
        _draw_vein(ink, rng, path[fork], heading + turn, branch_steps, 0.6 * strength)


def _stone(
    rng: np.random.Generator, shape: tuple[int, int], ground: Array, density: float
) -> Array:
    heading = rng.uniform(0, np.pi)
    size = math.hypot(*shape)
    ink = np.zeros(shape, np.uint8)
    for _ in range(round(density * rng.uniform(7, 10))):
        through = complex(*(rng.random(2) * shape[::-1]))
        turned = heading + rng.normal(0, 0.22)
        start = through - np.exp(1j * turned) * size * 0.35
        _draw_vein(ink, rng, start, turned, int(size / 6), rng.uniform(0.25, 0.45 + 0.6 * density))
    # The clouds are drawn out along the veins, and the whole is folded a little.
    side = math.ceil(size / 2)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), -math.degrees(heading), 2.0)
    turn[:, 2] += (np.array(shape[::-1]) - side) / 2
    clouds = cv2.warpAffine(
        _clouds(rng, (side, side), 40, 5, 2.5), turn, shape[::-1], borderMode=cv2.BORDER_REFLECT
    )
    ys, xs = np.indices(shape, np.float32)
    fold = (xs + 3.5 * _clouds(rng, shape, 50, 4), ys + 3.5 * _clouds(rng, shape, 50, 4))
    lines, clouds = (
        cv2.remap(each, *fold, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for each in (ink / np.float32(255), clouds)
    )
    patchy = (1 + 0.4 * _clouds(rng, shape, 14, 3)).clip(0.1, 2)
    wide_halo = cv2.blur(cv2.blur(lines, (17, 17)), (17, 17))
    halo = cv2.GaussianBlur(lines, (0, 0), 2.2) + 1.3 * wide_halo
    vein = 1 - np.exp(-(0.55 * lines + 0.9 * halo) * patchy)
    mottle = rng.uniform(0.018, 0.035) * (clouds - 0.25 * clouds**2)
    shade = 1 + mottle + 0.012 * _clouds(rng, shape, 2.5, 1)
    rust = 1 + rng.uniform(-0.05, 0.18) * np.array([1, 0.3, -0.8])
    pigment = ground * np.array([0.47, 0.45, 0.45]) * rust
    layers = cv2.merge([(shade * (1 - vein)).astype(np.float32), vein.astype(np.float32), clouds])
    return cv2.transform(layers, np.column_stack([ground, pigment, [-0.7, 0, 0.9]]))
