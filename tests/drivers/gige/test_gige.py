import os
import subprocess
import sys

import pytest

from tests.support import ROOT, need_program

SCENARIOS = ("free_run", "software_trigger", "packet_loss", "power_cycle", "two_cameras")


def private_network():
    """Return the command that gives one: as root, or in a namespace of users."""
    for options in (["--net"], ["--net", "--map-root-user"]):
        command = [need_program("unshare"), *options]
        if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("no network namespace is allowed")


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_against_a_fake_gige_camera(scenario, tmp_path):
    for program in ("cc", "ip", "arv-fake-gv-camera-0.8"):
        need_program(program)
    done = subprocess.run(
        [
            *private_network(),
            sys.executable,
            "-m",
            "tests.drivers.gige.scenarios",
            scenario,
            tmp_path,
        ],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stderr
