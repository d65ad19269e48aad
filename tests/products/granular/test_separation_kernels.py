"""Each stage's twin is given the kernel's own input, so that a tie in one spoils no other."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from inspector.products.granular.kernels import (
    blobs,
    bridges,
    edges,
    grains,
    matching,
    notches,
    painting,
)
from tests.products.granular import scenes
from tests.products.granular import separation_twins as twins
from tests.products.granular.stages import THRESHOLD, Stages, spans
from tests.shapes import as_bytes, disc, lit, rectangle


def speckled(mask, seed=0):
    """Return a frame of this mask in which no two stretches of outline are alike, and tie."""
    rng = np.random.default_rng(seed)
    return as_bytes(130 * np.asarray(mask) + rng.integers(0, THRESHOLD, np.shape(mask)))


def clouds(seed, shape, smoothness, cover):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothness)
    return as_bytes(THRESHOLD + 40 * (field - np.quantile(field, 1 - cover)) / field.std())


def heap(shape):
    rng = np.random.default_rng(scenes.SHAPES.index(shape))
    scene = scenes.layer(rng, shape, diameter=16, cover=0.5, size=(130, 160))
    return scene.photograph(rng, rounding=0.2)


def kernels():
    """Return grains so close that only the gaps at their corners show."""
    rng = np.random.default_rng(1)
    return scenes.tight(rng, 22, size=(170, 200)).photograph(rng, rounding=0.15)


def discs(radius, centres, size):
    return np.any([disc(radius, centre, size) for centre in centres], axis=0)


def soft(mask):
    return as_bytes(ndimage.gaussian_filter(200.0 * mask, 0.7))


def drawn(text):
    return np.array([[mark == "#" for mark in row] for row in text.split()])


FRAMES = {
    **{shape: lambda shape=shape: Stages(heap(shape)) for shape in scenes.SHAPES},
    "kernels": lambda: Stages(kernels()),
    "clouds": lambda: Stages(clouds(1, (70, 90), 2.5, 0.45)),
    "some-left-out": lambda: Stages(clouds(2, (60, 70), 1.5, 0.35), min_area=12, convex=[0, 3, 5]),
    "holes": lambda: Stages(clouds(3, (50, 65), 1.2, 0.8)),
    "noise": lambda: Stages(clouds(4, (30, 33), 0, 0.45)),
    "one-pixel": lambda: Stages(speckled([[1]])),
    "no-pixel": lambda: Stages(speckled([[0]])),
    "full": lambda: Stages(speckled(np.ones((9, 14)))),
    "row": lambda: Stages(clouds(5, (1, 70), 1, 0.7)),
    "column": lambda: Stages(clouds(6, (70, 1), 1, 0.7)),
    "diagonals": lambda: Stages(speckled(np.eye(21) + np.eye(21)[::-1] > 0)),
    "grid": lambda: Stages(speckled((np.indices((19, 25)) % 6 == 0).any(axis=0))),
    "chequers": lambda: Stages(speckled(np.indices((9, 12)).sum(axis=0) % 2)),
    "island": lambda: Stages(speckled(disc(20) ^ disc(12, size=(61, 61)) ^ disc(5, size=(61, 61)))),
}


@cache
def stages_of(name):
    return FRAMES[name]()


@pytest.fixture(params=FRAMES, name="stages")
def each_frame(request):
    return stages_of(request.param)


@cache
def odd_frames():
    """Return the stages of many small frames: faint, soft or crisp, and sparse or nearly full."""
    found = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = rng.integers(2, 40, 2)
        flat = clouds(seed, shape, rng.choice([0, 0.7, 1.5, 3]), rng.uniform(0.2, 0.9))
        contrast = rng.choice([0.1, 1, 1000])
        found.append(Stages(as_bytes(THRESHOLD + contrast * (flat - float(THRESHOLD)))))
    return found


def test_the_frames_reach_the_rarer_paths():
    every = [stages_of(name) for name in FRAMES]
    assert max(np.diff(each.first_of_blob).max(initial=0) for each in every) > bridges._NEIGHBOURS
    assert any(np.isfinite(each.costs).all(axis=1).any() for each in every)
    tables = np.hstack([each.table for each in every])
    is_half_of_fork = (tables[grains.NOTCH] == 0) & (tables[grains.NOTCHES] > 0)
    assert is_half_of_fork.any()
    assert (tables[grains.SEEN] < grains._FULLY_SEEN).any()


def test_outlines_match_their_twin(stages):
    for found, blob in zip(stages.loops, stages.wanted, strict=True):
        expected = twins.loops(stages.flat, THRESHOLD, stages.masks[blob])
        assert list(map(len, found)) == list(map(len, expected))
        np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), 0, 1e-4)
    assert len(stages.loops) == sum(mask.sum() >= stages.min_area for mask in stages.masks)


def test_notches_match_their_twin(stages):
    by_loop = twins.notches_of_frame(stages.loops, stages.thicknesses)
    assert np.diff(stages.notched.first_notch).tolist() == list(map(len, by_loop))
    expected = [
        notch._replace(enter=first + notch.enter, leave=first + notch.leave)
        for first, loop in zip(stages.traced.first_point[:-1], by_loop, strict=True)
        for notch in loop
    ]
    np.testing.assert_allclose(stages.notches, expected, 0, 1e-3)


def test_bridges_match_their_twin(stages):
    expected = []
    for span, thickness in zip(spans(stages.first_of_blob), stages.thicknesses, strict=True):
        own = {number: stages.notches[number] for number in span}
        expected += twins.bridges_of_blob(stages.flat, THRESHOLD, stages.points, own, thickness)
    assert stages.targets[:, 0].tolist() == list(range(len(expected)))
    for targets, costs, row in zip(stages.targets, stages.costs, expected, strict=True):
        taken = np.isfinite(costs)
        assert sorted(targets[taken]) == sorted(row)
        np.testing.assert_allclose(costs[taken], [row[each] for each in targets[taken]], 0, 1e-4)


def assert_is_cheapest(chosen, columns, costs):
    matrix = twins.dense(columns, costs)
    assert sorted(chosen) == list(range(len(matrix)))
    assert matrix[np.arange(len(matrix)), chosen].sum() == pytest.approx(twins.least_total(matrix))


def test_the_cheapest_bridges_are_taken(stages):
    assert_is_cheapest(stages.onwards, stages.targets, stages.costs)


@pytest.mark.parametrize("size", [0, 1, 2, 9, 200])
@pytest.mark.parametrize("decimals", [0, 9], ids=["ties", "no-ties"])
def test_matching_copes_with_negative_repeated_and_missing_costs(size, decimals):
    rng = np.random.default_rng(size)
    for _ in range(10):
        columns = rng.integers(0, max(size, 1), (size, 6))
        costs = rng.uniform(-1, 3, columns.shape).round(decimals)
        costs[rng.random(costs.shape) < 0.3] = np.inf
        columns[:, 0] = np.arange(size)
        costs[:, 0] = rng.uniform(0, 5, size).round(decimals)
        assert_is_cheapest(matching.cheapest(columns, costs), columns, costs)


def assert_grains_match_their_twin(stages):
    rings = list(
        zip(spans(stages.traced.first_point), spans(stages.notched.first_notch), strict=True)
    )
    parents, expected = [], []
    for blob, (first, past) in enumerate(pairwise(stages.traced.first_loop)):
        own = twins.grains_of_blob(
            stages.flat,
            THRESHOLD,
            stages.points,
            rings[first:past],
            stages.notches,
            stages.onwards,
            stages.areas[blob],
        )
        parents += [blob] * len(own)
        expected += own
    assert stages.parents.tolist() == parents
    for number, span in enumerate(spans(stages.first_point)):
        polygon, seen, measures = expected[number]
        np.testing.assert_allclose(stages.polygons[number], polygon, 0, 1e-3)
        assert np.array_equal(stages.outline[2, span], seen)
        found = {column: stages.table[column, number] for column in range(grains.NOTCHES + 1)}
        assert found == pytest.approx(measures, rel=1e-3, abs=1e-3)


def test_grains_match_their_twin(stages):
    assert_grains_match_their_twin(stages)


def test_a_loop_is_walked_when_its_only_notch_is_sharp_and_bridged():
    ys, xs = np.indices((41, 41)) - 20
    wedge = abs(np.arctan2(ys, xs - 8.4)) < 0.5
    spot = (abs(ys) < 2) & (abs(xs - 3) < 3)
    stages = Stages(soft((np.hypot(xs, ys) < 14) & ~wedge & ~spot))
    assert stages.notched.first_notch[1] == 1
    assert stages.notches[0].enter == stages.notches[0].leave
    assert stages.onwards[0] != 0
    assert_grains_match_their_twin(stages)


def test_least_ferets_match_their_twin(stages):
    found = grains.least_ferets(stages.outline, stages.first_point)
    expected = np.array([twins.least_feret(polygon) for polygon in stages.polygons])
    assert (found > expected - 1e-3).all()
    # The search may settle on a side of the hull that is only nearly the best.
    np.testing.assert_allclose(found, expected, 0.03)
    assert np.sum(found - expected) <= 0.005 * expected.sum()


@pytest.mark.parametrize("margins", [(0, 0, 0, 0), (3, 7, 5, 2)])
def test_a_lone_grain_is_clear_of_a_box_if_its_pixels_are(margins):
    left, top, right, bottom = margins
    outcomes = []
    for stages in odd_frames()[:60]:
        height, width = stages.flat.shape
        box = left, top, width - right, height - bottom
        clear = grains.clear_of(stages.table, *box)
        for grain, blob in enumerate(stages.parents):
            if stages.table[grains.SEEN, grain] == 1 and np.sum(stages.parents == blob) == 1:
                places = np.argwhere(stages.masks[blob])[:, ::-1]
                assert clear[grain] == ((places > box[:2]) & (places + 1 < box[2:])).all()
                outcomes.append(clear[grain])
    assert set(outcomes) == {False, True}


def test_clear_of_rim_matches_its_twin(stages):
    rim = lit(np.random.default_rng(2).random(stages.flat.shape) < 0.03, 255)
    expected = [not any(twins.level(rim, point) for point in each) for each in stages.polygons]
    assert grains.clear_of_rim(stages.outline, stages.first_point, rim).tolist() == expected


def test_painting_matches_its_twin(stages):
    numbers = np.random.default_rng(3).integers(-1, 1000, len(stages.masks), np.int32)
    found = painting.paint(stages.blobs.runs, stages.blobs.first_run, numbers, *stages.flat.shape)
    assert np.array_equal(found, twins.painted(stages.masks, numbers, stages.flat.shape))


def test_each_blob_has_one_clockwise_loop_and_one_the_other_way_for_each_hole():
    for stages in odd_frames():
        _, grounds = ndimage.label(np.pad(stages.flat <= THRESHOLD, 1, constant_values=True))
        assert sum(len(blob) - 1 for blob in stages.loops) == grounds - 1
        for outer, *holes in stages.loops:
            assert twins.signed_area(outer) > 0
            assert all(twins.signed_area(hole) < 0 for hole in holes)


def test_notches_keep_to_their_loops_and_bridges_to_their_blobs():
    for stages in odd_frames():
        ends, shapes, first_notch = stages.notched
        loops = np.repeat(np.arange(first_notch.size - 1), np.diff(first_notch))
        assert (np.digitize(ends, stages.traced.first_point) - 1 == loops[:, None]).all()
        assert (shapes[:, notches.STRENGTH] > 0).all()
        np.testing.assert_allclose(np.hypot(shapes[:, 0:4:2], shapes[:, 1:4:2]), 1, 1e-5)
        owners = np.digitize(loops, stages.traced.first_loop)
        assert np.array_equal(owners[stages.onwards], owners)


def test_every_blob_gives_finite_grains_within_the_buffers():
    for stages in odd_frames():
        assert stages.traced.first_point[-1] <= stages.traced.points.shape[1]
        assert stages.first_point[-1] <= stages.outline.shape[1]
        assert set(stages.parents) == set(range(stages.wanted.size))
        table = stages.table
        assert np.isfinite(table).all()
        assert (table[[grains.AREA, grains.WIDTH, grains.SEEN]] > 0).all()
        assert (table[grains.SEEN] <= 1).all()
        probed = edges.probe(stages.flat, stages.outline, stages.first_point, table[grains.WIDTH])
        assert np.isfinite(probed).all()


def test_no_grain_is_fuller_than_an_ellipse():
    for stages in (Stages(lit(drawn("#. #. ## #. ##"))), *odd_frames()):
        assert stages.table[grains.FULLNESS].max(initial=0) < 1.001


def test_a_rod_is_as_thick_lying_as_standing():
    lying, standing = (Stages(soft(rectangle(80, 10, degrees))) for degrees in (0, 90))
    assert lying.thicknesses == pytest.approx(standing.thicknesses, rel=0.2)


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_chain_of_discs_is_parted_into_discs(count, degrees):
    along = 20.3 + 20.1j + 22.5 * np.arange(count) * np.exp(1j * np.radians(degrees))
    stages = Stages(soft(discs(12, zip(along.imag, along.real, strict=True), (130, 130))))
    assert stages.table[grains.AREA] == pytest.approx([math.pi * 12**2] * count, rel=0.04)
    assert stages.table[grains.FULLNESS] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("degrees", [0, 17, 45, 90, 133])
def test_a_rectangle_has_its_length_width_and_slot(degrees):
    stages = Stages(soft(rectangle(90, 30, degrees)))
    (measures,) = stages.table.T
    assert measures[[grains.LENGTH, grains.WIDTH]] == pytest.approx([90, 30], abs=0.7)
    assert measures[grains.FULLNESS] == pytest.approx(3 / math.pi, abs=0.01)
    assert grains.least_ferets(stages.outline, stages.first_point) == pytest.approx([30], abs=0.7)


def test_mean_greys_match_their_twin(stages):
    greys, _ = blobs.gather(stages.flat, stages.blobs.runs, stages.blobs.areas)
    expected = [stages.flat[mask].mean() for mask in stages.masks]
    np.testing.assert_allclose(blobs.mean_greys(greys, stages.blobs.areas), expected)
