from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """Commands and daemons find this folder's package, as if it were installed."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
