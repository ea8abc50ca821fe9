"""The checkpoints that the ACVNet authors publish. Only this file knows their key names."""

import re
from pathlib import Path

import torch

from acvnet_ros.errors import InputError
from acvnet_ros.models import registry
from acvnet_ros.models.base import StereoNetwork

#: Patterns and replacements, applied to each key in order.
Rules = list[tuple[str, str]]

_ACVNET: Rules = [
    (r"^feature_extraction\.firstconv\.0", "features.stem.0"),
    (r"^feature_extraction\.firstconv\.2", "features.stem.1"),
    (r"^feature_extraction\.firstconv\.4", "features.stem.2"),
    *((rf"^feature_extraction\.layer{k + 1}", f"features.stages.{k}") for k in range(4)),
    (r"^(features.*)\.conv1\.0", r"\1.first"),
    (r"^(features.*)\.conv2", r"\1.second"),
    (r"\.downsample", ".shortcut"),
    (r"^patch\.", "attention.patch."),
    *((rf"^patch_l{k + 1}", f"attention.levels.{k}") for k in range(3)),
    (r"^(dres1_att_|dres[01]|classif\w+|concatconv)\.2", r"\1.1"),
    (r"^(classif\w+|concatconv)\.1", r"\1.1.conv"),
    (r"^dres1_att_", "attention.enter"),
    (r"^dres2_att_", "attention.hourglass"),
    (r"^classif_att_", "attention.classifier"),
    (r"^concatconv", "reduce"),
    (r"^dres0", "aggregation.enter"),
    (r"^dres1", "aggregation.residual"),
    (r"^dres2", "aggregation.hourglasses.0"),
    (r"^dres3", "aggregation.hourglasses.1"),
    (r"^classif(\d)", r"aggregation.classifiers.\1"),
    *((rf"\.conv{k + 1}\.0", f".down.{k // 2}.{k % 2}") for k in range(4)),
    (r"\.attention_block\.qkv_3d", ".down.1.2.qkv"),
    (r"\.attention_block\.final1x1", ".down.1.2.output.conv"),
    (r"\.conv5", ".up.0.enlarge"),
    (r"\.redir2", ".up.0.redirect"),
    (r"\.conv6", ".up.1.enlarge"),
    (r"\.redir1", ".up.1.redirect"),
    (r"(?<!levels)\.0\.weight$", ".conv.weight"),
    (r"(?<!levels)\.1\.(\w+)$", r".norm.\1"),
]


def _gated_hourglass(theirs: str, ours: str, gates: list[str], mixers: list[str]) -> Rules:
    depth = len(mixers) + 1
    return [
        *((rf"^{theirs}\.conv{k + 1}\.", f"{ours}.hourglass.down.{k}.") for k in range(depth)),
        *(
            (rf"^{theirs}\.conv{depth - k}_up\.", f"{ours}.hourglass.up.{k}.enlarge.")
            for k in range(depth - 1)
        ),
        *(
            (rf"^{theirs}\.{name}\.", f"{ours}.hourglass.up.{k}.mix.")
            for k, name in enumerate(mixers)
        ),
        *(
            (rf"^{theirs}\.feature_att_{name}\.", f"{ours}.hourglass.gates.{k}.")
            for k, name in enumerate(gates)
        ),
        (rf"^{theirs}\.conv1_up\.", f"{ours}.leave."),
    ]


_BOTH_FAST: Rules = [
    (r"^feature\.conv_stem", "backbone.stem.0.conv"),
    (r"^feature\.bn1", "backbone.stem.0.norm"),
    (r"^feature\.block0\.0\.0\.conv_pw", "backbone.stem.1.project.conv"),
    (r"^feature\.block0\.0\.0\.bn1", "backbone.stem.1.depthwise.norm"),
    (r"^feature\.block0\.0\.0\.bn2", "backbone.stem.1.project.norm"),
    (r"^feature\.block0\.0\.0", "backbone.stem.1"),
    *(
        (rf"^feature\.block{name}", f"backbone.stages.{k}")
        for k, name in enumerate(("1.0", "2.0", "3.0", "3.1", "4.0"))
    ),
    (r"\.conv_pwl", ".project.conv"),
    (r"\.conv_pw", ".expand.conv"),
    (r"\.conv_dw", ".depthwise.conv"),
    *(
        (rf"\.bn{k + 1}\.", f".{name}.norm.")
        for k, name in enumerate(("expand", "depthwise", "project"))
    ),
    *(
        (rf"^feature_up\.deconv{name}", f"decoder.{k}")
        for k, name in enumerate(("32_16", "16_8", "8_4"))
    ),
    (r"^feature_up\.conv4", "decoded"),
    (r"^(stem_\d|spx_4|concat_feature)\.1", r"\1.1.conv"),
    (r"^(stem_\d|spx_4)\.2", r"\1.1.norm"),
    *((rf"^stem_{scale}", f"stems.{k}") for k, scale in enumerate((2, 4, 8))),
    (r"^spx_4", "enlarge.stem"),
    (r"^spx_2", "enlarge.join"),
    (r"^spx\.0", "enlarge.weights.conv"),
    (r"^(decoder\.\d|enlarge\.join)\.conv1", r"\1.enlarge"),
    (r"^(decoder\.\d|enlarge\.join)\.conv2", r"\1.mix.0"),
    (r"^concat_feature\.", "reduce."),
    (r"^concat_stem", "enter"),
    (r"^concat_feature_att_4", "aggregation.gate"),
    (r"^corr_feature_att_\d", "attention.gate"),
    *_gated_hourglass("hourglass", "aggregation", ["8", "16", "up_8"], ["agg"]),
    (r"\.im_att\.0", ".weights.0"),
    (r"\.im_att\.1", ".weights.1.conv"),
    (r"\.bn\.", ".norm."),
]

_FAST: Rules = [
    *_BOTH_FAST,
    *_gated_hourglass("hourglass_att", "attention", ["16", "32", "up_16"], ["agg"]),
    (r"^hourglass_att\.conv1_up_", "attention.leave.0"),
    (r"^hourglass_att\.conv_final", "attention.leave.1.conv"),
    (r"^gamma", "certainty_slope"),
    (r"^beta", "certainty_offset"),
]

_FAST_PLUS: Rules = [
    *_BOTH_FAST,
    *_gated_hourglass(
        "hourglass_att", "attention", ["8", "16", "32", "up_16", "up_8"], ["agg_0", "agg_1"]
    ),
    (r"^conv\.", "describe.0."),
    (r"^desc\.", "describe.1.conv."),
    (r"^corr_stem", "widen"),
]

#: The key that only this network has, its variant, and its rules.
_NETWORKS = (
    ("dres1_att_.0.0.weight", "acvnet", _ACVNET),
    ("gamma", "fast_acvnet", _FAST),
    ("desc.weight", "fast_acvnet_plus", _FAST_PLUS),
)
#: Stored by the authors, but part of no computation.
_UNUSED = re.compile(r"^hourglass(_att)?\.conv1_up\.bn\.")


def _renamed(key: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        key = re.sub(pattern, replacement, key)
    return key


def read(path: Path) -> tuple[str, StereoNetwork]:
    """The variant that the file's keys belong to, and that network with these weights."""
    try:
        stored = torch.load(path, "cpu", weights_only=True)
        state = {
            key.removeprefix("module."): value for key, value in stored.get("model", stored).items()
        }
    except Exception as error:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and plain values, which is never run. "
            "Download it again."
        ) from error
    for mark, variant, rules in _NETWORKS:
        if mark not in state:
            continue
        network = registry.build(variant)
        try:
            network.load_state_dict(
                {_renamed(k, rules): v for k, v in state.items() if not _UNUSED.match(k)}
            )
        except RuntimeError as error:
            detail = " ".join(str(error).split()[:40])
            raise InputError(
                f"{path} resembles '{variant}' but does not fit it ({detail}). Use the authors' "
                "current file."
            ) from error
        if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
            raise InputError(f"{path} holds NaN or infinite weights. Download it again.")
        return variant, network.eval()
    if "dres1_att.0.0.weight" in state:
        raise InputError(
            f"{path} is an ACVNet from before May 2022. Use the authors' current sceneflow.ckpt."
        )
    if "optimisers" in state:
        raise InputError(
            f"{path} is a training checkpoint. Use the .safetensors file that `acvnet train` "
            "writes at its end."
        )
    raise InputError(
        f"{path} holds none of the authors' networks: "
        f"{', '.join(name for _, name, _ in _NETWORKS)}."
    )
