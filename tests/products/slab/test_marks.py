"""The kernels of the surface and of the shape, beside plain twins."""

import numpy as np
import pytest

from inspector.products.slab import surface
from inspector.products.slab.kernels import marks, rectangles

SHAPES = [(8, 8), (72, 40), (136, 200)]


def plane_of(shape):
    size = np.add(shape, 2 * marks.MARGIN)
    return np.random.default_rng(shape).integers(0, marks.TOP + 1, size, np.int16)


def moved(values, step):
    return np.roll(values, np.negative(step), (0, 1))


def line_sums(plane, angle):
    """Yield, for each length, the sums along a line and along its two sides."""
    near, far, farthest, across = marks.STEPS[angle]
    short = sum(moved(plane.astype(int), step) for step in (-far, -near, 0 * near, near, far))
    for sums in (short, short + moved(short, farthest) + moved(short, -farthest)):
        yield sums, np.array([moved(sums, across), moved(sums, -across)])


def pooled(maps, cell):
    inner = np.array(maps)[:, marks.MARGIN : -marks.MARGIN, marks.MARGIN : -marks.MARGIN]
    return inner.reshape(len(inner), inner.shape[1] // cell, cell, -1, cell).max((2, 4)).clip(0)


def ring(plane):
    plane = plane.astype(int)
    return np.array([moved(plane, step) + moved(plane, -step) for step in marks.BLOT_RING])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cell", [2, 8])
def test_lines_are_the_strongest_of_each_cell_at_any_angle(shape, cell):
    plane = plane_of(shape)
    weights = np.random.default_rng(1).uniform(0.2, 2, (2, 8)).astype(np.float32)
    by_angle = []
    for angle in range(8):
        maps = []
        for (middle, sides), weight in zip(line_sums(plane, angle), weights[:, angle], strict=True):
            quarter = np.ptp(sides, axis=0) // 4
            maps.append(weight * (sides.min(axis=0) + quarter - middle))
            maps.append(weight * (middle - sides.max(axis=0) + quarter))
        by_angle.append(pooled(maps, cell))
    np.testing.assert_allclose(marks.lines(plane, weights, cell), np.max(by_angle, axis=0), 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cell", [1, 4])
def test_blots_differ_from_every_pair_about_them(shape, cell):
    plane = plane_of(shape)
    expected = [ring(plane).min(axis=0) - 2 * plane, 2 * plane - ring(plane).max(axis=0)]
    assert np.array_equal(marks.blots(plane, cell), pooled(expected, cell))


@pytest.mark.parametrize("shape", SHAPES)
def test_roughness_is_the_mean_distance_from_the_surroundings(shape):
    plane = plane_of(shape)
    ys, xs = np.indices(shape).reshape(2, -1) + marks.MARGIN
    places = ys * plane.shape[1] + xs
    expected = [
        [
            np.abs(sides.mean(axis=0) - middle)[ys, xs].mean()
            for middle, sides in line_sums(plane, a)
        ]
        for a in range(8)
    ]
    np.testing.assert_allclose(marks.line_roughness(plane, places), np.transpose(expected))
    from_ring = np.abs(ring(plane).mean(axis=0) - 2 * plane)[ys, xs].mean()
    assert marks.blot_roughness(plane, places) == pytest.approx(from_ring)


def test_black_beside_white_does_not_overflow():
    plane = np.full((32, 32), marks.TOP, np.int16)
    plane[16] = 0
    found = marks.lines(plane, np.ones((2, 8), np.float32), 8)
    assert found[[0, 2]].ravel().tolist() == [5 * marks.TOP, 15 * marks.TOP]


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (33, 9), (250, 301)])
def test_a_surface_of_any_size_has_every_channel(shape):
    rgb = np.random.default_rng(2).integers(0, 256, (*shape, 3), np.uint8)
    for mask in (None, (rgb[..., 0] > 100).view(np.uint8)):
        peaks = surface.examine(rgb, mask).peaks
        assert peaks.shape == (2, len(surface.MARKS))
        assert np.isfinite(peaks).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_largest_rectangle_is_whole_and_none_is_larger(seed):
    mask = (np.random.default_rng(seed).random((9, 12)) < seed / 5).view(np.uint8)
    left, top, width, height = rectangles.largest(mask)
    assert mask[top : top + height, left : left + width].sum() == width * height
    spans = [[(a, b) for b in range(side + 1) for a in range(b)] for side in mask.shape]
    parts = (mask[a:b, c:d] for a, b in spans[0] for c, d in spans[1])
    assert width * height == max(part.size * part.all() for part in parts)
