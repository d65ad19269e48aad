"""Floors on public images. They are not part of the project, so these skip without them."""

import pytest

from tests.support import REAL_DATA, records

pytestmark = pytest.mark.skipif(
    not REAL_DATA.is_dir(), reason="set INSPECTOR_DATA to the real images"
)


def accuracy(*arguments):
    return records(*arguments)[0]["grades"]["label"]["accuracy"]


def test_rice(tmp_path):
    records("train", "granular", REAL_DATA / "rice_blends/train", "--out", tmp_path / "rice")
    assert accuracy("evaluate", tmp_path / "rice", REAL_DATA / "rice_blends/test") >= 0.78
    assert {
        each["status"] for each in records("classify", tmp_path / "rice", REAL_DATA / "coffee")
    } == {"unfamiliar"}


def test_coffee(tmp_path):
    assert accuracy("train", "granular", REAL_DATA / "coffee", "--out", tmp_path / "m") >= 0.85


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
