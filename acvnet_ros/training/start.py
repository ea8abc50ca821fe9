"""The network that a training run starts from."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from acvnet_ros import weights
from acvnet_ros.errors import InputError
from acvnet_ros.models import registry
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.training.recipe import Recipe


def _load(variant: str, name: str) -> weights.Weights:
    return weights.load(variant, None if name == "shipped" else name)


def _grown(start: weights.Weights, changes: Mapping[str, Any]) -> StereoNetwork:
    """The network of `start`, with the layers that `changes` to its configuration add."""
    network = registry.build(
        start.variant, dataclasses.asdict(start.network.config) | dict(changes)
    )
    old, new = start.network.state_dict(), network.state_dict()
    if any(key not in new or new[key].shape != value.shape for key, value in old.items()):
        raise InputError(
            "The recipe's `network` changes or removes layers of `start`, and can only add some. "
            "Leave out `network`, or `start`."
        )
    network.load_state_dict(new | old)
    return network


def _take_guide(network: StereoNetwork, guide: StereoNetwork, copy: bool) -> None:
    """With `copy`, every layer of the second pass that the guide has too begins as the guide's."""
    if guide.config != getattr(getattr(network, "guide", None), "config", None):
        raise InputError(
            "The recipe's `guide` does not fit: `variant` must be accurate, with the same widths "
            f"as the guide, which has {guide.config}."
        )
    theirs, ours = guide.state_dict(), network.state_dict()
    if copy:
        ours |= {k: v for k, v in theirs.items() if k in ours and ours[k].shape == v.shape}
        stem = "features.quarter.0.weight"  # what it would do to images of twice the size
        ours[stem] = 4 * F.avg_pool2d(theirs[stem], 2)
    network.load_state_dict(ours | {f"guide.{key}": value for key, value in theirs.items()})


def starting_network(recipe: Recipe) -> tuple[StereoNetwork, dict[str, Any] | None]:
    """The network, and the history of the weights that it holds, if any."""
    history = None
    if recipe.start:
        start = _load(recipe.variant, recipe.start)
        network, history = _grown(start, recipe.network), start.history
    else:
        network = registry.build(recipe.variant, recipe.network)
    if recipe.guide:
        guide = _load("fast", recipe.guide)
        _take_guide(network, guide.network, copy=not recipe.start)
        history = (history or {}) | {"guide": guide.history}
    return network, history


def kept(recipe: Recipe, network: StereoNetwork) -> dict[str, Tensor]:
    """A copy of what `keep` averages with: not the layers that the recipe adds."""
    trained = _load(recipe.variant, recipe.start).network.state_dict() if recipe.keep else {}
    return {key: value.clone() for key, value in network.state_dict().items() if key in trained}
