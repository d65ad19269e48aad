import asyncio
import socket
import struct
import subprocess
from contextlib import closing

import pytest
import zmq
from asyncua import Client, ua
from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pymodbus.client import ModbusTcpClient

from inspector.contracts import codes, registers
from inspector.contracts.registers import INPUTS, OUTPUTS, Status
from inspector.outputs.modbus import ModbusSettings
from inspector.stream import sockets
from tests.support import need_program, running

pytestmark = pytest.mark.xdist_group("plc")
PUBLIC_KEY, SECRET_KEY = zmq.curve_keypair()


@pytest.fixture(scope="module")
def line(mill_model, paper_model, tmp_path_factory):
    rest = f"""
        camera = {{ kind = "simulator", rate_hz = 100 }}
        window = 2
        gap.target_class = "0.40"
        sizes.sieves_um = [500]
        models.7 = "{paper_model}"
        modbus = {{ bind = "127.0.0.1:0", allow = ["127.0.0.1"] }}
        opcua.bind = "127.0.0.1:0"
        control = {{ bind = "127.0.0.1:0", client_keys = ['{PUBLIC_KEY.decode()}'] }}
    """
    with running(tmp_path_factory.mktemp("plc"), mill_model, rest) as line:
        line.wait(lambda: line.outputs().get("result_number"), 20)
        yield line


def test_mbpoll_reads_and_writes_the_registers(line):
    def mbpoll(*arguments):
        port = line.health["endpoints"]["modbus"].split(":")[1]
        done = subprocess.run(
            [need_program("mbpoll"), "-0", "-B", "-1", "-p", port, *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        return [line.split()[1] for line in done.stdout.splitlines() if line.startswith("[")]

    assert mbpoll("-t", "3:int", "-r", "0", "127.0.0.1") == [str(0x12345678)]
    words = mbpoll("-t", "3:hex", "-r", "0", "-c", str(registers.length(OUTPUTS)), "127.0.0.1")
    read = registers.unpack(OUTPUTS, [int(word, 16) for word in words])
    assert f"{read['boot_id']:08x}" == line.health["run"][:8]
    assert 450 < read["d50_um"] < 800
    mbpoll("-t", "4:int", "-r", "4", "127.0.0.1", "123456")
    line.wait(lambda: line.of("decision")[-1]["part"] == "123456", 10)


def test_ten_thousand_reads_under_load_show_no_torn_snapshot(line):
    seen = {}
    with closing(line.modbus()) as client:
        client.comm_params.timeout_connect = 10
        for _ in range(10_000):
            read = registers.unpack(
                OUTPUTS, client.read_input_registers(0, count=registers.length(OUTPUTS)).registers
            )
            result = [
                read[name]
                for name in ("confidence_1", "d10_um", "d50_um", "d90_um", "span", "passing_1")
            ]
            assert seen.setdefault(read["result_number"], result) == result
    assert len(set(map(tuple, seen.values()))) > 20


def test_only_the_plcs_own_block_takes_writes_and_only_from_listed_addresses(line):
    with closing(line.modbus()) as client:
        assert client.write_coil(0, True).isError()
        assert client.write_register(registers.length(INPUTS), 1).isError()
        assert client.read_input_registers(0, count=registers.length(OUTPUTS) + 1).isError()
        assert not client.write_register(3, 411).isError()
        assert client.read_holding_registers(3, count=1).registers == [411]
    port = int(line.health["endpoints"]["modbus"].split(":")[1])
    with closing(
        ModbusTcpClient("127.0.0.1", port=port, source_address=("127.0.0.2", 0))
    ) as stranger:
        assert stranger.write_register(3, 999).isError()
        assert stranger.read_holding_registers(3, count=1).registers == [411]


@pytest.mark.parametrize(
    ("request_bytes", "answer"),
    [
        (struct.pack(">BHH", 3, 0, 0), b"\x83\x03"),
        (struct.pack(">BHH", 4, 0, 126), b"\x84\x03"),
        (struct.pack(">BHHB", 16, 3, 0, 0), b"\x90\x03"),
        (struct.pack(">BHHHHBH", 23, 0, 0, 3, 1, 2, 999), b"\x97\x03"),
        (struct.pack(">BHHHHBH", 23, 500, 1, 3, 1, 2, 999), b"\x97\x02"),
        (struct.pack(">BHHHHBH", 23, 3, 1, 3, 1, 2, 411), b"\x17\x02\x01\x9b"),
        (struct.pack(">BHH", 1, 0, 1), b"\x81\x01"),
    ],
)
def test_each_request_gets_its_own_answer_and_a_bad_one_writes_nothing(line, request_bytes, answer):
    port = int(line.health["endpoints"]["modbus"].split(":")[1])
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(struct.pack(">HHHB", 1, 0, len(request_bytes) + 1, 1) + request_bytes)
        assert connection.recv(64)[7:] == answer
    with closing(line.modbus()) as client:
        assert client.read_holding_registers(3, count=1).registers != [999]


def test_opc_ua_takes_pem_by_any_name_and_its_uri_from_the_certificate(mill_model, tmp_path):
    key, uri = cert_gen.generate_private_key(), "urn:plant.example:mill"
    names = [x509.UniformResourceIdentifier(uri)]
    certificate = cert_gen.generate_self_signed_app_certificate(key, "mill", {}, names, [])
    (tmp_path / "a.crt").write_bytes(certificate.public_bytes(Encoding.PEM))
    (tmp_path / "a.key").write_bytes(cert_gen.dump_private_key_as_pem(key))
    rest = """
        camera.kind = "simulator"
        opcua = { bind = "127.0.0.1:0", certificate = "a.crt", private_key = "a.key" }
    """
    with running(tmp_path, mill_model, rest) as line:
        client = Client(f"opc.tcp://{line.health['endpoints']['opcua']}/", timeout=20)
        (endpoint,) = asyncio.run(client.connect_and_get_server_endpoints())
    assert endpoint.Server.ApplicationUri == uri


def test_off_loopback_nobody_writes_unless_listed():
    assert ModbusSettings().may_write("127.0.0.1")
    assert not ModbusSettings(bind="0.0.0.0:502").may_write("127.0.0.1")
    listed = ModbusSettings(bind="0.0.0.0:502", allow=["192.0.2.0/28"])
    assert [listed.may_write(peer) for peer in ("192.0.2.7", "::ffff:192.0.2.7", "192.0.2.77")] == [
        True,
        True,
        False,
    ]


def test_the_plc_selects_a_model_and_the_switch_is_confirmed(line):
    with closing(line.modbus()) as client:
        client.write_register(7, 9)
        line.wait(lambda: line.has(Status.MODEL_REFUSED), 10)
        for number in (7, 1):
            client.write_register(7, number)
            line.wait(lambda number=number: line.outputs().get("model_number") == number, 60)
    assert not line.has(Status.MODEL_REFUSED)


def test_opc_ua_has_the_same_values_and_takes_no_unauthenticated_write(line):
    password = (line.config.state_dir / "opcua-password").read_text().strip()

    async def write(name, user=None, secret=None):
        client = Client(f"opc.tcp://{line.health['endpoints']['opcua']}/", timeout=20)
        if user:
            client.set_user(user)
            client.set_password(secret)
        async with client:
            assert await client.get_node("ns=2;s=word_order").read_value() == 0x12345678
            assert len(await client.get_node("ns=2;s=Outputs").get_children()) == len(OUTPUTS)
            await client.get_node(f"ns=2;s={name}").write_value(
                ua.Variant(777, ua.VariantType.UInt32)
            )

    for arguments in (
        ["part_id"],
        ["part_id", "admin", "x"],
        ["part_id", "plc", "x"],
        ["boot_id", "plc", password],
    ):
        with pytest.raises(ua.UaStatusCodeError):
            asyncio.run(write(*arguments))
    line.listen(0.2)
    assert line.of("decision")[-1]["part"] != "777"
    asyncio.run(write("part_id", "plc", password))
    line.wait(lambda: line.of("decision")[-1]["part"] == "777", 10)


def test_the_control_socket_takes_only_listed_keys_and_simulated_results_need_a_rehearsal(line):
    def connect(public, secret):
        server = (line.config.state_dir / "control.public").read_bytes().strip()
        keys = {
            zmq.CURVE_SERVERKEY: server,
            zmq.CURVE_PUBLICKEY: public,
            zmq.CURVE_SECRETKEY: secret,
        }
        return sockets.connect(
            zmq.REQ, line.health["endpoints"]["control"], keys | {zmq.RCVTIMEO: 10_000}
        )

    with connect(*zmq.curve_keypair()) as stranger:
        stranger.send_json({})
        assert not stranger.poll(500)
    with connect(PUBLIC_KEY, SECRET_KEY) as socket:
        beats = iter(range(1, 60_000))

        def write(**inputs):
            socket.send_json({"plc_heartbeat": next(beats), "gap_readback_um": 400} | inputs)
            return socket.recv_json()

        assert "the nearest is 'permit'" in write(premit=1)["error"]
        write(permit=0)
        line.wait(lambda: write(permit=1)["gap_reason"] == codes.of("simulated").number, 20)
        assert not write()["status"] & Status.VALID
        line.wait(
            lambda: Status.VALID | Status.AUTOMATIC in Status(write(rehearsal=1)["status"]), 20
        )
