"""Floors on public images. They are not part of the project, so these skip without them."""

import cv2
import pytest

import inspector
from tests.support import REAL_DATA, records

pytestmark = pytest.mark.skipif(
    not REAL_DATA.is_dir(), reason="set INSPECTOR_DATA to the real images"
)


def accuracy(*arguments):
    return records(*arguments)[0]["grades"]["label"]["accuracy"]


@pytest.mark.long
def test_rice(tmp_path):
    records("train", "granular", REAL_DATA / "rice_blends/train", "--out", tmp_path / "rice")
    assert accuracy("evaluate", tmp_path / "rice", REAL_DATA / "rice_blends/test") >= 0.78
    assert {
        each["status"] for each in records("classify", tmp_path / "rice", REAL_DATA / "coffee")
    } == {"unfamiliar"}


@pytest.mark.long
def test_coffee(tmp_path):
    assert accuracy("train", "granular", REAL_DATA / "coffee", "--out", tmp_path / "m") >= 0.85
    model = inspector.load(tmp_path / "m")
    wrong = 0
    for path in (REAL_DATA / "coffee").glob("*/*.png"):
        blurred = cv2.GaussianBlur(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (0, 0), 0.7)
        wrong += model.inspect(blurred)["grades"]["label"]["class"] not in (None, path.parent.name)
    assert wrong <= 2


@pytest.mark.parametrize(
    ("name", "region", "count"),
    [
        ("lentils_19_with_ruler", (0, 850, 1056, 1000), 19),
        ("lentils_23_with_ruler", (0, 900, 1056, 1000), 23),
        ("lentils_23_close", None, 23),
        ("gravel_bed_1", None, None),
        ("gravel_bed_2", None, None),
    ],
)
def test_photographs(name, region, count):
    rgb = cv2.imread(str(REAL_DATA / f"photos/{name}.jpg"), cv2.IMREAD_COLOR_RGB)
    size = inspector.Granular(region=region).measure(rgb).size
    assert (size and size.grains) == pytest.approx(count, abs=1)


@pytest.mark.long
def test_marble(tmp_path):
    assert (
        accuracy("train", "slab", REAL_DATA / "marble/manifest.csv", "--out", tmp_path / "m")
        >= 0.66
    )


@pytest.mark.parametrize(("diameter", "tolerance"), [(5, 0.03), (10, 0.01), (90, 0.01)])
def test_iso_discs(diameter, tolerance):
    pages = records(
        "measure", "granular", REAL_DATA / f"iso_discs/Monodisperse_n100_{diameter}px.tif"
    )
    assert [page["size"]["d50"] for page in pages] == pytest.approx([diameter] * 5, rel=tolerance)
