from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

from inspector.errors import UsageError
from inspector.grading import copies
from inspector.grading.dataset import Sample, merged_numbers, read_data
from inspector.products.granular import lab_results
from inspector_drivers.stored_frames import Page

HEADER = "file;sieve_um;passing_percent\n"
LAB = {"a": [(1000, 8), (1250, 36.5)], "b": [(500, 14), (2240, 50.5)]}


def lab_of(path):
    return {sample.name: results for sample, results in lab_results.read(path).items()}


@pytest.mark.parametrize(
    "rows",
    [
        "a;1000;8\na;1250;36.5\nb;500;14\nb;2240;50.5\nTotal;;100",
        "a;1\u202f000;8,0 %\n;1'250 µm;36,5\u00a0%\nb;500;14\n;2 240;50,5",
        "a;Pan;0\n;1000;8\n;1250;36.5\n;Total;100\nb;0;0\n;500;14\n;2240;50.5",
    ],
)
def test_lab_tables_as_labs_save_them(tmp_path, rows):
    (tmp_path / "lab.csv").write_text(HEADER + rows)
    assert lab_of(tmp_path / "lab.csv") == LAB


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a;1000;92\na;1250;63", "retained"),
        ("a;1.250;50", "thousands or decimals"),
        ("a;1000;n/a", "no number"),
        ("a;1000;8\na;1250;30\n;500;14", "'file' is empty"),
    ],
)
def test_lab_tables_that_could_be_misread_are_refused(tmp_path, rows, cause):
    (tmp_path / "lab.csv").write_text(HEADER + rows)
    with pytest.raises(UsageError, match=cause):
        lab_of(tmp_path / "lab.csv")


def test_a_workbook_with_a_title_merged_cells_and_percentages(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Sieves")
    sheet.append(["Week 3"])
    sheet.append(["File", "Sieve_um", "Passing_percent"])
    for name, results in LAB.items():
        for sieve, percent in results:
            sheet.append([name, sieve, percent / 100])
            sheet.cell(sheet.max_row, 3).number_format = "0.0%"
        sheet.merge_cells(f"A{sheet.max_row - 1}:A{sheet.max_row}")
    book.save(tmp_path / "lab.xlsx")
    assert lab_of(tmp_path / "lab.xlsx") == LAB


def test_labels_filled_once_for_a_block_and_one_that_was_forgotten(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("file,label,group\n1.png,A,x\n2.png,,\n3.png,B,y\n4.png,,\nTotal,4,")
    found = [(*each.labels, each.group) for each in read_data(table, ["label"])]
    assert found == [("A", "x"), ("A", "x"), ("B", "y"), ("B", "y")]
    table.write_text("file,label\n1.png,A\n2.png,B\n3.png,A\n4.png,")
    with pytest.raises(UsageError, match="line 5: 'label' is empty"):
        read_data(table, ["label"])


def test_the_parts_of_a_data_set_are_no_classes(tmp_path):
    for part in ("train", "Test"):
        (tmp_path / part / "fine").mkdir(parents=True)
        (tmp_path / part / "fine" / "1.png").touch()
    with pytest.raises(UsageError, match="Test and train"):
        read_data(tmp_path, ["label"])


def test_numbers_that_may_be_two_classes():
    assert merged_numbers(["0.30", "0,3", "Fine", "fine"]) == [("0.30", "0,3")]
    with pytest.raises(UsageError, match="the same number"):
        merged_numbers(["1.1", "1.2", "1.10"])


def test_copies_share_a_group_and_are_named():
    first, second, third = np.random.default_rng(0).integers(0, 255, (3, 20, 30, 3), np.uint8)
    images = [first, np.rot90(first), second, second[::-1], third]
    samples = [
        Sample(Page(Path(f"{index}.png")), (label,), None) for index, label in enumerate("AAABB")
    ]
    notes = []
    runner = SimpleNamespace(note=notes.append)
    groups = copies.grouped(samples, list(map(copies.fingerprint, images)), runner)
    assert [groups.index(each) for each in groups] == [0, 0, 2, 2, 4]
    assert "0.png and 1.png" in notes[0]
    assert notes[1] == "One image is in two classes: 2.png and 3.png"


@pytest.mark.parametrize(("label", "cause"), [('="B"', "no values yet"), ("#N/A", "the error")])
def test_a_cell_without_a_value_is_no_label(tmp_path, label, cause):
    book = openpyxl.Workbook()
    for row in (("file", "label"), ("1.png", "A"), ("2.png",), ("3.png", label), ("4.png",)):
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    with pytest.raises(UsageError, match=cause):
        read_data(tmp_path / "labels.xlsx", ["label"])
