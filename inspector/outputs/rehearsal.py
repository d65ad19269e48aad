"""A simulated PLC: it talks real Modbus to the line, and works the simulated plant."""

import logging
import time
from contextlib import closing

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from inspector.contracts import registers
from inspector.errors import UsageError
from inspector.outputs.modbus import ModbusSettings
from inspector.runtime import cameras
from inspector.runtime.line_file import LineConfig
from inspector.runtime.service import Output, Service
from inspector.stream.addresses import from_this_machine
from inspector.stream.sockets import host_and_port
from inspector_simulators.plc import Program

_WRITTEN = registers.INPUTS[:-1]  # It leaves `model_request` to others.


def _scan(client: ModbusTcpClient, program: Program, swap: bool) -> None:
    reply = client.read_input_registers(0, count=registers.length(registers.OUTPUTS))
    if not reply.isError():
        outputs = registers.unpack(registers.OUTPUTS, reply.registers, swap)
        inputs = program.scan(outputs, time.monotonic())
        client.write_registers(0, registers.pack(_WRITTEN, inputs, swap))


def serve(service: Service) -> None:
    config = service.config
    modbus = config.output("modbus", ModbusSettings)
    world = cameras.world_of(config)
    assert world
    assert config.camera.kind == "simulator"
    program = Program(config.camera, world)
    logging.getLogger("pymodbus").disabled = logging.getLogger("pymodbus.logging").disabled = True
    host, port = host_and_port(from_this_machine(modbus.bind))
    client = ModbusTcpClient(host.strip("[]"), port=int(port), timeout=0.5, retries=0)
    with closing(client):
        service.ready()
        while service.keep_running():
            try:
                if not world["plc_off"]:
                    _scan(client, program, modbus.swap_words)
            except (ModbusException, OSError):
                client.close()
            time.sleep(program.pause_s())


def _wanted(config: LineConfig) -> bool:
    wanted = config.camera.kind == "simulator" and config.camera.plc
    if wanted and "modbus" not in config.outputs:
        raise UsageError("camera.plc: the simulated PLC needs a [modbus] section")
    return wanted


OUTPUT = Output(serve, wanted=_wanted)
