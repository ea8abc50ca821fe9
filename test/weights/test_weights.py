"""Our weights files, and the authors' checkpoints."""

import os

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch

from acvnet_ros import InputError, StereoMatcher, weights
from acvnet_ros.geometry.images import planes
from test.conftest import ROOT
from test.data.checkpoints.fill import fill

DATA = ROOT / "test/data/checkpoints"
PAIR = [cv2.imread(str(DATA / f"{side}.png")) for side in ("left", "right")]
NETWORKS = ("acvnet", "fast_acvnet", "fast_acvnet_plus")
CASES = {
    "disparity": (128, 256, 192),
    "disparity_96x256_d192": (96, 256, 192),
    "disparity_96x224_d192": (96, 224, 192),
    "disparity_96x224_d64": (96, 224, 64),
}


def stand_in(network):
    return {
        f"module.{key}": torch.from_numpy(value)
        for key, value in fill(DATA / f"{network}.keys.tsv").items()
    }


@pytest.fixture(scope="module", params=NETWORKS)
def checkpoint(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("authors") / "sceneflow.ckpt"
    torch.save({"epoch": 63, "model": stand_in(request.param), "optimizer": {"state": {}}}, path)
    return request.param, path, np.load(DATA / f"{request.param}.expected.npz")


@pytest.mark.slow
def test_the_authors_disparities_are_reproduced(checkpoint):
    name, path, expected = checkpoint
    loaded = weights.load(None, path)
    assert loaded.variant == name
    for case in CASES.keys() & expected.keys():
        height, width, reach = CASES[case]
        with torch.no_grad():
            pair = (torch.from_numpy(planes(x[:height, :width], 3))[None].float() for x in PAIR)
            error = np.abs(loaded.network(*pair, reach).disparity[0, 0].numpy() - expected[case])
        assert (error <= 0.001).mean() >= (0.999 if name == "acvnet" else 0.99), case
        assert name != "acvnet" or error.max() <= 0.01


@pytest.mark.slow
def test_the_authors_networks_run_on_the_cpu_back_end(checkpoint):
    _, path, expected = checkpoint
    result = StereoMatcher(weights=path, max_disparity=64, device="cpu")(
        *(x[:96, :224] for x in PAIR)
    )
    assert (np.abs(result.disparity - expected["disparity_96x224_d64"]) <= 0.002).mean() >= 0.99
    assert result.valid.mean() < 0.05  # stand-in weights match nothing, and the filter knows


def test_a_checkpoint_of_another_variant_is_refused_by_name(checkpoint):
    name, path, _ = checkpoint
    with pytest.raises(InputError, match=f"Set model_variant to {name}"):
        weights.load("fast", path)


def test_loading_is_strict(tmp_path):
    state = stand_in("fast_acvnet")
    for changed in (
        {k: v for k, v in state.items() if k != "module.beta"},
        state | {"module.extra": torch.ones(1)},
    ):
        torch.save({"model": changed}, tmp_path / "odd.ckpt")
        with pytest.raises(InputError, match="does not fit"):
            weights.load(None, tmp_path / "odd.ckpt")


def test_pickled_code_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.ckpt")
    with pytest.raises(InputError, match="never run"):
        weights.load(None, tmp_path / "trap.ckpt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("variant", ["fast", "lite", "accurate", "acvnet", "mda", "pasm"])
def test_shipped_weights_say_how_they_were_made(variant):
    history = weights.load(variant).history
    assert (history["recipe"]["data"], len(history["commit"])) == (["generated"], 12)
    assert "/" not in str(history)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda b: b"",
        lambda b: b[:5000],
        lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:],
        lambda b: safetensors.torch.save({"a": torch.ones(1)}),
    ],
)
def test_a_damaged_file_is_named(tmp_path, spoil):
    path = tmp_path / "mine.safetensors"
    path.write_bytes(spoil((ROOT / "acvnet_ros/weights/lite.safetensors").read_bytes()))
    with pytest.raises(InputError, match=r"mine\.safetensors is damaged"):
        weights.load("lite", path)


def test_a_network_without_weights_says_how_to_get_them():
    with pytest.raises(InputError, match="acvnet train"):
        StereoMatcher("fast_acvnet")
