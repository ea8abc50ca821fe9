import cv2
import numpy as np
import pytest

from acvnet_ros import InputError, StereoMatcher
from acvnet_ros.formats import demo_pair, image_files
from acvnet_ros.runtime import upscaling
from test.conftest import ROOT

TRUTH, OTHER = (x[160:400, 160:640] for x in demo_pair.views())


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shrunk(factor):
    return [
        cv2.resize(x, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        for x in (TRUTH, OTHER)
    ]


def save(*views):
    for name, view in zip(("left.png", "right.png"), views, strict=True):
        cv2.imwrite(name, view)
    return "upscale", "left.png", "right.png"


@pytest.mark.parametrize(("factor", "gain"), [(2, 1), (4, 0.5)])
def test_it_beats_bicubic_on_a_real_pair(acvnet, tmp_path, factor, gain):
    left, right = shrunk(factor)
    assert "480x240" in acvnet(*save(left, right), "-o", "new/big.png", "--factor", factor)
    bicubic = cv2.resize(left, (480, 240), interpolation=cv2.INTER_CUBIC)
    ours = image_files.read(tmp_path / "new/big.png")
    assert cv2.PSNR(ours, TRUTH) > cv2.PSNR(bicubic, TRUTH) + gain


def test_the_second_view_helps():
    (left, right), upscaler = shrunk(2), upscaling.StereoUpscaler(device="cpu")
    assert cv2.PSNR(upscaler(left, right), TRUTH) > cv2.PSNR(upscaler(left, left), TRUTH) + 0.05


def test_tiles_leave_no_seam(monkeypatch):
    pair = [cv2.cvtColor(x[:75, :231], cv2.COLOR_BGR2GRAY) for x in shrunk(2)]
    upscaler = upscaling.StereoUpscaler(device="cpu")
    whole = upscaler(*pair)
    monkeypatch.setattr(upscaling, "_ROWS", 20)
    monkeypatch.setattr(upscaling, "_COLUMNS", 60)
    assert whole.shape == (150, 462)
    assert np.percentile(cv2.absdiff(upscaler(*pair), whole), 99.9) <= 1


@pytest.mark.parametrize(
    ("right", "words", "message"),
    [
        (OTHER[:100], ("-o", "big.png"), "Set both cameras to one resolution"),
        (OTHER, ("-o", "big.txt"), "End it with .png"),
        (OTHER, ("-o", "left.png"), "would replace the input"),
        (
            OTHER,
            ("-o", "big.png", "--weights", ROOT / "acvnet_ros/weights/lite.safetensors"),
            "lite",
        ),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(acvnet, tmp_path, right, words, message):
    assert message in acvnet(*save(TRUTH, right), *words, status=1)
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["left.png", "right.png"]
    assert np.array_equal(cv2.imread("left.png"), TRUTH)


def test_a_result_past_the_limit_is_refused():
    wide = np.zeros((16, 4100), np.uint8)
    with pytest.raises(InputError, match="Crop both images"):
        upscaling.StereoUpscaler(device="cpu")(wide, wide, 4)


def test_it_is_no_matcher():
    with pytest.raises(InputError, match="acvnet upscale"):
        StereoMatcher("upscale")
