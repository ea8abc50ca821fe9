import numpy as np
import pytest
import torch

from acvnet_ros import InputError, StereoMatcher
from test import scenes
from test.runtime.reference import LEFT, RIGHT


@pytest.mark.parametrize("variant", ["fast", "lite", "accurate"])
@pytest.mark.slow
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
@pytest.mark.slow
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
