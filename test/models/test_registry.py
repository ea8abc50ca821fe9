"""What holds for every network."""

import numpy as np
import pytest
import torch

from acvnet_ros import InputError, StereoMatcher, weights
from acvnet_ros.models import ops, registry
from benchmarks import launches
from test.conftest import ROOT
from test.models.networks import (
    PAIR,
    SMALL,
    answer,
    assert_same,
    decisive,
    saved,
    tensors,
    untrained,
)

every_variant = pytest.mark.parametrize("variant", registry.VARIANTS)


@pytest.mark.slow
@every_variant
def test_every_variant_runs_on_the_cpu_back_end(variant, tmp_path):
    result = StereoMatcher(weights=saved(variant, tmp_path), max_disparity=64, device="cpu")(*PAIR)
    assert_same([result.disparity, result.confidence], answer(untrained(variant)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@every_variant
def test_every_variant_runs_on_a_gpu(variant, tmp_path):
    result = StereoMatcher(weights=saved(variant, tmp_path), max_disparity=64, device="cuda")(*PAIR)
    assert np.median(np.abs(result.disparity - answer(untrained(variant))[0])) < 0.5


@every_variant
def test_the_operations_of_a_gpu_give_the_answer_of_the_cpu(variant, monkeypatch):
    network = decisive(variant)
    expected = answer(network)
    np.testing.assert_array_equal(answer(network), expected)
    monkeypatch.setattr(ops, "on_cpu", lambda x: False)
    assert_same(answer(network), expected)


@pytest.mark.parametrize("on_cpu", [True, False])
@every_variant
def test_nan_takes_no_index_out_of_range(variant, on_cpu, monkeypatch):
    monkeypatch.setattr(ops, "on_cpu", lambda x: on_cpu)
    network = untrained(variant)
    with torch.no_grad():
        disparity = network(*(x * torch.nan for x in tensors(network)), 64).disparity
    assert disparity.isnan().all()


@pytest.mark.slow
@pytest.mark.parametrize("half", [True, False])
@every_variant
def test_every_variant_stays_on_its_device_as_a_cuda_graph_needs(variant, half):
    assert launches.count(registry.build(variant, SMALL.get(variant)), half).on_host == []


@pytest.mark.slow
def test_a_pair_takes_few_kernel_launches():
    assert 100 < launches.count(registry.build("fast", {"rows": 16})).kernels.total() <= 282


def test_a_network_that_would_not_fit_in_memory_is_refused():
    huge = np.zeros((8000, 8000), np.uint8)
    matcher = StereoMatcher(
        weights=weights.Weights("acvnet", registry.build("acvnet")),
        max_disparity=1024,
        device="cpu",
    )
    with pytest.raises(InputError, match="Lower processing_scale"):
        matcher(huge, huge)


@pytest.mark.slow
def test_models_lists_each_with_its_size_and_cost(acvnet):
    said = acvnet("models")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in said.splitlines()]
    assert set(registry.VARIANTS) < {row[0] for row in rows if row}
    small, full = (row for row in rows if row[:1] == ["acvnet"])
    assert small[1:3] == ["ACVNet, small", "0.69 M"]
    assert full[2] == "7.17 M"
    assert float(full[3].split()[0]) == pytest.approx(496, rel=0.02)
    assert "For fast_acvnet at full size, set `weights` to the authors' .ckpt file from" in said


@every_variant
def test_shipped_weights_are_small_and_their_scores_are_in_the_docs(variant):
    listed, file = registry.VARIANTS[variant], ROOT / f"acvnet_ros/weights/{variant}.safetensors"
    assert file.exists() == listed.shipped == bool(listed.errors)
    if listed.shipped:
        assert file.stat().st_size <= (16e6 if variant == "accurate" else 4e6)
        row = f"| `{variant}` | {listed.errors.replace('/', '|')} |"
        assert row in (ROOT / "docs/performance.md").read_text()


@pytest.mark.parametrize("host", ["psmnet", "gwcnet", "cfnet"])
def test_a_host_learns_through_its_own_volume_or_the_attention_volume(host):
    counts = []
    for volume in ({}, {"volume": "attention"}):
        network = registry.build(host, SMALL[host] | volume)
        stages = network(*(x.repeat(2, 1, 1, 1) for x in tensors(network)), 64).stages
        sum(stage.mean() for _, stage in stages).backward()
        assert [name for name, p in network.named_parameters() if p.grad is None] == []
        counts.append(len(stages))
    assert counts == [3, 4]
