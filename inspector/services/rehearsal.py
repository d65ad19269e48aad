"""A simulated PLC: it talks real Modbus to the line, and works the simulated rolls."""

import logging
import time
from contextlib import closing, suppress

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from inspector.errors import UsageError
from inspector.services.service import Service
from inspector.stream.sockets import host_and_port
from inspector_drivers import registers
from inspector_simulators.plc import Program

_SCAN_S = 0.05


def _scan(service: Service, client: ModbusTcpClient, program: Program, swap: bool) -> None:
    moved = {} if program.setpoint_um is None else {"setpoint_um": program.setpoint_um}
    plant, program.setpoint_um = service.line.ask("rig", **moved), None
    if plant["plc_off"]:
        return
    reply = client.read_input_registers(0, count=registers.length(registers.OUTPUTS))
    if not reply.isError():
        outputs = registers.unpack(registers.OUTPUTS, reply.registers, swap)
        inputs = program.scan(outputs, time.monotonic(), plant.get("position_um"))
        client.write_registers(0, registers.pack(registers.INPUTS[:-1], inputs, swap))


def serve(service: Service) -> None:
    settings = service.config.modbus
    assert settings
    logging.getLogger("pymodbus").disabled = logging.getLogger("pymodbus.logging").disabled = True
    (host, port), program = host_and_port(settings.bind), Program()
    host = {"0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]"))
    with closing(ModbusTcpClient(host, port=int(port), timeout=0.5, retries=0)) as client:
        service.ready()
        while service.going:
            with suppress(UsageError, TimeoutError):  # The line is starting, or stalled.
                try:
                    _scan(service, client, program, settings.swap_words)
                except (ModbusException, OSError):
                    client.close()
            time.sleep(_SCAN_S)
