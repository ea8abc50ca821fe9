import numpy as np
import pytest
import torch

from acvnet_ros import weights
from acvnet_ros.models import ops
from acvnet_ros.models.rewrites import for_gpu
from acvnet_ros.runtime import check
from test.runtime.reference import eager


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["fast", "lite", "accurate"])
def test_sound_float16_stays_under_a_fifth_of_the_limits(variant, monkeypatch):
    network = weights.load(variant).network
    halved = for_gpu(network, torch.device("cpu"), half=True)

    def run(left, right):
        with monkeypatch.context() as patch, torch.autocast("cpu", torch.float16):
            patch.setattr(ops, "on_cpu", lambda x: False)
            return eager(halved, left[0], right[0], 64)

    for limit in ("_WRONG_SHARE", "_CONFIDENCE_DRIFT"):
        monkeypatch.setattr(check, limit, getattr(check, limit) / 5)
    check.verify(run, network, 96, 160, 64)


@pytest.mark.parametrize("size", [(16, 16, 32), (16, 700, 1024), (300, 17, 64), (77, 333, 32)])
def test_a_pixel_of_error_is_found_at_any_size(size):
    network = weights.load("lite").network

    def wrong_by(error):
        return lambda left, right: np.add(
            eager(network, left[0], right[0], size[2]), [[[error]], [[0]]]
        )

    check.verify(wrong_by(0.1), network, *size)
    with pytest.raises(RuntimeError, match="differ from plain PyTorch's"):
        check.verify(wrong_by(1), network, *size)
