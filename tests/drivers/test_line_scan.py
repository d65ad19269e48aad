import numpy as np
import pytest
from pytest import approx

from inspector import Slab
from inspector.products.slab.flat_field import fit_flat_field
from inspector_drivers.line_scan import cutter
from inspector_simulators.slab_belt import SlabBelt
from inspector_simulators.virtual_camera import imaging
from inspector_simulators.virtual_camera.world import World
from tests.drivers.scans import cut, scan_of
from tests.drivers.test_genicam import camera_on, take

PRODUCT = Slab(["colour"])


def size_of(picture):
    figure = PRODUCT.measure(picture).figure
    assert not figure.is_cut
    assert not figure.gaps
    return figure.length, figure.width


def assert_whole(belt, cuts, first=0):
    for number, (_, picture) in enumerate(cuts, first):
        assert size_of(picture) == approx(belt.slab(number)[2:4], rel=0.005)


@pytest.mark.parametrize("pitch", [1, 0.4, 1.3])
def test_slabs_that_follow_closely_are_cut_apart_with_square_pixels(pitch):
    belt = SlabBelt(400, pitch, gaps=(0.015, 0.05))
    cuts = [(each, picture.copy()) for each, picture in cut(belt, scan_of(belt), 5)]
    assert len(cuts) == 5
    assert_whole(belt, cuts)
    for number, (each, _) in enumerate(cuts):
        assert (
            each.arrived.earliest_s - 2 <= belt.slab(number).front / pitch <= each.arrived.latest_s
        )


@pytest.mark.parametrize("lead_mm", [0, 300])
def test_a_barrier_cuts_them_too(lead_mm):
    belt = SlabBelt(400, gaps=(0.1, 0.3))
    scan = scan_of(belt, presence_line="Line0", presence_lead_mm=lead_mm)
    cuts = [(each, picture.copy()) for each, picture in cut(belt, scan, 4)]
    assert len(cuts) == 4
    assert_whole(belt, cuts)
    assert cuts[0][0].arrived.latest_s == approx(belt.slab(0).front - scan.lines(lead_mm), abs=10)


@pytest.mark.parametrize("seed", range(4))
def test_a_lost_strip_costs_its_own_slab_and_shifts_none(seed):
    belt = SlabBelt(256, gaps=(0.02, 0.2), seed=seed)
    lost = np.random.default_rng(seed).random(10_000) < 0.012
    found = list(cut(belt, scan_of(belt), 25, lost.__getitem__))
    assert len(found) == 25
    for number, (each, _) in enumerate(found):
        front, back = belt.slab(number)[:2]
        assert each.arrived.earliest_s - 10 <= front <= each.arrived.latest_s + 10
        if lost[int(front + 2) // 8 : int(back - 2) // 8 + 1].any():
            assert each.problem == cutter.LOST
        elif not lost[int(front) // 8 - 1 : int(back) // 8 + 2].any():
            assert each.problem is None


def test_two_slabs_whose_whole_gap_is_lost_are_two():
    belt = SlabBelt(256, gaps=(0.02, 0.03))
    gap = range(int(belt.slab(1).back) // 8 - 1, int(belt.slab(2).front) // 8 + 2)
    problems = [each.problem for each, _ in cut(belt, scan_of(belt), 4, gap.__contains__)]
    assert problems == [None, cutter.LOST, cutter.LOST, None]


@pytest.mark.parametrize("barrier", [None, "Line0"])
@pytest.mark.parametrize("seed", range(4))
def test_a_scan_that_begins_on_a_slab(barrier, seed):
    belt = SlabBelt(400, veins=("light", "strong")[seed % 2], gaps=(0.1, 0.2), seed=seed)
    cuts = cut(belt, scan_of(belt, presence_line=barrier), 3, first_line=496)
    assert next(cuts)[0].problem == cutter.BEGAN_BEFORE
    rest = [(each, picture.copy()) for each, picture in cuts]
    assert len(rest) == 2
    assert_whole(belt, rest, first=1)


@pytest.mark.parametrize("barrier", [None, "Line0"])
def test_a_slab_that_is_too_long_is_missed_once(barrier):
    belt = SlabBelt(256, gaps=(0.2, 0.3))
    scan = scan_of(belt, longest_mm=2000, presence_line=barrier)
    assert [each.problem for each, _ in cut(belt, scan, 3)] == [cutter.TOO_LONG] * 3


def test_a_flat_field_by_column_fits_a_slab_of_any_length():
    belt = SlabBelt(400)
    field = fit_flat_field([belt.exposed(np.full((64, 400, 3), 225, np.uint8), 0)], 0.8, True)
    grey = belt.exposed(np.full((300, 400, 3), 150, np.uint8), 64)
    assert grey.mean(axis=0).std() > 5
    assert field.apply(grey).mean(axis=0).std() < 0.3
    assert Slab(["colour"], flat_field=vars(field)).sample_image().shape[0] > 50


@pytest.mark.parametrize(
    "changes",
    [{}, {"encoder": None, "line_rate_hz": 3000}, {"presence_line": "Line0"}],
)
def test_through_the_virtual_camera_with_stops(producer, changes):
    nodes = {"SimulatedScene": "Scan", "SimulatedLinePitch": 0.8}
    if "line_rate_hz" not in changes:
        nodes |= {"SimulatedStopShare": 0.01, "SimulatedStopTime": 2e5}
    scan = scan_of(SlabBelt(640, 0.8), **changes)
    with camera_on(producer, pixel_format="RGB8", line_scan=scan, nodes=nodes) as camera:
        frames = take(camera, 2)
    assert [frame.number for frame, _ in frames] == [0, 1]
    assert_whole(imaging.belt_of(World(producer)), frames)
    assert frames[0][0].triggered.latest_s < frames[0][0].exposed_s - 0.1
