"""Tell copies of one image, which would be both learnt from and scored on."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from inspector.grading.dataset import Sample, class_key
from inspector.grading.runner import Runner
from inspector_drivers.stored_frames import printable
from inspector_models.arrays import Array

_MOST_NAMED = 10


def fingerprint(pixels: Array) -> str:
    """Return what the same pixels share in any file, turned or mirrored."""
    plane = np.atleast_3d(pixels)
    plane = np.ascontiguousarray(
        plane[..., plane.shape[2] // 3], None if plane.dtype.char in "BH" else float
    )
    sums = [
        np.sort(cv2.reduce(plane, axis, cv2.REDUCE_SUM, dtype=cv2.CV_64F), None) for axis in (0, 1)
    ]
    return hashlib.blake2b(b"".join(sorted(map(bytes, sums))), digest_size=8).hexdigest()


def grouped(samples: Sequence[Sample], fingerprints: Sequence[str], runner: Runner) -> list[str]:
    """Return each sample's group, with those that share an image joined; name the copies."""
    names = [sample.group or f"\0{sample.stored.path}" for sample in samples]
    alike = defaultdict(list)
    for index, each in enumerate(fingerprints):
        alike[each].append(index)
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        while name in joined:
            name = joined[name]
        return name

    copies: list[str] = []
    conflicts: list[str] = []
    for first, *others in alike.values():
        for other in others:
            if (name := root(names[other])) != root(names[first]):
                joined[name] = root(names[first])
            labels = {tuple(map(class_key, samples[each].labels)) for each in (first, other)}
            pair = " and ".join(printable(samples[each].stored.path) for each in (first, other))
            (copies if len(labels) == 1 else conflicts).append(pair)
    if copies:
        runner.note(
            f"{len(copies)} images are copies of others, and share their group, such as {copies[0]}"
        )
    for pair in conflicts[:_MOST_NAMED]:
        runner.note(f"One image is in two classes: {pair}")
    if len(conflicts) > _MOST_NAMED:
        runner.note(f"{len(conflicts) - _MOST_NAMED} more images are in two classes")
    return [root(name) for name in names]
