"""Serve the registers over Modbus TCP."""

import asyncio
import ipaddress
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from inspector.contracts import registers
from inspector.contracts.registers import INPUTS, OUTPUTS
from inspector.runtime.arrivals import Arrivals
from inspector.runtime.service import ListeningSettings, Output, Service
from inspector.stream.addresses import Address, is_local
from inspector.stream.sockets import host_and_port

_READ_HOLDING = 3
_READ_INPUT = 4
_WRITE_AND_READ = 23
_WRITES = (6, 16, _WRITE_AND_READ)
_IDLE_S = 30.0  # Idle connections would otherwise lock the PLC out.


def _network(text: str) -> str:
    return str(ipaddress.ip_network(text, strict=False))


class ModbusSettings(ListeningSettings):
    bind: Address = "127.0.0.1:5020"
    allow: list[Annotated[str, AfterValidator(_network)]] = Field([])
    swap_words: bool = False

    def may_write(self, peer: str) -> bool:
        if not self.allow:
            return is_local(self.bind)
        address = ipaddress.ip_address(peer.partition("%")[0].removeprefix("::ffff:"))
        return any(address in ipaddress.ip_network(network) for network in self.allow)


def _refusal(pdu: ModbusPdu, code: ExcCodes) -> PDUexception:
    return PDUexception(
        pdu.dev_id, pdu.function_code & 0x7F, code, transaction_id=pdu.transaction_id
    )


def _fault_of_reading(pdu: ModbusPdu) -> ExcCodes | None:
    """pymodbus would write first, and only then find that it cannot read."""
    reads_too = pdu.function_code == _WRITE_AND_READ
    is_beyond = reads_too and pdu.address + pdu.count > registers.length(INPUTS)
    return ExcCodes.ILLEGAL_ADDRESS if is_beyond else None


class _Handler(ServerRequestHandler):
    """Answers only the functions of the map, and writes only from allowed addresses."""

    server: "_Server"

    async def handle_request(self, pdu: ModbusPdu, addr: Any = None) -> None:
        peer = self.transport and self.transport.get_extra_info("peername")
        writing = pdu.function_code in _WRITES and peer and self.server.settings.may_write(peer[0])
        is_served = writing or pdu.function_code in (_READ_HOLDING, _READ_INPUT)
        refusal = _fault_of_reading(pdu) if is_served else ExcCodes.ILLEGAL_FUNCTION
        if isinstance(pdu, PDUexception):  # It could not be decoded.
            self.server_send(_refusal(pdu, ExcCodes.ILLEGAL_FUNCTION), addr)
        elif not refusal:
            await super().handle_request(pdu, addr)
        elif peer:
            super().server_send(_refusal(pdu, refusal), addr)

    def server_send(self, pdu: ModbusPdu | None, addr: Any) -> None:
        """pymodbus calls the function illegal in any request that it cannot decode."""
        is_undecoded = (
            isinstance(pdu, PDUexception) and pdu.exception_code == ExcCodes.ILLEGAL_FUNCTION
        )
        if (
            pdu
            and is_undecoded
            and pdu.function_code & 0x7F in (_READ_HOLDING, _READ_INPUT, *_WRITES)
        ):
            pdu = _refusal(pdu, ExcCodes.ILLEGAL_VALUE)
        super().server_send(pdu, addr)


class _Server(ModbusTcpServer):
    def __init__(self, service: Service) -> None:
        self.settings = service.config.output("modbus", ModbusSettings)
        self._service = service
        self._arrivals = Arrivals(service)
        self._written: dict[str, int] = {}
        bit = [SimData(0, values=False, datatype=DataType.BITS, readonly=True)]
        holding = [SimData(0, count=registers.length(INPUTS), datatype=DataType.REGISTERS)]
        results = [
            SimData(0, count=registers.length(OUTPUTS), datatype=DataType.REGISTERS, readonly=True)
        ]
        host, port = host_and_port(self.settings.bind)
        device = SimDevice(0, (bit, bit, holding, results), action=self._access)
        super().__init__(device, address=(host.strip("[]"), int(port)), max_silence=_IDLE_S)

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Handler(self, self.trace_packet, self.trace_pdu, self.trace_connect)

    async def run(self) -> None:
        await self.serve_forever(background=True)
        self._service.ready()
        while self._service.keep_running():
            self._arrivals.awake()
            await asyncio.sleep(Arrivals.PERIOD_S)
        await self.shutdown()

    async def _access(
        self, function: int, _start: int, address: int, count: int, block: list[int], values: Any
    ) -> ExcCodes | None:
        """Copy one snapshot into the block. It never awaits, so no read is torn."""
        swap = self.settings.swap_words
        if function == _READ_INPUT:
            words = registers.pack(OUTPUTS, self._service.registers_now(), swap)
        else:
            snapshot = self._service.snapshot
            known = {**(snapshot.inputs if snapshot else {}), **self._written}
            words = registers.pack(INPUTS, known, swap)
        if values:
            words[address : address + count] = values
            if not self._pass_on(registers.unpack(INPUTS, words, swap), address, count):
                return ExcCodes.DEVICE_BUSY
        block[: len(words)] = words
        return None

    def _pass_on(self, inputs: dict[str, int], address: int, count: int) -> bool:
        touched = {
            value.name: inputs[value.name]
            for start, value in registers.addresses(INPUTS)
            if start < address + count and address < start + value.words
        }
        taken = self._service.tell(self._arrivals.stamped(touched))
        if taken:
            self._written |= touched
        return taken


def serve(service: Service) -> None:
    async def main() -> None:
        await _Server(service).run()  # It must be made inside the loop.

    asyncio.run(main())


OUTPUT = Output(serve, ModbusSettings, talks_to_plc=True)
