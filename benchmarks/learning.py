"""Trains the small recipes, and scores each on unseen generated scenes beside a constant guess.

python benchmarks/learning.py [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np
import torch

from acvnet_ros import weights
from acvnet_ros.training import recipe, trainer
from acvnet_ros.training.batches import Batches

ACVNET = recipe.load("acvnet_small")
RUNS = {
    "pasm": recipe.load("pasm_small"),
    "mda": recipe.load("mda_small"),
    **{
        f"acvnet_{volume}": ACVNET.model_copy(
            update={"network": {**ACVNET.network, "volume": volume}}
        )
        for volume in ("attention", "concatenation", "correlation")
    },
}


def score(path: Path, plan: recipe.Recipe) -> str:
    trained = weights.load(None, path)
    unseen = Batches(plan.model_copy(update={"seed": 999, "batch": 4}), trained.network.channels)
    answers, truths = [], []
    for batch in (unseen[step] for step in range(0, 100, 2)):
        known = batch.labels()[1] > 0
        with torch.no_grad():
            answers.append(
                trained.network(batch.left, batch.right, batch.max_disparity).disparity[known]
            )
        truths.append(batch.disparity[known])
    answer, truth = torch.cat(answers).numpy(), torch.cat(truths).numpy()
    error, constant = np.abs(answer - truth), np.abs(np.median(truth) - truth).mean()
    return (
        f"{trained.history['minutes']} min, mean error {error.mean():.2f} px, over 3 px "
        f"{(error > 3).mean():.1%}; best constant {constant:.2f} px; ratio "
        f"{error.mean() / constant:.2f}"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for name in sys.argv[1:] or RUNS:
        print(
            name,
            score(trainer.train(RUNS[name], Path("runs", name), torch.device("cpu")), RUNS[name]),
            flush=True,
        )
