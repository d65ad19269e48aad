"""Compile the few lines of C that make the Python producer a .cti file."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from inspector_drivers.frames import CameraError
from inspector_simulators.virtual_camera import gentl
from inspector_simulators.virtual_camera.world import World

# Every argument in GenTL is an integer or a pointer, so one signature serves all its functions.
# Python's own functions are found in the program that loads the file.
_SHIM = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
typedef uintptr_t word;
extern int PyGILState_Ensure(void);
extern void PyGILState_Release(int);
extern void *PyImport_ImportModule(const char *);
extern void *PyObject_CallMethod(void *, const char *, const char *, ...);
extern void PyErr_Print(void);
static int32_t (*dispatch)(word, word, word, word, word, word, word);

static int attach(void) {
    Dl_info file;
    dladdr((void *)attach, &file);
    int state = PyGILState_Ensure();
    void *module = PyImport_ImportModule(MODULE);
    uint64_t slot = (uint64_t)&dispatch;
    if (!module || !PyObject_CallMethod(module, "attach", "Ky", slot, file.dli_fname))
        PyErr_Print();
    PyGILState_Release(state);
    return dispatch != 0;
}

#define FORWARD(index, name) int32_t name(word a, word b, word c, word d, word e, word f) { \
    return dispatch || attach() ? dispatch(index, a, b, c, d, e, f) : -1001; }
"""


def compiler() -> list[str] | None:
    command = shlex.split(os.environ.get("CC") or "cc")
    return command if shutil.which(command[0]) else None


def build(folder: Path, module: str = gentl.__name__) -> Path:
    """Write virtual.cti, and beside it the file of the camera's state. `module` has `attach`."""
    if not (command := compiler()):
        raise CameraError("building the virtual camera needs a C compiler; install gcc, or set CC")
    folder.mkdir(parents=True, exist_ok=True)
    producer = folder.resolve() / "virtual.cti"
    source = _SHIM + "".join(
        f"FORWARD({index}, {name})\n" for index, name in enumerate(gentl.FUNCTIONS)
    )
    command += [
        f'-DMODULE="{module}"',
        "-shared",
        "-fPIC",
        "-O1",
        "-x",
        "c",
        "-",
        "-o",
        str(producer),
        "-ldl",
    ]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    if done.returncode:
        raise CameraError(f"the virtual camera did not compile: {done.stderr.strip()}")
    World(producer).power_cycle()
    return producer
