"""The batch for each training step. It depends on the step alone, so a resumed run sees the same."""

import functools
from collections.abc import Sequence

import numpy as np
import torch

from acvnet_ros.geometry.images import planes
from acvnet_ros.training import scenes
from acvnet_ros.training.losses import Batch
from acvnet_ros.training.recipe import Recipe
from acvnet_ros.training.sample import Sample


def collate(samples: Sequence[Sample], channels: int, max_disparity: int) -> Batch:
    return Batch(
        torch.from_numpy(np.stack([planes(s.left, channels) for s in samples])).float(),
        torch.from_numpy(np.stack([planes(s.right, channels) for s in samples])).float(),
        torch.from_numpy(np.stack([s.disparity[None] for s in samples])),
        torch.from_numpy(np.stack([s.visible[None] for s in samples])),
        max_disparity,
    )


class Batches(torch.utils.data.Dataset):
    """Generated scenes. Process `rank` of `world` takes its share of every batch."""

    def __init__(self, recipe: Recipe, channels: int, rank: int = 0, world: int = 1) -> None:
        self.recipe, self.channels = recipe, channels
        self.slots = range(rank, recipe.batch, world)
        self._scene = functools.lru_cache(len(recipe.crops) * recipe.batch)(self._render)

    def _render(self, scene: int, slot: int, crop: tuple[int, int, int]) -> tuple[Sample, Sample]:
        rng = np.random.default_rng([self.recipe.seed, scene, slot, *crop])
        return scenes.generate(rng, *crop, colour=self.channels == 3 and rng.random() < 0.8)

    def __getitem__(self, step: int) -> Batch:
        turn, kind = divmod(step, len(self.recipe.crops))
        crop = self.recipe.crops[kind]
        samples = [self._scene(turn // 2, slot, crop)[turn % 2] for slot in self.slots]
        return collate(samples, self.channels, crop[2])
