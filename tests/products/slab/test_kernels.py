import cv2
import numpy as np
import pytest
from pytest import approx

from inspector import Slab
from inspector.products.slab import colour
from inspector.products.slab.kernels import homogeneity, lines
from inspector.products.slab.morphology import morphology
from tests.products.slab import twins
from tests.shapes import as_bytes


def cloudy(seed, shape, depth=25):
    rng = np.random.default_rng(seed)
    cloud = sum(cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), s) * s for s in (1, 4, 12))
    rgb = as_bytes(
        (depth * cloud / (cloud.std() or 1))[..., None]
        + rng.normal((178, 170, 160), 2, (*shape, 3))
    )
    field = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), 7)
    return rgb, field >= np.quantile(field, 0.3)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 97), (141, 33), (75, 96), (67, 481), (301, 50)])
def test_morphology_equals_its_twin(shape, masked):
    rgb, mask = cloudy(0, shape)
    found = morphology(rgb, mask.astype(np.uint8) if masked else None)
    expected = twins.morphology(rgb, mask | (not masked))
    np.testing.assert_array_equal(np.concatenate(list(found.values())), expected)


def test_morphology_of_two_levels_far_apart_equals_its_twin():
    _, mask = cloudy(1, (90, 71))
    rgb = np.dstack([mask * np.uint8(255)] * 3)
    found = np.concatenate(list(morphology(rgb, None).values()))
    np.testing.assert_array_equal(found, twins.morphology(rgb, np.ones_like(mask)))


@pytest.mark.parametrize("size", [1, 7, 29])
def test_a_hexagon_survives_exactly_its_own_size(size):
    ys, xs = np.indices((81, 81)) - 40
    along = xs - ys // 2
    hexagon = np.maximum.reduce([abs(along), abs(ys), abs(along + ys)]) <= size
    found = morphology(np.dstack([hexagon * np.uint8(200)] * 3), None)["octiles_openings"]
    assert found[8::9].tolist() == [200] * size + [0] * (30 - size)


def test_a_large_slab_in_threads_equals_a_small_tiling_of_it():
    rgb = np.zeros((1500, 1500, 3), np.uint8)
    rgb[:, 500:] = 200
    found = morphology(rgb, None)
    assert (
        found["octiles_closings"].tolist()
        == found["octiles_openings"].tolist()
        == ([0] * 3 + [200] * 6) * 30
    )


@pytest.mark.parametrize(
    ("shape", "manhattan"), [((5, 3), False), ((61, 117), False), ((130, 333), True)]
)
def test_regions_match_their_twin(shape, manhattan):
    rgb, mask = cloudy(2, shape, depth=9)
    found = homogeneity.find_regions(rgb, mask.astype(np.uint8), manhattan)
    root = 8 << max(-(-max(shape) // 8) - 1, 0).bit_length()
    assert sorted(map(tuple, found.squares)) == sorted(twins.quadtree(rgb, mask, 0, 0, root, 8))
    means = [
        rgb[y : y + s, x : x + s][mask[y : y + s, x : x + s]].mean(axis=0)
        for y, x, s in found.squares
    ]
    np.testing.assert_allclose(found.rgb, means)
    firsts = twins.merged(found.rgb, 1 if manhattan else 2)
    assert (
        len(set(zip(firsts, found.merged, strict=True)))
        == len(set(firsts))
        == len(set(found.merged))
    )


def test_two_colours_give_their_areas_and_the_missing_ones_repeat_the_last():
    rgb = np.full((64, 64, 3), (200, 180, 150), np.uint8)
    rgb[:32, :32] = (60, 80, 120)
    found = homogeneity.homogeneity(homogeneity.find_regions(rgb, None))
    assert found["colour_1"] == approx([0.75, 3, 200, 180, 150, 36, 0, 63.75, 0, 200, 0], abs=0.01)
    assert found["colour_2"][:6] == approx([0.25, 1, 60, 80, 120, 220], abs=0.01)
    assert found["colour_5"][:5] == approx([0, 0, 60, 80, 120])


def test_reds_on_both_sides_of_zero_hue_are_one_colour():
    rgb = np.full((16, 16, 3), (200, 104, 100), np.uint8)
    rgb[:, 8:] = (200, 100, 107)
    found = homogeneity.homogeneity(homogeneity.find_regions(rgb, None))["colour_1"]
    assert (found[0], found[5]) == (1, approx(0, abs=2))


@pytest.mark.parametrize("maps", [2, 3])
@pytest.mark.parametrize("shape", [(1, 1), (37, 53), (211, 97)])
def test_lines_and_spots_match_their_twins(maps, shape):
    rng = np.random.default_rng(3)
    weights = np.pad(rng.uniform(0.1, 1, shape), lines.MARGIN).astype(np.float32)
    values = rng.normal(0, 3, (maps, *weights.shape)).astype(np.float32)
    np.testing.assert_allclose(
        lines.strengths(values, weights), twins.line_strengths(values, weights), 1e-3
    )
    if maps == 3:
        low, high = np.linalg.eigvalsh(
            np.stack([values[[0, 2]], values[[2, 1]]]).transpose(2, 3, 0, 1)
        ).transpose(2, 0, 1)
        expected = [twins.power_means(each, weights) for each in (low, -high, (high - low) / 2)]
        np.testing.assert_allclose(lines.spot_strengths(values, weights), expected, 1e-3)


@pytest.mark.parametrize(
    ("one", "other", "difference"),
    [  # From the test data of Sharma, Wu and Dalal (2005).
        ((50, 2.6772, -79.7751), (50, 0, -82.7485), 2.0425),
        ((50, 0, 0), (50, -1, 2), 2.3669),
        ((50, 2.49, -0.001), (50, -2.49, 0.0009), 7.1792),
        ((50, 2.49, -0.001), (50, -2.49, 0.0011), 7.2195),
        ((50, 2.5, 0), (73, 25, -18), 27.1492),
        ((60.2574, -34.0099, 36.2677), (60.4626, -34.1751, 39.4387), 1.2644),
    ],
)
def test_ciede2000(one, other, difference):
    both_ways = [colour.ciede2000(one, other), colour.ciede2000(other, one)]
    assert both_ways == approx([difference] * 2, abs=1e-4)


def test_lab_is_d65():
    for rgb, lab in (((119, 119, 119), (50, 0, 0)), ((255, 0, 0), (53.24, 80.09, 67.20))):
        assert Slab(["colour"]).measure(np.full((40, 40, 3), rgb, np.uint8)).features[
            "lab"
        ] == approx(lab, abs=0.2)


@pytest.mark.parametrize("shape", [(200, 320), (201, 153)])
@pytest.mark.parametrize(
    "turn", [np.rot90, np.fliplr, np.flipud, lambda image: image.swapaxes(0, 1)]
)
def test_our_features_ignore_turning_and_mirroring(shape, turn):
    rgb, product = cloudy(4, shape, depth=8)[0], Slab(["colour", "veins"])
    cv2.line(rgb, (10, 30), (140, 170), (90, 90, 90), 2, cv2.LINE_AA)
    turned = product.measure(turn(rgb)).features
    for name, values in product.measure(rgb).features.items():
        np.testing.assert_allclose(turned[name], values, atol=0.02, err_msg=name)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("homogeneity", 56),
        ("morphology", 594),
        ("HF_A", 56),
        ("HF_B", 6),
        ("HF_C", 11),
        ("MF_A", 594),
        ("MF_B", 324),
        ("MF_C", 270),
    ],
)
def test_the_papers_sets_have_their_sizes(name, values):
    assert (
        sum(each.size for each in Slab([name]).measure(cloudy(5, (50, 60))[0]).features.values())
        == values
    )


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (33, 33)])
def test_tiny_images_give_finite_features(shape):
    found = Slab().measure(cloudy(6, shape, depth=1)[0])
    assert np.isfinite(np.concatenate(list(found.features.values()))).all()
