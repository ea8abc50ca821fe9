"""A `Frame` as serialised messages. The node publishes these bytes and the bag tool stores them."""

import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from acvnet_ros.geometry import clouds
from acvnet_ros.geometry.camera import CameraInfo
from acvnet_ros.pipeline.frame import Frame, Outcome
from acvnet_ros.pipeline.problems import Withholds
from acvnet_ros.pipeline.settings import Settings

#: These message types are laid out alike in every ROS 2 release from Humble on.
TYPES = get_typestore(Stores.ROS2_HUMBLE)
_FLOAT32 = 7  # sensor_msgs/PointField


def _new(kind: str, *fields: Any) -> Any:
    package, name = kind.split("/")
    return TYPES.types[f"{package}/msg/{name}"](*fields)


def header(stamp: int, frame_id: str) -> Any:
    return _new(
        "std_msgs/Header",
        _new("builtin_interfaces/Time", *divmod(stamp, 10**9)),
        frame_id.lstrip("/"),
    )


def _bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def image(head: Any, pixels: np.ndarray) -> Any:
    encoding = {4: "32FC1", 2: "16UC1", 1: "mono8" if pixels.ndim == 2 else "bgr8"}[pixels.itemsize]
    return _new(
        "sensor_msgs/Image", head, *pixels.shape[:2], encoding, 0, pixels[0].nbytes, _bytes(pixels)
    )


def _roi(width: int = 0, height: int = 0) -> Any:
    return _new("sensor_msgs/RegionOfInterest", 0, 0, height, width, False)


def camera_info(head: Any, info: CameraInfo) -> Any:
    matrices = (np.array(m, float) for m in (info.d, info.k, info.r, info.p))
    return _new(
        "sensor_msgs/CameraInfo",
        head,
        info.height,
        info.width,
        info.distortion_model,
        *matrices,
        0,
        0,
        _roi(),
    )


def _cloud(head: Any, points: np.ndarray, dense: bool) -> Any:
    columns: Any = points.dtype.fields
    fields = [
        _new("sensor_msgs/PointField", name, columns[name][1], _FLOAT32, 1) for name in columns
    ]
    height, width = points.shape
    return _new(
        "sensor_msgs/PointCloud2",
        head,
        height,
        width,
        fields,
        False,
        points.itemsize,
        width * points.itemsize,
        _bytes(points),
        dense,
    )


def _disparity(frame: Frame, head: Any) -> Any:
    lowest, highest = frame.measured.searched
    pixels = frame.disparity(invalid=min(lowest, 0) - 1)
    window = _roi(*pixels.shape[::-1])
    camera = frame.camera
    return _new(
        "stereo_msgs/DisparityImage",
        head,
        image(head, pixels),
        camera.fx,
        camera.baseline,
        window,
        lowest,
        highest,
        1 / 16,
    )


def _info(frame: Frame, head: Any, side: int = 0) -> Any:
    return camera_info(head, frame.camera.infos(*frame.valid.shape[::-1])[side])


def _points(head: Any, points: np.ndarray) -> Any:
    packed = np.ascontiguousarray(points, np.float32).view(clouds.layout(False, False))
    return _cloud(head, packed.reshape(1, len(points)), True)


def _scan(frame: Outcome, head: Any) -> Any:
    if (scan := frame.scan()) is None:
        return None
    last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    level = _new("std_msgs/Header", head.stamp, frame.settings.scan_frame)
    return _new(
        "sensor_msgs/LaserScan",
        level,
        scan.angle_min,
        last,
        scan.angle_increment,
        0.0,
        0.0,
        0.0,
        scan.range_max,
        scan.ranges,
        np.empty(0, np.float32),
    )


@dataclass(frozen=True)
class Output:
    type: str
    build: Callable[[Any, Any], Any]
    #: It is not published while this much is withheld; None if it always is.
    stops_at: Withholds | None = Withholds.DISTANCES


_CLOUD, _IMAGE, _INFO = (f"sensor_msgs/msg/{n}" for n in ("PointCloud2", "Image", "CameraInfo"))
_BYTES_AFTER_DATA = {_IMAGE: 0, _CLOUD: 1}
_PICTURE = Withholds.PICTURES
_RECTIFIED = {
    "left/camera_info_rect": Output(_INFO, _info, _PICTURE),
    "right/camera_info_rect": Output(_INFO, lambda f, head: _info(f, head, 1), _PICTURE),
    "left/image_rect": Output(_IMAGE, lambda f, head: image(head, f.views.left), _PICTURE),
    "right/image_rect": Output(_IMAGE, lambda f, head: image(head, f.views.right), _PICTURE),
}
#: In the order of publishing: what a robot steers by comes first.
OUTPUTS = {
    "obstacles": Output(_CLOUD, lambda f, head: _points(head, f.obstacles), None),
    "free_space": Output(_CLOUD, lambda f, head: _points(head, f.free_space), None),
    "scan": Output("sensor_msgs/msg/LaserScan", _scan, None),
    "disparity": Output("stereo_msgs/msg/DisparityImage", _disparity),
    "points2": Output(_CLOUD, lambda f, head: _cloud(head, f.cloud(), False)),
    "depth/camera_info": Output(_INFO, _info),
    "depth/image": Output(_IMAGE, lambda f, head: image(head, f.depth)),
    "depth/image_raw": Output(_IMAGE, lambda f, head: image(head, f.millimetres())),
    **_RECTIFIED,
    "confidence": Output(_IMAGE, lambda f, head: image(head, f.measured.confidence), _PICTURE),
    "disparity/color": Output(_IMAGE, lambda f, head: image(head, f.picture()), _PICTURE),
}
#: The topics for which the floor is sought. They go on whatever is withheld.
NAVIGATION = frozenset(topic for topic, output in OUTPUTS.items() if output.stops_at is None)


def offered(settings: Settings) -> list[str]:
    """Without `rectify`, the rectified images are the driver's."""
    return [topic for topic in OUTPUTS if settings.rectify or topic not in _RECTIFIED]


def transforms(message: Any) -> Any:
    """A ROS 1 or ROS 2 TF message as a ROS 2 one, whose frame names have no leading slash."""
    stamped = [
        _new(
            "geometry_msgs/TransformStamped",
            _new("std_msgs/Header", t.header.stamp, t.header.frame_id.lstrip("/")),
            t.child_frame_id.lstrip("/"),
            t.transform,
        )
        for t in message.transforms
    ]
    return _new("tf2_msgs/TFMessage", stamped)


def serialise(message: Any) -> bytes:
    """An image's or a cloud's `data` is copied only once, into the `bytes` that rclpy demands."""
    kind = message.__msgtype__
    if kind not in _BYTES_AFTER_DATA:
        return bytes(TYPES.serialize_cdr(message, kind))
    empty = TYPES.serialize_cdr(replace(message, data=message.data[:0]), kind)
    end, length = len(empty) - _BYTES_AFTER_DATA[kind], len(message.data).to_bytes(4, sys.byteorder)
    return b"".join([empty[: end - 4], length, message.data, empty[end:]])


def messages(
    outcome: Outcome, stamp: int, frame_id: str, topics: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    """The topics among `topics` on which this pair has something to say, with their messages."""
    head, withheld = header(stamp, outcome.settings.frame_id or frame_id), outcome.withheld
    for topic in offered(outcome.settings):
        output = OUTPUTS[topic]
        wanted = topic in topics and (output.stops_at is None or withheld < output.stops_at)
        if wanted and (message := output.build(outcome, head)) is not None:
            yield topic, serialise(message)
