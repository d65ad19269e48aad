import numpy as np
import pytest

from inspector_simulators import drawing
from inspector_simulators.mill import Mill, render
from inspector_simulators.plant import RollStand
from tests.support import inspector, records


def test_the_same_seed_gives_the_same_frame():
    one, same, other = (render(Mill(), np.random.default_rng(seed))[0] for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_the_frozen_defaults():
    rng = np.random.default_rng(0)
    truths = [render(Mill(), rng)[1] for _ in range(50)]
    assert np.mean([truth.bran.size for truth in truths]) == pytest.approx(120, rel=0.04)
    assert np.median(np.concatenate([t.diameters_um[~t.bran] for t in truths])) == pytest.approx(
        420, rel=0.02
    )
    assert Mill(0.3, hardness=1).median_um == pytest.approx(Mill(0.4).median_um)


@pytest.mark.parametrize(("blur", "streak"), [(0.05, 0), (1.2, 6)])
def test_a_drawn_polygon_has_its_area_and_centre(blur, streak):
    scene, corners = np.zeros((60, 70), np.float32), np.array([[20.3 + 15j, 45 + 20.6j, 30 + 44j]])
    drawing.draw(
        scene,
        corners,
        np.array([[1.0, 0, 0, 0]]),
        np.array([blur]),
        float(streak),
        np.zeros((512, 512), np.float32),
    )
    ys, xs = np.indices(scene.shape) + 0.5
    assert scene.sum() == pytest.approx(
        (corners.conj() * np.roll(corners, -1)).imag.sum() / 2, rel=0.002
    )
    assert np.average(xs + 1j * ys, weights=scene) == pytest.approx(corners.mean(), abs=0.03)


@pytest.mark.long
def test_the_mill_is_about_as_hard_as_the_papers_data(paper_model, mill_model, tmp_path):
    inspector("simulate", "granular", "--out", tmp_path / "test", "--seed", 1, "--count", 150)
    paper, ours = (
        records("evaluate", model, tmp_path / "test", "--report", tmp_path / "r.html")[0]["grades"][
            "label"
        ]["accuracy"]
        for model in (paper_model, mill_model)
    )
    assert 0.75 <= paper <= 0.88
    assert ours > paper


def test_a_move_reaches_the_camera_after_lag_and_delay_less_the_backlash():
    stand = RollStand(400, np.random.default_rng(0))
    stand.advance(0)
    stand.setpoint_um = 380
    assert stand.advance(2.9) == pytest.approx(400)
    assert stand.position_um == pytest.approx(380, abs=0.1)
    assert stand.advance(6) == pytest.approx(382, abs=1)
