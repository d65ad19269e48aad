"""Run the class networks. This is the only module that imports ONNX Runtime."""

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


class Networks:
    """One ONNX network a class. Each takes every table's vote for its class, and gives a score."""

    def __init__(self, files: Sequence[bytes]) -> None:
        self.files = tuple(files)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Failures are raised.
        # A network loaded from bytes would read any external weights from the working folder.
        if any(_EXTERNAL_DATA in file for file in self.files):
            raise ValueError("a network refers to weights in another file")
        self._sessions = [
            onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
            for file in self.files
        ]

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
