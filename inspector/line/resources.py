"""Claim what a line needs from the machine, so that a clash is an error at the start."""

import fcntl
import importlib.util
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import UsageError
from inspector.line.config import LineConfig
from inspector.stream.sockets import host_and_port

_PREFIX = "inspector-sockets-"


@contextmanager
def state_folder(folder: Path) -> Iterator[Path]:
    """Lock `state_dir` against a second daemon, and yield a private folder for sockets."""
    folder.mkdir(mode=0o750, parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UsageError(f"another daemon uses the state_dir {folder}") from error
        private = folder / ".sockets"
        _remove(private)
        # The path of a socket has at most 107 bytes, which that of `state_dir` may not leave.
        private.symlink_to(tempfile.mkdtemp(prefix=_PREFIX))
        try:
            yield private.resolve()
        finally:
            _remove(private)


def _remove(link: Path) -> None:
    if link.is_symlink() and link.resolve().name.startswith(_PREFIX):
        shutil.rmtree(link.resolve(), ignore_errors=True)
    link.unlink(missing_ok=True)


def free_address(address: str) -> str:
    """Return the address, with a real port in place of 0, if it can be listened on."""
    host, port = host_and_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host.strip("[]"), int(port)), family=family) as probe:
            return f"{address.rpartition(':')[0]}:{probe.getsockname()[1]}"
    except OSError as error:
        raise UsageError(
            f"cannot listen on {address}: {os.strerror(abs(error.errno or 0))}"
        ) from error


def with_addresses(config: LineConfig) -> tuple[LineConfig, dict[str, str]]:
    """Settle where each service listens; also return that by name."""
    if config.opcua and not importlib.util.find_spec("asyncua"):
        raise UsageError("[opcua] needs the extra: install inline-inspector with [opcua]")
    sections = {name: getattr(config, name) for name in ("modbus", "opcua", "control", "web")}
    addresses = {name: free_address(section.bind) for name, section in sections.items() if section}
    updates = {
        name: sections[name].model_copy(update={"bind": bind}) for name, bind in addresses.items()
    }
    return config.model_copy(update=updates), addresses
