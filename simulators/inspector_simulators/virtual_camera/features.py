"""The virtual camera's nodes, and their description in GenICam's XML."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from inspector_drivers.genicam.camera import VIRTUAL_VENDOR
from inspector_simulators import stone

PIXEL_FORMATS = {
    "Mono8": 0x01080001,
    "Mono10": 0x01100003,
    "Mono10p": 0x010A0046,
    "Mono10Packed": 0x010C0004,
    "Mono12": 0x01100005,
    "Mono12p": 0x010C0047,
    "Mono12Packed": 0x010C0006,
    "Mono16": 0x01100007,
    "BayerGR8": 0x01080008,
    "BayerRG8": 0x01080009,
    "BayerGB8": 0x0108000A,
    "BayerBG8": 0x0108000B,
    "BayerRG12p": 0x010C0059,
    "BayerRG12Packed": 0x010C002B,
    "RGB8": 0x02180014,
    "BGR8": 0x02180015,
    "YUV422_8": 0x02100032,
}
CHUNK_ID = 0x1001
CHUNKS = {"ChunkCounterValue": 0, "ChunkTriggerinputcounter": 8, "ChunkLineStatusAll": 16}
"""By their places in the one chunk."""
COUNTER_MODULUS = 1 << 16
BANKS = 3
"""Registers for each feature: one for each value of its selector."""


class Feature(NamedTuple):
    kind: Literal["Integer", "Float", "Enumeration", "Boolean", "Command"]
    default: float = 0
    low: float = 0
    high: float = 0
    choices: Mapping[str, int] = {}
    selector: str | None = None
    writable: bool = True


def _one_of(*names: str, selector: str | None = None) -> Feature:
    return Feature(
        "Enumeration", choices={name: i for i, name in enumerate(names)}, selector=selector
    )


FEATURES = {
    "Width": Feature("Integer", 640, 16, 4096),
    "Height": Feature("Integer", 512, 8, 4096),
    "OffsetX": Feature("Integer", 0, 0, 1024),
    "OffsetY": Feature("Integer", 0, 0, 1024),
    "PixelFormat": Feature("Enumeration", PIXEL_FORMATS["Mono8"], choices=PIXEL_FORMATS),
    "PayloadSize": Feature("Integer", high=1 << 30, writable=False),
    "TLParamsLocked": Feature("Integer", high=1),
    "AcquisitionMode": _one_of("Continuous"),
    "AcquisitionStart": Feature("Command"),
    "AcquisitionStop": Feature("Command"),
    "AcquisitionFrameRate": Feature("Float", 25, 0.1, 5000),
    "ExposureTime": Feature("Float", 100, 10, 1e6),
    "Gain": Feature("Float", 0, -12, 24),
    "AcquisitionLineRate": Feature("Float", 2000, 1, 1e5),
    "TriggerSelector": _one_of("FrameStart", "LineStart"),
    "TriggerMode": _one_of("Off", "On", selector="TriggerSelector"),
    "TriggerSource": _one_of(
        "Software", "Line0", "Timer0End", "Encoder0", selector="TriggerSelector"
    ),
    "TriggerActivation": _one_of("RisingEdge", "FallingEdge"),
    "TriggerDelay": Feature("Float", high=1e6),
    "TriggerSoftware": Feature("Command"),
    "LineSelector": _one_of("Line0", "Line1", "Line2"),
    "LineMode": _one_of("Input", "Output", selector="LineSelector"),
    "LineSource": _one_of("Off", "ExposureActive", "Timer1Active", selector="LineSelector"),
    "TimerSelector": _one_of("Timer0", "Timer1"),
    "TimerDelay": Feature("Float", high=1e7, selector="TimerSelector"),
    "TimerDuration": Feature("Float", 1, 1, 1e8, selector="TimerSelector"),
    "TimerTriggerSource": _one_of("Off", "ExposureStart", "Timer0End", selector="TimerSelector"),
    "CounterSelector": _one_of("Counter0"),
    "CounterEventSource": _one_of("Off", "FrameTrigger", "Line0"),
    "CounterValue": Feature("Integer", high=COUNTER_MODULUS - 1, writable=False),
    "ChunkModeActive": Feature("Boolean"),
    "ChunkSelector": _one_of("CounterValue", "Triggerinputcounter", "LineStatusAll"),
    "ChunkEnable": Feature("Boolean"),
    "TimestampLatch": Feature("Command"),
    "TimestampLatchValue": Feature("Integer", high=1 << 62, writable=False),
    # What a real camera would have in front of it, and what would go wrong.
    "SimulatedScene": _one_of("Mill", "Slab", "Belt", "White", "Pattern", "Scan", "WhiteScan"),
    "SimulatedGap": Feature("Float", 0.4, 0.05, 5),
    "SimulatedColour": _one_of("any", *stone.COLOURS),
    "SimulatedVeins": _one_of("any", *stone.VEINS),
    "SimulatedLamp": _one_of("Strobe", "Steady"),
    "SimulatedLampDelay": Feature("Float", high=1e6),
    "SimulatedRowPadding": Feature("Integer", high=256),
    "SimulatedImageOffset": Feature("Integer", high=4096),
    "SimulatedLossShare": Feature("Float", high=1),
    "SimulatedIncompleteShare": Feature("Float", high=1),
    "SimulatedFirstFrameId": Feature("Integer", 1, 1, 0xFFFF),
    "SimulatedPulseRate": Feature("Float", high=5000),
    "SimulatedEncoderRate": Feature("Float", 2000, 1, 1e5),
    "SimulatedLinePitch": Feature("Float", 1, 0.125, 8),
    "SimulatedBarrierLead": Feature("Integer", high=10_000),
    "SimulatedStopShare": Feature("Float", high=1),
    "SimulatedStopTime": Feature("Float", 1e6, 0, 1e8),
    "SimulatedClockDrift": Feature("Float", 0, -1000, 1000),
    "SimulatedTransferTime": Feature("Float", high=1e6),
}
INDEX = {name: index for index, name in enumerate(FEATURES)}


def _register(name: str, tag: str, writable: bool) -> str:
    place = f"<Address>{8 * INDEX[name]}</Address><Length>8</Length>"
    access = (
        f"<AccessMode>{'RW' if writable else 'RO'}</AccessMode><pPort>Device</pPort><Cachable>"
        "NoCache</Cachable>"
    )
    sign = "<Sign>Signed</Sign>" if tag == "IntReg" else ""
    return (
        f'<{tag} Name="{name}Reg">{place}{access}{sign}<Endianess>LittleEndian</Endianess></{tag}>'
    )


def _node(name: str, feature: Feature) -> str:
    value, number = f"<pValue>{name}Reg</pValue>", float if feature.kind == "Float" else int
    entries = "".join(
        f'<EnumEntry Name="{k}"><Value>{v}</Value></EnumEntry>' for k, v in feature.choices.items()
    )
    limits = f"{value}<Min>{number(feature.low)}</Min><Max>{number(feature.high)}</Max>"
    inside = {
        "Enumeration": entries + value,
        "Boolean": f"{value}<OnValue>1</OnValue><OffValue>0</OffValue>",
        "Command": f"{value}<CommandValue>1</CommandValue>",
    }.get(feature.kind, limits)
    register = _register(
        name, "FloatReg" if feature.kind == "Float" else "IntReg", feature.writable
    )
    return f'<{feature.kind} Name="{name}">{inside}</{feature.kind}>{register}'


def _chunk(name: str) -> str:
    return (
        f'<IntReg Name="{name}"><Address>{CHUNKS[name]}</Address><Length>8</Length>'
        "<AccessMode>RO</AccessMode><pPort>Chunks</pPort><Cachable>NoCache</Cachable>"
        "<Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>"
    )


def description(names: Sequence[str]) -> bytes:
    """Return the XML of a module with these features."""
    guid = "5a0b1c2d-0000-4000-8000-00000000000"
    listed = "".join(f"<pFeature>{name}</pFeature>" for name in names if name in FEATURES)
    nodes = "".join(
        _chunk(name) if name in CHUNKS else _node(name, FEATURES[name]) for name in names
    )
    if "ChunkEnable" in names:
        nodes += f'<Port Name="Chunks"><ChunkID>{CHUNK_ID:x}</ChunkID></Port>'
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<RegisterDescription ModelName="Virtual" VendorName="{VIRTUAL_VENDOR.replace("-", "_")}" '
        'StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
        'SchemaSubMinorVersion="0" '
        f'MajorVersion="1" MinorVersion="0" SubMinorVersion="0" ProductGuid="{guid}1" '
        f'VersionGuid="{guid}2" '
        'xmlns="http://www.genicam.org/GenApi/Version_1_1">'
        f'<Category Name="Root">{listed}</Category>{nodes}<Port Name="Device"/>'
        "</RegisterDescription>"
    ).encode()
