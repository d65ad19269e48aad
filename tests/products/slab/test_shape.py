import cv2
import numpy as np
import pytest
from pytest import approx

from inspector import Slab
from inspector.products.slab import findings
from tests.products.slab import scenes
from tests.products.slab.scenes import corners, cover_of, photograph, placed

PRODUCT = Slab(["colour"])


def shape_of(image, product=PRODUCT, um_per_px=None):
    return findings.shape_of(product.measure(image), findings.Units(um_per_px))


@pytest.mark.parametrize("degrees", [0, 1.3, 27, 45, 92])
@pytest.mark.parametrize("belt", [(25, 27, 26), (245, 245, 245), (30, 110, 70)])
def test_a_whole_slab_at_any_angle(degrees, belt):
    image = photograph(cover_of(placed(corners(300, 200), degrees)), belt=belt)
    shape = shape_of(image, um_per_px=2000)
    assert (shape.unit, shape.missing, shape.pieces) == ("mm", [], 1)
    assert (shape.length, shape.width, shape.area) == approx((600, 400, 240_000), rel=0.003)
    assert shape.out_of_square_deg < 0.2
    assert dict(shape.whole_rectangle) == approx({"length": 600, "width": 400}, rel=0.008)


def test_a_large_frame_is_measured_on_its_own_pixels():
    cover = np.zeros((1500, 2000))
    cover[203:1304, 151:1858] = 1
    shape = shape_of(photograph(cover))
    assert (shape.length, shape.width) == approx((1707, 1101), abs=0.5)


def test_a_skewed_slab_is_out_of_square():
    points = corners(300, 200)
    shape = shape_of(photograph(cover_of(placed(points + np.tan(np.radians(3)) * points.imag, 8))))
    assert shape.out_of_square_deg == approx(3, abs=0.2)
    assert shape.whole_rectangle.length == approx(300 - 200 * np.tan(np.radians(3)), abs=3)


def test_a_missing_corner_and_a_bite():
    points = [-150 - 100j, 90 - 100j, 150 - 60j, 150 + 100j, 20 + 100j, 20 + 85j, -20 + 85j]
    shape = shape_of(photograph(cover_of(placed([*points, -20 + 100j, -150 + 100j], 10))))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.005)
    assert {gap.kind: gap.area for gap in shape.missing} == approx(
        {"corner": 1200, "edge": 600}, rel=0.2
    )
    assert shape.area == approx(60_000 - 1800, rel=0.005)
    assert shape.whole_rectangle.length * shape.whole_rectangle.width == approx(44_634, rel=0.01)
    left, top, width, height = next(gap.box for gap in shape.missing if gap.kind == "edge")
    assert abs(complex(left + width / 2, top + height / 2) - placed(92j, 10)) < 4


def test_a_dark_vein_that_runs_out_at_a_side_is_no_gap():
    stone = np.full((*scenes.SIZE, 3), 180.0)
    stone[:, 275:284] = 75
    assert shape_of(photograph(cover_of(placed(corners(300, 200))), stone)).missing == []


@pytest.mark.parametrize("centre", [40 + 210j, 280 + 400j, 90 + 70j])
def test_a_slab_that_the_frame_cuts_has_no_shape(centre):
    found = PRODUCT.measure(photograph(cover_of(placed(corners(300, 200), 20, centre))))
    assert found.figure.is_cut


def test_a_second_piece_counts_and_a_neighbour_at_the_border_does_not():
    piece = cover_of(placed(corners(180, 200), 0, 200 + 210j))
    for centre, pieces in ((380 + 210j, 2), (560 + 210j, 1)):
        other = cover_of(placed(corners(120, 200), 0, centre))
        assert shape_of(photograph(piece + other)).pieces == pieces


@pytest.mark.parametrize("degrees", [0, 14])
def test_a_pale_tile_among_cables_and_rails(degrees):
    cover = cover_of(placed(corners(210, 130), degrees))
    found = PRODUCT.measure(photograph(cover, belt=scenes.conveyor()))
    assert found.features["lab"] == approx(
        PRODUCT.measure(photograph(cover)).features["lab"], abs=0.3
    )
    assert (found.figure.length, found.figure.width) == approx((210, 130), rel=0.01)


@pytest.mark.parametrize("known", [None, (25, 27, 26)])
@pytest.mark.parametrize(("level", "speckle"), [(33, 0), (19, 0), (26, 0.35)])
def test_black_granite_on_a_black_belt(known, level, speckle):
    stone = level * (1 + speckle * scenes.clouds(np.random.default_rng(3), 0.8)) * np.ones(3)
    image = photograph(cover_of(placed(corners(300, 200), 6)), stone)
    shape = shape_of(image, Slab(["colour"], belt=known))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.015)


def test_stone_that_cannot_be_told_from_a_dark_surround_is_refused():
    ys, xs = np.indices(scenes.SIZE)
    glow = np.exp(-(((ys - 210) / 110) ** 2) - ((xs - 280) / 150) ** 2)
    with pytest.raises(ValueError, match="outline cannot be told"):
        PRODUCT.measure(
            photograph(
                glow, 180 * (1 + 0.3 * scenes.clouds(np.random.default_rng(0), 3)) * np.ones(3)
            )
        )


@pytest.mark.parametrize("belt", [(25, 27, 26), (35, 75, 160)])
def test_a_slab_with_a_dim_end_is_whole(belt):
    stone = np.linspace(290, 20, scenes.SIZE[1])[None, :, None] * np.ones(3)
    shape = shape_of(photograph(cover_of(placed(corners(360, 200), 3)), stone, belt))
    assert (shape.missing, shape.length) == ([], approx(360, abs=1))


@pytest.mark.parametrize(("stone", "belt"), [(30, (30, 110, 70)), (222, (205, 205, 203))])
def test_a_shadow_is_no_stone(stone, belt):
    cover = cover_of(placed(corners(300, 200), 4))
    shaded = belt * (1 - 0.5 * np.roll(cover, (10, 10), (0, 1)))[..., None]
    even = np.full(3, stone) / (1 + 0.027 * scenes.clouds(np.random.default_rng(0), 6))
    shape = shape_of(photograph(cover, even, shaded))
    assert (shape.length, shape.width) == approx((300, 200), abs=1)


def test_a_rail_is_no_slab():
    belt = np.full((*scenes.SIZE, 3), 26.0)
    belt[40:58] = belt[-58:-40] = 180
    product = Slab(["colour"], belt=(26, 26, 26))
    black = photograph(cover_of(placed(corners(300, 200))), (17, 17, 18), belt)
    assert shape_of(black, product).length == approx(300, abs=1)
    assert product.measure(photograph(np.zeros(scenes.SIZE), belt=belt)).empty


def test_a_strip_across_the_view_is_stone_and_its_halves_are_pieces():
    cover = cover_of(placed(corners(900, 50), 2))
    assert PRODUCT.measure(photograph(cover)).features["lab"][0] == approx(70.7, abs=1)
    cover[:, 330:360] = 0
    assert PRODUCT.measure(photograph(cover)).outline.pieces == 2


def test_a_slope_of_light_is_no_edge():
    stone = np.linspace(250, 150, scenes.SIZE[0])[:, None, None] * np.ones(3)
    assert PRODUCT.measure(photograph(np.ones(scenes.SIZE), stone)).outline.mask is None


def test_bands_of_the_stone_are_not_learnt_as_a_belt():
    rng = np.random.default_rng(5)
    bands = (corners(900, rng.uniform(90, 300)) for _ in range(10))
    images = [photograph(cover_of(placed(each, rng.uniform(0, 180)))) for each in bands]
    frozen = PRODUCT.frozen_on(images, None)
    assert frozen.settings.on_belt is False
    assert all(frozen.measure(each).outline.mask is None for each in images)


def test_a_bite_dents_a_round_slab():
    disc = cover_of(placed(180 * np.exp(2j * np.pi * np.arange(90) / 90)))
    bite = cover_of(placed(corners(60, 60) + 180, 45))
    whole, bitten = (PRODUCT.measure(photograph(each)).figure for each in (disc, disc * (1 - bite)))
    assert (whole.is_cut, whole.dent) == (False, 0)
    assert bitten.dent > 1000


def test_a_region_leaves_the_rest_out():
    cover = cover_of(placed(corners(150, 120), 0, 400 + 210j))
    image = photograph(cover + cover_of(placed(corners(200, 300), 0, 130 + 210j)))
    assert shape_of(image, Slab(["colour"], region=(270, 60, 280, 300))).length == approx(
        150, abs=1
    )
    with pytest.raises(ValueError, match="does not fit"):
        Slab(["colour"], region=(270, 60, 300, 300)).measure(image)


@pytest.mark.parametrize("seed", range(4))
def test_speckles_of_the_belts_colour_are_no_chips_and_a_chip_still_is(seed):
    speckles = scenes.clouds(np.random.default_rng(seed), 1.2) > 1.1
    granite = np.where(speckles, (90, 90, 92), (160, 148, 142))
    whole = cover_of(placed(corners(420, 260), 3))
    bite = cover_of(placed(corners(40, 40) + 130j, 3))
    assert shape_of(photograph(whole, granite, (90, 90, 92))).missing == []
    assert len(shape_of(photograph(whole * (1 - bite), granite, (90, 90, 92))).missing) == 1


def test_a_bright_roller_along_an_end_is_no_part_of_the_slab():
    belt = np.full((*scenes.SIZE, 3), 20.0)
    belt[:, 424:440] = 135
    shape = shape_of(photograph(cover_of(placed(corners(300, 200), 4)), belt=belt))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)
    assert shape.out_of_square_deg < 0.4


def _with_rails(belt):
    belt[:18], belt[-18:] = (165, 168, 172), (150, 152, 158)
    return belt


def _rollers():
    phase = np.arange(scenes.SIZE[1]) % 40 / 28
    levels = np.where(phase < 1, 60 + 80 * np.sin(np.pi * phase) ** 2, 18)
    return np.ones((*scenes.SIZE, 3)) * levels[:, None]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("belt", "stone"),
    [
        (_with_rails(np.full((*scenes.SIZE, 3), (40.0, 105, 70))), (140, 142, 145)),
        (_with_rails(np.full((*scenes.SIZE, 3), 212.0)), (200, 180, 150)),
        (_rollers(), (200, 180, 150)),
        (_with_rails(_rollers()), (175, 95, 65)),
    ],
)
def test_a_slab_between_rails_or_on_rollers(belt, stone, turned):
    image = photograph(cover_of(placed(corners(300, 200), 3)), stone, belt)
    shape = shape_of(np.ascontiguousarray(np.rot90(image, turned)))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)
    assert shape.missing == []


def test_a_dark_border_is_part_of_its_tile():
    middle = cover_of(placed(corners(270, 170), 3))[..., None]
    face = (45, 50, 75) + middle * np.subtract((220, 212, 195), (45, 50, 75))
    belt = _with_rails(np.full((*scenes.SIZE, 3), 32.0))
    shape = shape_of(photograph(cover_of(placed(corners(300, 200), 3)), face, belt))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)


@pytest.mark.parametrize(("belt", "offset"), [(212, 5), (32, 14)])
def test_a_shadow_is_no_part_of_the_slab(belt, offset):
    cover = cover_of(placed(corners(300, 200), 3))
    shadow = cv2.GaussianBlur(np.roll(cover, (offset, offset), (0, 1)), (0, 0), 2)[..., None]
    shape = shape_of(photograph(cover, (140, 142, 145), belt * (1 - 0.45 * shadow) * np.ones(3)))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)


def test_rollers_in_perspective():
    ys, xs = np.indices(scenes.SIZE, np.float32)
    belt = cv2.remap(_rollers(), 280 + (xs - 280) / (1.05 + ys / 5000), ys, cv2.INTER_LINEAR)
    shape = shape_of(photograph(cover_of(placed(corners(300, 200), 3)), (200, 180, 150), belt))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)


def test_a_slab_against_a_rail_with_belt_beyond_it():
    belt = np.full((*scenes.SIZE, 3), 32.0)
    belt[80:110] = 165
    shape = shape_of(photograph(cover_of(placed(corners(300, 200))), (200, 180, 150), belt))
    assert (shape.length, shape.width) == approx((300, 200), rel=0.004)
