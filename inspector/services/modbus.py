"""Serve the registers over Modbus TCP."""

import asyncio
import ipaddress
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from inspector.line import config
from inspector.services.service import Outputs, Service
from inspector.stream.sockets import host_and_port
from inspector_drivers import registers
from inspector_drivers.registers import INPUTS, OUTPUTS

_READ_HOLDING, _READ_INPUT = 3, 4
_WRITES = (6, 16, 23)
_IDLE_S = 30.0  # Idle connections would otherwise lock the PLC out.


def may_write(peer: str, settings: config.Modbus) -> bool:
    address = ipaddress.ip_address(peer.partition("%")[0].removeprefix("::ffff:"))
    listed = any(address in ipaddress.ip_network(network) for network in settings.allow)
    return listed or (config.is_local(settings.bind) and not settings.allow)


class _Handler(ServerRequestHandler):
    """Answers only the functions of the map, and writes only from allowed addresses."""

    server: "_Server"

    async def handle_request(self, pdu: ModbusPdu, addr: Any = None) -> None:
        peer = self.transport and self.transport.get_extra_info("peername")
        writing = pdu.function_code in _WRITES and peer and may_write(peer[0], self.server.settings)
        if writing or pdu.function_code in (_READ_HOLDING, _READ_INPUT):
            await super().handle_request(pdu, addr)
        elif peer:
            refusal = PDUexception(
                pdu.dev_id,
                pdu.function_code,
                ExcCodes.ILLEGAL_FUNCTION,
                transaction_id=pdu.transaction_id,
            )
            self.server_send(refusal, addr)


class _Server(ModbusTcpServer):
    def __init__(self, service: Service, settings: config.Modbus) -> None:
        self.settings, self._line, self._outputs = settings, service.line, Outputs(service.orders)
        self._inputs: dict[str, int] = {}
        bit = [SimData(0, values=False, datatype=DataType.BITS, readonly=True)]
        holding = [SimData(0, count=registers.length(INPUTS), datatype=DataType.REGISTERS)]
        results = [
            SimData(0, count=registers.length(OUTPUTS), datatype=DataType.REGISTERS, readonly=True)
        ]
        host, port = host_and_port(settings.bind)
        device = SimDevice(0, (bit, bit, holding, results), action=self._access)
        super().__init__(device, address=(host.strip("[]"), int(port)), max_silence=_IDLE_S)

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Handler(self, self.trace_packet, self.trace_pdu, self.trace_connect)

    async def _access(
        self, function: int, _start: int, address: int, count: int, block: list[int], values: Any
    ) -> ExcCodes | None:
        """Copy one snapshot into the block. It never awaits, so no read is torn."""
        swap, outputs = self.settings.swap_words, self._outputs.now()
        if function == _READ_INPUT:
            block[: registers.length(OUTPUTS)] = registers.pack(OUTPUTS, outputs, swap)
            return None
        words = registers.pack(INPUTS, self._outputs.inputs | self._inputs, swap)
        if values:
            words[address : address + count] = values
            touched = [
                v.name
                for at, v in registers.addresses(INPUTS)
                if at < address + count and address < at + v.words
            ]
            written = {
                name: value
                for name, value in registers.unpack(INPUTS, words, swap).items()
                if name in touched
            }
            if not self._line.tell("plc", **written):
                return ExcCodes.DEVICE_BUSY
            self._inputs |= written
        block[: len(words)] = words
        return None

    async def run(self, service: Service) -> None:
        await self.serve_forever(background=True)
        service.ready()
        while service.going:
            self._outputs.now()
            await asyncio.sleep(0.1)
        await self.shutdown()


def serve(service: Service) -> None:
    async def main() -> None:
        assert service.config.modbus
        await _Server(service, service.config.modbus).run(service)

    asyncio.run(main())
