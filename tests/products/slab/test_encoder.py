import json
import shutil

import huggingface_hub
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file
from scipy import ndimage, signal

import inspector as library
from inspector.products.slab.encoder import Encoder
from inspector_models import resnet
from inspector_models.runtime import ImageNetwork
from inspector_models.store import ModelError
from inspector_models.training.fusion import serialised
from tests.support import inspector, records


def small_network(shape=(1, 3, "height", "width"), pooled=False):
    kernel = np.random.default_rng(0).normal(size=(6, 3, 3, 3)).astype(np.float32)
    is_last = shape[-1] == 3
    nodes = [
        helper.make_node(
            "Transpose", ["in"], ["planes"], perm=[0, 3, 1, 2] if is_last else [0, 1, 2, 3]
        ),
        helper.make_node("Conv", ["planes", "kernel"], ["sums"], strides=[4, 4]),
        helper.make_node("Relu", ["sums"], ["map"]),
        helper.make_node("ReduceMean", ["map"], ["out"], axes=[2, 3], keepdims=0)
        if pooled
        else helper.make_node(
            "Transpose", ["map"], ["out"], perm=[0, 2, 3, 1] if is_last else [0, 1, 2, 3]
        ),
    ]
    ends = [
        [helper.make_tensor_value_info(*each)]
        for each in (("in", TensorProto.FLOAT, shape), ("out", TensorProto.FLOAT, None))
    ]
    return serialised(
        helper.make_graph(nodes, "small", *ends, [numpy_helper.from_array(kernel, "kernel")])
    )


def narrow_resnet():
    rng, weights = np.random.default_rng(1), {}

    def add(convolution, norm, inputs, outputs, side):
        weights[f"{convolution}.weight"] = rng.normal(0, 0.3, (outputs, inputs, side, side))
        for name in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{name}"] = rng.uniform(0.2, 1, outputs)

    add("conv1", "bn1", 3, 2, 7)
    for stage in (1, 2, 3):
        for block, inputs in enumerate((max(stage, 2), stage + 1)):
            at = f"layer{stage}.{block}"
            add(f"{at}.conv1", f"{at}.bn1", inputs, stage + 1, 3)
            add(f"{at}.conv2", f"{at}.bn2", stage + 1, stage + 1, 3)
            if inputs <= stage:
                add(f"{at}.downsample.0", f"{at}.downsample.1", inputs, stage + 1, 1)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def plain_resnet(weights, planes):
    def layer(planes, convolution, norm, stride=1):
        sums = np.array(
            [
                sum(signal.correlate2d(*pair, "same") for pair in zip(planes, kernel, strict=True))
                for kernel in weights[f"{convolution}.weight"]
            ]
        )[:, ::stride, ::stride].T
        scaled = (sums - weights[f"{norm}.running_mean"]) / np.sqrt(
            weights[f"{norm}.running_var"] + 1e-5
        )
        return (scaled * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]).T

    planes = ndimage.maximum_filter(layer(planes, "conv1", "bn1", 2).clip(0), (1, 3, 3))[
        :, ::2, ::2
    ]
    for stage in (1, 2, 3):
        for block in (0, 1):
            at, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            first = layer(planes, f"{at}.conv1", f"{at}.bn1", stride).clip(0)
            if stride == 2:
                planes = layer(planes, f"{at}.downsample.0", f"{at}.downsample.1", 2)
            planes = (planes + layer(first, f"{at}.conv2", f"{at}.bn2")).clip(0)
        yield planes


def test_the_fetched_weights_become_the_network_that_they_are_of(tmp_path, monkeypatch):
    save_file(narrow_resnet(), tmp_path / "weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: tmp_path / "weights")
    planes = np.random.default_rng(2).normal(size=(3, 64, 80)).astype(np.float32)
    outputs = ImageNetwork(resnet.fetch()).run(planes)
    for found, expected in zip(outputs, plain_resnet(narrow_resnet(), planes), strict=True):
        assert expected.any()
        np.testing.assert_allclose(found, expected, 1e-3, 1e-4 * expected.max())
    (tmp_path / "weights").unlink()
    with pytest.raises(ModelError, match="cannot be fetched"):
        resnet.fetch()


def test_a_users_network_in_any_layout():
    rgb = np.random.default_rng(3).integers(0, 256, (64, 64, 3), np.uint8)
    shapes = [(1, 3, "height", "width"), ("batch", 3, 64, 64), (1, 64, 64, 3)]
    files = [*map(small_network, shapes), small_network(pooled=True)]
    first, *others, pooled = (Encoder(file, 1).encode(rgb, np.ones((8, 8), bool)) for file in files)
    for other in others:
        np.testing.assert_allclose(other.features["encoder"], first.features["encoder"], 1e-5)
    np.testing.assert_allclose(pooled.features["encoder"], first.features["encoder"][:6], 1e-5)
    assert (len(first.novelty), len(pooled.novelty)) == (1, 0)


def test_a_model_holds_its_encoder(slab_data, tmp_path):
    (tmp_path / "own.onnx").write_bytes(small_network())
    for colour in ("white", "blue"):
        shutil.copytree(slab_data / colour, tmp_path / "data" / colour)
    train = ("train", "slab", "data", "--features", "colour", "--out", "model")
    (trained,) = records(*train, "--encoder", "own.onnx", cwd=tmp_path)
    assert trained["grades"]["label"]["table_accuracies"]["encoder"] > 0.9
    (tmp_path / "own.onnx").write_text("no network")
    (decision, *_) = records("classify", tmp_path / "model", slab_data / "blue")
    assert decision["grades"]["label"]["class"] == "blue"
    assert "encoder" not in json.loads((tmp_path / "model/manifest.json").read_text())["settings"]
    refusal = inspector(*train, "--force", "--encoder", "own.onnx", cwd=tmp_path, status=2)
    assert "cannot serve as an encoder" in refusal.stderr
    (tmp_path / "model/asset-encoder").write_bytes(small_network(pooled=True))
    with pytest.raises(ValueError, match="checksum"):
        library.load(tmp_path / "model")
