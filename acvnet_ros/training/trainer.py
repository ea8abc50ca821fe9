"""The training loop: budgets, checkpoints and resuming."""

import contextlib
import dataclasses
import itertools
import math
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from acvnet_ros import weights
from acvnet_ros.errors import InputError
from acvnet_ros.formats.files import replacing
from acvnet_ros.models import quantisation, registry
from acvnet_ros.models.acvnet_fast import ACVNetFast
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.models.layers import channels_last
from acvnet_ros.training.batch import Batch
from acvnet_ros.training.batches import Batches
from acvnet_ros.training.losses import LOSSES
from acvnet_ros.training.muon import Muon
from acvnet_ros.training.recipe import Recipe
from acvnet_ros.training.start import kept, starting_network

CHECKPOINT_VERSION = 1
WARM_UP_STEPS = 50


def _commit() -> str:
    command = ["git", "-C", str(Path(__file__).parent), "rev-parse", "--short=12", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


class _Objective(nn.Module):
    """From a batch to the recipe's weighted loss terms."""

    def __init__(self, network: StereoNetwork, losses: Mapping[str, float], mixed: bool) -> None:
        super().__init__()
        self.network, self.losses, self.mixed = network, losses, mixed

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(batch.left.device.type, torch.bfloat16, self.mixed):
            prediction = self.network(batch.left, batch.right, batch.max_disparity)
        losses = self.losses.items()
        return torch.stack([share * LOSSES[name](prediction, batch) for name, share in losses])


class Trainer:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.step, self.seconds, self.commit = 0, 0.0, _commit()
        torch.manual_seed(recipe.seed)
        network, self.earlier = starting_network(recipe)
        self._take(network)
        self._first = kept(recipe, network)

    def _take(self, network: StereoNetwork) -> None:
        recipe, device, self.network = self.recipe, self.device, network
        channels_last(network.to(device))
        for name, parameter in self.network.named_parameters():
            chosen = name.startswith(tuple(recipe.only) or "")
            parameter.requires_grad_(chosen and not name.startswith(tuple(recipe.frozen)))
        self.parameters = [p for p in self.network.parameters() if p.requires_grad]
        if not self.parameters:
            raise InputError("The recipe's `only` and `frozen` leave nothing to train.")
        norms = nn.BatchNorm2d | nn.BatchNorm3d
        self._norms = [
            m for m in self.network.train().modules() if isinstance(m, norms) and m.training
        ]
        self.optimisers = self._optimisers()
        native = (
            partial(torch.cuda.is_bf16_supported, including_emulation=False)
            if device.type == "cuda"
            else torch.cpu._is_avx512_bf16_supported
        )
        objective = _Objective(self.network, recipe.losses, recipe.bfloat16 and native())
        self._terms: Any = torch.compile(objective, dynamic=False) if recipe.compile else objective

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        rate, decay = self.recipe.learning_rate, self.recipe.weight_decay
        if self.recipe.optimiser == "adam":
            return [torch.optim.AdamW(self.parameters, rate, weight_decay=decay)]
        wide = [p.ndim > 1 and min(p.flatten(1).shape) >= 8 for p in self.parameters]
        kernels = [p for p, chosen in zip(self.parameters, wide, strict=True) if chosen]
        rest = [p for p, chosen in zip(self.parameters, wide, strict=True) if not chosen]
        return [
            Muon(kernels, rate, decay),
            torch.optim.AdamW(rest, rate, (0.9, 0.99), weight_decay=0, fused=True),
        ]

    @contextlib.contextmanager
    def among_processes(self) -> Iterator[None]:
        """Share gradients with torchrun's other processes."""
        alone = self._terms
        try:
            self._terms = DistributedDataParallel(alone, find_unused_parameters=True)
            yield
        finally:
            self._terms = alone

    def progress(self) -> float:
        """The share of the budget that is spent. All processes go by the first one's clock."""
        shares = (
            self.step / (self.recipe.steps or math.inf),
            self.seconds / 60 / (self.recipe.minutes or math.inf),
        )
        share = torch.tensor(min(max(shares), 1.0), dtype=torch.float64, device=self.device)
        if dist.is_initialized():
            dist.broadcast(share, 0)
        return float(share)

    def learn(self, batch: Batch, progress: float) -> Tensor:
        """One step, skipped if its gradient is not finite. Returns the weighted loss terms."""
        self.network.train()
        for norm in self._norms:
            norm.train(not self.recipe.fixed_norms)
        terms = self._terms(batch.to(self.device))
        self.network.zero_grad()
        terms.sum().backward()
        self.step += 1
        if nn.utils.clip_grad_norm_(self.parameters, 5.0, foreach=True).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = self.recipe.rate(progress) * min(
                    1, self.step / WARM_UP_STEPS
                )
                optimiser.step()
        return terms.detach()

    def save(self, path: Path) -> None:
        state = {
            "format_version": CHECKPOINT_VERSION,
            "variant": self.recipe.variant,
            "config": dataclasses.asdict(self.network.config),
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "step": self.step,
            "seconds": self.seconds,
        }
        with replacing(path) as unfinished:
            torch.save(state, unfinished)

    def resume(self, path: Path) -> None:
        try:
            state = torch.load(path, self.device, weights_only=True)
            if (
                state["format_version"] > CHECKPOINT_VERSION
                or state["variant"] != self.recipe.variant
            ):
                raise ValueError(
                    f"it holds '{state['variant']}' in format {state['format_version']}"
                )
            if self.recipe.start == "shipped":
                stored = registry.build(state["variant"], state["config"])
                if stored.config != self.network.config:  # an earlier release shipped another
                    self._take(stored)
                    self._first = {}
            self.network.load_state_dict(state["network"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved)
            self.step, self.seconds = state["step"], state["seconds"]
        except Exception as error:
            raise InputError(
                f"Cannot resume from {path}: it is damaged or belongs to another recipe "
                f"({error!r:.200}). Choose another --output, or delete that file."
            ) from error

    @torch.no_grad()
    def _show(self, batches: Callable[[int], Batch], count: int) -> None:
        for batch in (batches(step).to(self.device) for step in range(count)):
            self.network(batch.left, batch.right, batch.max_disparity)

    @torch.no_grad()
    def _average_with_start(self, batches: Callable[[int], Batch]) -> None:
        for name, parameter in self.network.named_parameters():
            parameter.lerp_(self._first.get(name, parameter), self.recipe.keep)
        if not self.recipe.fixed_norms:  # the statistics of neither end fit the average
            for norm in self._norms:
                norm.reset_running_stats()
                norm.momentum = None  # a plain mean
            self.network.train()
            self._show(batches, 90)

    def finish(self, batches: Callable[[int], Batch]) -> weights.Weights:
        """The run's result, with 8-bit scales measured on a few training batches."""
        if self._first:
            self._average_with_start(batches)
        if isinstance(self.network, ACVNetFast):
            self.network.shift_confidence(self.recipe.confidence_shift)
        network, run = self.network.eval(), partial(self._show, batches, 12)
        scales = quantisation.calibrate(network, run) if network.quantisable else {}
        history = {
            "recipe": self.recipe.without_folders().model_dump(mode="json"),
            "commit": self.commit,
            "steps": self.step,
            "minutes": round(self.seconds / 60, 1),
            "earlier": self.earlier,
        }
        return weights.Weights(self.recipe.variant, network.cpu(), scales, history)


def run(
    trainer: Trainer,
    batches: Batches,
    checkpoint: Path | None,
    workers: int = 0,
    quiet: bool = False,
) -> None:
    """Take steps until the budget is spent."""
    cv2.setNumThreads(1)
    loader = torch.utils.data.DataLoader(
        batches, None, sampler=itertools.count(trainer.step), num_workers=workers
    )
    layout = "{percentage:3.0f}% |{bar}| {elapsed}<{remaining}{postfix}"
    saved = last = time.monotonic()
    average = None
    with tqdm(
        total=1.0,
        initial=trainer.progress(),
        bar_format=layout,
        disable=quiet,
        mininterval=2,
        smoothing=0,
    ) as bar:
        for batch in loader:
            share = trainer.progress()
            bar.update(share - bar.n)
            if share >= 1:
                break
            terms = trainer.learn(batch, share).nan_to_num()
            average = terms if average is None else average.lerp(terms, max(0.01, 1 / trainer.step))
            figures = (
                f"{name} {value:.3f}"
                for name, value in zip(trainer.recipe.losses, average.tolist(), strict=True)
            )
            bar.set_postfix_str(f"step {trainer.step}, {', '.join(figures)}", refresh=False)
            now = time.monotonic()
            trainer.seconds, last = trainer.seconds + now - last, now
            if checkpoint and now - saved > trainer.recipe.checkpoint_seconds:
                trainer.save(checkpoint)
                saved = now
    if checkpoint:
        trainer.save(checkpoint)
