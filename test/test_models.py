import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from acvnet_ros import InputError, StereoMatcher, weights
from acvnet_ros.geometry.images import planes
from acvnet_ros.models import registry, volumes
from acvnet_ros.models.acvnet_fast import two_peaks
from acvnet_ros.models.confidence import agreement
from acvnet_ros.runtime.graph import Graph
from test import scenes

SMALL = {
    "acvnet": {"width": 4, "blocks": [1] * 4},
    "mda": {"width": 4, "blocks": [1] * 4},
    "pasm": {"width": 8, "blocks": 1},
}
PAIR = [cv2.resize(x, (150, 70), interpolation=cv2.INTER_AREA) for x in scenes.box_and_wall()[:2]]


def shifted(right, disparity):
    return torch.nn.functional.pad(right, (disparity, 0))[..., : right.shape[3]]


@pytest.mark.parametrize(("width", "bins", "groups"), [(7, 12, 1), (16, 4, 2), (45, 24, 3)])
def test_volumes_equal_their_definitions(width, bins, groups):
    left, right = torch.randn(2, 2, 6, 3, width, generator=torch.Generator().manual_seed(0))
    moved = torch.stack([shifted(right, d) for d in range(bins)], 2)
    products = left.unsqueeze(2) * moved
    torch.testing.assert_close(
        volumes.correlation(left, right, bins, groups), products.unflatten(1, (groups, -1)).sum(2)
    )
    torch.testing.assert_close(
        volumes.sample_right(right, volumes.all_disparities(bins, left)), moved
    )
    chosen = torch.randint(bins, (2, 5, 3, width))
    torch.testing.assert_close(
        volumes.correlation_at(left, right, bins, chosen.float()), products.sum(1).gather(1, chosen)
    )
    between = volumes.warp_right(right, torch.full((2, 1, 3, width), 2.25))[:, :, 0]
    torch.testing.assert_close(between, 0.75 * moved[:, :, 2] + 0.25 * moved[:, :, 3])


def test_the_shared_confidence_trusts_only_right_answers_on_texture():
    def trusted(scene, error):
        left, right, depth = (torch.from_numpy(x.astype(np.float32))[None, None] for x in scene)
        return float((agreement(left, right, 50 / depth + error) >= 0.5).float().mean())

    assert trusted(scenes.box_and_wall(), 0) > 0.9
    assert trusted(scenes.box_and_wall(), 5) < 0.02
    assert trusted(scenes.render(scenes.panel(1.5, contrast=0)), 0) == 0


@pytest.fixture(scope="module", params=registry.VARIANTS)
def variant(request, tmp_path_factory):
    """A weights file, and what PyTorch computes with it."""
    torch.manual_seed(0)
    network = registry.build(request.param, SMALL.get(request.param))
    pair = [torch.from_numpy(planes(x, network.channels))[None].float() for x in PAIR]
    with torch.no_grad():
        for module in network.modules():  # batch norms take on this pair's statistics
            module.momentum = None
        network(*pair, 64)
        expected = [x[0, 0].numpy() for x in Graph(network, 64)(*pair)]
        assert np.array_equal(Graph(network, 64)(*pair)[0][0, 0], expected[0])
    path = tmp_path_factory.mktemp("weights") / "untrained.safetensors"
    weights.save(weights.Weights(request.param, network), path)
    return path, pair, expected


def assert_same(outputs, expected, tolerance=0.02):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert np.percentile(np.abs(np.squeeze(actual) - wanted), 90) < tolerance
    assert expected[0].std() > 0.1


def test_every_variant_runs_on_the_cpu_back_end(variant):
    path, _, expected = variant
    result = StereoMatcher(weights=path, max_disparity=64, device="cpu")(*PAIR)
    assert_same([result.disparity, result.confidence], expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_every_variant_runs_on_the_cuda_back_end(variant):
    path, _, expected = variant
    result = StereoMatcher(weights=path, max_disparity=64, device="cuda")(*PAIR)
    assert np.median(np.abs(result.disparity - expected[0])) < 0.5


class HostTensors(TorchDispatchMode):
    """Collects the operations that touch a tensor off the `meta` device."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        tensors = [x for x in tree_leaves((args, kwargs, result)) if torch.is_tensor(x)]
        if any(x.ndim and not x.is_meta for x in tensors):
            self.operations.append(operation)
        return result


@pytest.mark.parametrize("name", registry.VARIANTS)
def test_every_variant_stays_on_its_device_as_a_cuda_graph_needs(name):
    # `meta` tensors have no values, so reading one back, or a shape that depends on one, raises.
    network = registry.build(name, SMALL.get(name)).to("meta")
    image = torch.zeros(1, network.channels, 70, 150, dtype=torch.uint8, device="meta")
    with torch.no_grad(), HostTensors() as host:
        Graph(network, 64)(image, image)
    assert host.operations == []


def test_every_variant_exports_standard_onnx(variant, acvnet, tmp_path):
    path, pair, expected = variant
    acvnet(
        "export",
        tmp_path / "net.onnx",
        "--weights",
        path,
        "--size",
        "150x70",
        "--max-disparity",
        64,
    )
    model = onnx.load(tmp_path / "net.onnx")
    onnx.checker.check_model(model)
    assert {node.domain for node in model.graph.node} == {""}
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    assert_same(
        session.run(
            ["disparity", "confidence"], {"left": pair[0].numpy(), "right": pair[1].numpy()}
        ),
        expected,
    )


def test_a_network_that_would_not_fit_in_memory_is_refused():
    huge = np.zeros((8000, 8000), np.uint8)
    matcher = StereoMatcher(
        weights=weights.Weights("acvnet", registry.build("acvnet")),
        max_disparity=1024,
        device="cpu",
    )
    with pytest.raises(InputError, match="Lower processing_scale"):
        matcher(huge, huge)


def test_models_lists_each_with_its_size_and_cost(acvnet):
    rows = {
        line.split("|")[1].strip(): line for line in acvnet("models").splitlines() if "|" in line
    }
    assert set(registry.VARIANTS) < set(rows)
    assert "7.17 M" in rows["acvnet"]
    assert " 496." in rows["acvnet"]


@pytest.mark.parametrize("bins", [4, 24, 128])
def test_two_peaks_are_the_best_separate_ones(bins):
    ranks = torch.rand(2, bins, 5, 7, generator=torch.manual_seed(bins)).argsort(1)
    logs = (ranks / 10).log_softmax(1)
    positions, masses = two_peaks(logs)
    index, left_over = torch.arange(bins).view(-1, 1, 1), logs.exp()
    for k in range(2):
        peak = left_over * ((index - left_over.argmax(1, keepdim=True)).abs() <= 1)
        torch.testing.assert_close(masses[:, k], peak.sum(1))
        torch.testing.assert_close(
            positions[:, k], (peak * index).sum(1) / peak.sum(1), atol=1e-3, rtol=0
        )
        left_over = left_over - peak
