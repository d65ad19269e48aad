"""How right, and how honest, a set of decisions was."""

from typing import Any

import numpy as np

from inspector_models.arrays import Array

_BINS = 10


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    """Return the 95% interval of a share."""
    z = 1.96
    middle = (right + z * z / 2) / (count + z * z)
    half = z * np.sqrt(right * (count - right) / max(count, 1) + z * z / 4) / (count + z * z)
    return max(float(middle - half), 0.0), min(float(middle + half), 1.0)


def summarise(probabilities: Array, labels: Array, ok: Array) -> dict[str, Any]:
    """Score the most probable class of every frame, doubtful or not.

    A row of zeros is a frame that could not be graded; it counts as wrong.
    """
    classes = probabilities.shape[1]
    graded = probabilities.any(axis=1)
    chosen = probabilities.argmax(axis=1)
    confidence = probabilities.max(axis=1)
    right = graded & (chosen == labels)
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (labels[graded], chosen[graded]), 1)
    order = np.flatnonzero(graded)[np.argsort(confidence[graded], kind="stable")]
    bins = [
        {"frames": part.size, "confidence": confidence[part].mean(), "accuracy": right[part].mean()}
        for part in np.array_split(order, _BINS)
        if part.size
    ]
    gaps = sum(each["frames"] * abs(each["confidence"] - each["accuracy"]) for each in bins)
    return {
        "frames": len(labels),
        "ungraded": int((~graded).sum()),
        "accuracy": float(right.mean()),
        "accuracy_interval": wilson_interval(int(right.sum()), len(labels)),
        "confusion": confusion.tolist(),
        "calibration_error": float(gaps / max(order.size, 1)),
        "calibration": bins,
        "ok_share": float(ok.mean()),
        "ok_accuracy": float(right[ok].mean()) if ok.any() else None,
    }
