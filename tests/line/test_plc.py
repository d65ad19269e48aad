import numpy as np
import pytest

from inspector.errors import UsageError
from inspector.line import outputs
from inspector.line.core import Line, Setup
from inspector.line.observation import Observation
from inspector.line.plc import PlcLink
from inspector.stream.stamper import Stamper
from inspector_drivers import registers
from inspector_drivers.clock import VirtualClock
from inspector_drivers.frames import Frame
from inspector_drivers.registers import Status
from inspector_simulators import stone


def test_a_permit_that_stood_through_a_restart_is_no_permit():
    link = PlcLink(queued=False)
    link.write({"permit": 1, "plc_heartbeat": 5}, 0)
    assert not link.plant(0, False).permit
    for value in (0, 1):
        link.write({"permit": value, "plc_heartbeat": 5}, 1)
    assert link.plant(1.9, False) == (True, True, None, True)
    assert link.plant(2.1, True) == (False, True, None, False)


@pytest.mark.parametrize(
    "inputs", [{"permit": 1, "premit": 1}, {"permit": 1, "part_id": -1}, {"permit": "1"}]
)
def test_wrong_inputs_change_nothing(inputs):
    link = PlcLink(queued=False)
    with pytest.raises(UsageError):
        link.write(inputs, 0)
    assert not any(link.inputs.values())


@pytest.mark.parametrize("swap", [False, True])
def test_registers_round_trip_and_clamp(swap):
    values = {
        "word_order": 0x12345678,
        "gap_deviation_um": -40,
        "d50_um": 10**6,
        "triggers": 70_000,
    }
    words = registers.pack(registers.OUTPUTS, values, swap)
    assert words[:2] == [0x1234, 0x5678][:: -1 if swap else 1]
    assert len(words) <= 125
    assert all(0 <= word <= 0xFFFF for word in words)
    assert (
        registers.unpack(registers.OUTPUTS, words, swap).items()
        >= (values | {"d50_um": 65535}).items()
    )


@pytest.mark.parametrize("pauses", [False, True])
def test_a_thousand_slabs_with_slow_and_repeated_acknowledgements(slabs, pauses):
    rng, clock, sent = np.random.default_rng(0), VirtualClock(), []
    line = Line(slabs, Setup(has_plc=True), Stamper("", False, clock), clock, sent.append)
    images = [stone.render(stone.StoneLine(), colour, "strong", rng)[0] for colour in stone.COLOURS]
    judgements = [slabs.judge(Frame(0, 0, "", image)) for image in images]
    taken, acknowledged = [], 0

    def scan():
        nonlocal acknowledged
        read = registers.as_of(outputs.snapshot(line, 1, Status(0)), clock.seconds)
        if read["status"] & Status.RESULT_WAITING and read["result_number"] != acknowledged:
            taken.append(read)
            acknowledged = read["result_number"]
        for _ in range(rng.integers(3)):
            line.plc.write({"acknowledge": acknowledged}, clock.seconds)

    for number in range(1000):
        line.plc.write({"part_id": 70_000 + number}, clock.seconds)
        exposed_s, clock.seconds = clock.seconds + 0.1, clock.seconds + 0.2
        line.plc.write(
            {"part_id": 5}, clock.seconds
        )  # The PLC has moved on before the result comes.
        line.accept(
            Observation(
                Frame(number, 0, "", None, exposed_s=exposed_s), judgements[number % 6], None
            ),
            0,
        )
        clock.sleep(0.1)
        for _ in range(0 if pauses and number % 200 < 50 else rng.poisson(2.5)):
            scan()
    while line.plc.results:
        scan()

    decisions = {int(each.part): each for each in sent if each.topic == "decision"}
    assert list(decisions) == list(range(70_000, 71_000))
    assert len(taken) + line.plc.lost == 1000
    assert bool(line.plc.lost) == pauses
    for before, read in zip([{"result_part_id": 69_999}, *taken], taken, strict=False):
        name = decisions[read["result_part_id"]].grades["colour"].class_
        assert read["class_1"] == (slabs.model.grades[0].classes.index(name) + 1 if name else 0)
        assert (
            read["result_part_id"] == before["result_part_id"] + 1
            or read["status"] & Status.OVERRUN
        )


def test_a_slab_that_was_skipped_still_gets_its_decision(slabs):
    clock, sent = VirtualClock(), []
    line = Line(slabs, Setup(), Stamper("", True, clock), clock, sent.append)
    for number in (0, 3):
        line.inspect(Frame(number, 0, "", None))
    decisions = [(each.part, each.reason.code) for each in sent if each.topic == "decision"]
    assert decisions == [("0", "lost"), ("1", "skipped"), ("2", "skipped"), ("3", "lost")]
    assert vars(line.counters) == {"triggers": 4, "inspected": 0, "missed": 2, "skipped": 2}
