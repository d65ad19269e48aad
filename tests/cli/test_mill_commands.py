import csv
import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from distributed import LocalCluster

from inspector_models import store
from tests.products.granular import scenes
from tests.shapes import disc_grid, lit
from tests.support import command, inspector, records


def grades(decisions):
    return [(each["source"], each["grades"]) for each in decisions if "source" in each]


def test_help_loads_nothing_heavy():
    script = (
        "import sys, inspector.cli.app; print(*{'numpy', 'pydantic', 'zmq'} & set(sys.modules))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, check=True
        ).stdout.strip()
        == b""
    )


def test_bad_files_are_named_and_the_rest_are_processed(mill_model, mill, mill_data, tmp_path):
    good = shutil.copy(mill_data / "0.50/frame-0000.png", tmp_path / "frame10 [red].png")
    shutil.copy(good, tmp_path / "frame9.png")
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:5000])
    cv2.imwrite(str(tmp_path / "huge.png"), np.zeros((12_000, 12_000), np.uint8))
    for stray in ("Thumbs.db", ".hidden.png", "manifest.csv"):
        (tmp_path / stray).write_text("stray")
    for arguments in (("classify", mill_model), ("measure", "granular")):
        done = inspector(*arguments, tmp_path, tmp_path / "absent.png", status=1)
        assert [line.split(":")[0].rpartition("/")[2] for line in done.stderr.splitlines()] == [
            "cut.png",
            "huge.png",
            "absent.png",
        ]
        assert "past the limit" in done.stderr
        assert done.stdout.index("frame9.png") < done.stdout.index("frame10 [red].png")
    (decision,) = records(
        "classify", mill_model, good, "--explain", "--report", tmp_path / "why.html"
    )
    assert decision["grades"] == mill.inspect(cv2.imread(str(good), 0))["grades"]
    why = decision["explanation"]["label"]
    assert (len(why["votes"]), why["nearest"][0]["name"]) == (30, "0.50/frame-0000.png")
    assert (tmp_path / "why.html").read_text().count("data:image/jpeg") == 4


def test_measure_gives_features_sizes_a_plot_and_a_table(tmp_path):
    mask, count = disc_grid()
    cv2.imwrite(str(tmp_path / "=discs.png"), 255 - lit(mask))
    options = ("--um-per-px", 10, "--sieves", "100,200", "--plot", "sizes.png", "--csv", "rows.csv")
    (found,) = records("measure", "granular", "=discs.png", *options, cwd=tmp_path)
    assert found["particles"] == len(found["features"]["area_px"]) == count
    assert (found["size"]["unit"], found["size"]["d50"]) == ("um", pytest.approx(180, rel=0.01))
    assert [sieve["share"] for sieve in found["size"]["passing"]] == pytest.approx([0, 1])
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["source"], rows[0]["x_px"]) == (count, "'=discs.png", "30")
    assert cv2.imread(str(tmp_path / "sizes.png")).std() > 5
    (found,) = records(
        "measure", "granular", tmp_path / "=discs.png", "--particles", "bright", "--threshold", 128
    )
    assert (found["particles"], found["size"]) == (0, None)


def test_an_ascii_terminal_gets_its_sizes(mill_data):
    frame, ascii_only = (
        mill_data / "0.30/frame-0000.png",
        os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (
        "D50" in inspector("measure", "granular", frame, "--um-per-px", 30, env=ascii_only).stdout
    )


@pytest.mark.long
def test_the_same_seed_gives_the_same_model_on_any_number_of_cores(mill_data, mill, tmp_path):
    def one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    arguments = ("train", "granular", mill_data, "--um-per-px", 30, "--out", tmp_path / "m")
    assert records(*arguments, preexec_fn=one_core)[0]["model"] == mill.model.id
    assert "--overwrite" in inspector(*arguments, status=2).stderr
    report = (tmp_path / "m/report.html").read_text()
    assert all(
        text in report for text in ("Confusion", "grain_kinds", "taken for", "names no groups")
    )
    assert "http" not in report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("classify absent x.png", "no such folder"),
        ("train granular absent --out m", "no such file"),
        ("measure granular x.png --threshold 900", "from 0 to 255"),
        ("measure granular x.png --features textur", "the nearest is 'texture'"),
        ("measure slab x.png --threshold 9", "granular product only"),
        ("simulate granular --out m --gaps 0.3,wide", "--gaps"),
        ("run absent.toml", "No such file"),
    ],
)
def test_a_mistake_ends_with_status_2_and_its_cause(tmp_path, arguments, cause):
    assert cause in inspector(*arguments.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.long
def test_a_users_feature_adds_one_table_and_leaves_the_others(mill_model, mill_data, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import inspector\n@inspector.feature('granular', per_particle=True)\n"
        "def box_height(frame): return frame.boxes[:, 3] - frame.boxes[:, 1]\n"
    )
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[inspector.features]\nbox_height = mine\n"
    )
    installed, new = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}, tmp_path / "new"
    fewer = shutil.copytree(mill_data, tmp_path / "data", ignore=shutil.ignore_patterns("*1.png"))
    (found,) = records(
        "train",
        "granular",
        fewer,
        "--extend",
        mill_model,
        "--features",
        "box_height",
        "--out",
        new,
        **installed,
    )
    assert found["grades"]["label"]["table_accuracies"]["box_height"] > 0.7
    before, after = (np.load(folder / "grade-0/tables.npz") for folder in (mill_model, new))
    assert all(np.array_equal(before[name], after[name]) for name in before)
    assert len(store.load(new).grades[0].classifier.channels) == 31
    image = mill_data / "0.30/frame-0000.png"
    assert records("classify", new, image, **installed)[0]["grades"]["label"]["probabilities"]
    assert "install that package" in inspector("classify", new, image, status=2).stderr


def test_replay_gives_windows_and_a_change_shows_in_the_next(mill_model, mill_data):
    found = records("replay", mill_data, "--model", mill_model, "--window", 10)
    summaries = [each for each in found if each["topic"] == "summary"]
    assert [each["grades"]["label"]["class"] for each in summaries] == ["0.30"] * 3 + [
        "0.40"
    ] * 3 + ["0.50"] * 3
    assert summaries[0].items() >= {"frames": 10, "gap": None, "simulated": True}.items()
    assert (
        summaries[0]["size"]["intervals"]["d50"][1] < summaries[-1]["size"]["intervals"]["d50"][0]
    )
    assert grades(found) == grades(records("classify", mill_model, mill_data))


@pytest.mark.long
def test_commissioning_from_the_virtual_camera(producer, tmp_path):
    line = tmp_path / "line.toml"
    for gap in ("0.30", "0.50"):
        line.write_text(
            'model = "model"\nstream.bind = 0\n[camera]\nkind = "genicam"\nproducer = '
            f'"{producer}"\ntrigger = "timer"\n'
            'rate_hz = 50\nexposure_us = 100\npixel_format = "Mono12"\nstrobe.length_us = 20\n'
            f"nodes.SimulatedGap = {gap}"
        )
        assert (
            records("record", line, "--out", tmp_path / "data", "--label", gap, "--frames", 15)[0][
                "frames"
            ]
            == 15
        )
    (snapshot,) = records("cameras", "--line", line, "--snapshot", tmp_path / "snapshot.png")
    assert (
        snapshot["highlight_level"] > 0.6,
        snapshot["focus"] > 0.3,
        snapshot["clipped_white"] < 0.001,
    ) == (True,) * 3
    (trained,) = records("train", "granular", tmp_path / "data", "--out", tmp_path / "model")
    assert trained["grades"]["label"]["single_group_classes"] == ["0.30", "0.50"]
    assert "Every class comes from a single group" in (tmp_path / "model/report.html").read_text()
    assert store.load(tmp_path / "model").settings["white_level"] == 4095
    inspector("run", line, "--seconds", 1)
    decisions = records("export", line, "--topic", "decision", "--status", "ok")
    assert len(decisions) > 10
    assert np.mean([each["grades"]["label"]["class"] == "0.50" for each in decisions]) > 0.9


def test_the_scale_from_discs_and_the_correction_from_the_lab(mill_data, tmp_path):
    cv2.imwrite(str(tmp_path / "target.png"), 255 - lit(disc_grid(radius=15)[0]))
    (scaled,) = records("calibrate", "--discs", "target.png", "--disc-um", 900, cwd=tmp_path)
    assert scaled["um_per_px"] == pytest.approx(30, rel=0.005)
    rows = [
        f"{mill_data / '0.40'};{sieve};{percent}"
        for sieve, percent in ((300, "9,5"), (450, "47"), (600, "81 %"))
    ]
    (tmp_path / "lab.csv").write_text("\n".join(["File;Sieve_um;Passing_percent", *rows]))
    assert (
        records("calibrate", "--lab", "lab.csv", cwd=tmp_path)[0]["um_per_px"]
        == scaled["um_per_px"]
    )
    table = inspector(
        "measure",
        "granular",
        mill_data / "0.40",
        "--calibration",
        "calibration.json",
        "--sieves",
        450,
        cwd=tmp_path,
    )
    assert float(table.stdout.split("Through 450 µm")[1].split("%")[0]) == pytest.approx(47, abs=3)


@pytest.mark.long
def test_a_dask_cluster_gives_the_same_results_also_when_a_worker_is_killed(
    mill_model, mill, mill_data, tmp_path
):
    paths = [mill_data] * 6
    expected = grades(records("classify", mill_model, *paths))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
    ) as cluster:
        on_it = ("--scheduler", cluster.scheduler_address)
        with subprocess.Popen(
            command("classify", mill_model, *paths, *on_it, "--json"), stdout=subprocess.PIPE
        ) as job:
            lines = [job.stdout.readline()]
            os.kill(cluster.workers[0].pid, 9)
            assert job.poll() is None
            lines += job.stdout
        assert (job.returncode, grades(map(json.loads, lines))) == (0, expected)
        assert grades(records("replay", mill_data, "--model", mill_model, *on_it)) == expected[:90]
        (trained,) = records(
            "train", "granular", mill_data, "--um-per-px", 30, "--out", tmp_path / "m", *on_it
        )
    assert trained["model"] == mill.model.id


def test_a_users_spreadsheet_gives_the_same_d50_and_the_overlay_shows_the_region(tmp_path):
    rng = np.random.default_rng(0)
    scene = scenes.layer(rng, "oval", 20, 0.4, spread=0.25, size=(300, 380))
    cv2.imwrite(str(tmp_path / "grains.png"), scene.photograph(rng))
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((300, 380), np.uint8))
    options = ("--um-per-px", 10, "--region", "0,0,300,300", "--csv", "rows.csv", "--overlay", "o")
    for _ in range(2):  # The overlays are no frames of the folder.
        blank, found = records("measure", "granular", ".", *options, cwd=tmp_path)
    assert (blank["size"], blank["size_reason"]["code"]) == (None, "empty")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    diameters, weights = np.array([(row["diameter_um"], row["weight"]) for row in rows], float).T
    d50 = np.quantile(diameters, 0.5, weights=weights * diameters**3, method="inverted_cdf")
    assert (len(rows), d50) == (found["size"]["grains"], pytest.approx(found["size"]["d50"], 0.005))
    overlay = cv2.imread(str(tmp_path / "o/grains.overlay.png"))
    is_drawn = np.ptp(overlay, axis=2) > 50
    assert is_drawn[:, :300].mean() > 0.03
    assert not is_drawn[:, 302:].any()
    refused = inspector("measure", "granular", tmp_path, "--region", "1,2,3", status=2)
    assert "LEFT,TOP,WIDTH,HEIGHT" in refused.stderr


def test_classify_draws_each_frame_under_a_name_of_its_own(mill_model, mill_data, tmp_path):
    same_names = [mill_data / gap / "frame-0000.png" for gap in ("0.30", "0.50")]
    records("classify", mill_model, *same_names, "--overlay", tmp_path)
    first, second = (cv2.imread(str(path)) for path in tmp_path.glob("*.png"))
    assert np.ptp(first, axis=2).any()
    assert (first != second).any()
