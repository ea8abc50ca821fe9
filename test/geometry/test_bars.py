from dataclasses import replace

import numpy as np
import pytest

from acvnet_ros.evaluation import course
from acvnet_ros.geometry import bars
from acvnet_ros.synthetic import rooms
from acvnet_ros.synthetic.rooms import Box
from test.rigs import CAMERA, ROBOT

WALL = Box((3, 3.1), (-6, 6), (0, 3), 120)
SKIRTING = Box((2.99, 3), (-6, 6), (0.1, 0.2), 230, 0)


def uprights(width):
    return [Box((1.2, 1.25), y, (0, 2), 90) for y in ((0.3, 0.3 + width), (-0.3 - width, -0.3))]


def found(*boxes):
    """Among the true disparities of all but the last box, as if a network had missed that."""
    picture = rooms.render((course.FLOOR, WALL, *boxes), ROBOT)
    behind = 33 / rooms.render((course.FLOOR, WALL, *boxes[:-1]), ROBOT).depth
    each = bars.find(picture.left, picture.right, behind, np.ones_like(behind, bool), CAMERA)
    return each, 33 / picture.depth


@pytest.mark.parametrize("posts", [[], uprights(0.04)])
def test_a_plain_bar_is_measured_by_its_ends(posts):
    (bar,), truth = found(*posts, Box((1.2, 1.23), (-0.3, 0.3), (0.25, 0.29), 210, 0))
    assert len(bar.rows) > 1000
    assert np.percentile(np.abs(bar.disparity - truth[bar.rows, bar.columns]), 90) < 2


@pytest.mark.parametrize("width", [0.04, 5])
def test_a_skirting_board_behind_two_legs_or_a_doorway_is_no_bar(width):
    assert found(*uprights(width), SKIRTING)[0] == []


def test_a_bar_is_followed_by_its_thickness_once_its_ends_have_left_the_view():
    rail, looks, ends_seen = Box((1.4, 1.43), (-0.55, 0.55), (0.26, 0.3), 210, 0), [], []
    for travelled in np.arange(0, 0.95, 0.15).tolist():
        robot = replace(ROBOT, travelled=travelled)
        picture = rooms.render((course.FLOOR, WALL, rail), robot)
        behind = 33 / rooms.render((course.FLOOR, WALL), robot).depth
        given = picture.left, picture.right, behind, np.ones_like(behind, bool), CAMERA
        ends_seen.append(bool(bars.find(*given)))
        (bar,) = bars.find(*given, looks)
        truth = 33 / picture.depth[bar.rows, bar.columns]
        assert np.median(bar.disparity / truth) == pytest.approx(1.04, abs=0.08)
        looks = [bar.look]
    assert ends_seen[0]
    assert not any(ends_seen[-2:])

    for unlike in ({"level": 60}, {"row": 10}, {"thickness": 5}):
        assert bars.find(*given, [replace(bar.look, **unlike)]) == []
