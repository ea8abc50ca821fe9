"""The names of the input topics: the node's own, and a guess among a camera's or a bag's."""

import posixpath
import re
from collections.abc import Mapping

from acvnet_ros.settings import Settings

IMAGE, COMPRESSED, INFO = (f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo"))
_SIDES = (("left", "right"), ("infra1", "infra2"), ("cam0", "cam1"), ("fisheye1", "fisheye2"), ("image_0", "image_1"), ("image_2", "image_3"))


def inputs(settings: Settings) -> dict[str, str]:
    """The topic of each role, before remapping and without a `/compressed` ending."""
    image = "image_raw" if settings.rectify else "image_rect"
    names = {"left": f"left/{image}", "right": f"right/{image}"}
    if settings.side_by_side:
        names = {"left": "image_raw"}
    elif not settings.rectify:
        names["colour"] = "left/image_rect_color"
    return names | {"left_info": "left/camera_info", "right_info": "right/camera_info"}


def info_beside(image: str) -> str:
    """Where image_transport puts this image's calibration."""
    return posixpath.join(posixpath.dirname(image.removesuffix("/compressed")), "camera_info")


def looks_raw(image: str) -> bool:
    return "rect" not in image


def stereo_candidates(types: Mapping[str, str]) -> list[tuple[str, str]]:
    """The likeliest left and right image topics among `types`: one pair per camera."""
    pictures = {name for name, kind in types.items() if kind in (IMAGE, COMPRESSED)}
    pairs = [
        (name, partner)
        for name in sorted(pictures)
        for left, right in _SIDES
        if (partner := name.replace(left, right)) != name and partner in pictures
    ]
    # One camera often offers a view in several forms: prefer rectified, uncompressed and plain.
    pairs.sort(key=lambda pair: (looks_raw(pair[0]), types[pair[0]] != IMAGE, len(pair[0])))
    cameras: dict[str, tuple[str, str]] = {}
    for pair in pairs:
        camera = re.sub(r"/[^/]*$", "", posixpath.commonprefix(pair))
        cameras.setdefault(camera, pair)
    return list(cameras.values())
