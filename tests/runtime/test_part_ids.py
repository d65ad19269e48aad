"""Part ids through the real daemon, the virtual camera and Modbus."""

import time
from contextlib import closing

import numpy as np
import pytest

from inspector.contracts import registers
from inspector.contracts.registers import Status
from inspector_simulators.virtual_camera.world import World
from tests.support import running


def sort_slabs(producer, model, folder, count, seed):
    """Return each valid result's id by the decision's frame, and the decisions."""
    rest = f"""
        modbus.bind = 0
        [camera]
        kind = "genicam"
        producer = "{producer}"
        trigger = "line"
        trigger_delay_us = 40000
        exposure_us = 100
        pixel_format = "RGB8"
        region = [0, 0, 640, 480]
        [camera.nodes]
        SimulatedScene = "Slab"
        SimulatedLamp = "Steady"
        SimulatedClockDrift = -100
        SimulatedTransferTime = 60000
        SimulatedLossShare = 0.05
    """
    rng = np.random.default_rng(seed)
    world = World(producer)
    truth, taken = [], []
    with running(folder, model, rest) as line, closing(line.modbus()) as plc:
        plc.comm_params.timeout_connect = 10

        def take_results():
            while (read := line.outputs()).get("status", 0) & Status.RESULT_WAITING:
                if not taken or read["result_number"] != taken[-1]["result_number"]:
                    taken.append(read)
                plc.write_register(6, read["result_number"])

        plc.write_register(2, 1)
        plc.write_registers(4, [0, 1])
        for part_id in range(1, count + 1):
            time.sleep(0.01)
            world.pulse()
            truth.append(part_id)
            end = time.monotonic() + rng.uniform(0.3, 0.4)
            if rng.random() < 0.05:
                time.sleep(0.005)
                world.pulse()
                truth.append(part_id)
            time.sleep(rng.choice([rng.uniform(0.01, 0.03), rng.uniform(0.01, 0.29)]))
            plc.write_registers(4, [0, part_id + 1])
            take_results()
            line.listen(end - time.monotonic())
        line.wait(lambda: take_results() or len(taken) == len(truth), 30, "every result")
        line.wait(lambda: line.health["counters"]["triggers"] == world.pulses, 10)
    assert [each["frame"] for each in line.of("decision")] == list(range(world.pulses))
    return truth, taken, line.of("decision")


@pytest.mark.long
def test_ids_are_right_wherever_they_are_written_between_triggers(producer, slab_model, tmp_path):
    truth, taken, decisions = sort_slabs(producer, slab_model, tmp_path, 40, 0)
    for true, read, decision in zip(truth, taken, decisions, strict=True):
        assert read["result_part_id"] in (true, 0)
        assert decision["part"] == (str(true) if read["result_part_id"] else None)
        assert read["result_part_id"] or not read["status"] & Status.VALID
        assert registers.RESULTS[read["result_status"]] == decision["status"]
    assert len({read["result_part_id"] for read in taken} - {0}) >= 30
