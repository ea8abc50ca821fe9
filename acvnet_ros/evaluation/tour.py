"""The demo's drive: a rendered robot that goes forward while `obstacles` leaves its lane clear."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acvnet_ros.evaluation import course
from acvnet_ros.evaluation.driving import LANE, first_in_lane
from acvnet_ros.geometry import images
from acvnet_ros.geometry.floor import Mount
from acvnet_ros.geometry.images import Image, Map
from acvnet_ros.geometry.realignment import Correction
from acvnet_ros.synthetic import rooms

ROBOT = rooms.Robot(512, 320, 320, 0.1, Mount(0.4, math.radians(12), 0))
ROOMS = ("rail on posts", "blank door", "stairs down")
#: Metres: from the hazard at the start, driven per pair, and kept from anything in the lane.
_START, _STEP, KEPT = 2.3, 0.125, 0.9
#: The pair from which the right camera is tilted, and by how many degrees.
_KNOCKED, KNOCK = 16, 0.6
#: Pairs for which it waits for a blind camera.
_PATIENCE = 30
#: A panel's size, and the pixels per metre of the view from above.
_SIZE, _SCALE = (320, 200), 58


@dataclass(frozen=True)
class Answer:
    """What the node published for one pair. `depth` is None if it was withheld."""

    obstacles: Map
    free_space: Map
    depth: Map | None


@dataclass(frozen=True)
class Moment:
    room: str
    #: Metres to the hazard, and to the first obstacle in the lane.
    hazard: float
    ahead: float | None
    withheld: bool
    picture: Image


def _knocked(right: Image) -> Image:
    turn = Correction(pitch=math.radians(KNOCK)).warp(ROBOT.camera)
    return cv2.warpPerspective(right, turn, right.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _from_above(answer: Answer) -> Image:
    picture, origin = np.full((*_SIZE[::-1], 3), 40, np.uint8), (_SIZE[0] // 2, _SIZE[1] - 12)

    def pixels(points: Map) -> list[list[int]]:
        ahead, left, _ = ROBOT.mount.levelling() @ points.T
        return (origin - _SCALE * np.stack([left, ahead], 1)).round().astype(int).tolist()

    for end in pixels(answer.free_space):
        cv2.line(picture, origin, end, (70, 130, 60), 2)
    for point in pixels(answer.obstacles):
        cv2.circle(picture, point, 1, (60, 60, 255), -1)
    half = round(LANE * _SCALE)
    cv2.rectangle(
        picture, (origin[0] - half, origin[1]), (origin[0] + half, _SIZE[1]), (230,) * 3, -1
    )
    return picture


def _drawn(left: Image, answer: Answer, title: str, action: str) -> Image:
    if answer.depth is None:
        depth, caption = np.zeros_like(left), "depth: withheld after a knock"
    else:
        nearness = np.nan_to_num(60 / answer.depth).astype(np.float32)
        depth, caption = images.colourise(nearness, nearness > 0, 110), "depth"
    panels = (images.shrunk(left, _SIZE), images.shrunk(depth, _SIZE), _from_above(answer))
    texts = title, caption, f"from above: {action}"
    return np.hstack([images.captioned(*each) for each in zip(panels, texts, strict=True)])


def drive(see: Callable[[Image, Image], Answer]) -> Iterator[Moment]:
    """Each room until the robot stands before an obstacle, or has reached the hazard."""
    count = 0
    for name in ROOMS:
        room, gap, waited = course.HAZARDS[name], _START, 0
        assert room.hazard
        while gap > 0 and waited < _PATIENCE:
            scene = rooms.render(room.boxes, replace(ROBOT, travelled=room.hazard - gap))
            count += 1
            noise = np.random.default_rng(count).integers(0, 2, (2, *scene.left.shape), np.uint8)
            left, right = map(cv2.add, (scene.left, scene.right), noise)  # or it counts as frozen
            answer = see(left, _knocked(right) if count >= _KNOCKED else right)
            ahead, withheld = first_in_lane(answer.obstacles, ROBOT.mount), answer.depth is None
            stands = ahead is not None and ahead < KEPT
            picture = _drawn(left, answer, name, "stop" if stands else "go")
            yield Moment(name, gap, ahead, withheld, picture)
            if stands and not withheld:
                break
            gap, waited = (gap, waited + 1) if stands else (gap - _STEP, 0)
