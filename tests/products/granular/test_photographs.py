"""Drawn photographs, measured with no options: the size is right, or there is none."""

from functools import cache

import cv2
import numpy as np
import pytest
from pytest import approx

from inspector import Granular
from inspector.calibration import Sizing
from inspector.errors import UsageError
from inspector.products.granular.kernels import lighting
from inspector.products.granular.sizes import size_of
from inspector_simulators.mill import Mill, render
from tests.products.granular import scenes
from tests.shapes import as_bytes, disc, disc_grid, lit

WHEAT = (205, 160, 80)
GREEN = (30, 150, 60)
SIZE = (300, 380)


@cache
def laid(shape, cover, diameter=22, touching=True):
    rng = np.random.default_rng([scenes.SHAPES.index(shape), round(100 * cover)])
    return scenes.layer(rng, shape, diameter, cover, size=SIZE, touching=touching)


def photograph(scene, *colours, **looks):
    return scene.photograph(np.random.default_rng(0), *colours, **looks)


def assert_is_right(found, scene, tolerance=0.04):
    assert found.size_reason is None
    truth = scene.size
    assert (found.size.d50, found.size.d90) == approx((truth.d50, truth.d90), rel=tolerance)
    assert found.size.grains == approx(truth.grains, rel=0.06)


@pytest.mark.parametrize("shape", ["round", "long", "angular", "ragged"])
@pytest.mark.parametrize(
    "looks",
    [
        {"grain": 200, "ground": 15, "rounding": 0.3},
        {"grain": 40, "ground": 225},
        {"grain": WHEAT, "ground": GREEN, "rounding": 0.2, "shadow": 0.5},
    ],
    ids=["front-lit", "back-lit", "on-green"],
)
def test_touching_grains_that_half_fill_the_frame(shape, looks):
    scene = laid(shape, 0.55)
    found = Granular().measure(photograph(scene, **looks))
    assert found.size.cover > 0.4
    assert_is_right(found, scene)


@pytest.mark.parametrize("shape", ["angular", "ragged", "bent"])
def test_single_particles_stay_whole(shape):
    scene = laid(shape, 0.12, 30, touching=False)
    found = Granular().measure(photograph(scene, rounding=0.2))
    assert found.size.grains == approx(len(scene.truth), abs=1)


@pytest.mark.parametrize("margin", [1, 0], ids=["on-a-ground", "filling-the-frame"])
def test_a_tight_layer_of_angular_kernels(margin):
    scene = scenes.tight(np.random.default_rng(3), 41, size=(370, 450), margin=margin)
    grey = photograph(scene, rounding=0.3)
    assert cv2.connectedComponents(lit(grey > 90))[0] < 10 < 55 < len(scene.truth)
    assert_is_right(Granular().measure(grey), scene)


def test_grains_of_the_grounds_own_luminance_are_found_by_their_colour():
    scene = laid("oval", 0.2)
    rgb = photograph(scene, (190, 75, 60), GREEN, shadow=0.5)
    assert_is_right(Granular().measure(rgb), scene)
    frozen = Granular().frozen_on([rgb], None)
    assert frozen.settings.channels[0] > 0 > frozen.settings.channels[1]
    assert_is_right(
        frozen.measure(photograph(laid("oval", 0.55), (190, 75, 60), GREEN)), laid("oval", 0.55)
    )
    with pytest.raises(ValueError, match="trained on colour"):
        frozen.measure(rgb[..., 0])


@pytest.mark.parametrize(("ground", "second"), [(15, 65), (125, 35)], ids=["dim", "dark"])
def test_a_second_kind_of_grain_is_not_lost(ground, second):
    scene = laid("oval", 0.2)
    first_kind = scenes.Scene(scene.fine_labels * (scene.fine_labels % 2))
    added = photograph(first_kind, 215 - second + 20, 20).astype(float) - 18
    grey = as_bytes(photograph(scene, second, ground) + added)
    assert_is_right(Granular().measure(grey), scene, 0.05)
    assert_is_right(Granular().frozen_on([grey], None).measure(grey), scene, 0.05)


def in_two_colours(scene, first, second, ground):
    odd = scenes.Scene(scene.fine_labels * (scene.fine_labels % 2))
    is_odd = photograph(odd, 255, 0)[..., None] > 12
    return np.where(is_odd, photograph(scene, first, ground), photograph(scene, second, ground))


def test_grains_of_two_colours_on_a_third_are_all_found():
    scene = laid("oval", 0.15, touching=False)
    rgb = in_two_colours(scene, (190, 75, 60), (40, 110, 230), GREEN)
    assert_is_right(Granular().measure(rgb), scene, 0.05)
    assert_is_right(Granular().frozen_on([rgb], None).measure(rgb), scene, 0.05)


def test_a_model_gives_no_size_while_it_overlooks_grains_of_another_colour():
    scene = laid("oval", 0.15, touching=False)
    frozen = Granular().frozen_on([photograph(scene, (190, 75, 60), GREEN)], None)
    found = frozen.measure(in_two_colours(scene, (190, 75, 60), (10, 220, 60), GREEN))
    assert (found.size, found.size_reason.code) == (None, "overlooked")


def test_stripes_of_the_grounds_own_level_do_not_cut_grains_up():
    scene = scenes.layer(np.random.default_rng(4), "oval", 44, 0.15, touching=False)
    stripes = np.arange(500) % 18 < 3
    grey = np.where(stripes, photograph(scene, 220, 220), photograph(scene, 40, 220))
    assert_is_right(Granular().measure(grey), scene, 0.06)


def test_a_coarse_fraction_of_several_grains_is_no_lumps():
    fine, _ = disc_grid(radius=4)
    centres = [(60 + 130 * row, 70 + 115 * column) for row in range(3) for column in range(4)]
    coarse, room = (
        np.any([disc(radius, centre, fine.shape) for centre in centres], axis=0)
        for radius in (20, 26)
    )
    size = Granular().measure(lit(fine & ~room | coarse)).size
    assert (size.oversize, size.d50) == (0, approx(40, rel=0.03))


def test_speckles_on_large_grains_are_no_gaps():
    scene = scenes.layer(np.random.default_rng(4), "round", 70, 0.4, size=(480, 600))
    speckles = cv2.GaussianBlur(np.random.default_rng(5).normal(size=(480, 600)), (0, 0), 1.2)
    grey = as_bytes(photograph(scene, rounding=0.3) * np.where(speckles > speckles.std(), 0.15, 1))
    assert_is_right(Granular().measure(grey), scene, 0.05)


def test_grain_labels_are_the_grains_as_sized():
    found = Granular().measure(photograph(laid("oval", 0.55)))
    areas = np.bincount(found.grain_labels.ravel())[1:]
    assert areas.size == found.size.grains
    assert np.sqrt(4 / np.pi * areas) == approx(found.verdict.grains.diameters_px, rel=0.1)


def bed(seed):
    rng = np.random.default_rng(seed)
    image = np.zeros((240, 320), np.uint8)
    for centre in rng.integers(0, 320, (900, 2)).tolist():
        cv2.circle(image, centre, 14, 30, -1, cv2.LINE_AA)
        cv2.circle(image, centre, 12, int(rng.integers(70, 230)), -1, cv2.LINE_AA)
    return image


def test_a_packed_bed_has_no_size_and_is_graded_by_texture():
    found = Granular().measure(bed(0))
    assert (found.size, found.size_reason.code) == (None, "too_crowded")
    assert "texture" in found.size_reason.text
    with pytest.raises(UsageError, match="--features texture"):
        Granular().frozen_on([bed(0), bed(1)], None)
    by_texture = Granular(["texture"]).frozen_on([bed(0), bed(1)], None).measure(bed(2))
    assert (by_texture.empty, by_texture.size) == (False, None)


@pytest.mark.parametrize("level", [4, 128, 245])
def test_an_empty_ground_is_empty_and_not_crowded(level):
    noise = cv2.GaussianBlur(np.random.default_rng(6).normal(0, 8, SIZE), (0, 0), 1)
    assert Granular().measure(as_bytes(level + noise)).size_reason.code == "empty"


def test_particles_far_out_of_focus_are_left_out_and_a_blurred_frame_is_refused():
    mask, _ = disc_grid(radius=12)
    sharp, soft = (cv2.GaussianBlur(lit(mask), (0, 0), sigma) for sigma in (0.7, 5))
    size = Granular().measure(np.hstack([sharp[:, :242], soft[:, 242:]])).size
    assert (size.grains, size.d50) == (40, approx(24, rel=0.02))
    assert 0.3 < size.out_of_focus < 0.6
    assert Granular().measure(soft).size_reason.code == "blurred"


def test_what_is_beyond_the_measuring_range_is_refused():
    dots = np.zeros(SIZE, bool)
    dots[10::12, 10::12] = True
    specks = cv2.dilate(lit(dots), np.ones((2, 2), np.uint8))
    assert Granular().measure(specks).size_reason.code == "too_fine"
    assert Granular().measure(lit(disc(110, size=SIZE))).size_reason.code == "too_coarse"


def test_a_sieve_beyond_the_measuring_range_has_no_share():
    grains = Granular().measure(lit(disc_grid()[0])).verdict.grains
    size = size_of([grains], Sizing(30, sieves_um=[45, 300, 700, 9000]))
    assert size.range == approx((90, 6000))
    assert [sieve["share"] for sieve in size.passing] == [None, 0, approx(1), None]


def test_a_lump_is_counted_apart_and_a_few_stones_among_dust_are_not():
    mask, _ = disc_grid(radius=5)
    lump = disc(30, (194, 241), mask.shape)
    size = Granular().measure(lit(mask & ~disc(45, (194, 241), mask.shape) | lump)).size
    assert (size.oversize, size.d90) == (1, approx(10, rel=0.03))
    dust = disc_grid(radius=1.5)[0] & ~disc(55, (194, 241), mask.shape)
    size = Granular().measure(lit(dust | disc(45, (194, 241), mask.shape))).size
    assert (size.oversize, size.d50) == (0, approx(90, rel=0.02))


@pytest.mark.parametrize("flip", [0, 255])
def test_the_background_is_found_under_a_half_filled_frame(flip):
    ground = np.broadcast_to(np.linspace(20, 70, SIZE[1]), SIZE)
    covered = photograph(laid("round", 0.55, 40), 255, 0, blur=0.3) > 100
    grey = as_bytes(np.where(covered, 210, ground)) ^ flip
    levels = lighting.background(lighting.sample_tiles(grey), flip)
    expected = np.broadcast_to(20 + 50 * (np.arange(16) + 0.5) / 16, levels.shape)
    assert np.abs(levels - expected).max() < 8


@pytest.mark.parametrize("particles", [900, 2000, 5000])
def test_a_heap_is_not_taken_for_a_tight_layer(particles):
    frame, _ = render(Mill(particles=particles), np.random.default_rng(1))
    assert Granular().measure(frame).size_reason.code == "too_crowded"


@cache
def _beans():
    return scenes.layer(np.random.default_rng(4), "oval", 30, 0.12, touching=False)


def _shrunk(fine):
    size = (fine.shape[1] // scenes.FINE, fine.shape[0] // scenes.FINE)
    small = cv2.resize(fine.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(0).normal(0, 2, small.shape)
    return as_bytes(cv2.GaussianBlur(small, (0, 0), 0.7) + noise)


@pytest.mark.parametrize("ground", [(22, 22, 24), (40, 85, 170)])
def test_one_grain_in_seven_of_a_dark_colour_is_counted(ground):
    scene = scenes.layer(np.random.default_rng(2), "round", 30, 0.3)
    kinds = np.where(scene.fine_labels > 0, 1 + (scene.fine_labels % 7 == 0), 0)
    image = _shrunk(np.array([ground, (222, 190, 130), (70, 45, 35)])[kinds])
    assert Granular().measure(image).size.grains == approx(len(scene.truth), rel=0.05)


def _under_hard_light(levels):
    is_grain = _beans().fine_labels > 0
    casts = [np.roll(is_grain, (step, step), (0, 1)) for step in range(0, 19, 3)]
    return _shrunk(np.where(is_grain, levels, np.where(np.any(casts, axis=0), 130, 235)))


def test_hard_shadows_are_cut_off_black_grains():
    assert Granular().measure(_under_hard_light(30)).size.d50 == approx(_beans().size.d50, rel=0.04)


def test_hard_shadows_among_the_grains_own_levels_are_refused():
    faces = np.where(_beans().fine_labels % 3 == 0, 135, 70)
    assert Granular().measure(_under_hard_light(faces)).size_reason.code == "shadowed"


def test_bold_stripes_are_not_sized_as_grains():
    labels = _beans().fine_labels
    is_stripe = np.arange(labels.shape[1]) % 24 < 9
    found = Granular().measure(_shrunk(np.where((labels > 0) & ~is_stripe, 45, 235)))
    assert found.size_reason.code == "misshapen"


def test_long_grains_in_neat_rows_are_no_stripes():
    fine = np.full((1200, 1500), 20, np.uint8)
    for x in range(100, 1400, 45):
        for y in (200, 600, 1000):
            cv2.ellipse(fine, (x, y), (17, 70), 0, 0, 360, 220, -1)
    assert Granular().measure(_shrunk(fine)).size.grains == 87
