import os
import subprocess
import sys

import pytest

from tests.support import ROOT, need_program

SCENARIOS = ("free_run", "software_trigger", "packet_loss", "power_cycle", "two_cameras")


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_against_a_fake_gige_camera(scenario, tmp_path):
    for program in ("cc", "ip", "arv-fake-gv-camera-0.8"):
        need_program(program)
    private = [need_program("unshare"), "--net", *(["--map-root-user"] if os.getuid() else [])]
    done = subprocess.run(
        [*private, sys.executable, "-m", "tests.drivers.gige.scenarios", scenario, tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stderr
