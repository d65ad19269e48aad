"""Addresses as people write them in a line file."""

import re
from typing import Annotated

from pydantic import AfterValidator

from inspector.stream.sockets import host_and_port, is_loopback

_ADDRESS = re.compile(r"(?:tcp://)?(?:([\w.*-]+|\[[0-9a-f:]+\]):)?([0-9]{1,5}|\*)")
_HOSTS = {None: "127.0.0.1", "localhost": "127.0.0.1", "*": "0.0.0.0"}


def _address(text: str) -> str:
    """Return `host:port`, whether or not `tcp://` was written; a bare port is on loopback."""
    found = _ADDRESS.fullmatch(text.lower())
    if not found or (found[2] != "*" and int(found[2]) > 65535):
        raise ValueError(f"'{text}' is no address; write it like 127.0.0.1:5555")
    return f"{_HOSTS.get(found[1], found[1])}:{found[2].replace('*', '0')}"


def is_local(address: str) -> bool:
    return is_loopback(host_and_port(address)[0])


def from_this_machine(address: str) -> str:
    """Return where a process beside the line reaches something that listens on this address."""
    return re.sub(r"\[::\]:", "[::1]:", re.sub(r"\b0\.0\.0\.0:", "127.0.0.1:", address))


Address = Annotated[str, AfterValidator(_address)]
Endpoint = Annotated[Address, AfterValidator(lambda address: f"tcp://{address}")]
