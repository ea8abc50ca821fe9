"""Small untrained networks of every variant, and what PyTorch computes with them."""

import functools

import cv2
import numpy as np
import onnx
import torch

from acvnet_ros import weights
from acvnet_ros.geometry.images import planes
from acvnet_ros.models import registry
from acvnet_ros.runtime.graph import Graph
from test import scenes

NARROW = {"width": 4, "blocks": [1] * 4}
SMALL = {
    "fast": {"rows": 16},
    **dict.fromkeys(("acvnet", "mda", "psmnet", "gwcnet", "cfnet"), NARROW),
    "pasm": {"width": 8, "blocks": 1},
}
PAIR = [cv2.resize(x, (150, 70), interpolation=cv2.INTER_AREA) for x in scenes.box_and_wall()[:2]]


def tensors(network):
    return [torch.from_numpy(planes(x, network.channels))[None].float() for x in PAIR]


@torch.no_grad()
def answer(network):
    return [x[0, 0].numpy() for x in Graph(network, 64)(*tensors(network))]


@functools.cache
@torch.no_grad()
def untrained(variant):
    torch.manual_seed(0)
    network = registry.build(variant, SMALL.get(variant))
    for module in network.modules():  # batch norms take on this pair's statistics
        module.momentum = None
    network(*tensors(network), 64)
    return network.eval()


def decisive(variant):
    """Trained if possible: untrained attention is so flat that rounding chooses its peaks."""
    shipped = registry.VARIANTS[variant].shipped
    return weights.load(variant).network if shipped else untrained(variant)


def saved(variant, folder):
    weights.save(weights.Weights(variant, untrained(variant)), folder / "untrained.safetensors")
    return folder / "untrained.safetensors"


def assert_same(outputs, expected, tolerance=0.02):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert np.percentile(np.abs(np.squeeze(actual) - wanted), 90) < tolerance
    assert expected[0].std() > 0.1


def convolution_axes(exported):
    return {
        len(attribute.ints)
        for node in onnx.load_from_string(exported).graph.node
        for attribute in node.attribute
        if node.op_type.startswith("Conv") and attribute.name == "kernel_shape"
    }
