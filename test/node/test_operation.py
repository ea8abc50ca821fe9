"""Starting, stopping, changing and failing."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy

from acvnet_ros import InputError, StereoMatcher
from acvnet_ros.errors import DeviceError
from acvnet_ros.node.player import node_process
from acvnet_ros.streams import decoding
from test import scenes
from test.conftest import ROOT
from test.node.conftest import figures, pixels


def change(rig, transition):
    return rig.call(ChangeState, "change_state", transition=Transition(id=transition)).success


def test_the_lifecycle(start):
    rig = start(autostart=False)
    assert rig.call(GetState, "get_state").current_state.label == "unconfigured"
    for _ in range(2):
        assert change(rig, Transition.TRANSITION_CONFIGURE)
        assert change(rig, Transition.TRANSITION_ACTIVATE)
        scenes.assert_box_and_wall(rig.depth())
        assert change(rig, Transition.TRANSITION_DEACTIVATE)
        last = rig.stamp
        rig.status("Not active", rig.sender())
        assert decoding.stamp(rig.heard["depth/image"][-1]) <= last
        assert change(rig, Transition.TRANSITION_CLEANUP)


def test_filters_range_variant_and_weights_change_while_running(rig, tmp_path):
    before = rig.depth()
    assert rig.set(min_confidence=1).successful
    assert np.isfinite(rig.depth()).mean() < 0.01
    assert rig.set(min_confidence=0.5, max_disparity=96).successful
    assert rig.ask("disparity").max_disparity == 96
    copy = shutil.copy(ROOT / "acvnet_ros/weights/lite.safetensors", tmp_path / "mine.safetensors")
    assert rig.set(model_variant="lite", weights=str(copy)).successful
    assert "'lite'" in rig.status("Working", rig.sender()).hardware_id
    assert not np.array_equal(rig.depth(), before, equal_nan=True)


def test_parameters_that_follow_others_show_what_is_in_use(rig):
    def shown():
        return [rig.stereo.get_parameter(n).value for n in ("model_variant", "max_disparity")]

    for variant, reach in (("lite", 64), ("fast", 96)):
        file = str(ROOT / f"acvnet_ros/weights/{variant}.safetensors")
        assert rig.set(weights=file, disparity_range=reach).successful
        assert rig.wait(lambda wanted=[variant, reach]: shown() == wanted, 10)


def test_a_refused_change_leaves_the_node_as_it_was(rig, tmp_path):
    before = rig.depth()
    (tmp_path / "bad.safetensors").write_bytes(b"nonsense")
    for values, words in (
        ({"max_disparity": 5000}, "less than or equal to 1024"),
        ({"max_disparity": "many"}, "valid integer"),
        ({"model_variant": "best"}, "Choose one of: fast, lite"),
        ({"model_variant": "fast_acvnet"}, "no shipped weights"),
        ({"weights": str(tmp_path / "bad.safetensors")}, "damaged"),
        ({"left_calibration": str(tmp_path / "absent.yaml")}, "Cannot read"),
        ({"rectify": True}, "cannot change now"),
    ):
        result = rig.set(**values)
        assert (result.successful, words in result.reason) == (False, True), result.reason
    assert rig.stereo.get_parameter("max_disparity").value == 192
    np.testing.assert_array_equal(rig.depth(), before)


def test_parameters_are_described_with_their_type_and_range(rig):
    assert rig.set(obstacle_range=4).successful
    assert repr(rig.stereo.get_parameter("obstacle_range").value) == "4.0"
    names = ["obstacle_range", "max_disparity"]
    real, whole = rig.call(DescribeParameters, "describe_parameters", names=names).descriptors
    assert (real.type, whole.type) == (
        ParameterType.PARAMETER_DOUBLE,
        ParameterType.PARAMETER_INTEGER,
    )
    ranges = real.floating_point_range[0], whole.integer_range[0]
    assert [(each.from_value, each.to_value) for each in ranges] == [(0.2, 200), (16, 1024)]


def test_a_gpu_that_fails_for_good_bars_the_way_and_ends_the_node(rig, monkeypatch):
    def lost(*_):
        raise DeviceError("The GPU cannot be used.")

    monkeypatch.setattr(StereoMatcher, "match", lost)
    assert rig.ask("obstacles").width > 0
    assert isinstance(rig.stereo.fatal, DeviceError)


def test_a_stock_configuration_works(start, capfd):
    rig = start(
        stereo_algorithm=1,
        P1=200.0,
        full_dp=False,
        disparity_range=64,
        speckle_range=4,
        queue_size=10,
        use_colour=True,
    )
    assert rig.ask("disparity").max_disparity == 64
    log = capfd.readouterr().err
    assert log.count("have no effect") == 1
    assert "Did you mean 'use_color'" in log
    with pytest.raises(InputError, match="max_disparity is 128 but disparity_range is 64"):
        start(max_disparity=128, disparity_range=64)


def test_qos_overrides(start):
    rig = start(
        "-r", "points2:=/renamed_cloud", "-r", "left/image_rect:=/renamed_image",
        "-p", "qos_overrides./renamed_cloud.publisher.reliability:=best_effort",
        "-p", "qos_overrides./renamed_image.subscription.reliability:=best_effort",
    )  # fmt: skip

    def ends():
        writers = rig.node.get_publishers_info_by_topic("/renamed_cloud")
        return writers + rig.node.get_subscriptions_info_by_topic("/renamed_image")

    assert rig.wait(lambda: len(ends()) == 2, 30)
    assert [end.qos_profile.reliability for end in ends()] == [ReliabilityPolicy.BEST_EFFORT] * 2


def test_a_camera_that_stops_is_reported_and_may_return(rig):
    assert figures(rig.status("Working", rig.sender()))["pair_rate_hz"] > 0
    assert f"{rig.namespace}/left/image_rect" in rig.status("Nothing arrives").message
    scenes.assert_box_and_wall(rig.depth())
    rig.status("Working", rig.sender())


def test_a_failed_inference_costs_only_its_pair(rig, monkeypatch):
    def exhausted(*_):
        raise MemoryError("out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(StereoMatcher, "match", exhausted)
        rig.refuses("MemoryError", rig.sender())
    scenes.assert_box_and_wall(rig.depth())


def test_the_newest_pair_wins_while_matching_is_busy(rig, monkeypatch):
    rig.ask("disparity")
    busy, release, match = threading.Event(), threading.Event(), StereoMatcher.match

    def held(*arguments):
        busy.set()
        release.wait(60)
        return match(*arguments)

    monkeypatch.setattr(StereoMatcher, "match", held)
    rig.until(busy.is_set, rig.sender())
    rig.wait(lambda: False, 0.2)
    rig.heard["disparity"].clear()
    rig.until(
        lambda: rig.statuses and figures(rig.statuses[-1])["skipped_pairs"] >= 10, rig.sender()
    )
    rig.wait(lambda: False, 0.5)
    release.set()
    assert rig.wait(lambda: rig.stamp in map(decoding.stamp, rig.heard["disparity"]), 30)
    assert len(rig.heard["disparity"]) <= 2


def test_two_nodes_do_not_disturb_each_other(start):
    near, far = start(), start(max_disparity=64)
    wide = far.sender(infos=scenes.infos(baseline=0.2))
    for _ in range(2):
        scenes.assert_box_and_wall(near.depth(lambda: (near.sender()(), far.tick(), wide())))
        scenes.assert_box_and_wall(far.depth(wide) / 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_process_cleanly(start, number):
    rig = start(start=False)
    with node_process(rig.namespace, stderr=subprocess.PIPE, text=True) as process:
        scenes.assert_box_and_wall(rig.depth())
        assert psutil.Process(process.pid).net_connections("inet") == []
        process.send_signal(number)
        assert process.wait(30) == 0
        assert "Traceback" not in process.stderr.read()


def test_a_wrong_parameter_ends_the_process_with_a_message(start):
    with node_process(
        "/unused", ["-p", "model_variant:=best"], stderr=subprocess.PIPE, text=True
    ) as process:
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Unknown model_variant 'best'" in said, "Traceback" in said) == (
        1,
        True,
        False,
    )


def test_the_installed_node_runs_from_a_parameter_file(start, tmp_path):
    if "COLCON_PREFIX_PATH" not in os.environ:
        pytest.skip("no colcon build is sourced")
    prefix = Path(os.environ["COLCON_PREFIX_PATH"].split(os.pathsep)[0], "acvnet_ros")
    assert (prefix / "share/acvnet_ros/launch/stereo.launch.py").is_file()
    rig = start(start=False)
    file = prefix / "share/acvnet_ros/config/params.yaml"
    command = [
        prefix / "lib/acvnet_ros/stereo_node",
        "--ros-args",
        "-r",
        f"__ns:={rig.namespace}",
        "--params-file",
        file,
    ]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            depth, stats = rig.ask("depth/image", "stats")
        finally:
            process.terminate()
    scenes.assert_box_and_wall(pixels(depth))
    assert stats.valid_share > 0.8
