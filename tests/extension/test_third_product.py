import json
import re
import urllib.request

import cv2
import numpy as np

from tests.support import ROOT, inspector, records, running


def test_a_product_and_an_output_of_another_package_run_on_a_line(tmp_path):
    rng = np.random.default_rng(0)
    for folder, level, count in (("data/pale", 190, 15), ("data/brown", 120, 15), ("burnt", 9, 4)):
        (tmp_path / folder).mkdir(parents=True)
        for index in range(count):
            image = rng.normal(rng.normal(level, 3), 4, (40, 40)).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(tmp_path / folder / f"{index}.png"), image)
    (trained,) = records("train", "biscuit", tmp_path / "data", "--out", tmp_path / "model")
    assert trained["grades"]["label"]["accuracy"] == 1
    (tmp_path / "burnt").rename(tmp_path / "data/z")
    rest = """
        camera = { kind = "replay", path = "data", rate_hz = 30, loop = true }
        box.holds = 5
        tally.file = "tally.jsonl"
        web.bind = 0
        recording.continuous = true
    """
    with running(tmp_path, tmp_path / "model", rest) as line:
        line.wait(lambda: len(line.of("decision")) > 40, 30)
        page = f"http://{line.health['endpoints']['web']}"
        assert json.load(urllib.request.urlopen(f"{page}/api/codes"))["burnt"]["check"]
        assert urllib.request.urlopen(f"{page}/api/frame.jpg").read().startswith(b"\xff\xd8")
    live = line.of("decision")
    assert line.health["product"] == "biscuit"
    assert live[0]["darkest"] < 120
    assert {each["grades"]["label"]["class"] for each in live} == {"pale", "brown", None}
    assert "box_full" in [event["code"] for event in line.events("control")]
    assert "The biscuit is burnt; check the oven" in [each["text"] for each in line.events("alarm")]
    tally = [json.loads(row) for row in (tmp_path / "tally.jsonl").read_text().splitlines()]
    assert tally[:40] == [[each["part"], each["status"]] for each in live[:40]]
    (tmp_path / "line.toml").write_text(
        (tmp_path / "line.toml").read_text().replace(".file", ".fiel")
    )
    assert "tally: unknown key 'fiel'" in inspector("run", tmp_path / "line.toml", status=2).stderr


def test_grading_the_line_the_daemon_and_the_outputs_name_no_product():
    sources = [
        path
        for package in ("grading", "line", "runtime", "outputs")
        for path in (ROOT / "inspector" / package).rglob("*.*")
        if path.suffix in (".py", ".js", ".html")
    ]
    assert len(sources) > 40
    assert [p.name for p in sources if re.search("granular|slab", p.read_text(), re.I)] == []
