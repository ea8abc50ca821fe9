import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from acvnet_ros import InputError, StereoMatcher, weights
from acvnet_ros.models.quantisation import quantised
from acvnet_ros.runtime import cache
from acvnet_ros.runtime.graph import Graph
from test import scenes

LEFT, RIGHT, DEPTH = scenes.box_and_wall()
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def eager(network, left=LEFT, right=RIGHT, max_disparity=192):
    with torch.no_grad():
        outputs = Graph(network, max_disparity)(
            *(torch.from_numpy(x)[None, None] for x in (left, right))
        )
    return [output[0, 0].float().numpy() for output in outputs]


def assert_close(result, expected, pixels):
    disparity, confidence = expected
    assert np.percentile(np.abs(result.disparity - disparity)[result.valid], 99) < pixels
    assert np.percentile(np.abs(result.confidence - confidence), 90) < pixels / 4


@pytest.mark.parametrize("variant", ["fast", "lite"])
def test_the_shipped_weights_measure_a_known_scene(variant):
    result = StereoMatcher(variant, device="cpu")(LEFT, RIGHT)
    assert (result.disparity.dtype, result.confidence.dtype, result.valid.dtype) == (
        np.float32,
        np.float32,
        bool,
    )
    assert np.isfinite(result.disparity).all()
    assert 0 <= result.confidence.min() < result.confidence.max() <= 1
    scenes.assert_box_and_wall(
        np.where(result.valid, 50 / result.disparity, np.nan),
        within=0.02 if variant == "fast" else 0.03,
    )
    assert result.valid[200:280, 224:242].mean() < 0.02  # the box hides this from the right camera


def test_the_cpu_back_end_equals_pytorch_in_float():
    network = weights.load("fast").network
    assert_close(
        StereoMatcher(weights=weights.Weights("fast", network), device="cpu")(LEFT, RIGHT),
        eager(network),
        1e-3,
    )


def test_the_cpu_back_end_follows_pytorch_in_8_bits(matcher):
    result, network = matcher(LEFT, RIGHT), matcher.weights.network
    assert_close(result, eager(quantised(network, matcher.weights.scales)), 0.1)
    assert_close(result, eager(network), 0.1)


@pytest.mark.parametrize("variant", ["fast", "lite"])
def test_8_bit_filters_ignore_brightness_and_follow_the_float_ones(variant):
    shipped = weights.load(variant)
    exact, rounded = (
        network.features.quarter[0]
        for network in (shipped.network, quantised(shipped.network, shipped.scales))
    )
    dark = torch.from_numpy(LEFT[:70, :150] // 8)[None, None].float()
    step = rounded.quantiser.scale
    with torch.no_grad():
        assert (rounded(dark + 220) - rounded(dark)).abs().mean() < 0.01 * step
        assert (rounded(dark) - exact(dark)).abs().mean() < step


@pytest.mark.parametrize("height", [191, 192, 375, 480])
def test_the_bands_join_without_a_seam_whatever_the_threads(height):
    pair = [x[-height:] for x in (LEFT, RIGHT)]
    one, *others = (StereoMatcher("lite", 64, "cpu", threads=n)(*pair) for n in (1, 2, 3))
    for other in others:
        np.testing.assert_array_equal(other.disparity, one.disparity)
    seam = np.s_[height // 2 - 4 : height // 2 + 4]
    error = np.abs(one.disparity - 50 / DEPTH[-height:])[seam][one.valid[seam]]
    assert one.valid[seam].mean() > 0.8
    assert np.percentile(error, 98) < 0.6


def test_8_bits_are_right_on_a_processor_with_only_avx2(matcher, tmp_path):
    np.save(tmp_path / "pair.npy", [LEFT, RIGHT])
    code = (
        "import acvnet_ros, numpy, sys; numpy.save(sys.argv[1], "
        "acvnet_ros.StereoMatcher(device='cpu')(*numpy.load(sys.argv[1])).disparity)"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "pair.npy"],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        check=True,
    )
    result = matcher(LEFT, RIGHT)
    assert (
        np.percentile(np.abs(np.load(tmp_path / "pair.npy") - result.disparity)[result.valid], 99)
        < 0.1
    )


def test_half_precision_arithmetic_is_enough(matcher):
    pair = [x[150:342, 200:520].copy() for x in (LEFT, RIGHT)]
    exact, confidence = eager(matcher.weights.network, *pair, 64)
    with torch.autocast("cpu", torch.float16):
        rounded, _ = eager(matcher.weights.network, *pair, 64)
    assert np.percentile(np.abs(rounded - exact)[confidence > 0.5], 99) < 0.1


@needs_gpu
def test_the_cuda_back_end_follows_pytorch_across_calls_and_sizes():
    on_gpu = StereoMatcher(device="cuda")
    pairs = [
        (LEFT, RIGHT),
        (LEFT[::-1].copy(), RIGHT[::-1].copy()),
        (LEFT[:300], RIGHT[:300]),
        (LEFT, RIGHT),
    ]
    for result, pair in zip([on_gpu(*pair) for pair in pairs], pairs, strict=True):
        assert_close(result, eager(on_gpu.weights.network, *pair), 0.1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_auto_says_cpu_and_cuda_is_an_error(caplog):
    with caplog.at_level("INFO", "acvnet_ros"):
        StereoMatcher()
    assert "on CPU" in caplog.text
    with pytest.raises(InputError, match="sees 0 GPUs"):
        StereoMatcher(device="cuda")


@pytest.mark.parametrize(
    ("width", "height", "reach", "shift"),
    [(16, 16, 16, 0), (333, 77, 50, 31), (1280, 96, 256, 230), (3840, 2160, 256, 90)],
)
def test_any_size_and_range(width, height, reach, shift):
    texture = np.tile(scenes.render(scenes.panel(2))[0], (5, 7))
    texture = np.roll(texture, 1, 0)[:height]
    result = StereoMatcher("lite", reach, "cpu")(
        texture[:, :width], texture[:, shift : shift + width]
    )
    assert result.disparity.shape == result.valid.shape == (height, width)
    assert np.percentile(np.abs(result.disparity[:, shift:] - shift), 85) < 0.75


def test_forms_of_one_image_give_one_result_that_later_calls_leave_alone(matcher):
    first = matcher(LEFT, RIGHT)
    kept = first.disparity.copy()
    for form in (
        lambda x: np.dstack([x] * 3),
        lambda x: np.dstack([x] * 4),
        lambda x: x[..., None],
        lambda x: x * np.uint16(257),
        np.asfortranarray,
    ):
        np.testing.assert_array_equal(matcher(form(LEFT), form(RIGHT)).disparity, kept)
    matcher(RIGHT, LEFT)
    np.testing.assert_array_equal(first.disparity, kept)


@pytest.mark.parametrize(
    ("left", "words"),
    [
        (LEFT[:100], "640x100 but the right is 640x480"),
        (None, "not a numpy array"),
        (LEFT / 255, "float64"),
        (LEFT[None], "shape"),
        (np.zeros((20, 9000), np.uint8), "16 to 8192"),
    ],
)
def test_bad_images_are_named(matcher, left, words):
    with pytest.raises(InputError, match=words):
        matcher(left, RIGHT)


@pytest.mark.parametrize(
    "option",
    [
        {"max_disparity": 2000},
        {"max_disparity": 64.5},
        {"device": "tpu"},
        {"model_variant": "best"},
        {"processing_scale": 0},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        StereoMatcher(**option)


def test_the_cache_is_used_and_rebuilt_when_damaged_stale_or_unwritable(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    exports, export = [], Graph.to_onnx
    monkeypatch.setattr(
        Graph, "to_onnx", lambda *arguments: exports.append(1) or export(*arguments)
    )

    def run(loaded=None):
        return StereoMatcher("lite", 32, "cpu", loaded)(LEFT[:64, :96], RIGHT[:64, :96]).disparity

    expected = run()
    assert (np.array_equal(run(), expected), len(exports)) == (True, 1)
    (entry,) = tmp_path.glob("*/*.model")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert (np.array_equal(run(), expected), len(exports)) == (True, 2)
    changed = weights.load("lite")
    changed.network.cost.conv.bias.data[0] += 1
    assert (np.array_equal(run(changed), expected), len(exports)) == (False, 3)

    monkeypatch.setattr(cache, "CAPACITY", 1)
    cache.write(entry, b"newest")
    assert list(tmp_path.glob("*/*.model")) == [entry]
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))  # a file, in which no folder can be made
    assert np.array_equal(run(), expected)
