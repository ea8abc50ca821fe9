"""The networks that `model_variant` names."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from acvnet_ros.errors import InputError
from acvnet_ros.models.base import StereoNetwork

SHIPPED = "shipped"


@dataclass(frozen=True)
class Variant:
    #: The class, as module:name within this package. It is imported only when chosen.
    place: str
    title: str
    #: Where weights come from, in words that complete "Set `weights` to".
    source: str = SHIPPED
    preset: Mapping[str, Any] = field(default_factory=dict)

    @property
    def network(self) -> type[StereoNetwork]:
        return pkgutil.resolve_name(f"{__package__}.{self.place}")


_FAST = "acvnet_fast:ACVNetFast"
_LITE = {"features": (16, 32, 48), "attention": (16, 32), "depth": 2, "aggregation": (16, 32, 48)}
_TRAINED = "a file from `acvnet train`"
_AUTHORS = f"the authors' .ckpt file from https://drive.google.com/drive/folders/{{}}, or {_TRAINED}"

VARIANTS = {
    "fast": Variant(_FAST, "ACVNet-Fast"),
    "lite": Variant(_FAST, "ACVNet-Fast, narrow", preset=_LITE),
    "accurate": Variant(_FAST, "ACVNet-Fast, in two passes", preset={"rows": 16, "zoom": 2}),
    "acvnet": Variant("papers.acvnet:ACVNet", "ACVNet"),
    "mda": Variant("papers.mda:MDANet", "Multi-dimensional attention network"),
    "pasm": Variant("papers.pasm:PASMNet", "PASMnet"),
    "fast_acvnet": Variant(
        "papers.fast_acvnet:FastACVNet",
        "Fast-ACVNet",
        _AUTHORS.format("1vLt_9W3F2K-MciV8Pmv8iRpU24lkMXGo"),
    ),
    "fast_acvnet_plus": Variant(
        "papers.fast_acvnet:FastACVNetPlus",
        "Fast-ACVNet+",
        _AUTHORS.format("1lcyzoKlkYoDL3tiPGCR6nob9WsusaTI8"),
    ),
    "psmnet": Variant("papers.hosts:PSMNet", "In PSMNet's style", _TRAINED),
    "gwcnet": Variant("papers.hosts:GwcNet", "In GwcNet's style", _TRAINED),
    "cfnet": Variant("papers.cfnet:CFNet", "In CFNet's style", _TRAINED),
}
#: With those that are trained and stored alike, but find no disparities.
_ALL = VARIANTS | {"upscale": Variant("papers.upscaler:Upscaler", "Stereo super-resolution")}


def variant(name: str) -> Variant:
    if name not in _ALL:
        raise InputError(f"Unknown model_variant '{name}'. Choose one of: {', '.join(VARIANTS)}.")
    return _ALL[name]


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
