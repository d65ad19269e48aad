import math

import numpy as np
import pytest
from pytest import approx

from inspector import Granular
from inspector.errors import ImageError
from tests.shapes import disc, lit, rectangle


def measure(mask, **settings):
    return Granular(particles="bright", threshold=24, **settings).measure(lit(mask))


def only(mask, **settings):
    found = measure(mask, **settings)
    assert found.particles == 1
    return {name: values[0] for name, values in found.features.items()}


def test_the_papers_sets_have_its_21_features():
    features = measure(disc(9), feature_sets=["particles", "texture", "openings"]).features
    assert [values.size for values in features.values()] == [1] * 16 + [15, 132, 15, 72, 10]


@pytest.mark.parametrize("radius", [15, 40, 150])
@pytest.mark.parametrize("offset", [0, 0.3, 0.5])
def test_disc(radius, offset):
    found = only(disc(radius, (radius + 9 + offset, radius + 9 + offset / 2)))
    assert found["area_px"] == approx(math.pi * radius**2, rel=0.015)
    assert found["circularity"] == approx(4 * math.pi, rel=0.03)
    assert found["circularity_convex"] == approx(4 * math.pi, rel=0.03)
    assert (found["solidity"], found["aspect_ratio"]) == (1, approx(1, abs=0.03))
    assert found["length_over_root_area"] == approx(2 / math.sqrt(math.pi), rel=0.04)


@pytest.mark.parametrize("degrees", [0, 10, 27, 45, 60, 90, 135])
def test_turned_rectangle(degrees):
    found = only(rectangle(120, 40, degrees))
    assert found["perimeter_px"] == approx(320, rel=0.025)
    assert found["aspect_ratio"] == approx(1 / 9, rel=0.04)
    assert (found["grain_length_px"], found["grain_width_px"]) == approx((120, 40), abs=1.2)
    assert found["solidity"] == 1
    in_a_wide_frame = measure(np.pad(rectangle(120, 40, degrees), 40))
    assert in_a_wide_frame.judged("feret").grains.diameters_px == approx([40], abs=0.8)


def test_ring_counts_its_hole():
    found = only(disc(40) & ~disc(20, size=(101, 101)))
    assert found["solidity"] == approx(0.75, abs=0.01)
    assert found["perimeter_ratio"] == approx(1.5, abs=0.03)


def test_single_pixel_is_under_the_floor_or_finite():
    mask = np.pad([[True]], 3)
    assert measure(mask).particles == 0
    found = only(mask, min_area_px=1)
    assert (found["area_px"], found["solidity"], found["aspect_ratio"]) == (1, 1, 1)
    assert np.isfinite(list(found.values())).all()


@pytest.mark.parametrize("full", [False, True])
def test_empty_and_full_frames_have_no_particles_and_finite_features(full):
    found = measure(np.full((45, 150), full))
    assert (found.particles, found.size) == (0, None)
    assert np.isfinite(np.concatenate(list(found.features.values()))).all()
    assert found.features["opening_area_fractions"].tolist() == [float(full)] * 10


def test_a_square_survives_openings_up_to_its_side():
    left = measure(np.pad(np.ones((9, 9), bool), 4)).features["opening_area_fractions"]
    assert left.tolist() == [1] * 4 + [0] * 6


def test_diagonal_neighbours_are_one_particle_and_border_cuts_are_left_out():
    mask = np.pad(np.eye(6, dtype=bool), 5)
    mask[:3, -4:] = True
    assert only(mask)["area_px"] == 6


@pytest.mark.parametrize("apart", [22, 27, 30])
def test_overlapping_discs_are_two_grains(apart):
    pair = disc(20, (45, 40), (90, 120)) | disc(12, (50, 40 + apart), (90, 120))
    found = measure(pair)
    assert found.particles == 1
    assert sorted(found.features["grain_area_px"]) == approx(
        [math.pi * 144, math.pi * 400], rel=0.15
    )


def test_crossed_rods_are_two_grains_of_full_length():
    found = measure(rectangle(90, 12, 10) | rectangle(60, 12, 85)).features
    assert sorted(found["grain_length_px"]) == approx([60, 90], abs=2)


def test_limits_are_refused_with_their_cause():
    with pytest.raises(ImageError, match="past the limit of 128,000,000 pixels"):
        Granular().measure(np.broadcast_to(np.uint8(0), (20_000, 20_000)))
    with pytest.raises(ImageError, match="particles are past the limit"):
        measure(np.tile(np.pad(np.ones((2, 2), bool), ((1, 0), (1, 0))), (330, 330)))
    with pytest.raises(ImageError, match="stripes"):
        measure(np.indices((1500, 1500)).sum(axis=0) % 4 == 0)
    with pytest.raises(ImageError, match="float64"):
        Granular().measure(np.zeros((9, 9)))
