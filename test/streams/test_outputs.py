import numpy as np
import pytest

from acvnet_ros.pipeline.pair import Pair
from acvnet_ros.streams import outputs
from test import scenes


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "abc"])  # each shifts what follows it
def test_large_messages_are_serialised_as_the_library_does(stream, frame_id):
    head, frame = (
        outputs.header(7, frame_id),
        stream()(Pair(*scenes.box_and_wall()[:2], scenes.infos())),
    )
    built = [outputs.OUTPUTS[t].build(frame, head) for t in ("points2", "obstacles", "depth/image")]
    for message in (*built, outputs.image(head, np.ones((3, 5), np.uint8))):
        expected = outputs.TYPES.serialize_cdr(message, message.__msgtype__)
        assert outputs.serialise(message) == bytes(expected)
