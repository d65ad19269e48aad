"""Claim what a line needs from the machine, so that a clash is an error at the start."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import UsageError
from inspector.runtime.line_file import LineConfig
from inspector.runtime.service import ListeningSettings
from inspector.stream.sockets import host_and_port


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """Keep a second daemon out of `state_dir`."""
    state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    with (state_dir / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UsageError(f"another daemon uses the state_dir {state_dir}") from error
        yield


def free_address(address: str) -> str:
    """Return the address, with a real port in place of 0, if it can be listened on."""
    host, port = host_and_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host.strip("[]"), int(port)), family=family) as probe:
            return f"{address.rpartition(':')[0]}:{probe.getsockname()[1]}"
    except OSError as error:
        cause = os.strerror(abs(error.errno or 0))
        raise UsageError(f"cannot listen on {address}: {cause}") from error


def with_addresses(config: LineConfig) -> tuple[LineConfig, dict[str, str]]:
    """Settle where each output listens; also return that by name."""
    outputs = dict(config.outputs)
    addresses = {}
    for name, settings in config.outputs.items():
        if isinstance(settings, ListeningSettings):
            addresses[name] = free_address(settings.bind)
            outputs[name] = settings.model_copy(update={"bind": addresses[name]})
    return config.model_copy(update={"outputs": outputs}), addresses
