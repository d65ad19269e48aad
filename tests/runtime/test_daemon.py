import json
import shutil
import signal
import socket
import subprocess

import cv2
import numpy as np
import pytest

from inspector.contracts import messages
from inspector.drills.running_line import is_alive
from tests.support import ROOT, inspector, line_file, need_program, records, running

SIMULATOR = 'camera = { kind = "simulator", rate_hz = 50 }\nwindow = 10\nweb.bind = 0\n'


def verdicts(found):
    return [(each["frame"], each["status"], each["reason"], each["grades"]) for each in found]


def test_bad_frames_get_their_status_and_the_line_goes_on(mill_model, mill_data, tmp_path):
    frames = tmp_path / "frames"
    frames.mkdir()
    good = cv2.imread(str(next((mill_data / "0.30").iterdir())), 0)
    for index, image in enumerate([good, 0 * good, np.full_like(good, 255), good[:300]]):
        cv2.imwrite(str(frames / f"{index}.png"), image)
    (frames / "4.png").write_text("no image")
    with running(
        tmp_path,
        mill_model,
        'name = "b1"\ncamera = { kind = "replay", path = "frames", rate_hz = 20, loop = true }',
    ) as line:
        line.wait(lambda: len(line.of("decision")) > 12, 20)
        assert "another daemon" in inspector("run", tmp_path / "line.toml", status=2).stderr
        watched = records(
            "watch", line.config.stream.bind, "--from-start", "--topic", "decision", "--count", 3
        )
        children = line.descendants()
        line.daemon.send_signal(signal.SIGINT)
        assert line.daemon.wait(20) == 0
        line.wait(lambda: line.health["state"] == "stopping", 5)
    assert not any(map(is_alive, children))
    decisions = line.of("decision")
    assert watched == decisions[:3]
    assert [each["seq"] for each in decisions] == list(range(len(decisions)))
    expected = ["ok", "no_product", "bad_image", "bad_image", "missed"]
    assert all(each["status"] == expected[each["frame"] % 5] for each in decisions)
    assert (
        decisions[0].items() >= {"schema": 1, "line": "b1", "simulated": True, "part": "0"}.items()
    )
    counters = line.health["counters"]
    assert counters["triggers"] == counters["inspected"] + counters["missed"] + counters["skipped"]
    schema = messages.json_schema()["$defs"]
    assert all(
        set(each) - {"topic"} == set(schema[each["topic"].title()]["required"])
        for each in line.messages
    )
    assert verdicts(records("export", tmp_path / "line.toml", "--topic", "decision")) == verdicts(
        decisions
    )
    assert all(json.loads(entry)["line"] == "b1" for entry in line.log.read_text().splitlines())


def test_sighup_changes_the_model_between_frames_and_refuses_a_bad_one(
    mill_model, paper_model, tmp_path
):
    model = shutil.copytree(mill_model, tmp_path / "model")
    with running(tmp_path, model, SIMULATOR) as line:
        first = line.health["model"]
        (model / "grade-0/class-0.onnx").write_text("damaged")
        line.daemon.send_signal(signal.SIGHUP)
        line.wait(lambda: "model_refused" in line.alarms, 20)
        assert line.health["model"] == first
        shutil.copytree(paper_model, model, dirs_exist_ok=True)
        line.daemon.send_signal(signal.SIGHUP)
        line.wait(lambda: line.health["model"] != first and "model_refused" not in line.alarms, 60)
        line.wait(lambda: line.of("decision")[-1]["model"] != first, 5)
        line.act("roll_back")
        line.wait(lambda: line.of("decision")[-1]["model"] == first, 5)
    assert [each["seq"] for each in line.of("decision")] == list(range(len(line.of("decision"))))


@pytest.mark.long
def test_a_recording_cut_by_a_kill_replays_to_the_same_decisions(mill_model, paper_model, tmp_path):
    with running(tmp_path, mill_model, SIMULATOR + "recording.continuous = true") as line:
        line.world["dust"] = True
        line.wait(lambda: "dirty_window" in line.alarms and len(line.of("summary")) > 3, 30)
        line.act("save")
        line.wait(lambda: any(each["kind"] == "recording" for each in line.of("event")), 30)
        line.daemon.kill()
    live = {each["frame"]: each for each in line.of("decision")}
    windows = {
        each["first_frame"]: (each["status"], each["grades"], each["size"])
        for each in line.of("summary")
    }
    (whole,), (clip,) = (
        (tmp_path / "state/recordings").glob(kind) for kind in ("continuous-*", "saved-*")
    )
    for path, span in ((whole, ()), (clip, ("--from", 0.5))):
        replayed = records("replay", path, "--model", mill_model, *span)
        decisions = [
            each for each in replayed if each["topic"] == "decision" and each["frame"] in live
        ]
        summaries = [
            each
            for each in replayed
            if each["topic"] == "summary" and each["first_frame"] in windows
        ]
        assert len(decisions) > 40
        assert verdicts(decisions) == verdicts(live[each["frame"]] for each in decisions)
        assert len(summaries) > 2
        assert all(
            (each["status"], each["grades"], each["size"]) == windows[each["first_frame"]]
            for each in summaries
        )
    assert decisions[0]["frame"] > 0
    *listed, total = [
        each
        for each in records("replay", whole, "--model", mill_model, "--against", paper_model)
        if "change" in each["topic"]
    ]
    assert 0 < len(listed) == total["changed"] < total["frames"]


def test_the_operators_hold_and_model_outlast_a_restart(mill_model, paper_model, tmp_path):
    with running(
        tmp_path, mill_model, SIMULATOR + f'models.2 = "{paper_model}"\ngap.target_class = 0.4'
    ) as line:
        first = line.health["model"]
        line.act("hold")
        line.act("switch", 2)
        line.wait(lambda: line.health["model"] != first, 60)
        line.daemon.terminate()
        line.daemon.wait(20)
        line.start()
        line.wait(lambda: line.health["gap"]["reason"] == "operator", 5)
        assert line.health["model"] != first
    assert records("export", tmp_path / "line.toml", "--topic", "gap") == []


def test_systemd_hears_ready_and_a_watchdog_fed_by_the_control_loop(
    mill_model, tmp_path, monkeypatch
):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(5)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + systemd.getsockname()[1:].decode())
        with running(tmp_path, mill_model, SIMULATOR) as line:
            assert [systemd.recv(99) for _ in range(3)] == [
                b"READY=1",
                b"WATCHDOG=1",
                b"WATCHDOG=1",
            ]
            line.daemon.send_signal(signal.SIGSTOP)
            systemd.settimeout(0.3)
            with pytest.raises(TimeoutError):
                all(systemd.recv(99) for _ in range(100))
            line.daemon.send_signal(signal.SIGCONT)
            line.daemon.terminate()
            systemd.settimeout(5)
            assert any(systemd.recv(99) == b"STOPPING=1" for _ in range(100))


def test_the_unit_file_is_sound(tmp_path):
    unit = (ROOT / "deploy/systemd/inspector@.service").read_text()
    (tmp_path / "inspector@.service").write_text(
        unit.replace("/opt/inline-inspector/bin/inspector", "/bin/true")
    )
    verify = [
        need_program("systemd-analyze"),
        "verify",
        "--man=no",
        tmp_path / "inspector@a.service",
    ]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, "inspector@" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('camera = { kind = "replay", path = "absent" }', "does not exist"),
        (SIMULATOR + 'gap.target_class = "0.45"', "the model has 0.30, 0.40, 0.50"),
        (SIMULATOR + "sizes.um_per_px = 40", "trained at 30 µm a pixel"),
        (SIMULATOR + 'modbus.bind = "127.0.0.1:{port}"', "already in use"),
    ],
)
def test_a_line_that_cannot_work_does_not_start(mill_model, tmp_path, rest, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        path = line_file(tmp_path, mill_model, rest.replace("{port}", str(taken.getsockname()[1])))
        assert cause in inspector("run", path, status=2).stderr
