"""The shipped weights, and the safetensors files that `acvnet train` writes."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from acvnet_ros.errors import InputError
from acvnet_ros.formats.files import replacing
from acvnet_ros.models import registry
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.weights import published

FORMAT_VERSION = 1


@dataclass
class Weights:
    """A trained network, in evaluation mode on the CPU."""

    variant: str
    network: StereoNetwork
    #: The scale of each quantiser. Without them the network runs in float.
    scales: dict[str, float] = field(default_factory=dict)
    #: How it was trained: the recipe, the commit, steps and samples.
    history: dict[str, Any] = field(default_factory=dict)

    def digest(self) -> str:
        """A checksum of the tensors and scales."""
        state = self.network.state_dict()
        digest = hashlib.sha256(json.dumps(self.scales, sort_keys=True).encode())
        for key in sorted(state):
            digest.update(key.encode() + state[key].numpy().tobytes())
        return digest.hexdigest()


def save(weights: Weights, path: Path) -> None:
    state = {k: v.detach().cpu().contiguous() for k, v in weights.network.state_dict().items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "variant": weights.variant,
        "config": json.dumps(dataclasses.asdict(weights.network.config)),
        "scales": json.dumps(weights.scales),
        "history": json.dumps(weights.history),
        "digest": weights.digest(),
    }
    with replacing(path) as partial:
        partial.write_bytes(safetensors.torch.save(state, metadata))


def load(variant: str | None, path: str | Path | None = None) -> Weights:
    """The weights at `path`, which must fit `variant` if one is named, or else the shipped ones."""
    chosen = registry.variant("fast" if variant is None else variant)
    if not path:
        if not chosen.shipped:
            raise InputError(
                f"'{variant}' has no shipped weights. Set `weights` to {chosen.source}."
            )
        path = Path(__file__).with_name(f"{variant or 'fast'}.safetensors")
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no weights file at {path}. Check the path in `weights`.")
    with path.open("rb") as file:
        from_torch = file.read(2) in (b"PK", b"\x80\x02") and path.suffix != ".safetensors"
    weights = Weights(*published.read(path)) if from_torch else _read(path)
    if variant not in (None, weights.variant):
        raise InputError(
            f"{path} holds '{weights.variant}' weights, not '{variant}'. "
            f"Set model_variant to {weights.variant}."
        )
    return weights


def _read(path: Path) -> Weights:
    damaged = f"{path} is damaged, or is not an acvnet_ros weights file"
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            state: dict[str, Tensor] = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer acvnet_ros. Upgrade to load it.")
        network = registry.build(metadata["variant"], json.loads(metadata["config"]))
        network.load_state_dict(state)
        scales, history = json.loads(metadata["scales"]), json.loads(metadata["history"])
    except InputError:
        raise
    except (safetensors.SafetensorError, OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{damaged} ({error!r}). Copy or train it again.") from error
    weights = Weights(metadata["variant"], network.eval(), scales, history)
    if weights.digest() != metadata.get("digest"):
        raise InputError(f"{damaged} (its checksum is wrong). Copy or train it again.")
    return weights
