"""The nodes of a camera that is not at hand, from its description.

What the description leaves to the camera's registers is taken to be there, and in range.
"""

import io
import math
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.nodes import Facts, NodeError, Nodes
from inspector_drivers.genicam.settings import NodeValue

_MAX_BYTES = 1 << 25
_LONGEST_CHAIN = 20
_CONDITIONS = ("IsImplemented", "IsAvailable")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(
        ("Integer", "IntReg", "MaskedIntReg", "IntConverter", "IntSwissKnife"), "integer"
    ),
    **dict.fromkeys(("Float", "FloatReg", "Converter", "SwissKnife"), "float"),
    **dict.fromkeys(("String", "StringReg"), "string"),
    "StructEntry": "integer",
    "Enumeration": "enumeration",
    "Boolean": "boolean",
    "Command": "command",
}


def as_xml(content: bytes) -> bytes:
    """Return a description as a camera holds it, or as a tool saves it under the camera's name."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
            content = archive.open(names[0]).read(_MAX_BYTES)
    return content[max(content.find(b"<"), 0) :].rstrip(b"\0 \r\n")


def _parsed(path: Path) -> Element:
    if path.stat().st_size > _MAX_BYTES:
        raise CameraError(f"{path} is past the limit of {_MAX_BYTES:,} bytes")
    try:
        root = ElementTree.fromstring(as_xml(path.read_bytes()))
    except (
        ElementTree.ParseError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        IndexError,
        LookupError,
    ) as error:
        raise CameraError(f"{path} is no GenICam description: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "RegisterDescription":
        raise CameraError(f"{path} is no GenICam description: it begins with {root.tag}")
    return root


def _number(text: str | None) -> float | None:
    try:
        return int(text, 16) if text and "0x" in text.lower() else float(text or "")
    except ValueError:
        return None


class DescribedNodes(Nodes):
    def __init__(self, path: Path) -> None:
        super().__init__()
        root = _parsed(path)
        self.vendor = root.get("VendorName", "")
        self.model = root.get("ModelName", "")
        self._nodes = {each.get("Name", ""): each for each in root.iter() if each.tag in _KINDS}
        # These hold a selector's state, so their values are no constants.
        self._states = {
            each.findtext("pValue")
            for each in self._nodes.values()
            if each.tag in ("Enumeration", "Boolean")
        }
        self._values: dict[str, NodeValue] = {}
        self._unconfirmed: list[tuple[str, NodeValue]] = []

    def unconfirmed(self, values: Collection[object]) -> list[str]:
        """Name those of these values that were set, and that only the camera can confirm."""
        named = (f"{name} = {value}" for name, value in self._unconfirmed if value in values)
        return list(dict.fromkeys(named))

    def exists(self, name: str) -> bool:
        return name in self._nodes and self._is_there(self._nodes[name])

    def facts(self, name: str) -> Facts | None:
        if not self.exists(name):
            return None
        node = self._nodes[name]
        choices = [each.get("Name", "") for each in node.iter("EnumEntry") if self._is_there(each)]
        least, most = (self._constant(node, end) for end in ("Min", "Max"))
        return Facts(
            _KINDS[node.tag],
            choices,
            -math.inf if least is None else least,
            math.inf if most is None else most,
        )

    def read(self, name: str) -> Any:
        if name in self._values or not self.exists(name):
            return self._values.get(name)
        choices = (self.facts(name) or Facts("string")).choices
        return choices[0] if len(choices) == 1 else None

    def _write(self, name: str, value: NodeValue) -> None:
        node = self._nodes[name]
        modes = (node.findtext("ImposedAccessMode"), node.findtext("AccessMode"))
        # A choice that cannot be written may still be the camera's own.
        if node.tag != "Enumeration" and ("RO" in modes or "SwissKnife" in node.tag):
            raise NodeError(f"the camera's {name} cannot be set")
        step, least = self._constant(node, "Inc"), self._constant(node, "Min") or 0
        if step and node.tag == "Integer" and (float(value) - least) % step:
            raise NodeError(f"the camera refuses {name} = {value}: it goes in steps of {step:g}")
        self._values[name] = value
        entries = [each for each in node.iter("EnumEntry") if each.get("Name") == value]
        is_number = _KINDS[node.tag] in ("integer", "float")
        has_no_range = is_number and self._constant(node, "Max") is None
        if has_no_range or any(map(self._is_left_open, entries)):
            self._unconfirmed.append((name, value))

    def _is_left_open(self, node: Element) -> bool:
        conditions = (each for each in _CONDITIONS if node.find(f"p{each}") is not None)
        return any(self._constant(node, each) is None for each in conditions)

    def _is_there(self, node: Element) -> bool:
        return all(self._constant(node, each) != 0 for each in _CONDITIONS)

    def _constant(self, node: Element, what: str) -> float | None:
        """Return a property that stands in the description, itself or through other nodes."""
        for _ in range(_LONGEST_CHAIN):
            if (text := node.findtext(what)) is not None:
                return _number(text)
            name = node.findtext(f"p{what}")
            if name in self._states or name not in self._nodes:
                return None
            node = self._nodes[name or ""]
            what = "Formula" if "SwissKnife" in node.tag else "Value"
        return None
