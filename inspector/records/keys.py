"""Secrets that are made on first use, and that only their owner can read."""

import secrets
from collections.abc import Callable
from pathlib import Path

from inspector.text import write_atomically


def kept_secret(path: Path, make: Callable[[], str]) -> str:
    if not path.exists() or not path.read_text("utf-8").strip():
        write_atomically(path, f"{make()}\n".encode(), 0o600)
    path.chmod(0o600)
    return path.read_text("utf-8").strip()


def new_token() -> str:
    return secrets.token_urlsafe(24)


def token(state_dir: Path) -> str:
    return kept_secret(state_dir / "token", new_token)
