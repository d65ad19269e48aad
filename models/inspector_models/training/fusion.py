"""Train one network a class on the tables' votes, and export each to ONNX."""

import warnings
from dataclasses import dataclass

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from inspector_models.arrays import Array
from inspector_models.runtime import INPUT, OUTPUT
from inspector_models.training.clustering import class_weights

HIDDEN_CELLS = 4
_FLOOR = 1e-4  # Added to a vote before its logarithm is taken.
_DIRECT_DECAY = 12.0
_HIDDEN_DECAY = 15.0
_BIAS_DECAY = 30.0


@dataclass(frozen=True)
class Network:
    """score = x·direct + tanh(x·hidden + hidden_bias)·output + bias, for votes or their logs x."""

    logarithmic: bool
    direct: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    bias: float

    def score(self, votes: Array) -> Array:
        inputs = np.log(votes + _FLOOR) if self.logarithmic else votes
        cells = np.tanh(inputs @ self.hidden + self.hidden_bias)
        scores: Array = inputs @ self.direct + cells @ self.output + self.bias
        return scores

    def to_onnx(self) -> bytes:
        node = helper.make_node
        inputs = "log" if self.logarithmic else INPUT
        weights = {
            "direct": self.direct[:, None],
            "hidden": self.hidden,
            "hidden_bias": self.hidden_bias,
            "output": self.output[:, None],
            "bias": np.array([self.bias]),
        }
        nodes = [
            node("Gemm", [inputs, "hidden", "hidden_bias"], ["sums"]),
            node("Tanh", ["sums"], ["cells"]),
            node("Gemm", [inputs, "direct", "bias"], ["linear"]),
            node("Gemm", ["cells", "output", "linear"], [OUTPUT]),
        ]
        if self.logarithmic:
            weights["floor"] = np.array([_FLOOR])
            nodes[:0] = [
                node("Add", [INPUT, "floor"], ["raised"]),
                node("Log", ["raised"], ["log"]),
            ]
        graph = helper.make_graph(
            nodes,
            "class",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["n", self.direct.size])],
            [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["n", 1])],
            [numpy_helper.from_array(array.astype(np.float32), k) for k, array in weights.items()],
        )
        return serialised(graph)


def serialised(graph: GraphProto) -> bytes:
    # The newest versions, which onnx writes by default, are ahead of ONNX Runtime.
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def scores_of(networks: list[Network], votes: Array) -> Array:
    return np.column_stack([net.score(votes[:, :, label]) for label, net in enumerate(networks)])


def paper_networks(votes: Array, labels: Array, seed: int) -> list[Network]:
    """Train each class's network on its own, towards 1 for its class and 0 for the others."""
    _, tables, classes = votes.shape
    networks = []
    for label in range(classes):
        net = MLPClassifier((HIDDEN_CELLS,), "tanh", solver="lbfgs", random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            net.fit(votes[:, :, label], labels == label, class_weights(labels, classes))
        hidden, output = net.coefs_
        hidden_bias, bias = net.intercepts_
        networks.append(
            Network(False, np.zeros(tables), hidden, hidden_bias, output[:, 0], bias[0])
        )
    return networks


def pooling_networks(votes: Array, labels: Array, seed: int) -> list[Network]:
    """Train the networks together, under weight decay.

    They share one non-negative weight for each table, which a few dozen frames can fix. The hidden
    cells are each class's own, and outgrow the decay only where there are frames enough.
    """
    _, tables, classes = votes.shape
    inputs = np.ascontiguousarray(np.log(votes + _FLOOR).transpose(2, 0, 1))
    centre = inputs.mean(axis=1, keepdims=True)
    centred = inputs - centre
    weights = class_weights(labels, classes)
    targets = np.eye(classes)[:, labels]
    shapes = [
        (tables,),
        (classes, tables, HIDDEN_CELLS),
        (classes, 1, HIDDEN_CELLS),
        (classes, HIDDEN_CELLS, 1),
        (classes, 1),
    ]
    sizes = [int(np.prod(shape)) for shape in shapes]
    decay = np.repeat([_DIRECT_DECAY, _HIDDEN_DECAY, 1.0, _HIDDEN_DECAY, _BIAS_DECAY], sizes)
    right = np.take_along_axis(votes, labels[:, None, None], axis=2)[..., 0]
    skill = np.maximum(weights @ right / len(labels) - 1 / classes, 0.005)
    decay[:tables] *= skill.max() / skill  # A table that is poor alone must earn its weight.

    def unpack(flat: Array) -> list[Array]:
        parts = np.split(flat, np.cumsum(sizes)[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def loss(flat: Array) -> tuple[float, Array]:
        direct, hidden, hidden_bias, output, bias = unpack(flat)
        cells = np.tanh(centred @ hidden + hidden_bias)
        logs = log_softmax(inputs @ direct + (cells @ output)[..., 0] + bias, axis=0)
        errors = ((np.exp(logs) - targets) * weights)[..., None]
        back = errors * output.transpose(0, 2, 1) * (1 - cells**2)
        gradients = [
            (inputs.transpose(0, 2, 1) @ errors).sum(axis=0),
            centred.transpose(0, 2, 1) @ back,
            back.sum(axis=1),
            cells.transpose(0, 2, 1) @ errors,
            errors.sum(axis=1),
        ]
        value = -np.sum(logs * targets * weights) + decay @ flat**2 / 2
        gradient = np.concatenate([part.ravel() for part in gradients]) + decay * flat
        return value / len(labels), gradient / len(labels)

    start = np.random.default_rng(seed).normal(0, 0.05, sum(sizes))
    start[:tables] = 1 / tables
    bounds = [(0, None)] * tables + [(None, None)] * (start.size - tables)
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150}
    )
    direct, hidden, hidden_bias, output, bias = unpack(found.x)
    hidden_bias = hidden_bias - centre @ hidden
    return [
        Network(True, direct, hidden[k], hidden_bias[k, 0], output[k, :, 0], bias[k, 0])
        for k in range(classes)
    ]
