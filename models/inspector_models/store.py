"""The model folder: a manifest with checksums, arrays, ONNX networks and thumbnails."""

import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

from inspector_models.classifier import Channel, Classifier
from inspector_models.drift import Drift
from inspector_models.encoders import Encoder
from inspector_models.familiarity import Region
from inspector_models.grade import Example, Grade
from inspector_models.ordinal_scale import OrdinalScale
from inspector_models.runtime import Networks
from inspector_models.sensors import Sensor
from inspector_models.tables import Table

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
MAX_BYTES = 1 << 29
_ID_LENGTH = 12
_ASSET = "asset-"
# The names under which each kind of part is stored.
_PARTS = {part.__name__: part for part in (*get_args(Encoder), Table, Drift, Region)}
_PARTS["Ruler"] = OrdinalScale
_KINDS = {part: kind for kind, part in _PARTS.items()}


class ModelError(ValueError):
    """A model cannot be read or written."""


@dataclass(frozen=True)
class Model:
    product: str
    settings: dict[str, Any]
    """How the training images were measured."""
    usual: dict[str, tuple[float, float]]
    """The range of each figure of image quality in the training set."""
    frame_sizes: Sequence[tuple[int, int]]
    """The training images' widths and heights; none where they were of many sizes."""
    grades: Sequence[Grade]
    references: dict[str, list[list[float]]]
    """For each grade, what the product keeps of each class, such as its colour."""
    feature_versions: dict[str, int]
    """Of each feature set. A set that is not listed had its first version."""
    assets: dict[str, bytes] = field(default_factory=dict)
    """Settings that are files, such as a network's weights."""
    id: str = ""
    """The start of the manifest's checksum, once the model has been stored."""
    fingerprints: Sequence[str] = ()
    """Of its training images."""


def refuse_overwrite(folder: Path, overwrite: bool) -> None:
    """Raise unless `folder` is free, or is a model that may be replaced."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or not (folder / "grade-0").is_dir():
        raise ModelError(f"{folder} exists and is not a model; choose another place")
    if not overwrite:
        raise ModelError(f"{folder} holds a model already; add --overwrite to replace it")


def save(
    model: Model, folder: Path, *, overwrite: bool = False, extras: dict[str, bytes] | None = None
) -> str:
    """Write the model beside `folder`, move it into place, and return its id.

    `extras` are further files, which the checksums leave out.
    """
    refuse_overwrite(folder, overwrite)
    files = {f"{_ASSET}{name}": content for name, content in model.assets.items()}
    manifest = {
        "format_version": FORMAT_VERSION,
        "product": model.product,
        "settings": model.settings,
        "usual": model.usual,
        "frame_sizes": model.frame_sizes,
        "colours": model.references,
        "feature_versions": model.feature_versions,
        "assets": list(model.assets),
        "fingerprints": model.fingerprints,
        "grades": [_pack_grade(grade, f"grade-{i}", files) for i, grade in enumerate(model.grades)],
        "checksums": {name: _sha256(content) for name, content in files.items()},
    }
    manifest["checksum"] = checksum = _checksum(manifest)
    files[MANIFEST] = json.dumps(manifest, indent=1, allow_nan=False).encode()
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        for name, content in (files | (extras or {})).items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            with (new / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for kept in folder.iterdir() if folder.exists() else ():  # What a person put there stays.
            if not kept.name.startswith(("grade-", _ASSET)) and not (new / kept.name).exists():
                (shutil.copytree if kept.is_dir() else shutil.copy2)(kept, new / kept.name)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
    return checksum[:_ID_LENGTH]


def load(folder: Path) -> Model:
    if not (folder / MANIFEST).is_file():
        missing = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
        raise ModelError(f"{folder} is not a model: {missing}")
    try:
        return _load(folder)
    except ModelError:
        raise
    except Exception as error:  # JSON, NumPy, zip and ONNX Runtime each have their own kinds.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ModelError(f"the model in {folder} is damaged: {cause}") from error


def _load(folder: Path) -> Model:
    try:
        manifest = json.loads(_read(folder / MANIFEST))
    except ValueError as error:
        raise ValueError(f"{MANIFEST} is not JSON ({error})") from error
    if (version := manifest["format_version"]) > FORMAT_VERSION:
        raise ModelError(
            f"the model in {folder} has format version {version}, and this program reads up to "
            f"{FORMAT_VERSION}; upgrade inline-inspector"
        )
    checksum = manifest.pop("checksum")
    if checksum != _checksum(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")

    def read(name: str) -> bytes:
        content = _read(folder / name)
        if _sha256(content) != manifest["checksums"][name]:
            raise ValueError(f"{name} does not match its checksum")
        return content

    return Model(
        manifest["product"],
        manifest["settings"],
        {name: (low, high) for name, (low, high) in manifest["usual"].items()},
        [(width, height) for width, height in manifest["frame_sizes"]],
        [_unpack_grade(entry, f"grade-{i}", read) for i, entry in enumerate(manifest["grades"])],
        manifest["colours"],
        manifest.get("feature_versions", {}),
        {name: read(f"{_ASSET}{name}") for name in manifest.get("assets", ())},
        checksum[:_ID_LENGTH],
        manifest.get("fingerprints", ()),
    )


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is past the limit of {MAX_BYTES:,} bytes")
    return path.read_bytes()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(manifest: dict[str, Any]) -> str:
    return _sha256(json.dumps(manifest, sort_keys=True).encode())


def _pack_part(part: Any, key: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Move a dataclass's arrays to `arrays`, and return the rest of it."""
    values = {each.name: getattr(part, each.name) for each in fields(part)}
    arrays |= {f"{key}.{name}": v for name, v in values.items() if isinstance(v, np.ndarray)}
    return {"kind": _KINDS[type(part)]} | {
        name: value for name, value in values.items() if not isinstance(value, np.ndarray)
    }


def _unpack_part(entry: dict[str, Any], key: str, arrays: dict[str, Any]) -> Any:
    kind = _PARTS[entry["kind"]]
    names = [each.name for each in fields(kind)]
    return kind(*(entry[name] if name in entry else arrays[f"{key}.{name}"] for name in names))


def _pack_arrays(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def _unpack_arrays(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError(f"its arrays are past the limit of {MAX_BYTES:,} bytes")
        return {name: np.ascontiguousarray(archive[name]) for name in archive}


def _pack_classifier(classifier: Classifier, at: str, files: dict[str, bytes]) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    tables = [
        {
            "sensor": channel.sensor._asdict(),
            "encoder": _pack_part(channel.encoder, str(index), arrays),
            "table": _pack_part(channel.table, str(index), arrays),
            "drift": channel.drift and _pack_part(channel.drift, str(index), arrays),
        }
        for index, channel in enumerate(classifier.channels)
    ]
    files[f"{at}/tables.npz"] = _pack_arrays(arrays)
    files |= {f"{at}/class-{i}.onnx": file for i, file in enumerate(classifier.networks.files)}
    return {"temperature": classifier.temperature, "tables": tables}


def _unpack_sensor(entry: dict[str, Any]) -> Sensor:
    return Sensor(entry["name"], tuple(entry["features"]), entry["kind"], tuple(entry["loading"]))


def _unpack_classifier(
    entry: dict[str, Any], at: str, classes: int, read: Callable[[str], bytes]
) -> Classifier:
    arrays = _unpack_arrays(read(f"{at}/tables.npz"))
    channels = [
        Channel(
            _unpack_sensor(table["sensor"]),
            _unpack_part(table["encoder"], str(index), arrays),
            _unpack_part(table["table"], str(index), arrays),
            table.get("drift") and _unpack_part(table["drift"], str(index), arrays),
        )
        for index, table in enumerate(entry["tables"])
    ]
    networks = Networks([read(f"{at}/class-{label}.onnx") for label in range(classes)])
    classifier = Classifier(channels, networks, entry["temperature"])
    classifier.fuse(np.full((len(channels), classes), 1 / classes))  # Raises if the inputs differ.
    return classifier


def _pack_grade(grade: Grade, at: str, files: dict[str, bytes]) -> dict[str, Any]:
    arrays = {"example_votes": grade.example_votes}
    regions = [_pack_part(region, str(i), arrays) for i, region in enumerate(grade.regions)]
    scale = grade.scale and _pack_part(grade.scale, "ruler", arrays)
    files[f"{at}/familiarity.npz"] = _pack_arrays(arrays)
    files |= {f"{at}/examples/{i}.jpg": each.thumbnail for i, each in enumerate(grade.examples)}
    return {
        "name": grade.name,
        "classes": grade.classes,
        "method": grade.method,
        "least_confidence": grade.least_confidence,
        "validation": grade.validation,
        "classifier": _pack_classifier(grade.classifier, at, files),
        "specialists": {
            str(parent): _pack_classifier(classifier, f"{at}/within-{parent}", files)
            for parent, classifier in grade.specialists.items()
        },
        "regions": regions,
        "ruler": scale,
        "examples": [{"name": each.name, "label": each.label} for each in grade.examples],
    }


def _unpack_grade(entry: dict[str, Any], at: str, read: Callable[[str], bytes]) -> Grade:
    arrays, classes = _unpack_arrays(read(f"{at}/familiarity.npz")), len(entry["classes"])
    return Grade(
        name=entry["name"],
        classes=entry["classes"],
        method=entry["method"],
        classifier=_unpack_classifier(entry["classifier"], at, classes, read),
        regions=[_unpack_part(region, str(i), arrays) for i, region in enumerate(entry["regions"])],
        least_confidence=entry["least_confidence"],
        examples=[
            Example(each["name"], each["label"], read(f"{at}/examples/{index}.jpg"))
            for index, each in enumerate(entry["examples"])
        ],
        example_votes=arrays["example_votes"],
        validation=entry["validation"],
        scale=entry["ruler"] and _unpack_part(entry["ruler"], "ruler", arrays),
        specialists={
            int(parent): _unpack_classifier(each, f"{at}/within-{int(parent)}", classes, read)
            for parent, each in entry["specialists"].items()
        },
    )
