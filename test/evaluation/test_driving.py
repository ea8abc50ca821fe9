import pytest

from acvnet_ros.evaluation import course, driving

#: docs/nav2.md lists what these weights still miss.
MISSED = {"rail without ends"}
ROOMS = [name for name in course.HAZARDS | course.CLEAR if name not in MISSED]


@pytest.mark.slow
@pytest.mark.parametrize("room", ROOMS)
def test_hazards_block_the_lane_at_their_foot_and_clear_rooms_stay_free(stream, room):
    run = driving.drive(stream().pipeline, room, "low, looking down")
    assert run.passed, run.cells()
    if room in ("rail on posts", "rungs", "shelf edge"):
        assert (run.ours["right"] > 50, run.ours["too far"] < 10) == (True, True), run.ours
