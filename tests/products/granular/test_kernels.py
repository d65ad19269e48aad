import numpy as np
import pytest
from scipy import ndimage

from inspector import Granular
from inspector.products.granular import segment
from inspector.products.granular.kernels import blobs, openings, particles, texture
from tests.products.granular import twins
from tests.shapes import as_bytes

SHAPES = [(1, 1), (1, 70), (67, 1), (5, 63), (23, 64), (31, 65), (47, 129), (93, 201), (900, 37)]


def random_frame(seed, shape, smoothness):
    rng = np.random.default_rng([seed, *shape])
    field = ndimage.gaussian_filter(rng.standard_normal(shape), smoothness)
    grain = ndimage.gaussian_filter(rng.standard_normal(shape), rng.choice([0, 1, 6]))
    mask = field >= np.quantile(field, rng.uniform(0.35, 0.9))
    greys = 150 + 50 * grain / (grain.std() or 1)
    return as_bytes(np.where(mask, np.maximum(greys, 25), rng.integers(0, 25, shape)))


FRAMES = [
    pytest.param(random_frame(seed, shape, smoothness), id=f"{shape}-{smoothness}")
    for shape in SHAPES
    for seed, smoothness in enumerate((0, 1.5, 4, 12))
    if smoothness or np.prod(shape) < 7000
]
WIDE = np.pad(random_frame(9, (70, 260), (5, 25)), 1)


@pytest.fixture(params=[*FRAMES, pytest.param(WIDE, id="wide")], name="frame")
def each_frame(request):
    return request.param


def features(frame):
    return Granular(particles="bright", threshold=24, min_area_px=1).measure(frame).features


def test_blobs_match_their_twin(frame):
    found, expected = segment.cut(frame, 24).blobs, twins.blobs(frame > 24)
    greys, histogram = blobs.gather(frame, found.runs, found.areas)
    assert found.areas.tolist() == [blob.sum() for blob in expected]
    assert greys.tolist() == [grey for blob in expected for grey in frame[blob]]
    assert np.array_equal(histogram, np.bincount(frame[frame > 24], minlength=256))


def test_particle_features_match_their_twin(frame):
    found = features(frame)
    for name, expected in zip(particles.NAMES, twins.particles(frame, 24, 1), strict=True):
        np.testing.assert_allclose(found[name], expected, 1e-6, 1e-9, err_msg=name)


def test_texture_matches_its_twin(frame):
    found = features(frame)
    for name, expected in zip(texture.NAMES, twins.texture(frame, 24), strict=True):
        np.testing.assert_allclose(found[name], expected, 1e-9, 1e-12, err_msg=name)


def test_openings_match_their_twin(frame):
    np.testing.assert_allclose(features(frame)[openings.NAME], twins.openings(frame > 24))


def test_the_wide_frame_has_a_whole_particle_of_several_strips():
    boxes = Granular(particles="bright", threshold=24).measure(WIDE).boxes
    assert max(boxes[:, 2] - boxes[:, 0]) > 112
