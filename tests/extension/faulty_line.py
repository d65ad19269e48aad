"""A product, a feature and an output with the fault that the file named by FAULT holds."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

import numpy as np
from toy_line import Biscuits, shade

import inspector
from inspector.contracts import commands
from inspector.grading.feature_sets import FeatureSet
from inspector.runtime.service import Output
from inspector_models.sensors import Sensor


def _has(fault):
    path = Path(os.environ.get("FAULT", ""))
    return path.is_file() and path.read_text() == fault


def _fail_in(place):
    if _has(place):
        raise KeyError("crumb")


def _shade(cracker):
    _fail_in("set")
    if _has("missing"):
        return {}
    return {"shade": np.array([np.nan, 1])} if _has("nan") else shade(cracker)


_SHADE = FeatureSet("shade", [Sensor("shade", ("shade",))], _shade, 2 if _has("new set") else 1)


class Crackers(Biscuits):
    name = "cracker"
    FEATURE_SETS = {"shade": _SHADE}  # noqa: RUF012

    def find(self, image, context, white_level):
        _fail_in("find")
        return super().find(image, context, white_level)

    def check_picture(self, measurement, usual):
        _fail_in("check_picture")

    def findings(self, measurement, judgement, grader, on_line):
        _fail_in("findings")


@inspector.feature("cracker", version=2 if _has("new feature") else 1)
def fickle(cracker):
    if _has("print"):
        print("chatter")
    if _has("crash") or (_has("crash in a pool") and multiprocessing.parent_process()):
        os.kill(os.getpid(), signal.SIGSEGV)
    while _has("hang"):
        time.sleep(0.05)
    return cracker.grey.max()


def serve_clumsily(service):
    service.ready()
    service.tell(commands.SaveClip("clumsy"))
    while service.keep_running():
        if _has("alarm"):
            service.alarm("jam", True, KeyError("crumb"))
        time.sleep(0.05)


CLUMSY = Output(serve_clumsily)
