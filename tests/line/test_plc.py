import pytest

from inspector.contracts import codes, registers
from inspector.contracts.commands import PlcWrite
from inspector.errors import UsageError
from inspector.line.plc import PlcLink


def test_a_permit_that_stood_through_a_restart_is_no_permit():
    link = PlcLink()
    link.write(PlcWrite({"permit": 1, "plc_heartbeat": 5}, 0))
    assert not link.permit
    for value in (0, 1):
        link.write(PlcWrite({"permit": value, "plc_heartbeat": 5}, 1))
    assert (link.permit, link.alive(1.9), link.alive(2.1)) == (True, True, False)


@pytest.mark.parametrize(
    "inputs", [{"permit": 1, "premit": 1}, {"permit": 1, "part_id": -1}, {"permit": "1"}]
)
def test_wrong_inputs_change_nothing(inputs):
    link = PlcLink()
    with pytest.raises(UsageError):
        link.write(PlcWrite(inputs, 0))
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
    read = registers.unpack(registers.OUTPUTS, words, swap)
    assert read.items() >= (values | {"d50_um": 65535}).items()


def test_the_released_addresses_and_numbers_keep_their_meaning():
    addresses = {name: address for _, address, name, _, _ in registers.table()}
    assert [addresses[name] for name in ("class_1", "gap_reason", "skipped")] == [16, 27, 46]
    released = (
        "starting operator stale no_product bad_image dirty_window unfamiliar plc_lost no_readback "
        "outside_limits not_following model_change no_permit simulated no_plc at_limit stalled"
    )
    assert [codes.of(name).number for name in released.split()] == list(range(1, 18))


def test_a_code_cannot_take_anothers_name_or_number():
    for number, name in ((6, "mine"), (1000, "dark")):
        with pytest.raises(ValueError, match="clashes"):
            codes.define(codes.Code(number, name, "", ""))
