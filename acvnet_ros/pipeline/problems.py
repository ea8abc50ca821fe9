"""Everything that can be wrong with a stream: how bad it is, what it withholds, and its words."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Withholds(IntEnum):
    """Each includes those before it."""

    NOTHING = 0
    #: The camera is blind: the way is barred just before the lens, and nothing is cleared.
    THE_WAY = 1
    DISTANCES = 2
    #: The pair could not be matched at all.
    PICTURES = 3


@dataclass(frozen=True)
class Kind:
    level: Level
    withholds: Withholds
    wording: str


def _warning(wording: str) -> Kind:
    return Kind(Level.WARN, Withholds.NOTHING, wording)


def _blind(wording: str) -> Kind:
    return Kind(Level.ERROR, Withholds.THE_WAY, wording)


def _fault(cause: str, remedy: str) -> Kind:
    return Kind(Level.ERROR, Withholds.DISTANCES, f"{cause}, so no distances are given. {remedy}")


def _refusal(wording: str) -> Kind:
    return Kind(Level.ERROR, Withholds.PICTURES, wording)


_TRIGGER = "Trigger both cameras together, and check the driver's timing."
_APART = "The rows of the two images are {pixels:.1f} px apart"

KINDS = {
    "no_input": _refusal(
        "Nothing arrives on {topics}. Start the camera or remap these topics; `acvnet doctor` "
        "finds the right ones."
    ),
    "unpaired": _refusal(
        "Left and right stamps do not pair: they are {skew_ms:.1f} ms apart, and must be under "
        "{limit_ms:.1f} ms. Trigger both cameras together and stamp them from one clock, and check "
        "approximate_sync and approximate_sync_tolerance_seconds."
    ),
    "bad_image": _refusal("{cause}"),
    "bad_calibration": _refusal("{cause}"),
    "matching_failed": _refusal("{cause}"),
    "lens_model": _fault(
        "The calibration names no lens model, and the images do not show whether it is a fisheye's",
        "Set distortion_model to plumb_bob, or to equidistant for a fisheye.",
    ),
    "raw": _fault("The images are raw: their rows agree only once rectified", "Set `rectify`."),
    "swapped": _fault("The left and right images are swapped", "Exchange the two inputs."),
    "same_image": _fault(
        "The left and the right input carry the same image", "Give each its own camera."
    ),
    "frozen": _fault(
        "The {side} image repeats while the other moves: the cameras are out of step",
        "Check that camera's cable, lens and timing.",
    ),
    "late": _fault("The {side} image is a frame late while the scene moves", _TRIGGER),
    "skewed": _fault(
        "The images are stamped {skew_ms:.1f} ms apart, which is too much at this speed", _TRIGGER
    ),
    "checking": _fault(
        "The two views have changed against each other, and are being measured",
        "This takes a few pairs of a scene with texture.",
    ),
    "misaligned": _fault(
        _APART,
        "Set `rectify` if the images are raw, and check that both are taken at one moment; "
        "otherwise calibrate the cameras again.",
    ),
    "knocked": _fault(
        "A camera has been knocked, and its turn about the vertical {why}",
        "Do a full calibration of the cameras.",
    ),
    "dark": _blind(
        "Only {share:.0%} of the image is valid (min_valid_share is {least:.0%}), so the way is "
        "barred. Check the lenses and the light."
    ),
    "blind_patch": _blind(
        "A patch covering {share:.0%} of the image's lower half cannot be measured, so the way is "
        "barred. Something blank or very near may be there."
    ),
    "small_weights": _blind(
        "The shipped '{variant}' weights are small and miss hazards, so the way is barred. To "
        "drive, set model_variant to fast, or `weights` to full-size ones."
    ),
    "too_near": Kind(
        Level.ERROR,
        Withholds.NOTHING,
        "Something is nearer than {metres:.2f} m and cannot be measured, so its bearings are "
        "barred. Move back, or raise max_disparity. If it is part of the robot, set `mask`.",
    ),
    "unseen_floor": _warning(
        "The floor cannot be measured beyond {metres:.1f} m ahead, so the way is barred there. "
        "Something blank may stand on it, or it has too little texture or light."
    ),
    "drop": _warning("The floor drops away {metres:.1f} m ahead, so the way is barred there."),
    "no_floor": _warning(
        "No floor is seen near the stated mount. {seen}If this lasts, check camera_height, "
        "camera_pitch and camera_roll, or set floor to false."
    ),
    "rows_apart": _warning(
        _APART + "; a good rig stays under {limit}. Calibrate the cameras again."
    ),
    "realigned": _warning(
        "The right camera is corrected by {pitch:.2f}° of pitch, {roll:.2f}° of roll, {yaw:.2f}° "
        "of yaw and {zoom:.2f} % of zoom. Calibrate again, or run `acvnet recalibrate`."
    ),
    "already_rectified": _warning(
        "The images are rectified already, whatever their name or calibration says, and are used "
        "as they are."
    ),
    "scaled": _warning(
        "The image is {width}x{height}, but its calibration is for "
        "{stated[0]:.0f}x{stated[1]:.0f}. It is scaled to fit, which is right only if the image "
        "was resized, not cropped."
    ),
    "baseline_sign": _warning(
        "Tx has an unusual sign; the baseline is taken as {metres:.4f} m. Some drivers do this, "
        "but check that left and right are in that order."
    ),
    "unit": _warning(
        "The calibration names no unit. Only {unit} give a plausible baseline, {metres:.4f} m. "
        "Set `baseline` if that is wrong."
    ),
    "stamps_still": _warning(
        "The images' stamps do not advance, so they are paired by their arrival. Have the driver "
        "stamp them."
    ),
    "colour": _warning("The cloud is not coloured from left/image_rect_color. {cause}"),
    "no_scan": _warning("There is no `scan` until scan_frame and camera_height are set."),
    "topic_taken": _warning(
        "Another node publishes {topics}, so this one does not. Remap them, or give this node a "
        "namespace of its own."
    ),
    "gpu": _warning("{cause} Now matching with {description}."),
}


@dataclass(frozen=True)
class Problem:
    """`kind` is a key of KINDS. As text, it is the cause and the remedy."""

    kind: str
    figures: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def level(self) -> Level:
        return KINDS[self.kind].level

    @property
    def withholds(self) -> Withholds:
        return KINDS[self.kind].withholds

    @property
    def identity(self) -> tuple[str, object]:
        """By which a repeat is told from news."""
        return self.kind, self.figures.get("cause")

    def __str__(self) -> str:
        return KINDS[self.kind].wording.format(**self.figures)


def withheld(problems: Iterable[Problem]) -> Withholds:
    """The one decision about what may be published."""
    return max((problem.withholds for problem in problems), default=Withholds.NOTHING)


def worst_first(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (-problem.level, -problem.withholds))


class News:
    """Lets each problem through once, for commands that meet the same one in many pairs."""

    def __init__(self) -> None:
        self._told: set[tuple[str, object]] = set()

    def among(self, problems: Iterable[Problem]) -> list[Problem]:
        fresh = [problem for problem in problems if problem.identity not in self._told]
        self._told.update(problem.identity for problem in fresh)
        return fresh
