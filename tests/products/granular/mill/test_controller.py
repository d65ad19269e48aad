import math

import numpy as np
import pytest

from inspector.products.granular.mill.controller import GapController, Plant
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import Deviation
from inspector_simulators.settings import PlantSettings
from tests.imperfect_mills import SETTINGS, ImperfectMill, trial

LIMITED = GapSettings(target_class="0.40", min_um=300, max_um=500, trim_um=60)


def mill_with(seed=0, settings=SETTINGS, **imperfections):
    plant = PlantSettings(scan_s=0.1, **imperfections)
    return ImperfectMill(plant, np.random.default_rng(seed), settings)


def causes(mill):
    return [change.cause for change in mill.changes]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_inputs_the_setpoint_keeps_its_limits_and_each_change_is_reported(seed):
    rng = np.random.default_rng(seed)
    controller = GapController(LIMITED)
    now = 0.0
    position = int(rng.integers(310, 490))
    chaos = rng.choice([0.0005, 0.003, 0.01])
    moves, centre, last = 0, None, None
    for _ in range(4000):
        now += rng.exponential(0.4)
        odd = rng.random(8) < chaos
        if odd[0]:
            position = int(rng.integers(250, 550))
        elif controller.gap.mode == "automatic" and not odd[1]:
            position = controller.gap.setpoint_um
        if odd[2]:
            controller.distrust("stale", now)
        if odd[7] or controller.gap.reason == "hunting":
            controller.resume()
            controller.pacing.slowed = 0
        deviation = rng.normal(0, 300) * rng.choice([0.01, 1, 1e6])
        controller.observe(Deviation(deviation, rng.exponential(5)), now - rng.random())
        readback = None if odd[5] else position + int(rng.integers(-3, 4))
        plant = Plant(not odd[3], not odd[4], readback, not odd[6])
        for change in controller.update(now, plant):
            assert last in (None, change.from_um)
            last = change.to_um
            centre = last if change.cause == "takeover" else centre
            if change.cause == "move":
                moves += 1
                assert all(plant)
                assert abs(last - change.from_um) <= 20
                assert abs(last - centre) <= 60
        gap = controller.gap
        assert gap.setpoint_um is None or 300 <= gap.setpoint_um <= 500
        assert not gap.valid or (plant.alive and plant.may_act and gap.mode != "holding")
        if gap.mode == "automatic":
            assert (gap.setpoint_um, plant.permit) == (last, True)
            assert abs(last - centre) <= 60
    assert moves > 2


@pytest.mark.parametrize("seed", range(12))
def test_an_imperfect_mill_stays_put_on_target_and_comes_back_after_a_disturbance(seed):
    found = trial(seed, quiet_s=120)
    assert (found.unreported_changes, found.past_trim_um) == (0, 0)
    assert found.wander_um <= 15
    assert found.back


@pytest.mark.parametrize("offset_um", [9, -30, 30])
def test_an_offset_moves_the_rolls_once_however_often_control_is_interrupted(offset_um):
    mill = mill_with(readback_offset_um=offset_um, readback_noise_um=2)
    mill.on_target_um = None
    for _ in range(6):
        mill.run(12)
        mill.controller.distrust("stale", mill.now)
        mill.run(1)
        mill.run(12)
        mill.permit = False
        mill.run(1)
        mill.permit = True
    assert set(causes(mill)) == {"takeover"}
    assert mill.stand.position_um == pytest.approx(400 + offset_um, abs=5)


def test_holds_that_interrupt_the_takeover_itself_do_not_add_the_offset_again():
    mill = mill_with(readback_offset_um=30)
    mill.on_target_um = None
    for _ in range(20):
        mill.run(4.5)
        mill.controller.distrust("stale", mill.now)
    assert mill.stand.position_um == pytest.approx(430, abs=1)
    for _ in range(20):
        mill.permit = False
        mill.run(1.5)
        mill.permit = True
        mill.run(3)
    assert mill.stand.position_um == pytest.approx(430, abs=3)


def test_noise_on_the_readback_does_not_keep_the_product_off_target():
    mill = mill_with(readback_noise_um=3)
    mill.stand.hardness = 1
    assert abs(mill.run(60)[-1]) < 20


def hold(mill, reason, seconds=5):
    for _ in range(10 * seconds):
        mill.controller.distrust(reason, mill.now)
        mill.run(0.1)


def give_a_new_permit(mill):
    mill.permit = False
    mill.run(3)
    mill.permit = True


@pytest.mark.parametrize("jump_um", [60, -120])
def test_a_sensor_that_jumps_moves_no_rolls_however_often_the_operator_resumes(jump_um):
    mill = mill_with()
    mill.run(20)
    mill.readback_fault_um = jump_um
    for _ in range(3):
        mill.controller.resume()
        mill.run(30)
        assert (mill.alarm, mill.stand.position_um) == ("not_following", 400)


def test_a_sensor_that_jumps_during_a_hold_moves_no_rolls():
    mill = mill_with()
    mill.run(20)
    for jump_um in (120, 250):
        mill.readback_fault_um = jump_um
        hold(mill, "no_product")
        mill.run(30)
        assert (mill.alarm, mill.stand.position_um) == ("turned", 400)
    mill.controller.resume()
    mill.run(30)
    assert (mill.alarm, mill.controller.gap.setpoint_um) == ("turned", None)


def test_an_offset_too_large_to_believe_alarms_and_is_not_added_again():
    mill = mill_with(readback_offset_um=70)
    mill.on_target_um = None
    mill.run(30)
    assert mill.alarm == "not_following"
    for _ in range(3):
        give_a_new_permit(mill)
        mill.run(20)
    assert mill.stand.position_um == pytest.approx(470, abs=2)


@pytest.mark.parametrize(("reason", "to_um"), [("operator", 300), ("no_product", 380)])
def test_a_hand_on_held_rolls_is_reported_and_control_goes_on_from_there(reason, to_um):
    mill = mill_with(readback_offset_um=12, readback_noise_um=2)
    mill.on_target_um = None
    mill.run(20)
    mill.stand.place(to_um)
    hold(mill, reason)
    if reason == "operator":
        mill.controller.resume()
    mill.run(30)
    assert causes(mill) == ["takeover", "hand"]
    assert mill.controller.gap.mode == "automatic"
    assert mill.stand.position_um == pytest.approx(to_um, abs=4)


@pytest.mark.parametrize(("to_um", "alarm"), [(440, None), (480, "turned")])
def test_a_hand_while_the_readback_is_away_is_not_undone(to_um, alarm):
    mill = mill_with()
    mill.on_target_um = None
    mill.run(20)
    mill.readback_fault_um = -400
    mill.run(2)
    mill.stand.place(to_um)
    mill.readback_fault_um = 0
    mill.run(20)
    assert (causes(mill), mill.alarm) == (["takeover", "hand"], alarm)
    assert mill.stand.position_um == pytest.approx(to_um, abs=2)


def test_dropouts_from_the_takeover_on_do_not_keep_the_product_off_target():
    mill = mill_with()
    mill.stand.hardness = 1
    for _ in range(100):
        errors = mill.run(4)
        mill.readback_fault_um = -mill.stand.position_um
        mill.run(1)
        mill.readback_fault_um = 0
    assert abs(errors[-1]) < 20


def test_a_hand_after_a_short_spell_of_control_is_not_undone():
    mill = mill_with()
    mill.on_target_um = None
    mill.run(4)
    mill.permit = False
    mill.run(5)
    mill.stand.place(440)
    mill.run(5)
    mill.permit = True
    mill.run(20)
    assert causes(mill) == ["takeover", "hand", "takeover"]
    assert mill.stand.position_um == pytest.approx(440, abs=2)


def control_for(mill, seconds):
    mill.permit = True
    while mill.controller.gap.mode != "automatic":
        mill.run(0.1)
    mill.run(seconds)


def assert_that_a_turn_is_kept(mill, by_um, steps):
    mill.run(0.3)
    for _ in range(steps):
        mill.stand.place(mill.stand.position_um + by_um / steps)
        mill.run(0.1)
    left_at_um = mill.stand.position_um
    mill.run(5)
    control_for(mill, 20)
    assert (causes(mill).count("hand"), mill.alarm) == (1, None)
    assert mill.stand.position_um == pytest.approx(left_at_um, abs=4)


@pytest.mark.parametrize("steps", [1, 15])
@pytest.mark.parametrize("by_um", [-40, 25])
@pytest.mark.parametrize(("offset_um", "spell_s"), [(0, 1.6), (9, 2), (30, 3), (-30, 3.5)])
def test_a_hand_just_after_the_first_takeover_is_not_undone(offset_um, spell_s, by_um, steps):
    mill = mill_with(readback_offset_um=offset_um, readback_noise_um=2)
    mill.on_target_um = None
    control_for(mill, spell_s)
    mill.permit = False
    assert_that_a_turn_is_kept(mill, by_um, steps)


@pytest.mark.parametrize("spell_s", [0.2, 1, 3])
def test_a_hand_just_after_a_later_takeover_is_not_undone(spell_s):
    mill = mill_with(readback_offset_um=30, readback_noise_um=2)
    mill.on_target_um = None
    mill.run(20)
    give_a_new_permit(mill)
    control_for(mill, spell_s)
    mill.permit = False
    assert_that_a_turn_is_kept(mill, 30, steps=1)


@pytest.mark.parametrize("spell_s", [0.1, 0.5, 1, 1.5, 2])
@pytest.mark.parametrize("offset_um", [-45, 30])
def test_rolls_that_coast_after_a_takeover_are_no_hand(offset_um, spell_s):
    mill = mill_with(readback_offset_um=offset_um, readback_noise_um=2)
    mill.on_target_um = None
    for _ in range(10):
        control_for(mill, spell_s)
        mill.permit = False
        mill.run(4)
    assert set(causes(mill)) == {"takeover"}
    assert mill.stand.position_um == pytest.approx(400 + offset_um, abs=5)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_delay_slows_the_moves_until_the_mill_comes_to_rest(seed):
    mill = mill_with(seed, delay_s=20)
    mill.stand.hardness = 0.6
    mill.run(400)
    assert np.abs(mill.run(300)).max() < 20
    assert (mill.alarm, mill.controller.pacing.slowed > 0) == (None, True)


def test_a_mill_that_hunts_at_every_pace_is_held():
    mill = mill_with(gain=40)
    mill.stand.hardness = 1
    mill.run(900)
    assert mill.alarm == "hunting"


@pytest.mark.parametrize(("gain", "delay_s"), [(40, 20), (8, 60)])
def test_hunting_is_held_though_the_product_changes_long_after_each_move(gain, delay_s):
    mill = mill_with(gain=gain, delay_s=delay_s)
    mill.stand.hardness = 1
    mill.run(1300)
    assert mill.alarm == "hunting"


def swing_the_wheat(mill, period_s, shape, seconds):
    for second in range(seconds):
        mill.stand.hardness = 0.5 * shape(math.sin(2 * math.pi * second / period_s))
        mill.run(1)


@pytest.mark.parametrize("shape", [float, np.sign], ids=["smoothly", "in_steps"])
@pytest.mark.parametrize("period_s", [20, 40, 90, 120])
def test_a_swinging_wheat_is_not_hunting_wherever_it_comes_to_rest(period_s, shape):
    mill = mill_with()
    swing_the_wheat(mill, period_s, shape, seconds=1200)
    assert mill.alarm is None
    mill.stand.hardness = 0.5 if mill.error_um < 0 else -0.5
    errors = mill.run(900)
    assert (mill.alarm, abs(errors[-1]) < 20) == (None, True)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("gain", [1e-6, -1])
def test_travel_that_does_no_good_ends_in_a_hold(seed, gain):
    mill = mill_with(seed)
    mill.stand._plant = mill.plant.model_copy(update={"gain": gain})
    mill.stand.hardness = 0.8
    mill.run(300)
    assert mill.alarm == "no_effect"
    assert mill.stand.position_um == pytest.approx(280, abs=1)


@pytest.mark.parametrize("seconds", [60, 120, 240, 900])
def test_a_gradual_change_of_the_wheat_is_followed_for_more_than_100_um(seconds):
    mill = mill_with(backlash_um=12)
    for step in range(150):
        mill.stand.hardness = step / 100
        mill.run(seconds / 150)
    errors = mill.run(200)
    assert (mill.alarm, abs(errors[-1]) < 20) == (None, True)


def test_the_trim_is_limited_and_nothing_winds_up():
    mill = mill_with(settings=LIMITED)
    mill.stand.hardness = 2
    mill.run(120)
    assert (mill.controller.gap.setpoint_um, mill.alarm) == (340, "at_limit")
    mill.stand.hardness = 0
    mill.run(9)
    assert mill.controller.gap.setpoint_um == 360


def test_it_starts_holding_and_only_advises_without_a_permit():
    mill = mill_with()
    mill.permit = False
    mill.stand.hardness = 1
    mill.run(1)
    assert (mill.controller.gap.mode, mill.controller.gap.valid) == ("holding", False)
    mill.run(10)
    assert (mill.controller.gap.mode, mill.controller.gap.setpoint_um) == ("advisory", 380)
    assert not mill.changes


def test_rolls_that_do_not_follow_hold_the_gap_after_one_step():
    mill = mill_with()
    mill.stand.hardness = 1
    mill.stand.stuck = True
    mill.run(60)
    assert (causes(mill).count("move"), mill.alarm) == (1, "not_following")
    mill.permit = False
    mill.run(3)
    assert mill.controller.gap.mode == "advisory"
