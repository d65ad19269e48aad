from contextlib import suppress

import numpy as np
import pytest

from inspector.errors import UsageError
from inspector.grading.dataset import classes_of, read_data
from tests.damage import damaged, memory_cap

CLEAN = "file,label,group\na/1.png,fine,x\na/2.png,grob é,y\n"


def read(folder, text, grades=("label",)):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (s.stored.path.relative_to(folder).as_posix(), *s.labels, s.group)
        for s in read_data(folder / "labels.csv", grades)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Lots of March, week 2\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("file,label,group", ' FILE , "Label",Group '),
        CLEAN.replace("a/", ".\\a\\").replace(",", " , "),
        CLEAN.replace("\n", ",,\n") + "a/1.png,Fine,x",
        CLEAN.replace("é", "e\u0301"),
    ],
)
def test_a_csv_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [("a/1.png", "fine", "x"), ("a/2.png", "grob é", "y")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,lable\na,b", "unknown column 'label'; the nearest is 'lable'"),
        ("a.png,fine", "no header row"),
        ("file,label\na.png,", "line 2: 'label' is empty"),
        ("file,label\na.png,0,30", "line 2: more cells"),
        ("file,label\na.png,x\na.png,y", "lines 2 and 3: two labels"),
        ("file,label,label\na,b,c", "there twice"),
        (CLEAN.encode("cp1252"), "line 3: not UTF-8"),
        ("file,label\n", "no labelled images"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


def test_a_damaged_csv_is_read_or_refused(tmp_path):
    rng, outcomes = np.random.default_rng(0), 0
    with memory_cap():
        for _ in range(400):
            with suppress(UsageError):
                (tmp_path / "labels.csv").write_bytes(damaged(CLEAN.encode(), rng))
                assert all(
                    all(sample.labels) for sample in read_data(tmp_path / "labels.csv", ["label"])
                )
                outcomes += 1
    assert 0 < outcomes < 400


def test_spellings_of_a_class_are_one_and_numbers_are_in_order():
    assert classes_of(["Fine", "fine", "Fine", "b10", "b9"]) == ["b9", "b10", "Fine"]
    assert classes_of(["0.5", "0.30", "0,3", "0.30", "0.45"]) == ["0.30", "0.45", "0.5"]


def test_class_folders_pass_over_strays_and_take_groups_from_the_manifest(tmp_path):
    for name in (
        "a/2.png",
        "a/10.PNG",
        "a/Thumbs.db",
        "a/._2.png",
        "b/lot/1.jpg",
        ".git/x.png",
        "notes/n.txt",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Manifest.csv").write_text("File;Group\nA\\2.png;one\n")
    found = [(s.stored.path.name, *s.labels, s.group) for s in read_data(tmp_path, ["label"])]
    assert found == [("2.png", "a", "one"), ("10.PNG", "a", None), ("1.jpg", "b", None)]
