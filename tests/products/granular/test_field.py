"""Regions, masks, dead borders and bit depths."""

import cv2
import numpy as np
import pytest
from pytest import approx

from inspector import Granular
from inspector.errors import ImageError, UsageError
from inspector.products.granular import field
from tests.shapes import as_bytes, disc, disc_grid, lit

MASK, COUNT = disc_grid()
NOISE = np.random.default_rng(0).normal(0, 2, MASK.shape)
BRIGHT = as_bytes(cv2.GaussianBlur(np.where(MASK, 200.0, 20), (0, 0), 0.7) + NOISE)
DARK = ~BRIGHT


def sized(image, **settings):
    size = Granular(**settings).measure(image).size
    return size.grains, round(size.d90)


@pytest.mark.parametrize("widths", [8, 60, ((70, 70), (0, 0)), ((0, 0), (0, 150))])
@pytest.mark.parametrize(("image", "level"), [(DARK, 0), (BRIGHT, 255), (BRIGHT, 0), (DARK, 255)])
def test_a_dead_border_changes_nothing(image, level, widths):
    framed = np.pad(image, widths, constant_values=level)
    assert sized(framed) == (COUNT, 18)
    frozen = Granular().frozen_on([framed], None)
    assert frozen.measure(framed).size.grains == COUNT


@pytest.mark.parametrize("radius", [190, 240])
def test_a_round_view_is_found_and_frozen(radius):
    view = disc(radius, size=MASK.shape)
    image = as_bytes(DARK * cv2.GaussianBlur(view.astype(float), (0, 0), 1.5))
    found = Granular().measure(image)
    assert (found.polarity, found.size.oversize) == ("dark", 0)
    assert (found.size.d10, found.size.d90) == approx((18, 18), rel=0.02)
    assert found.view.field.area == approx(view.sum(), rel=0.08)
    assert Granular().frozen_on([image], None).measure(image).size.grains == found.size.grains


def test_grains_laid_in_rows_are_no_border():
    assert sized(lit(MASK)) == (COUNT, 18)


@pytest.mark.parametrize("threshold", [None, 110])
def test_a_region_or_a_mask_leaves_a_ruler_out_and_cuts_like_a_border(threshold, tmp_path):
    image = BRIGHT.copy()
    image[380:392, 100:300] = 255
    left = np.zeros(MASK.shape, np.uint8)
    left[:375, :265] = 1  # Its edge runs through the sixth column of discs.
    with_hole = left.copy()
    with_hole[28:32, 18:24] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), with_hole)
    assert sized(image, threshold=threshold, region=(0, 0, 265, 375)) == (40, 18)
    assert sized(image, threshold=threshold, mask=left) == (40, 18)
    found = Granular(threshold=threshold, mask=tmp_path / "mask.png").measure(image)
    assert found.particles == found.size.grains == found.grain_labels.max() == 39
    assert found.labels.shape == found.grain_labels.shape == image.shape


def test_a_mask_has_the_extents_that_give_its_chance_of_cutting_a_grain():
    round_view = field.given(400, 500, None, field.packed(disc(150, size=(400, 500))))
    assert round_view.extents == approx((150 * np.pi / 2,) * 2, rel=0.01)


def test_a_region_or_mask_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(ImageError, match="reaches past this frame of 500×400"):
        Granular(region=(300, 0, 300, 100)).measure(BRIGHT)
    with pytest.raises(ImageError, match="the mask is 10×10"):
        Granular(mask=np.ones((10, 10), bool)).measure(BRIGHT)
    with pytest.raises(UsageError, match="all black"):
        Granular(mask=np.zeros((10, 10), bool))
    with pytest.raises(UsageError, match="No such file"):
        Granular(mask=tmp_path / "missing.png")
    with pytest.raises(UsageError, match="a width and a height"):
        Granular(region=(0, 0, 0, 10))


def test_masks_and_transparency():
    assert sized(MASK.astype(np.uint8)) == (COUNT, 18)
    black = np.zeros_like(BRIGHT)
    assert sized(np.dstack([black] * 3 + [lit(MASK, 255)])) == (COUNT, 18)
    left_half = lit(np.indices(MASK.shape)[1] < 242, 255)
    assert sized(np.dstack([BRIGHT] * 3 + [left_half])) == (COUNT // 2, 18)


@pytest.mark.parametrize(("black", "gain"), [(0, 3), (30_000, 4), (60_000, 20)])
def test_16_bits_with_a_hot_pixel_and_a_high_black_level(black, gain):
    deep = black + gain * BRIGHT.astype(np.uint16)
    deep[7, 9] = 65535
    assert sized(deep) == (COUNT, 18)
    frozen = Granular().frozen_on([deep], None)
    assert frozen.measure(deep).size.d50 == approx(18, rel=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {"region": (200, 150, 300, 200), "particles": "dark"},
        {"mask": disc(150, size=(400, 500)), "particles": "bright"},
        {"channels": (1.1, -0.4, -0.7, 85), "particles": "bright"},
    ],
)
def test_a_line_can_warm_up_under_any_settings(settings):
    product = Granular(contrast=70, **settings)
    assert product.measure(product.sample_image()).size.grains >= 3
