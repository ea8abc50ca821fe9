"""The networks that `model_variant` names."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from acvnet_ros.errors import InputError
from acvnet_ros.models.base import StereoNetwork


@dataclass(frozen=True)
class Variant:
    #: The class, as module:name within this package. It is imported only when chosen.
    place: str
    title: str
    #: Where full-size weights come from if not from us, in words that complete "Set `weights` to".
    source: str = ""
    preset: Mapping[str, Any] = field(default_factory=dict)
    #: The shipped weights' scores, as docs/performance.md has them.
    errors: str = ""
    shipped: bool = True

    @property
    def small(self) -> bool:
        """Whether the shipped weights only show the idea. They are not fit to drive by."""
        return self.shipped and bool(self.source)

    @property
    def network(self) -> type[StereoNetwork]:
        return pkgutil.resolve_name(f"{__package__}.{self.place}")


_FAST = "acvnet_fast:ACVNetFast"
_LITE = {"features": (16, 32, 48), "attention": (16, 32), "depth": 2, "aggregation": (16, 32, 48)}
_TRAINED = "a file from `acvnet train`"
_AUTHORS = (
    f"the authors' .ckpt file from https://drive.google.com/drive/folders/{{}}, or {_TRAINED}"
)
_unshipped = partial(Variant, shipped=False)

VARIANTS = {
    "fast": Variant(_FAST, "ACVNet-Fast", errors="3.36 / 3.83 / 6.46"),
    "lite": Variant(_FAST, "ACVNet-Fast, narrow", preset=_LITE, errors="4.72 / 4.74 / 8.81"),
    "accurate": Variant(
        _FAST,
        "ACVNet-Fast, two passes",
        preset={"rows": 16, "zoom": 2},
        errors="1.93 / 3.49 / 4.31",
    ),
    "acvnet": Variant(
        "papers.acvnet:ACVNet",
        "ACVNet",
        _AUTHORS.format("1oY472efAgwCCSxtewbbA2gEtee-dlWSG"),
        errors="9.82 / 9.17 / 15.94",
    ),
    "mda": Variant(
        "papers.mda:MDANet", "Multi-dimensional attention", _TRAINED, errors="14.29 / 14.67 / 27.41"
    ),
    "pasm": Variant("papers.pasm:PASMNet", "PASMnet", _TRAINED, errors="20.64 / 15.23 / 33.24"),
    "fast_acvnet": _unshipped(
        "papers.fast_acvnet:FastACVNet",
        "Fast-ACVNet",
        _AUTHORS.format("1vLt_9W3F2K-MciV8Pmv8iRpU24lkMXGo"),
    ),
    "fast_acvnet_plus": _unshipped(
        "papers.fast_acvnet:FastACVNetPlus",
        "Fast-ACVNet+",
        _AUTHORS.format("1lcyzoKlkYoDL3tiPGCR6nob9WsusaTI8"),
    ),
    "psmnet": _unshipped("papers.hosts:PSMNet", "PSMNet's style", _TRAINED),
    "gwcnet": _unshipped("papers.hosts:GwcNet", "GwcNet's style", _TRAINED),
    "cfnet": _unshipped("papers.cfnet:CFNet", "CFNet's style", _TRAINED),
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
