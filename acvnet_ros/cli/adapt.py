"""acvnet adapt"""

import argparse
import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from acvnet_ros import folders, weights
from acvnet_ros.cli import options
from acvnet_ros.cli.sources import ideal_infos, settings_for_files
from acvnet_ros.errors import InputError
from acvnet_ros.geometry import images
from acvnet_ros.pipeline import Pipeline, Views, configure
from acvnet_ros.ros.intake import Pair
from acvnet_ros.ros.recording import Recording
from acvnet_ros.runtime.matcher import StereoMatcher
from acvnet_ros.training import adaptation, recipe, trainer
from acvnet_ros.training.batches import Batches
from acvnet_ros.training.losses import usable_losses

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=Path,
        nargs="+",
        help="A bag, a left and a right folder, or a folder that holds those two.",
    )
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        required=True,
        metavar="FILE.safetensors",
        help="A picture of before and after is written beside it.",
    )
    parser.add_argument("--minutes", type=float, default=10, help="How long to train. Default: 10.")
    options.add_topics(parser)
    options.add_camera(parser)


def _readers(arguments: argparse.Namespace) -> Iterator[Callable[[], Views]]:
    """One function per pair, which reads and rectifies it."""
    given, paths = options.given(arguments), arguments.input
    if len(paths) > 2 or (len(paths) == 2 and not all(path.is_dir() for path in paths)):
        raise InputError("Give one bag, or a left and a right folder.")
    if sides := paths if len(paths) == 2 else folders.sides(paths[0]):
        pipeline = Pipeline(settings_for_files(given))

        def from_files(left_path: Path, right_path: Path) -> Views:
            left = images.read(left_path)
            return pipeline.rectify(left, images.read(right_path), ideal_infos(left), 0)

        yield from (partial(from_files, *pair) for pair in folders.pairs(*sides)[0])
        return
    with Recording(paths[0], given, arguments.left, arguments.right) as recording:
        pipeline = Pipeline(recording.settings)

        def from_messages(pair: Pair) -> Views:
            if recording.intake.calibrated or not pipeline.needs_infos:
                return recording.intake.views(pair, pipeline)
            left, right = recording.intake.images(pair)
            return pipeline.rectify(left, right, ideal_infos(left), pair.stamp / 1e9)

        yield from (
            partial(from_messages, pair) for _, topic, pair in recording.events() if not topic
        )
        if recording.damage:
            log.warning("%s", recording.damage)


def _pairs(arguments: argparse.Namespace, skipped: list[str]) -> Iterator[adaptation.Pair]:
    for read in _readers(arguments):
        try:
            views = read()
        except InputError as error:
            if str(error) not in skipped:
                log.warning("Skipped a pair. %s", error)
                skipped.append(str(error))
            continue
        if views.fault:
            raise InputError(views.fault)
        yield views.left, views.right


def run(arguments: argparse.Namespace) -> int:
    output, skipped = arguments.output, list[str]()
    if output.suffix != ".safetensors" or output.exists():
        raise InputError(
            f"--output must be a new file that ends in .safetensors, which {output} is not."
        )
    settings = configure(options.given(arguments))
    before = StereoMatcher(
        settings.model_variant,
        settings.max_disparity,
        settings.device,
        settings.weights,
        threads=settings.threads,
    )
    usable = usable_losses(type(before.weights.network))
    losses = {name: share for name, share in recipe.load("adapt").losses.items() if name in usable}
    plan = recipe.load(
        "adapt",
        variant=settings.model_variant,
        start=settings.weights or "shipped",
        minutes=arguments.minutes,
        losses=losses,
    )
    output.parent.mkdir(parents=True, exist_ok=True)

    pairs = adaptation.spread(_pairs(arguments, skipped))
    if len(pairs) < adaptation.MIN_PAIRS:
        raise InputError(
            f"Found {len(pairs)} usable pairs, and need at least {adaptation.MIN_PAIRS}. Record "
            "more, on the move."
        )
    taught, held_back = adaptation.split(pairs)
    print(f"Learning from {len(taught)} pairs, and holding {len(held_back)} back.")
    samples = [
        sample
        for pair in tqdm(taught, "labelling", disable=None)
        for sample in adaptation.pseudo_labelled(before, pair)
    ]

    if settings.threads:
        torch.set_num_threads(settings.threads)
    torch.set_flush_denormal(True)
    student = trainer.Trainer(plan, before.device)
    batches = Batches(
        plan,
        student.network.channels,
        [partial(samples.__getitem__, k) for k in range(len(samples))],
    )
    trainer.run(student, batches, None)
    adapted = student.finish(batches.__getitem__)
    adaptation.keep_density(before, adapted.network, taught)

    old, new, picture = adaptation.compare(
        before, StereoMatcher(None, settings.max_disparity, settings.device, adapted), held_back
    )
    rows = [
        [name, f"{q.photometric:.5f}", f"{q.published:.1f}", f"{q.inconsistent:.2f}"]
        for name, q in (("before", old), ("after", new))
    ]
    options.print_table(
        ["held-back pairs", "photometric error", "published, %", "of those, inconsistent, %"], rows
    )
    images.write(output.with_suffix(".png"), picture)
    if new.worse_than(old):
        raise InputError(
            "The held-back pairs got worse, so no weights were written; see "
            f"{output.with_suffix('.png')}. Keep the present weights, or try more varied images "
            "or more minutes."
        )
    weights.save(adapted, output)
    print(
        f"Wrote {output} and {output.with_suffix('.png')}. Use it with weights:={output.absolute()}"
    )
    return int(bool(skipped))
