import numpy as np
import torch

from acvnet_ros.models.confidence import agreement
from test import scenes


def test_the_shared_confidence_trusts_only_right_answers_on_texture():
    def trusted(scene, error):
        left, right, depth = (torch.from_numpy(x.astype(np.float32))[None, None] for x in scene)
        return float((agreement(left, right, 50 / depth + error) >= 0.5).float().mean())

    assert trusted(scenes.box_and_wall(), 0) > 0.9
    assert trusted(scenes.box_and_wall(), 5) < 0.02
    assert trusted(scenes.render(scenes.panel(1.5, contrast=0)), 0) == 0


def test_level_stripes_prove_no_disparity():
    stripes = (torch.arange(48) // 3 % 2 * 200.0).view(1, 1, -1, 1).expand(1, 1, 48, 96)
    assert agreement(stripes, stripes, torch.full_like(stripes, 7))[..., 16:].max() < 0.01
