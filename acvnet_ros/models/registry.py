"""The networks that `model_variant` names."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from acvnet_ros.errors import InputError
from acvnet_ros.models.acvnet_fast import ACVNetFast
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.models.papers.acvnet import ACVNet
from acvnet_ros.models.papers.fast_acvnet import FastACVNet, FastACVNetPlus
from acvnet_ros.models.papers.mda import MDANet
from acvnet_ros.models.papers.pasm import PASMNet


@dataclass(frozen=True)
class Variant:
    network: type[StereoNetwork]
    title: str
    #: Where weights come from, in words that complete "Set `weights` to".
    source: str
    preset: Mapping[str, Any] = field(default_factory=dict)


SHIPPED = "shipped"
_TRAINED = "a file from `acvnet train`"
_AUTHORS = f"the authors' .ckpt file, or {_TRAINED}"
_LITE = {"features": (16, 32, 48), "attention": (16, 32), "depth": 2, "aggregation": (16, 32, 48)}

VARIANTS = {
    "fast": Variant(ACVNetFast, "ACVNet-Fast", SHIPPED),
    "lite": Variant(ACVNetFast, "ACVNet-Fast, narrow", SHIPPED, _LITE),
    "accurate": Variant(ACVNetFast, "ACVNet-Fast, in two passes", SHIPPED, {"rows": 16, "zoom": 2}),
    "acvnet": Variant(ACVNet, "ACVNet", _AUTHORS),
    "fast_acvnet": Variant(FastACVNet, "Fast-ACVNet", _AUTHORS),
    "fast_acvnet_plus": Variant(FastACVNetPlus, "Fast-ACVNet+", _AUTHORS),
    "mda": Variant(MDANet, "Multi-dimensional attention network", _TRAINED),
    "pasm": Variant(PASMNet, "PASMnet", _TRAINED),
}


def variant(name: str) -> Variant:
    if name not in VARIANTS:
        raise InputError(f"Unknown model_variant '{name}'. Choose one of: {', '.join(VARIANTS)}.")
    return VARIANTS[name]


def build(name: str, changes: Mapping[str, Any] | None = None) -> StereoNetwork:
    """An untrained network of this variant, with `changes` to its configuration."""
    chosen = variant(name)
    values = {**chosen.preset, **(changes or {})}
    known = [entry.name for entry in dataclasses.fields(chosen.network.config_type)]
    if unknown := sorted(set(values) - set(known)):
        raise InputError(
            f"'{name}' has no setting {', '.join(unknown)}. It has: {', '.join(known)}."
        )
    frozen = {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
    return chosen.network(chosen.network.config_type(**frozen))
