"""Labelled frames: class folders, labelled recordings, or a table."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspector.errors import UsageError
from inspector.grading.tables import clean, fill_blocks, read_rows
from inspector_drivers import recording
from inspector_drivers.images import find_files, is_hidden, natural_key
from inspector_drivers.pictures import UnreadableError
from inspector_drivers.stored_frames import StoredFrame, find_sources, list_frames, printable
from inspector_models.grade import class_values

DEFAULT_GRADE = "label"
MAX_CLASSES = 100
_MANIFESTS = ("manifest.csv", "manifest.xlsx")
_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)[ _-]?(set|data|images)?", re.I)


@dataclass(frozen=True)
class Sample:
    stored: StoredFrame
    labels: tuple[str, ...]
    """One for each grade."""
    group: str | None
    """None where the data names no group; the file then stands alone."""


def class_key(label: str) -> Hashable:
    """Return what spellings of one class share: `Fine` and `fine`, or `0.30` and `0,3`."""
    number = class_values([label]) if "_" not in label and "e" not in label.lower() else None
    return number[0] if number else " ".join(label.casefold().split())


def merged_numbers(labels: Sequence[str]) -> list[tuple[str, str]]:
    """Return the numbers that are one class although spelt apart; refuse those that may be two."""
    spellings: dict[Hashable, str] = {}
    pairs = []
    for label in dict.fromkeys(labels):
        key = class_key(label)
        first = spellings.setdefault(key, label)
        if isinstance(key, float) and first != label:
            pairs.append((first, label))
            if key > 1 and not key.is_integer() and len(first) != len(label):
                raise UsageError(
                    f"the classes '{first}' and '{label}' are the same number; spell them alike, "
                    "or put a letter before them if they are two"
                )
    return pairs


def classes_of(labels: Sequence[str]) -> list[str]:
    """Return each class in its commonest spelling, in the order of their numbers or names."""
    spellings: dict[Hashable, str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(class_key(label), label)
    classes = sorted(spellings.values(), key=natural_key)
    values = class_values(classes)
    return [name for _, name in sorted(zip(values, classes, strict=True))] if values else classes


def read_data(data: Path, grades: Sequence[str], may_be_one_class: bool = False) -> list[Sample]:
    """With `may_be_one_class`, a folder of unlabelled images is one class, of its own name."""
    if not data.exists():
        raise UsageError(f"{data}: there is no such file or folder")
    if data.is_dir():
        samples = list(_from_folder(data, grades))
        if may_be_one_class and len(grades) == 1 and not samples:
            label = clean(printable(Path(data.resolve().name)))
            samples = [
                each for file in find_sources(data) for each in _samples(file, (label,), None)
            ]
    elif _is_recording(data):
        samples = list(_from_recording(data, grades))
    else:
        samples = list(_from_csv(data, grades))
    if not samples:
        raise UsageError(
            f"{data} has no labelled images; give a folder for each class, labelled "
            "recordings, or a table"
        )
    return samples


def listed_path(table: Path, cell: str) -> Path:
    return Path(os.path.normpath(table.parent / cell.replace("\\", "/")))


def _is_recording(path: Path) -> bool:
    return path.suffix.lower() == recording.SUFFIX


def _samples(path: Path, labels: tuple[str, ...], group: str | None) -> Iterator[Sample]:
    if not group and _is_recording(path):
        group = printable(path)
    return (Sample(stored, labels, group) for stored in list_frames([path]))


def _own_labels(path: Path, grades: Sequence[str]) -> tuple[str, ...] | None:
    """Return the labels that a recording was made under, if it has any."""
    if not _is_recording(path):
        return None
    try:
        labels = recording.read_about(path).get("labels")
    except UnreadableError as error:
        raise UsageError(f"{printable(path)}: {error}") from error
    if not labels:
        return None
    for grade in grades:
        if grade.casefold() not in labels:
            raise UsageError(
                f"{printable(path)} has labels for {', '.join(labels)}, and none for "
                f"'{grade}'; use --grade"
            )
    return tuple(clean(labels[grade.casefold()]) for grade in grades)


def _from_recording(path: Path, grades: Sequence[str]) -> Iterator[Sample]:
    if not (labels := _own_labels(path, grades)):
        raise UsageError(
            f"{printable(path)} has no label; record with --label, or put it in a class's folder"
        )
    return _samples(path, labels, None)


def _from_csv(table: Path, grades: Sequence[str]) -> Iterator[Sample]:
    seen: dict[Path, tuple[int, list[Hashable]]] = {}
    rows = read_rows(table, ["file", *grades])
    for column in (*grades, "group"):
        fill_blocks(rows, column.casefold())
    for line, row in rows:
        for column in ("file", *grades):
            if not row[column.casefold()]:
                raise UsageError(f"{table}, line {line}: '{column}' is empty")
        path = listed_path(table, row["file"])
        labels = tuple(row[grade.casefold()] for grade in grades)
        keys = [class_key(label) for label in labels]
        first_line, first_keys = seen.setdefault(path, (line, keys))
        if keys != first_keys:
            raise UsageError(
                f"{table}, lines {first_line} and {line}: two labels for {row['file']}"
            )
        if first_line == line:
            group = row.get("group", "").casefold() or None
            yield from _samples(path, labels, group)


def _from_folder(folder: Path, grades: Sequence[str]) -> Iterator[Sample]:
    entries = sorted(
        (p for p in folder.iterdir() if not is_hidden(p.name)), key=lambda p: natural_key(p.name)
    )
    manifest = next((path for path in entries if path.name.lower() in _MANIFESTS), None)
    classes = {path: files for path in entries if path.is_dir() and (files := find_sources(path))}
    if manifest and (len(grades) > 1 or not classes or _has_column(manifest, grades)):
        yield from _from_csv(manifest, grades)
        return
    splits = [path.name for path in classes if _SPLIT.fullmatch(path.name)]
    if len(splits) > 1 or 0 < len(splits) == len(classes):
        raise UsageError(
            f"{folder} holds {' and '.join(splits)}, which are parts of a data set and no classes; "
            "give one of them"
        )
    for path in entries:
        if path.is_dir() and path not in classes and next(find_files(path, {""}), None):
            raise UsageError(f"{path}: its files have no suffix, such as .png, so none is read")
    for path in filter(_is_recording, entries):
        yield from _from_recording(path, grades)
    groups = _manifest_groups(manifest) if manifest else {}
    for path, files in classes.items():
        for file in files:
            labels = _own_labels(file, grades) or (clean(printable(Path(path.name))),)
            if len(labels) < len(grades):
                raise UsageError(
                    f"class folders give one grade; for {len(grades)}, list the images in a CSV"
                )
            yield from _samples(file, labels, groups.get(os.path.normpath(file).casefold()))


def _has_column(manifest: Path, grades: Sequence[str]) -> bool:
    """Say whether a grade other than the folders' own is asked of the manifest."""
    if grades[0] == DEFAULT_GRADE:
        return False
    return any(grades[0].casefold() in row for _, row in read_rows(manifest, ["file"]))


def _manifest_groups(manifest: Path) -> dict[str, str]:
    rows = read_rows(manifest, ["file"])
    fill_blocks(rows, "group")
    return {
        str(listed_path(manifest, row["file"])).casefold(): row["group"].casefold()
        for _, row in rows
        if row.get("group")
    }
