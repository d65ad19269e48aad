"""Fetch ResNet-18, and write its first three stages as an ONNX network."""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from inspector_models.arrays import Array
from inspector_models.store import ModelError
from inspector_models.training.fusion import serialised

NAME = "resnet18"
_REPOSITORY = "timm/resnet18.a1_in1k"
_STAGES = (1, 2, 3)
_EPSILON = 1e-5


def fetch() -> bytes:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
    except ImportError as error:
        raise ModelError(f"{NAME} needs the extra: install inline-inspector[encoder]") from error
    try:
        weights = load_file(hf_hub_download(_REPOSITORY, "model.safetensors"))
    except Exception as error:  # The hub's client has many kinds, and so has its transport.
        raise ModelError(f"{_REPOSITORY} cannot be fetched from Hugging Face: {error}") from error
    return as_onnx(weights)


class _Graph:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operation: str, *inputs: str, **attributes: list[int]) -> str:
        name = f"{operation}_{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(operation, inputs, [name], None, None, None, None, **attributes)
        )
        return name

    def convolution(self, source: str, name: str, norm: str, stride: int = 1) -> str:
        """Add one, with the batch norm that follows it folded in."""
        weights = self._weights
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _EPSILON)
        kernel = weights[f"{name}.weight"] * scale[:, None, None, None]
        bias = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
        self.constants += [
            numpy_helper.from_array(kernel, name),
            numpy_helper.from_array(bias, norm),
        ]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add("Conv", source, name, norm, strides=[stride] * 2, pads=pads)

    def block(self, source: str, at: str) -> str:
        narrows = f"{at}.downsample.0.weight" in self._weights
        first = self.convolution(source, f"{at}.conv1", f"{at}.bn1", 2 if narrows else 1)
        second = self.convolution(self.add("Relu", first), f"{at}.conv2", f"{at}.bn2")
        if narrows:
            source = self.convolution(source, f"{at}.downsample.0", f"{at}.downsample.1", 2)
        return self.add("Relu", self.add("Add", second, source))


def as_onnx(weights: Mapping[str, Array]) -> bytes:
    """`weights` go by the names of timm and torchvision."""
    graph = _Graph(weights)
    stem = graph.add("Relu", graph.convolution("image", "conv1", "bn1", 2))
    last = graph.add("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    outputs = []
    for stage in _STAGES:
        last = graph.block(graph.block(last, f"layer{stage}.0"), f"layer{stage}.1")
        outputs.append(
            helper.make_tensor_value_info(last, TensorProto.FLOAT, [1, None, None, None])
        )
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, "height", "width"])
    whole = helper.make_graph(graph.nodes, NAME, [image], outputs, graph.constants)
    return serialised(whole)
