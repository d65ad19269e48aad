import csv
import shutil
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

import inspector as library
from inspector.calibration import Calibration, read_calibration
from inspector.grading.grader import Grader
from inspector_drivers import images
from inspector_simulators import sensor, stone
from tests.shapes import as_bytes
from tests.support import inspector, records


def test_evaluate_gives_each_grade(slab_model, slab_data, tmp_path):
    (found,) = records("evaluate", slab_model, slab_data, "--report", tmp_path / "report.html")
    assert list(found["grades"]) == ["colour", "veins"]
    assert found["grades"]["veins"]["classes"] == ["light", "none", "strong"]
    assert np.sum(found["grades"]["colour"]["confusion"], axis=1).tolist() == [18] * 6


def test_a_grey_image_is_refused_with_the_reason(slab_model, slab_data, tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), cv2.imread(str(slab_data / "rose/slab-0000.png"), 0))
    assert (
        "trained on colour"
        in inspector("classify", slab_model, tmp_path / "grey.png", status=1).stderr
    )
    (found,) = records(
        "measure", "slab", tmp_path / "grey.png", "--plot", tmp_path / "signature.png"
    )
    assert (
        sum(len(values) for name, values in found["features"].items() if name.startswith("octiles"))
        == 594
    )
    assert cv2.imread(str(tmp_path / "signature.png")).std() > 5


def test_proposed_grades_train_a_model_by_the_papers_lvq(slab_data, tmp_path):
    folders = [slab_data / name for name in ("white", "rose", "blue")]
    (found,) = records("cluster", "slab", *folders, "--classes", 3, "--out", tmp_path / "proposed")
    assert list(found["distances"]) == ["HF_B", "HF_A", "HF_C", "MF_A", "MF_B", "MF_C"]
    assert found["distances"]["HF_B"]["combined"] < 0.5 < found["distances"]["HF_C"]["combined"]
    assert cv2.imread(found["contact_sheet"]).shape[1] == 1600
    rows = csv.DictReader((tmp_path / "proposed/labels.csv").read_text("utf-8-sig").splitlines())
    assert (
        sum(
            count
            for _, count in Counter(
                (row["file"].split("/")[-2], row["label"]) for row in rows
            ).most_common(3)
        )
        > 45
    )
    assert (
        "may hold corrections"
        in inspector(
            "cluster", "slab", *folders, "--classes", 3, "--out", tmp_path / "proposed", status=2
        ).stderr
    )
    (trained,) = records(
        "train",
        "slab",
        found["labels"],
        "--method",
        "lvq",
        "--features",
        "HF_B",
        "--out",
        tmp_path / "lvq",
    )
    assert trained["grades"]["label"]["accuracy"] > 0.85
    assert len(records("classify", tmp_path / "lvq", folders[0])) == 18


def test_calibration_evens_out_the_lamp_and_a_model_refuses_another(
    slab_model, mill_model, tmp_path
):
    rng, tint = np.random.default_rng(0), np.float32([1, 0.9, 0.75])

    def photograph(scene):
        return sensor.expose(scene.astype(np.float32) * tint, rng, 1, 0.4, 0, 1)

    (tmp_path / "white.png").write_bytes(
        images.encode(photograph(np.full((480, 640, 3), 231)), ".png")
    )
    inspector("calibrate", "--white", "white.png", cwd=tmp_path)
    calibration = read_calibration(tmp_path / "calibration.json")
    image = stone.render(stone.StoneLine(vignetting=0), "cream", "none", rng)[0]
    true, raw = (
        library.Slab(["colour"]).measure(each).features for each in (image, photograph(image))
    )
    evened = (
        library.Slab(["colour"], **calibration.settings(["flat_field"]))
        .measure(photograph(image))
        .features
    )
    assert (
        np.abs(evened["lab"] - true["lab"]).max()
        < 0.5
        < 10
        < np.abs(raw["lab"] - true["lab"]).max()
    )
    with pytest.raises(ValueError, match="trained without a flat field"):
        library.load(slab_model, calibration)
    with pytest.raises(ValueError, match="trained at 30 µm"):
        library.load(mill_model, Calibration(um_per_px=33))
    cv2.imwrite(str(tmp_path / "white.png"), np.full((48, 64, 3), 255, np.uint8))
    assert (
        "saturated" in inspector("calibrate", "--white", "white.png", cwd=tmp_path, status=2).stderr
    )


def test_a_model_by_lvq_cannot_be_extended(slab_data, tmp_path):
    train = ("train", "slab", slab_data, "--features")
    inspector(*train, "HF_B", "--method", "lvq", "--out", tmp_path / "lvq")
    refusal = inspector(
        *train, "colour", "--extend", tmp_path / "lvq", "--out", tmp_path / "m", status=2
    )
    assert "trained by LVQ" in refusal.stderr


def test_a_model_is_never_refused_for_the_version_of_a_built_in_feature(slabs):
    assert slabs.model.feature_versions["veins"] == 1
    assert Grader(replace(slabs.model, feature_versions={"veins": 0})).model.id == slabs.model.id


def test_one_class_of_sound_slabs_and_what_it_catches(slab_data, tmp_path):
    shutil.copytree(slab_data / "cream", tmp_path / "data/sound")
    (tmp_path / "data/cracked").mkdir()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        image = stone.render(stone.StoneLine(reference=True), "cream", "light", rng, "crack")[0]
        (tmp_path / f"data/cracked/{seed}.png").write_bytes(images.encode(image, ".png"))
    (trained,) = records(
        "train", "slab", "data", "--defective", "data/cracked", "--out", "m", cwd=tmp_path
    )
    assert trained["grades"]["label"]["classes"] == ["sound"]
    assert (trained["defects"]["slabs"], trained["defects"]["not_ok"]) == (4, 1)
    assert "followed on the reference" in " ".join(trained["defects"]["learnt"])
    assert "Defective slabs caught" in (tmp_path / "m/report.html").read_text()
    (found,) = records("classify", "m", "data/cracked/0.png", "--overlay", "drawn", cwd=tmp_path)
    left, top, width, _ = found["defects"]["found"][0]["box"]
    blue, _, red = cv2.imread(str(tmp_path / "drawn/0.overlay.png"))[top - 4, left + width // 2]
    assert red > 200 > 100 > blue


def test_proposed_colours_keep_light_and_dark_apart_whatever_the_hue(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(24):
        colour = (80, 140, 200)[index % 3] + rng.normal(0, 3, 3)
        image = as_bytes(colour + rng.normal(0, 4, (64, 64, 3)))
        (tmp_path / f"{index % 3}-{index}.png").write_bytes(images.encode(image, ".png"))
    records("cluster", "slab", tmp_path, "--classes", 3, "--out", tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/labels.csv").read_text("utf-8-sig").splitlines())
    assert len({(row["file"].split("-")[0], row["label"]) for row in rows}) == 3
