"""acvnet models"""

import argparse
import dataclasses

import torch
from torch.utils.flop_counter import FlopCounterMode

from acvnet_ros import weights
from acvnet_ros.cli import options
from acvnet_ros.models import registry

_HEIGHT, _WIDTH, _RANGE = 480, 640, 192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def _costs(name: str, config: dict[str, object]) -> list[str]:
    with torch.device("meta"), FlopCounterMode(display=False) as counter:  # shapes only
        network = registry.build(name, config).eval()
        image = torch.empty(1, network.channels, _HEIGHT, _WIDTH)
        network(image, image, _RANGE)
    return [
        f"{sum(p.numel() for p in network.parameters()) / 1e6:.2f} M",
        f"{counter.get_total_flops() / 2e9:.1f} G",
        f"{network.working_memory(_HEIGHT, _WIDTH, _RANGE) / 1e9:.2f} GB",
    ]


def run(arguments: argparse.Namespace) -> None:
    rows, notes = [], []
    for name, variant in registry.VARIANTS.items():
        if variant.shipped:
            config = dataclasses.asdict(weights.load(name).network.config)
            title = variant.title + ", small" * variant.small
            rows.append([name, title, *_costs(name, config), "shipped", variant.errors])
        if variant.source:
            rows.append([name, f"{variant.title}, full size", *_costs(name, {}), "yours", ""])
            notes.append(f"For {name} at full size, set `weights` to {variant.source}.")
    print(f"Costs are for {_WIDTH}x{_HEIGHT} and range {_RANGE}.")
    print("Errors are percentages of wrong pixels on ETH3D / KITTI 2015 / Middlebury v3.")
    print("The small ones are for trying an idea: with them, `obstacles` bars the way.")
    headers = "model_variant", "network", "parameters", "multiply-adds", "working memory"
    options.print_table([*headers, "weights", "errors"], rows)
    print(*notes, sep="\n")
