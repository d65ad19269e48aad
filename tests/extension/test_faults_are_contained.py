"""A fault in another package's code costs as little as it can, and its cause is told."""

import json
import os
import signal
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from inspector import load
from inspector.contracts.commands import Loss
from inspector.line import events
from inspector.records.reviews import Reviews, frame_name
from inspector.runtime.line_file import read_common_keys
from inspector.runtime.recent_frames import RingMemory
from inspector.runtime.worker_link import WorkerLink
from inspector_drivers.stored_frames import list_frames
from tests.support import inspector, line_file, records, running

pytestmark = pytest.mark.xdist_group("faults")
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Images, a `plain` model, and a `fickle` one that has the user's feature."""
    folder = tmp_path_factory.mktemp("crackers")
    rng = np.random.default_rng(0)
    for label, level in (("pale", 190), ("brown", 120)):
        (folder / "data" / label).mkdir(parents=True)
        for index in range(15):
            image = rng.normal(rng.normal(level, 3), 4, (40, 40)).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / "data" / label / f"{index}.png"), image)
    installed = os.environ | {"PYTHONPATH": f"{HERE}:{os.environ.get('PYTHONPATH', '')}"}
    for name, sets in (("plain", "shade"), ("fickle", "shade,fickle")):
        options = ("--features", sets, "--out", folder / name)
        inspector("train", "cracker", folder / "data", *options, env=installed)
    return folder


@pytest.fixture
def fault(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", str(tmp_path / "fault"))
    monkeypatch.syspath_prepend(HERE)

    def become(name):
        (tmp_path / "new").write_text(name)
        (tmp_path / "new").rename(tmp_path / "fault")

    return become


@pytest.fixture
def grader_of(made, fault, monkeypatch):
    """Load a model in this process, leaving its catalogue and table of codes as they were."""
    from inspector.catalogue import PRODUCTS
    from inspector.contracts import codes

    monkeypatch.setitem(vars(PRODUCTS), "_installed", {"cracker": "faulty_line:Crackers"})
    monkeypatch.setattr(codes, "_TABLE", dict(codes._TABLE))
    return lambda name: load(made / name)


def settings(made, rest=""):
    return f"""
        camera = {{ kind = "replay", path = "{made}/data", rate_hz = 10, loop = true }}
        models = {{ 1 = "{made}/fickle", 2 = "{made}/plain" }}
        box.holds = 5
        web.bind = 0
        {rest}
    """


class Link:
    """A real worker, without the daemon around it."""

    def __init__(self, made, folder, grader):
        config = read_common_keys(line_file(folder, made / "plain", settings(made)))
        self.state_dir = config.state_dir
        self._rings = RingMemory.of_size(1)
        self.worker = WorkerLink(config, "0" * 16, grader, self._rings)
        self.events = []

    def until(self, condition, ahead_s=0):
        end = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < end
            self.worker.tick(time.monotonic() + ahead_s)
            self.worker.child.tick(time.monotonic())
            self.events += self.worker.events_from(self.worker.child.receive())
            self.worker.begin()
            time.sleep(0.01)

    def of(self, kind):
        return [each for each in self.events if isinstance(each, kind)]

    def inspects(self, frames=1):
        count = len(self.of(events.Inspected)) + frames
        self.until(lambda: len(self.of(events.Inspected)) >= count)

    def close(self):
        self.worker.child.close()
        for descriptor in self._rings:
            os.close(descriptor)


def test_a_sound_model_rescues_a_line_and_the_fatal_part_keeps_its_picture(made, fault, tmp_path):
    rest = settings(made, "recording.continuous = true")
    with running(tmp_path, made / "fickle", rest) as line:
        fault("crash")
        line.wait(lambda: "inspection_down" in line.alarms, 20)
        line.act("switch", 2)
        line.wait(lambda: line.events("model") and "inspection_down" not in line.alarms, 60)
        line.wait(lambda: line.of("decision")[-1]["model"] == line.health["model"], 20)
    assert "model_refused" not in [each["code"] for each in line.events("alarm")]
    (fatal,) = [
        each for each in line.of("decision") if "not_inspected" in json.dumps(each["reason"])
    ]
    assert Reviews(tmp_path / "state").picture(frame_name(fatal["run"], fatal["frame"])).exists()
    recorded = [each.read(0) for each in list_frames([*tmp_path.glob("state/recordings/cont*")])]
    (frame,) = [each for each in recorded if each.number == fatal["frame"]]
    assert frame.pixels.shape == (40, 40)


@pytest.mark.parametrize(("name", "cause"), [("crash", "status -11"), ("hang", "had not ended")])
def test_a_starting_worker_falls_back_from_a_bad_model(
    made, grader_of, fault, tmp_path, name, cause
):
    with closing(Link(made, tmp_path, grader_of("plain"))) as link:
        fault(name)
        link.until(lambda: link.worker.child.running)
        link.worker.install(grader_of("fickle"))
        link.until(lambda: link.of(events.ModelRefused), ahead_s=300 if name == "hang" else 0)
        link.inspects()
    assert cause in link.of(events.ModelRefused)[0].cause
    assert not link.of(events.ModelInstalled)


@pytest.mark.parametrize("hurried", [False, True])
def test_a_warm_up_that_hangs_is_given_up_for_good(made, grader_of, fault, tmp_path, hurried):
    with closing(Link(made, tmp_path, grader_of("plain"))) as link:
        link.inspects()
        fault("hang")
        link.worker.install(grader_of("fickle"))
        if hurried:
            link.worker.hurry()
        link.until(lambda: link.of(events.ModelRefused), ahead_s=20 if hurried else 300)
        fault("")
        link.inspects(5)
        assert not link.of(events.ModelInstalled)
        link.worker.install(grader_of("plain"))
        link.until(lambda: link.of(events.ModelInstalled))
    assert "warm-up had not ended" in link.of(events.ModelRefused)[0].cause


def test_pictures_that_end_with_the_worker_are_counted(made, grader_of, tmp_path, caplog):
    with closing(Link(made, tmp_path, grader_of("plain"))) as link:
        link.state_dir.mkdir(exist_ok=True)
        (link.state_dir / "pictures").write_text("in the way of the folder")
        link.inspects(4)
        link.worker.child.stop()
        link.until(lambda: not link.worker.child.running)
    with_pixels = [each for each in link.of(events.Inspected) if each.ring_place is not None]
    assert link.of(Loss) == [Loss("pictures", len(with_pixels))]
    assert "pictures unwritten" in caplog.text


@pytest.mark.long
def test_changed_feature_code_asks_for_a_restart(made, fault, tmp_path):
    model = tmp_path / "model"
    model.symlink_to(made / "fickle")
    with running(tmp_path, model, settings(made)) as line:
        fault("new feature")
        options = ("--features", "shade,fickle", "--out", tmp_path / "second")
        inspector("train", "cracker", made / "data", *options)
        model.unlink()
        model.symlink_to(tmp_path / "second")
        line.daemon.send_signal(signal.SIGHUP)
        line.wait(lambda: "model_refused" in line.alarms, 20)
        assert "started with version 1; restart the line" in line.events("alarm")[-1]["text"]
        os.kill(line.pid_of("inspection"), signal.SIGKILL)
        line.wait(lambda: "version 2 is installed" in line.log.read_text(), 30)


def test_an_outputs_mistakes_cost_only_that_output_and_prints_are_logged(made, fault, tmp_path):
    fault("print")
    with running(tmp_path, made / "fickle", settings(made, "[clumsy]")) as line:
        line.wait(lambda: "with tell, so it is not done" in line.log.read_text(), 20)
        fault("alarm")
        line.wait(lambda: "clumsy_down" in line.alarms, 20)
        decided = len(line.of("decision"))
        line.wait(lambda: len(line.of("decision")) > decided, 20)
    assert "AlarmReport.text: Input should be a valid string" in line.log.read_text()
    assert "chatter" in line.log.read_text()


@pytest.mark.parametrize("place", ["find", "set", "missing", "check_picture", "findings", "nan"])
def test_a_products_failure_is_a_bad_image(grader_of, fault, place):
    grader = grader_of("plain")
    fault(place)
    grader.warm_up()
    decision = grader.inspect(np.full((40, 40), 120, np.uint8))
    assert decision["status"] == "bad_image"
    assert decision["reason"]["code"] == ("not_finite" if place == "nan" else "feature_failed")
    assert ("'shade'" if place in ("set", "missing", "nan") else place) in decision["reason"][
        "text"
    ]


def test_training_names_a_products_feature_that_is_no_number(made, fault, tmp_path):
    fault("nan")
    done = inspector("train", "cracker", made / "data", "--out", tmp_path / "model", status=2)
    assert "'shade' gave a value that is not a number" in done.stderr


def test_the_version_of_a_products_own_set_is_checked(made, fault):
    fault("new set")
    refusal = inspector("classify", made / "plain", made / "data", status=2).stderr
    assert "version 1 of the feature 'shade', and version 2 is installed" in refusal


def test_a_features_print_stays_out_of_the_json(made, fault):
    fault("print")
    assert len(records("classify", made / "fickle", made / "data")) == 30


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core has no pool")
def test_a_crash_in_the_pool_is_told_plainly(made, fault):
    fault("crash in a pool")
    done = inspector("classify", made / "fickle", *[made / "data"] * 3, status=2)
    assert "a worker process crashed" in done.stderr


def test_evaluate_does_not_blame_the_files_for_a_feature(made, fault):
    fault("set")
    refusal = inspector("evaluate", made / "plain", made / "data", status=2).stderr
    assert "'shade' failed" in refusal
    assert "can be read" not in refusal


def test_init_says_that_a_product_has_no_line_file():
    assert "brings no line file" in inspector("init", "cracker", status=2).stderr


def test_an_output_that_cannot_be_imported_is_named(tmp_path, monkeypatch):
    (tmp_path / "unloadable_output.py").write_text("def (")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    refusal = inspector("run", line_file(tmp_path, "model", "[unloadable]"), status=2).stderr
    assert "'unloadable' cannot be loaded: SyntaxError" in refusal
