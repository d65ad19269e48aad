import numpy as np
import pytest
from pytest import approx

from inspector import Granular
from inspector.calibration import Sizing
from inspector.products.granular import sizes
from inspector_simulators.mill import Mill, render
from tests.shapes import disc, lit, rectangle


def grains(diameters):
    return sizes.Grains(np.asarray(diameters, float), np.ones(len(diameters)), 0)


def test_a_lognormal_has_its_known_sizes_by_volume():
    rng = np.random.default_rng(0)
    size = sizes.size_of(
        (grains(rng.lognormal(3, 0.25, 2000)) for _ in range(200)),
        Sizing(2, sieves_um=[1, 48.45, 1e4]),
    )
    d50 = 2 * np.exp(3 + 3 * 0.25**2)
    assert [size.d10, size.d50, size.d90] == approx(
        d50 * np.exp(0.25 * 1.2816 * np.array([-1, 0, 1])), rel=0.005
    )
    assert [sieve["share"] for sieve in size.passing] == approx([0, 0.5, 1], abs=0.01)
    assert (size.unit, size.grains) == ("um", 400_000)


def test_intervals_cover_the_truth_when_frames_differ():
    rng, d50 = np.random.default_rng(1), np.exp(3 + 3 * (0.3**2 + 0.08**2))

    def covers():
        frames = [grains(rng.lognormal(rng.normal(3, 0.08), 0.3, 120)) for _ in range(30)]
        low, high = sizes.size_of(frames, Sizing()).intervals["d50"]
        return low < d50 < high

    assert 0.9 <= np.mean([covers() for _ in range(300)]) <= 0.995


def test_border_weights_and_oversize():
    across, down = np.array([[10, 59], [20, 9]])
    assert sizes.border_weights(across, down, 100, 50) == approx([100 * 50 / (89 * 29), 0])
    found = Granular().measure(lit(disc(8, (20, 20), (201, 201)) | rectangle(120, 16, 0)))
    assert (found.size.oversize, found.size.d50) == (1, approx(16, rel=0.02))


@pytest.mark.parametrize("gap_mm", [0.3, 0.5])
def test_simulated_sizes_are_true_despite_blur_overlap_and_border(gap_mm):
    rng = np.random.default_rng(3)
    frames = [render(Mill(gap_mm), rng) for _ in range(100)]
    found = sizes.size_of(
        (Granular(["grains"]).measure(frame).verdict.grains for frame, _ in frames), Sizing(30)
    )
    truth = sizes.size_of((grains(truth.diameters_um) for _, truth in frames), Sizing())
    assert found.d50 == approx(truth.d50, rel=0.02)
