"""A run in a folder: its stages in turn, on one process or under torchrun."""

import contextlib
import gc
import math
import os
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.distributed as dist

from acvnet_ros import weights
from acvnet_ros.errors import InputError
from acvnet_ros.training import trainer
from acvnet_ros.training.batches import Batches, pool_of
from acvnet_ros.training.recipe import Recipe, stages


@contextlib.contextmanager
def _process_group(device: torch.device) -> Iterator[None]:
    # An optimiser imports parts of PyTorch that keep any existing group for good, as a default
    # argument. Its threads would then run on while Python shuts down, and abort a finished run.
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        gc.collect()  # the trainers' wrappers hold the group, in a cycle
        dist.destroy_process_group()


def train(recipe: Recipe, folder: Path, device: torch.device, workers: int = 0) -> Path:
    """Run or resume the recipe in `folder`, and return the weights file written there."""
    chain, world = stages(recipe), int(os.environ.get("WORLD_SIZE", 1))
    if odd := [stage.batch for stage in chain if stage.batch % world]:
        raise InputError(
            f"A batch of {odd[0]} cannot be shared by {world} processes. Change `batch`."
        )
    if world > 1 and device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    output = None
    with _process_group(device) if world > 1 else contextlib.nullcontext():
        for number, stage in enumerate(chain, 1):
            started = stage.model_copy(update={"start": str(output or stage.start)})
            last = number == len(chain)
            output = folder / f"{recipe.variant if last else f'stage_{number}'}.safetensors"
            checkpoint = folder / ("checkpoint.pt" if number == 1 else f"checkpoint_{number}.pt")
            if last or not output.exists():
                _stage(started, checkpoint, output, device, workers)
    assert output
    return output


def _stage(
    recipe: Recipe, checkpoint: Path, output: Path, device: torch.device, workers: int
) -> None:
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    pool = pool_of(recipe)
    if recipe.epochs and not recipe.steps:
        if not pool:
            raise InputError(
                "The recipe counts epochs, so it needs a data set. Give --data, or --steps."
            )
        recipe = recipe.model_copy(
            update={"steps": math.ceil(recipe.epochs * len(pool) / recipe.batch)}
        )
    student = trainer.Trainer(recipe, device)
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        student.resume(checkpoint)
    batches = Batches(recipe, student.network.channels, pool, rank, world)
    with student.among_processes() if world > 1 else contextlib.nullcontext():
        trainer.run(student, batches, checkpoint if rank == 0 else None, workers, quiet=rank > 0)
    if rank == 0:
        weights.save(student.finish(batches.__getitem__), output)
    if world > 1:
        dist.barrier()  # the next stage starts from that file
