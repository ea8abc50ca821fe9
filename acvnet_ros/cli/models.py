"""acvnet models"""

import argparse

import torch
from torch.utils.flop_counter import FlopCounterMode

from acvnet_ros.cli import options
from acvnet_ros.models import registry

_HEIGHT, _WIDTH, _RANGE = 480, 640, 192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(arguments: argparse.Namespace) -> None:
    rows = []
    for name, variant in registry.VARIANTS.items():
        with torch.device("meta"), FlopCounterMode(display=False) as counter:  # shapes only
            network = registry.build(name).eval()
            image = torch.empty(1, network.channels, _HEIGHT, _WIDTH)
            network(image, image, _RANGE)
        size, memory = (
            sum(p.numel() for p in network.parameters()),
            network.working_memory(_HEIGHT, _WIDTH, _RANGE),
        )
        rows.append(
            [
                name,
                variant.title,
                f"{size / 1e6:.2f} M",
                f"{counter.get_total_flops() / 2e9:.1f} G",
                f"{memory / 1e9:.2f} GB",
                variant.source,
            ]
        )
    print(f"Costs are for {_WIDTH}x{_HEIGHT} and range {_RANGE}.")
    options.print_table(
        ["model_variant", "network", "parameters", "multiply-adds", "working memory", "weights"],
        rows,
    )
