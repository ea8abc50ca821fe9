import pytest
import torch

from acvnet_ros import weights
from acvnet_ros.models.quantisation import quantised
from test.runtime.reference import LEFT


@pytest.mark.parametrize("variant", ["fast", "lite", "accurate"])
def test_8_bit_filters_ignore_brightness_and_follow_the_float_ones(variant):
    shipped = weights.load(variant)
    exact, rounded = (
        network.features.quarter[0]
        for network in (shipped.network, quantised(shipped.network, shipped.scales))
    )
    dark = torch.from_numpy(LEFT[:70, :150] // 8)[None, None].float()
    step = rounded.quantiser.scale
    with torch.no_grad():
        assert (rounded(dark + 220) - rounded(dark)).abs().mean() < 0.01 * step
        assert (rounded(dark) - exact(dark)).abs().mean() < step
