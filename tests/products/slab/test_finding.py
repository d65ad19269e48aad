import cv2
import numpy as np
import pytest

from inspector import Slab
from inspector.errors import ImageError
from inspector_simulators import stone
from tests.shapes import as_bytes, rectangle

PRODUCT = Slab(["colour"])
SKEWED = rectangle(300, 200, 12, (300, 420), (150, 210))
PLACES = {
    "skewed": SKEWED,
    "chipped": SKEWED & ~rectangle(70, 70, 45, (300, 420), (30, 90)),
    "cut by the frame": rectangle(500, 200, 5, (300, 420), (150, 210)),
    "small and off centre": rectangle(110, 90, 30, (300, 420), (90, 100)),
    "a corner of belt": np.indices((300, 420)).sum(axis=0) > 120,
    "thin margin": rectangle(404, 284, 0, (300, 420), (150, 210)),
}


def found_mask(product, image):
    found, mask = product.measure(image), np.zeros(image.shape[:2], bool)
    mask[found.outline.box] = found.mask
    return mask


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("belt", "slab"),
    [
        ((20, 20, 20), (190, 180, 170)),
        ((240, 240, 240), (70, 72, 75)),
        ((30, 110, 70), (130, 120, 110)),
    ],
)
def test_the_slab_is_found_on_any_belt(place, belt, slab):
    rng, truth = np.random.default_rng(0), PLACES[place]
    surface = slab + 60 * cv2.GaussianBlur(rng.standard_normal(truth.shape), (0, 0), 4)[..., None]
    mask = found_mask(
        PRODUCT,
        as_bytes(np.where(truth[..., None], surface, belt) + rng.normal(0, 2, (*truth.shape, 3))),
    )
    assert (mask & ~truth).sum() < 10  # The very tip of a chip is as narrow as a vein.
    assert mask.sum() > 0.88 * truth.sum()


def test_a_vein_as_dark_as_the_belt_is_stone():
    image = np.where(SKEWED[..., None], 200, 20).repeat(3, axis=2).astype(np.uint8)
    cv2.line(image, (180, 0), (230, 300), (20, 20, 20), 5)
    assert found_mask(PRODUCT, image).sum() > 0.95 * SKEWED.sum()


@pytest.mark.parametrize("veins", stone.VEINS)
def test_simulated_slabs_on_the_belt_and_filling_the_frame(veins):
    for seed, colour in enumerate(stone.COLOURS):
        image, truth = stone.render(stone.StoneLine(), colour, veins, np.random.default_rng(seed))
        mask = found_mask(PRODUCT, image)
        assert not (mask & ~truth).any()
        assert mask.sum() > 0.96 * truth.sum()
        assert found_mask(PRODUCT, image[120:360, 150:490]).all()


def test_an_empty_belt_has_no_features():
    image, _ = stone.render(stone.StoneLine(empty=True), "grey", "none", np.random.default_rng(0))
    assert PRODUCT.measure(image).features == {}


def test_transparent_pixels_are_no_stone():
    rgb = np.random.default_rng(1).integers(100, 200, (*SKEWED.shape, 3), np.uint8)
    assert np.array_equal(found_mask(PRODUCT, np.dstack([rgb, SKEWED * np.uint8(255)])), SKEWED)
    assert PRODUCT.measure(np.dstack([rgb, np.zeros_like(SKEWED, np.uint8)])).empty


@pytest.mark.parametrize("seed", range(6))
def test_a_broad_band_of_the_stone_is_never_taken_for_a_slab(seed):
    rows, columns = np.indices((360, 480))
    wave = rows + 0.3 * seed * (columns - 240) + 9 * np.sin(columns / 50 + seed)
    image = np.where((np.abs(wave - 170) < 70)[..., None], (222, 220, 215), 25).astype(np.uint8)
    with pytest.raises(ImageError, match="--fills-frame"):
        PRODUCT.measure(image)
    assert found_mask(Slab(["colour"], fills_frame=True), image).all()
