"""From a source's pairs to adapted weights, by the steps in `adaptation`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

import torch

from acvnet_ros.errors import InputError
from acvnet_ros.geometry.images import Image
from acvnet_ros.pipeline.frame import Frame
from acvnet_ros.pipeline.problems import Problem, Withholds
from acvnet_ros.pipeline.settings import Settings
from acvnet_ros.pipeline.stages import Pipeline
from acvnet_ros.runtime.matcher import StereoMatcher
from acvnet_ros.streams.source import Capture, Source
from acvnet_ros.streams.tally import Tally
from acvnet_ros.synthetic.sample import Sample
from acvnet_ros.training import adaptation, recipe, trainer
from acvnet_ros.training.adaptation import Pair, Quality
from acvnet_ros.training.batches import Batches
from acvnet_ros.training.losses import usable_losses
from acvnet_ros.weights import Weights

#: From a number of pairs and what is done with them, to the function to call after each.
Progress = Callable[[int, str], AbstractContextManager[Callable[[], object]]]


class Adapter:
    def __init__(self, settings: Settings, minutes: float, progress: Progress) -> None:
        self._settings, self._progress, self._pipeline = settings, progress, Pipeline(settings)
        # Weights are taught and judged at full size with the default filter, whatever is set.
        engine = self._pipeline.matcher.engine
        self._before = StereoMatcher(max_disparity=settings.max_disparity, engine=engine)
        usable = usable_losses(type(engine.weights.network))
        self._plan = recipe.load(
            "adapt",
            variant=settings.model_variant,
            start=settings.weights or "shipped",
            minutes=minutes,
            losses={name: x for name, x in recipe.load("adapt").losses.items() if name in usable},
        )
        self.tally = Tally(consecutive=False)

    def _counted(self, source: Source) -> Iterator[Capture]:
        with self._progress(source.length, "Reading") as advance:
            for capture in source:
                yield capture
                advance()

    def _rectified(self, capture: Capture) -> Pair | None:
        """Judged by itself, as the pairs that are kept lie far apart."""
        if isinstance(pair := capture.pair(), Problem):
            self.tally.add(capture.name, [pair])
            return None
        frame, _ = self._pipeline.alone(pair, navigate=False)
        if swapped := [problem for problem in frame.problems if problem.kind == "swapped"]:
            raise InputError(str(swapped[0]))  # so are the pairs that do not show it
        self.tally.add(capture.name, (p for p in frame.problems if p.kind != "too_near"))
        if isinstance(frame, Frame) and frame.withheld < Withholds.DISTANCES:
            return frame.views.left, frame.views.right
        return None

    def pairs(self, source: Source) -> tuple[list[Pair], list[Pair]]:
        """The rectified pairs to learn from, and those that are held back."""
        captures, pairs = adaptation.spread(self._counted(source)), []
        with self._progress(len(captures), "Checking") as advance:
            while captures:  # which frees the messages that each holds
                if pair := self._rectified(captures.pop(0)):
                    pairs.append(pair)
                advance()
        self.tally.finish(source.skipped)
        if len(pairs) < adaptation.MIN_PAIRS:
            raise InputError(
                f"Found {len(pairs)} usable pairs, and need at least {adaptation.MIN_PAIRS}. "
                "Record more, on the move."
            )
        return adaptation.split(pairs)

    def _teacher(self) -> StereoMatcher:
        s = self._settings
        if s.model_variant not in ("fast", "lite"):
            return self._before
        return StereoMatcher("accurate", s.max_disparity, s.device, threads=s.threads)

    def _labelled(self, pairs: list[Pair]) -> list[Sample]:
        teacher, samples = self._teacher(), []
        with self._progress(len(pairs), "Labelling") as advance:
            for pair in pairs:
                samples += adaptation.pseudo_labelled(teacher, pair)
                advance()
        return samples

    def learn(self, pairs: list[Pair]) -> Weights:
        settings, before, samples = self._settings, self._before, self._labelled(pairs)
        if settings.threads:
            torch.set_num_threads(settings.threads)
        torch.set_flush_denormal(True)
        device = settings.device.replace("auto", "cuda") if before.engine.on_gpu else "cpu"
        student = trainer.Trainer(self._plan, torch.device(device))
        pool = [partial(samples.__getitem__, k) for k in range(len(samples))]
        batches = Batches(self._plan, student.network.channels, pool)
        trainer.run(student, batches, None)
        adapted = student.finish(batches.__getitem__)
        adaptation.keep_density(before, adapted.network, pairs)
        return adapted

    def compare(self, adapted: Weights, pairs: list[Pair]) -> tuple[Quality, Quality, Image]:
        s = self._settings
        after = StereoMatcher(None, s.max_disparity, s.device, adapted, threads=s.threads)
        return adaptation.compare(self._before, after, pairs)
