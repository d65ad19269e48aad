"""Run ONNX networks. This is the only module that imports ONNX Runtime."""

import os
from collections.abc import Sequence

import numpy as np

from inspector_models.arrays import Array

# Read once, at import; without it ONNX Runtime stores a device id and calls home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: TID251

INPUT = "votes"
OUTPUT = "score"
_EXTERNAL_DATA = b"\x0a\x08location"  # How protobuf spells that key of a tensor.


def _session(file: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Failures are raised.
    # A network loaded from bytes would read any external weights from the working folder.
    if _EXTERNAL_DATA in file:
        raise ValueError("a network refers to weights in another file")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


class ImageNetwork:
    """A network whose one input is a batch of float RGB images, channels first or last."""

    def __init__(self, file: bytes) -> None:
        self._session = _session(file)
        (self._input, *others) = self._session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in self._input.shape]
        is_image = len(shape) == 4 and shape[0] in (1, None) and self._input.type == "tensor(float)"
        self._channels_last = is_image and shape[3] == 3 and shape[1] != 3
        if others or not is_image or not (self._channels_last or shape[1] in (3, None)):
            raise ValueError("it must have one input, of float32 and the shape 1×3×height×width")
        self.size = shape[1:3] if self._channels_last else shape[2:]
        """The height and the width that it needs; None for any."""

    def run(self, planes: Array) -> list[Array]:
        """Return every output for one image. Here, images and maps have their channels first."""
        order = (1, 2, 0) if self._channels_last else (0, 1, 2)
        batch = np.ascontiguousarray(planes.transpose(order)[None])
        outputs = [each[0] for each in self._session.run(None, {self._input.name: batch})]
        return [each.transpose(np.argsort(order)) if each.ndim == 3 else each for each in outputs]


class Networks:
    """One ONNX network a class. Each takes every table's vote for its class, and gives a score."""

    def __init__(self, files: Sequence[bytes]) -> None:
        self.files = tuple(files)
        self._sessions = [_session(file) for file in self.files]

    def __reduce__(self) -> tuple[type, tuple[Sequence[bytes]]]:
        return Networks, (self.files,)

    def scores(self, votes: Array) -> Array:
        """Map votes of shape (samples, tables, classes) to scores of shape (samples, classes)."""
        by_class = np.ascontiguousarray(votes.transpose(2, 0, 1), np.float32)
        columns = [
            session.run([OUTPUT], {INPUT: inputs})[0]
            for session, inputs in zip(self._sessions, by_class, strict=True)
        ]
        return np.concatenate(columns, axis=1, dtype=np.float64)
