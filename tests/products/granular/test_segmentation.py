import cv2
import numpy as np
import pytest
from pytest import approx

from inspector import Granular
from inspector.products.granular.kernels import lighting
from inspector.products.granular.kernels.dirt import DirtTracker
from inspector_simulators.mill import Mill, render
from tests.shapes import as_bytes, disc, disc_grid

MASK, COUNT = disc_grid()
YS, XS = np.meshgrid(np.linspace(-1, 1, 400), np.linspace(-1, 1, 500), indexing="ij")
LIGHTS = {"even": 1, "ramp": 0.75 + 0.25 * XS, "vignette": 1 - 0.25 * (XS**2 + YS**2)}


def scene(background, particle, light=1, noise=2):
    levels = cv2.GaussianBlur(np.where(MASK, float(particle), background), (0, 0), 0.8) * light
    return as_bytes(levels + np.random.default_rng(0).normal(0, noise, MASK.shape))


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize(
    ("background", "particle", "noise"),
    [(10, 200, 2), (90, 230, 5), (230, 30, 4), (200, 130, 2), (3, 40, 1)],
)
def test_discs_are_found_unaided(background, particle, noise, light):
    found = Granular().measure(scene(background, particle, LIGHTS[light], noise))
    assert found.polarity == ("bright" if particle > background else "dark")
    assert found.particles == COUNT
    assert found.size.d50 == approx(18, rel=0.04)


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
        lambda grey: grey[..., None],
        lambda grey: np.asfortranarray(grey),
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: (grey.astype(np.uint16) * 257).astype(">u2"),
        lambda grey: np.rint(grey * (4095 / 255)).astype(np.uint16),
        lambda grey: np.rint(grey * (1023 / 255)).astype(np.uint16),
    ],
)
def test_layout_and_bit_depth_change_nothing(convert):
    grey = scene(10, 200)
    expected, found = Granular().measure(grey).features, Granular().measure(convert(grey)).features
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values)


def test_a_frozen_white_level_does_not_brighten_a_dim_frame():
    deep = scene(10, 200).astype(np.uint16) * 16
    frozen = Granular().frozen_on([deep], None)
    assert frozen.settings.white_level == 4095
    assert frozen.measure(deep).particles == frozen.measure(deep * 16).particles == COUNT
    assert frozen.measure(deep // 8).particles == 0


@pytest.mark.parametrize("blur", [0, 1, 3])
@pytest.mark.parametrize(
    ("mean", "sigma"),
    [(0, 1), (0, 10), (-10, 10), (8, 0.4), (8, 2), (40, 20), (128, 30), (250, 10)],
)
def test_pure_noise_has_no_particles(mean, sigma, blur):
    noise = np.random.default_rng(1).standard_normal((401, 517))
    noise = cv2.GaussianBlur(noise, (0, 0), blur) if blur else noise
    assert Granular().measure(as_bytes(mean + sigma * noise / noise.std())).particles == 0


def test_hot_pixels_are_not_particles():
    frame = scene(10, 200)
    frame[np.random.default_rng(2).random(frame.shape) < 0.01] = 255
    assert Granular().measure(frame).particles == COUNT


@pytest.mark.parametrize("radius", [3, 60, 190])
@pytest.mark.parametrize("levels", [(12, 190), (220, 40)])
def test_one_particle_of_any_size(radius, levels):
    mask = disc(radius, size=(400, 420))
    noise = np.random.default_rng(3).normal(0, 2, mask.shape)
    found = Granular().measure(as_bytes(np.where(mask, levels[1], levels[0]) + noise))
    assert found.features["area_px"].tolist() == [mask.sum()]


def test_a_crowded_frame_keeps_its_polarity():
    frame, _ = render(Mill(particles=800), np.random.default_rng(4))
    found = Granular().measure(frame)
    assert found.polarity == "bright"
    assert np.mean(found.segmentation.flat > found.segmentation.threshold) == approx(
        np.mean(frame > 80), abs=0.02
    )


@pytest.mark.parametrize("shape", [(1, 1), (9, 300), (131, 77)])
def test_flatten_matches_its_twin(shape):
    grey = np.random.default_rng(5).integers(0, 256, shape, np.uint8)
    flat, _ = lighting.flatten(grey, 255, np.full((3, 2), 60, np.float32))
    np.testing.assert_allclose(flat, np.clip((195.0 - grey) * 255 / 195, 0, 255), atol=1)


def test_specks_are_learnt_kept_out_and_forgotten():
    rng, product, tracker = np.random.default_rng(6), Granular(particles="bright"), DirtTracker()

    def run(mill, frames):
        for _ in range(frames):
            found = product.measure(
                render(mill, rng)[0], product.Context(dirt=tracker.specks.tolist())
            )
            tracker.observe(found.segmentation.boxes_seen, *found.grey.shape)
        return found

    run(Mill(particles=400), 30)
    assert len(tracker.specks) == 0
    run(Mill(dust_specks=10), 40)
    alone = product.measure(render(Mill(dust_specks=10, particles=0), rng)[0])
    assert 8 < len(tracker.specks) <= alone.particles
    assert run(Mill(dust_specks=10, particles=0), 1).particles == 0
    run(Mill(), 65)
    assert len(tracker.specks) == 0
