import os
import pickle
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
import yaml

from acvnet_ros import InputError, weights
from acvnet_ros.formats.files import CONFIG
from acvnet_ros.models import registry
from acvnet_ros.synthetic import scenes
from acvnet_ros.training import recipe, runs, start, trainer
from acvnet_ros.training.batch import Batch
from acvnet_ros.training.batches import Batches
from test.conftest import ROOT

pytestmark = pytest.mark.slow
CPU = torch.device("cpu")
TINY = {
    "variant": "lite",
    "network": {
        "features": [8, 8, 8],
        "descriptor": 4,
        "attention": [8, 8],
        "depth": 1,
        "aggregation": [8, 8],
    },
    "crops": [[64, 96, 32]],
    "batch": 2,
    "steps": 40,
    "checkpoint_seconds": 0,
    "bfloat16": False,
    "losses": {"log_error": 1, "attention": 1, "hypotheses": 1, "confidence": 1},
}


@pytest.fixture
def tiny(tmp_path):
    def write(**changes):
        (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY | changes))
        return tmp_path / "tiny.yaml"

    return write


def flat(folder):
    return torch.cat(
        [
            p.detach().flatten()
            for p in weights.load(None, folder / "lite.safetensors").network.parameters()
        ]
    )


def test_generated_disparity_and_occlusion_explain_the_images():
    residuals, hidden = [], []
    for seed in range(30):
        for sample in scenes.generate(np.random.default_rng(seed), 96, 256, 64):
            seen = sample.visible & np.isfinite(sample.disparity)
            occluded = ~sample.visible & np.isfinite(sample.disparity)
            if seen.mean() < 0.3:
                continue
            left, right = (
                x - cv2.blur(x, (5, 5)) for x in (np.float32(sample.left), np.float32(sample.right))
            )
            y, x = np.indices(left.shape, np.float32)
            errors = [
                np.abs(
                    cv2.remap(right, x - np.nan_to_num(sample.disparity) + miss, y, cv2.INTER_CUBIC)
                    - left
                )
                for miss in (-0.5, 0, 0.5)
            ]
            residuals.append([error[seen].mean() for error in errors])
            hidden.append(errors[1][occluded].mean() if occluded.any() else np.nan)
    before, exact, after = np.mean(residuals, 0)
    assert exact < 0.9 * min(before, after)
    assert before == pytest.approx(after, rel=0.05)
    assert np.nanmean(hidden) > 1.5 * exact


@pytest.mark.parametrize("name", [path.stem for path in (CONFIG / "recipes").iterdir()])
def test_every_shipped_recipe_fits_its_network(name):
    chosen = recipe.stages(recipe.load(name))[0]
    parameters = [
        key for key, _ in registry.build(chosen.variant, chosen.network).named_parameters()
    ]
    assert all(
        any(key.startswith(prefix) for key in parameters)
        for prefix in (*chosen.only, *chosen.frozen, "")
    )


@pytest.mark.parametrize(
    "name", ["acvnet_small", "mda_small", "pasm_small", "fast_acvnet", "fast_acvnet_plus", "lite"]
)
def test_each_network_learns_on_its_losses(name):
    plan = recipe.load(
        name, crops=[[32, 96, 64]], batch=2, compile=False, bfloat16=False, learning_rate=0.01
    )
    student = trainer.Trainer(plan, CPU)
    batch = Batches(plan, student.network.channels)[0]
    if not plan.reads_labels:
        batch = Batch(batch.left, batch.right, batch.disparity * np.nan, ~batch.visible, 64)
    losses = [float(student.learn(batch, 0).sum()) for _ in range(25)]
    assert losses[-1] < 0.8 * losses[0]


def test_a_killed_run_resumes_to_the_same_weights(tiny, acvnet, tmp_path):
    words = ["train", tiny(), "--threads", "1", "--device", "cpu", "--output"]
    with subprocess.Popen(
        [sys.executable, "-m", "acvnet_ros", *words, tmp_path / "killed"], stderr=subprocess.DEVNULL
    ) as run:
        while not (tmp_path / "killed/checkpoint.pt").exists() and run.poll() is None:
            time.sleep(0.02)
        run.kill()
    assert 0 < torch.load(tmp_path / "killed/checkpoint.pt")["step"] < 40
    assert "step 40" in acvnet(*words, tmp_path / "killed")
    acvnet(*words, tmp_path / "whole")
    torch.testing.assert_close(flat(tmp_path / "killed"), flat(tmp_path / "whole"))


#: `acvnet`, failing if its process group outlives it: the group's threads can then abort the exit.
WORKER = """
import weakref
import torch.distributed as dist
from acvnet_ros.cli.main import main

groups, destroy = [], dist.destroy_process_group
dist.destroy_process_group = lambda: (groups.append(weakref.ref(dist.group.WORLD)), destroy())
assert main() == 0
assert [group() for group in groups] == [None]
"""


def test_two_processes_learn_what_one_does_and_part_cleanly(tiny, acvnet, tmp_path):
    # Fixed norms and an unweighted loss make the two halves of a batch add up exactly.
    file = tiny(
        steps=6, fixed_norms=True, optimiser="adam", learning_rate=0.01, losses={"smoothness": 1}
    )
    acvnet("train", file, "--device", "cpu", "--output", tmp_path / "one")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    worker = "--no-python", sys.executable, "-c", WORKER
    subprocess.run(
        [*torchrun, *worker, "train", file, "--device", "cpu", "--output", tmp_path / "two"],
        check=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    untrained = torch.cat(
        [
            p.detach().flatten()
            for p in trainer.Trainer(recipe.load(str(file)), CPU).network.parameters()
        ]
    )
    one, two = flat(tmp_path / "one"), flat(tmp_path / "two")
    assert (one - two).norm() < 0.02 * (one - untrained).norm()


def test_keep_averages_the_result_with_its_start(tiny, acvnet, tmp_path):
    assert "set `start`" in acvnet("train", tiny(keep=0.25), "-o", tmp_path, status=1)
    options = {"start": "shipped", "network": {}, "steps": 3, "learning_rate": 0.05}
    acvnet("train", tiny(**options), "--device", "cpu", "-o", tmp_path)
    first, end = flat(ROOT / "acvnet_ros/weights"), flat(tmp_path)
    assert (end - first).abs().max() > 1e-3
    for _ in range(2):  # a finished run resumes from the checkpoint, which holds no average
        acvnet("train", tiny(**options, keep=0.25), "--device", "cpu", "-o", tmp_path)
        torch.testing.assert_close(flat(tmp_path), 0.25 * first + 0.75 * end)


def test_a_confidence_shift_moves_only_that_head(tiny, acvnet, tmp_path):
    acvnet("train", tiny(steps=2), "--device", "cpu", "-o", tmp_path)
    plain = flat(tmp_path)
    acvnet("train", tiny(steps=2, confidence_shift=0.5), "--device", "cpu", "-o", tmp_path)
    moved = flat(tmp_path) - plain
    assert moved[moved != 0].tolist() == pytest.approx([0.5] * 16, abs=1e-5)


def test_a_time_budget_from_the_shipped_weights(tiny, acvnet, tmp_path):
    acvnet(
        "train",
        tiny(learning_rate=1e-5, network={}),
        "--minutes",
        0.01,
        "--start",
        "shipped",
        "--output",
        tmp_path,
    )
    result = weights.load("lite", tmp_path / "lite.safetensors")
    assert result.history["earlier"] == weights.load("lite").history
    assert result.scales.keys() == weights.load("lite").scales.keys()
    assert 0 < (flat(tmp_path) - flat(ROOT / "acvnet_ros/weights")).abs().max() < 0.01


def test_files_of_format_1_still_open(tiny, acvnet, tmp_path):
    stored = ROOT / "test/data/format_1"
    (tmp_path / "checkpoint.pt").write_bytes((stored / "checkpoint.pt").read_bytes())
    acvnet("train", tiny(steps=2), "--output", tmp_path)
    torch.testing.assert_close(flat(tmp_path), flat(stored))


def test_a_step_with_no_finite_gradient_is_skipped():
    plan = recipe.Recipe(**TINY)
    student, batch = trainer.Trainer(plan, CPU), Batches(plan, 1)[0]
    before = [p.clone() for p in student.parameters]
    student.parameters[0].register_hook(lambda gradient: gradient * np.nan)
    student.learn(batch, 0)
    assert all(map(torch.equal, before, student.parameters))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"stpes": 1}, "no setting 'stpes'"),
        ({"losses": {"parallax_attention": 1}}, "has no loss"),
        ({"crops": [[50, 96, 32]]}, "multiples of 32"),
        ({"steps": None}, "no end"),
    ],
)
def test_mistakes_in_a_recipe_are_named(tiny, changes, words):
    with pytest.raises(InputError, match=words):
        recipe.load(str(tiny(**changes)))


def test_a_damaged_checkpoint_is_named_and_kept(tiny, acvnet, tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"")
    assert "Cannot resume" in acvnet("train", tiny(), "--output", tmp_path, status=1)
    assert (tmp_path / "checkpoint.pt").read_bytes() == b""


def test_a_recipe_may_add_layers_to_its_start_but_change_none(tiny):
    with pytest.raises(InputError, match="can only add"):
        trainer.Trainer(recipe.load(str(tiny(start="shipped"))), CPU)
    stored = ROOT / "test/data/format_1/lite.safetensors"
    grown = trainer.Trainer(recipe.load(str(tiny(start=str(stored), network={"rows": 4}))), CPU)
    old, new = weights.load(None, stored).network.state_dict(), grown.network.state_dict()
    assert old.keys() < new.keys()
    assert start.kept(grown.recipe.model_copy(update={"keep": 0.5}), grown.network).keys() == set(
        old
    )
    assert all(torch.equal(value, new[key]) for key, value in old.items())


def test_batches_reach_a_worker_that_is_spawned():
    batches = Batches(recipe.Recipe(**TINY), 1)
    first = batches[0]
    assert torch.equal(pickle.loads(pickle.dumps(batches))[0].left, first.left)


def test_each_stage_starts_from_the_last_and_a_finished_one_is_not_run_again(
    tiny, acvnet, tmp_path
):
    file = tiny(steps=3, then=[{"network": {"rows": 4}, "steps": 2}, {"network": {}, "steps": 1}])
    acvnet("train", file, "--device", "cpu", "-o", tmp_path)
    result = weights.load("lite", tmp_path / "lite.safetensors")
    history = result.history
    assert [h["steps"] for h in (history, history["earlier"], history["earlier"]["earlier"])] == [
        1,
        2,
        3,
    ]
    assert (result.network.config.rows, history["recipe"]["start"]) == (4, "stage_2.safetensors")

    (tmp_path / "checkpoint.pt").write_bytes(b"never read again")
    acvnet("train", file, "--device", "cpu", "-o", tmp_path)
    assert weights.load("lite", tmp_path / "lite.safetensors").history["steps"] == 1

    acvnet("train", file, "--device", "cpu", "--steps", 4, "-o", tmp_path / "short")
    assert weights.load("lite", tmp_path / "short/lite.safetensors").history["earlier"] is None


@pytest.mark.parametrize(
    ("stage", "words"),
    [({"stpes": 1}, "Stage 2.*no setting 'stpes'"), ({"recipe": "mda_small"}, "one variant")],
)
def test_a_mistake_in_a_later_stage_is_named_before_the_first_runs(tiny, stage, words, tmp_path):
    with pytest.raises(InputError, match=words):
        runs.train(recipe.load(str(tiny(then=[stage]))), tmp_path / "run", CPU)
    assert not (tmp_path / "run").exists()


def test_a_run_from_an_earlier_release_s_shipped_weights_resumes(tiny, acvnet, tmp_path):
    stored = ROOT / "test/data/format_1"
    (tmp_path / "checkpoint.pt").write_bytes((stored / "checkpoint.pt").read_bytes())
    acvnet("train", tiny(steps=2, start="shipped", network={}, keep=0.5), "--output", tmp_path)
    torch.testing.assert_close(flat(tmp_path), flat(stored))


def test_the_second_pass_begins_as_its_guide_which_never_changes(tiny, acvnet, tmp_path):
    guide = weights.load("fast").network.state_dict()
    options = {"variant": "accurate", "network": {}, "guide": "shipped", "steps": 2}
    student = trainer.Trainer(recipe.load(str(tiny(**options))), CPU)
    assert torch.equal(student.network.cost.conv.weight, guide["cost.conv.weight"])

    acvnet("train", tiny(**options, then=[{"keep": 0.5}]), "--device", "cpu", "-o", tmp_path)
    trained = weights.load("accurate", tmp_path / "accurate.safetensors").network
    assert not torch.equal(trained.cost.conv.weight, guide["cost.conv.weight"])
    assert all(torch.equal(value, guide[key]) for key, value in trained.guide.state_dict().items())

    with pytest.raises(InputError, match="must be accurate"):
        trainer.Trainer(recipe.load(str(tiny(guide="shipped"))), CPU)


@pytest.mark.parametrize(
    "name", ["acvnet_compact", "mda_compact", "pasm_compact", "upscale", "host"]
)
def test_a_compact_recipe_gets_through_each_of_its_crops(name, tmp_path):
    words = "train", name, "--steps", "5", "--threads", "1", "--device", "cpu", "-o", tmp_path
    subprocess.run([sys.executable, "-m", "acvnet_ros", *words], check=True)  # it may crash
    assert weights.load(None, next(tmp_path.glob("*.safetensors"))).history["steps"] == 5
