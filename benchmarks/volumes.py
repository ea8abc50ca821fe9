"""Trains each host with its own volume and with the attention volume, and scores them.

python benchmarks/volumes.py [--output DIR] [--steps N] [--hosts NAME ...]

Runs resume. The scores are on generated scenes that training never sees.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from acvnet_ros import weights
from acvnet_ros.cli import options
from acvnet_ros.evaluation import metrics
from acvnet_ros.runtime.backend import choose_device
from acvnet_ros.training import recipe, runs
from acvnet_ros.training.batches import Batches

HOSTS, SEEDS, SCENES = ("psmnet", "gwcnet", "cfnet"), (0, 1), 300


@torch.no_grad()
def score(path: Path, plan: recipe.Recipe) -> tuple[float, float]:
    """The mean error in pixels, and D1 in percent."""
    network = weights.load(None, path).network
    unseen = Batches(
        plan.model_copy(update={"seed": 999, "batch": 1, "crops": [(128, 256, 64)]}), 3
    )
    errors = []
    for batch in (unseen[2 * scene] for scene in range(SCENES)):  # odd steps are mirror images
        known = batch.labels()[1] > 0
        answer = network(batch.left, batch.right, batch.max_disparity).disparity[known].numpy()
        errors.append(metrics.errors(answer, batch.disparity[known].numpy()))
    epe, d1 = (np.concatenate([each[name] for each in errors]).mean() for name in ("epe", "d1"))
    return float(epe), float(d1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("runs/volumes"))
parser.add_argument("--steps", type=int, default=recipe.load("host").steps)
parser.add_argument("--hosts", nargs="+", choices=HOSTS, default=HOSTS)
arguments = parser.parse_args()
torch.set_flush_denormal(True)
rows = []
for host in arguments.hosts:
    for name, volume in (("its own", {}), ("attention", {"volume": "attention"})):
        network, scores = recipe.load("host").network | volume, []
        for seed in SEEDS:
            plan = recipe.load(
                "host", variant=host, network=network, steps=arguments.steps, seed=seed
            )
            folder = arguments.output / f"{host}_{name.split()[-1]}_{seed}"
            scores.append(score(runs.train(plan, folder, choose_device("auto")), plan))
        rows.append(
            [host, name, *(", ".join(f"{x:.2f}" for x in each) for each in np.array(scores).T)]
        )
options.print_table(["host", "volume", "mean error of each seed, px", "D1 of each seed, %"], rows)
