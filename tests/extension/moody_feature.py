"""A user's feature that does what the file named by MOOD says: fail, dawdle, hang or crash."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import inspector

_HOLDING_THE_GIL = ctypes.PyDLL(None)


def _mood():
    with suppress(KeyError, FileNotFoundError):
        path = Path(os.environ["MOOD"])
        mood = path.read_text()
        path.unlink()
        return mood
    return None


@inspector.feature("slab", version=int(os.environ.get("MOODY_VERSION", "1")))
def moody(slab):
    match _mood():
        case "raise":
            raise KeyError("no such pixel")
        case "exit":
            sys.exit(3)
        case "miscount":
            return [1, 2, 3]
        case "dawdle":
            _HOLDING_THE_GIL.sleep(3)
        case "hang":
            _HOLDING_THE_GIL.sleep(3600)
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
    return slab.rgb[slab.mask].mean()
