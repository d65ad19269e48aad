"""Child processes that never outlive their parent, and memory shared with them."""

import ctypes
import mmap
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

_PR_SET_PDEATHSIG = 1
_MFD_CLOEXEC = 1


def die_with_parent(parent: int | None = None) -> None:
    """Have Linux kill this process when its parent ends, however that ends, or has ended."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if parent not in (None, os.getppid()):
        os._exit(1)


def spawn(module: str, *arguments: str, descriptors: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """Run a module, whose first argument is our process id, for `die_with_parent`.

    Call this from a thread that lasts: Linux counts the thread as the parent. The child is in a
    session of its own, so that Ctrl-C reaches only us, and we stop it in order.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(os.getpid()), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=descriptors,
        start_new_session=True,
    )


def stop(process: subprocess.Popen[bytes], patience_s: float) -> None:
    process.terminate()
    try:
        process.wait(max(patience_s, 0))
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def shared_memory(size: int) -> int:
    """Return a descriptor of memory without a name, so that none is left behind by a crash."""
    # Some builds of Python lack os.memfd_create.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"inspector", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size)
    return descriptor


def map_memory(descriptor: int, *, populate: bool = False) -> mmap.mmap:
    return mmap.mmap(descriptor, 0, mmap.MAP_SHARED | (mmap.MAP_POPULATE if populate else 0))
