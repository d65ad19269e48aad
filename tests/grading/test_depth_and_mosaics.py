import numpy as np
import pytest

from inspector import Granular, Slab

STONE = np.random.default_rng(0).normal((60, 50, 40), 4, (120, 160, 3)).astype(np.uint8)
PRODUCT = Slab(["colour"], fills_frame=True)


def lightness(image, **options):
    return PRODUCT.measure(image, **options).features["lab"][0]


def test_dark_stone_of_16_bits_stays_dark():
    assert lightness(STONE * np.uint16(200)) < lightness(STONE * np.uint16(257)) == lightness(STONE)


def test_a_depth_in_doubt_is_refused_unless_it_is_given():
    twelve_bits = STONE * np.uint16(16)
    with pytest.raises(ValueError, match="--white-level"):
        lightness(twelve_bits)
    with pytest.raises(ValueError, match="--white-level"):
        Granular(threshold=100).measure(twelve_bits)
    assert lightness(twelve_bits, white_level=4095) == pytest.approx(lightness(STONE), abs=0.3)


@pytest.mark.parametrize("pattern", [[[0, 1], [1, 2]], [[1, 2], [0, 1]]])
@pytest.mark.parametrize("product", [PRODUCT, Granular()])
def test_a_bayer_mosaic_is_no_grey_image(pattern, product):
    ys, xs = np.indices(STONE.shape[:2])
    with pytest.raises(ValueError, match="Bayer"):
        product.measure(STONE[ys, xs, np.array(pattern)[ys % 2, xs % 2]])
    product.measure(STONE[..., 1].copy())
