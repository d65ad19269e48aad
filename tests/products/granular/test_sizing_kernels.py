"""The kernels that mix channels, rank grains and probe their edges."""

import math

import numpy as np
import pytest
from scipy import stats

from inspector.products.granular.kernels import (
    edges,
    fates,
    grain_features,
    grains,
    mixing,
    survey,
)
from tests.products.granular.stages import Stages
from tests.shapes import as_bytes


@pytest.mark.parametrize("shape", [(1, 1), (37, 65)])
@pytest.mark.parametrize("mix", [(0.3, 0.59, 0.11, 0.0), (2.5, -3.1, 0.4, 90.0), (-1.0, 0, 0, 255)])
def test_mixed_is_the_rounded_weighted_sum(shape, mix):
    rgb = np.random.default_rng(4).integers(0, 256, (*shape, 3), np.uint8)
    expected = np.clip(rgb @ np.array(mix[:3]) + mix[3], 0, 255)
    fixed_point_error = (3 * 255 + 1) / mixing._ONE
    found = mixing.mixed(rgb, *map(float, mix))
    np.testing.assert_allclose(found, expected, 0, 0.5 + fixed_point_error)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("shade", [0.45, 1.0])
def test_distances_are_from_the_nearest_shadow_of_the_ground(channels, shade):
    image, ground = np.random.default_rng(7).integers(1, 256, (2, 23, 31, channels), np.uint8)
    own, lit_ground = image.astype(float), ground.astype(float)
    light = (own * lit_ground).sum(2, keepdims=True) / (lit_ground**2).sum(2, keepdims=True)
    tint = mixing._TINT_GAIN * (own - light * lit_ground)
    beyond = (light - light.clip(shade, 1)) * lit_ground
    expected = np.sqrt((tint**2 + beyond**2).mean(axis=2)).clip(0, 254)
    np.testing.assert_allclose(mixing.distances(image, ground, shade), expected, 0, 0.501)


@pytest.mark.parametrize("shape", [(1, 1), (30, 64), (75, 150)])
def test_gaps_count_the_entries_of_some_rows_and_the_narrow_gaps_before_them(shape):
    flat = np.random.default_rng(8).integers(0, 256, shape, np.uint8)
    stride = max(shape[0] // survey._ROWS, 1)
    entries = narrow = 0
    for row in flat[stride // 2 :: stride] > 150:
        steps = np.diff(row.astype(int), prepend=0)
        starts, ends = np.flatnonzero(steps > 0), np.flatnonzero(steps < 0)
        entries += starts.size
        narrow += np.count_nonzero(starts[1:] - ends[: starts[1:].size] <= 2)
    assert survey.gaps(flat, 150, 2 / survey._NARROW) == (entries, narrow)


def test_lone_edges_are_those_of_things_in_the_ground_far_from_any_grain():
    image = np.full((28, 400, 3), 100, np.uint8)
    image[:, 100:140, 0] = 160
    flat, everywhere = np.zeros((28, 400), np.uint8), np.zeros((0, 0), np.uint8)
    assert survey.lone_edges(image, flat, 50, everywhere, 20.0) == 2 * 28
    flat[:, 145:165] = 200  # The patch's right edge may now be that of a shadow.
    assert survey.lone_edges(image, flat, 50, everywhere, 20.0) == 28
    inside = np.ones_like(flat)
    inside[:, :120] = 0
    assert survey.lone_edges(image, flat, 50, inside, 20.0) == 0


def test_moments_are_each_kinds_mean_and_covariance_and_0_for_an_absent_one():
    rng = np.random.default_rng(5)
    samples = 120 + rng.normal(0, 20, (300, 3)) @ rng.normal(size=(3, 3))
    kinds = rng.choice([mixing.GROUND, mixing.DOUBTFUL], 300)
    means, scatters = mixing.moments(samples, kinds)
    for kind in (mixing.GROUND, mixing.DOUBTFUL):
        own = samples[kinds == kind]
        np.testing.assert_allclose(means[kind], own.mean(axis=0))
        np.testing.assert_allclose(scatters[kind], np.cov(own.T, bias=True), atol=1e-5)
    assert not means[mixing.GRAIN].any()
    assert not scatters[mixing.GRAIN].any()


@pytest.mark.parametrize("size", [1, 2, 500])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_weighted_rank_is_the_weighted_quantile(size, share):
    values, weights = np.random.default_rng(size).lognormal(size=(2, size))
    weights[1::3] = 0
    expected = np.quantile(values, share, weights=weights, method="inverted_cdf")
    assert 0 <= fates.weighted_rank(values, weights, share) - expected <= np.ptp(values) / 10_000


def test_weighted_rank_ignores_a_huge_value_of_no_weight():
    areas = np.array([20.0, 20.0, 30.0, 2e6])
    assert fates.weighted_rank(areas, areas * (areas < 100), 0.5) == pytest.approx(20, rel=0.01)


def test_weighted_rank_of_nothing_is_0():
    assert fates.weighted_rank(np.zeros(0), np.zeros(0), 0.5) == 0


@pytest.mark.parametrize("count", [1, 300])
def test_mean_diameters_are_weighted_by_count_length_area_and_volume(count):
    diameters = np.random.default_rng(6).lognormal(2.5, 0.6, count)
    expected = [np.average(diameters, weights=diameters**power) for power in range(4)]
    found = grain_features.mean_diameters(math.pi / 4 * diameters**2)
    np.testing.assert_allclose(np.exp(found), expected)


def test_mean_diameters_of_no_grains_are_0():
    assert grain_features.mean_diameters(np.zeros(0)).tolist() == [0] * 4


def blurred_disc(radius, blur):
    """Return a disc under a Gaussian blur, exactly: the chance that a scattered ray hits it."""
    ys, xs = np.indices((2 * radius + 31,) * 2)
    squares = (xs - radius - 15.3) ** 2 + (ys - radius - 14.8) ** 2
    return as_bytes(200 * stats.ncx2.cdf((radius / blur) ** 2, 2, squares / blur**2))


@pytest.mark.parametrize("threshold", [60, 100, 140])
@pytest.mark.parametrize(("radius", "blur"), [(8, 1), (15, 0.8), (15, 2), (30, 1.5), (30, 3)])
def test_probe_finds_a_discs_radius_and_blur_at_any_threshold(radius, blur, threshold):
    stages = Stages(blurred_disc(radius, blur), threshold)
    table = stages.table
    gains, blurs = edges.probe(stages.flat, stages.outline, stages.first_point, table[grains.WIDTH])
    assert np.sqrt((table[grains.AREA] + gains) / math.pi) == pytest.approx([radius], abs=0.1)
    assert blurs == pytest.approx([blur], rel=0.12)


def test_probe_leaves_an_unseen_outline_alone():
    stages = Stages(blurred_disc(15, 2), 60)
    stages.outline[2] = 0
    widths = stages.table[grains.WIDTH]
    assert not edges.probe(stages.flat, stages.outline, stages.first_point, widths).any()
