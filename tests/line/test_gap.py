import numpy as np
import pytest

from inspector.line import config
from inspector.line.gap import GapController, Plant
from inspector_drivers.registers import Status
from tests.closed_loop import Loop

SETTINGS = config.Gap(target_class="0.40", min_um=300, max_um=500, trim_um=60)


def plant(readback, **changes):
    return Plant(True, True, readback, True)._replace(**changes)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_inputs_the_setpoint_keeps_its_limits_and_step(seed):
    rng, controller = np.random.default_rng(seed), GapController(SETTINGS)
    now, readback, moves, chaos = (
        0.0,
        int(rng.integers(310, 490)),
        0,
        rng.choice([0.003, 0.02, 0.1]),
    )
    for _ in range(1500):
        now += rng.exponential(1.5)
        odd = rng.random(7) < chaos
        if odd[0]:
            readback = int(rng.integers(250, 550))
        elif controller.gap.setpoint_um and not odd[1]:
            readback = controller.gap.setpoint_um + int(rng.integers(-1, 2))
        if odd[2]:
            controller.distrust("stale", now)
        controller.observe(
            rng.normal(0, 300) * rng.choice([0.01, 1, 1e6]), rng.exponential(5), now - rng.random()
        )
        state = Plant(not odd[3], not odd[4], None if odd[5] else readback, not odd[6])
        move, gap = controller.update(now, state), controller.gap
        moves += bool(move)
        if gap.setpoint_um is not None:
            assert 300 <= gap.setpoint_um <= 500
            assert abs(gap.setpoint_um - readback) <= 20
        assert not move or (all(state) and abs(move.to_um - move.from_um) <= 20)
        assert not gap.valid or (
            state.alive and state.may_act and gap.mode != "holding" and gap.setpoint_um
        )
        assert gap.mode != "automatic" or all(state)
    assert moves > 10


def follow(controller, deviation, steps, readback=400, start=0):
    for now in range(start, start + 10 * steps, 10):
        controller.observe(deviation, 1, now)
        controller.update(now, plant(readback))
        readback = controller.gap.setpoint_um
        controller.update(now + 1, plant(readback))
    return readback


def test_noise_about_a_small_offset_rarely_moves_the_rolls():
    rng, moves = np.random.default_rng(1), 0
    for _ in range(20):
        controller, readback = GapController(SETTINGS), 405
        for now in range(0, 600, 2):
            controller.observe(rng.normal(readback - 400, 5), 5, now - 2)
            if move := controller.update(now, plant(readback)):
                readback, moves = move.to_um, moves + 1
    assert moves <= 10


def test_the_trim_is_limited_and_nothing_winds_up():
    controller = GapController(SETTINGS)
    assert follow(controller, 500, 50) == 340
    assert controller.gap.reason == "at_limit"
    assert follow(controller, -500, 1, 340, start=500) == 360


def test_it_starts_holding_advises_without_a_permit_and_waits_out_the_delay():
    controller = GapController(SETTINGS)
    controller.update(0, plant(400))
    assert (controller.gap.mode, controller.gap.valid) == ("holding", False)
    controller.observe(100, 4, 0)
    assert controller.update(2, plant(400, permit=False)) is None
    assert (controller.gap.mode, controller.gap.setpoint_um) == ("advisory", 380)
    assert controller.update(2, plant(400, may_act=False)) is None
    assert (controller.gap.reason, controller.gap.valid) == ("simulated", False)
    assert controller.update(2, plant(400)).to_um == 380
    controller.update(3, plant(380))
    controller.observe(100, 4, 5.9)
    assert controller.update(8, plant(380)) is None
    controller.observe(100, 4, 6.1)
    assert controller.update(8, plant(380)).to_um == 360


def test_rolls_that_do_not_follow_hold_the_gap_after_one_step():
    controller, moves = GapController(SETTINGS), 0
    for now in range(60):
        controller.observe(100, 4, now)
        moves += bool(controller.update(now, plant(400)))
    assert (moves, controller.gap.reason, controller.gap.setpoint_um) == (1, "not_following", 400)
    controller.update(60, plant(400, permit=False))
    assert controller.gap.mode == "advisory"


@pytest.mark.parametrize(
    ("target", "hardness"), [({}, 1), ({"target_d50_um": 590, "d50_per_gap": 0.6}, -1)]
)
def test_the_loop_pulls_a_disturbed_mill_back(mill, target, hardness):
    loop = Loop(mill, 0, **target)
    loop.rig.stand.hardness = hardness
    trace = loop.run(64)
    assert np.abs(trace.errors_um[trace.times > 60]).max() < 20
    assert (hardness * trace.errors_um).min() > -20


def test_a_change_of_model_holds_the_gap_until_a_whole_new_window(mill):
    loop = Loop(mill, 1)
    loop.run(3)
    assert loop.outputs()["status"] & Status.VALID
    loop.line.switch(mill, loop.line.setup.sizing)
    loop.run(1.8)
    assert (loop.line.gap.reason, loop.outputs()["status"] & Status.VALID) == ("model_change", 0)
    loop.run(0.4)
    assert loop.line.gap.mode == "automatic"
