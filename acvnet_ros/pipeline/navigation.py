"""The navigation stage: the floor, what stands on it, and whether the camera is blind."""

from collections.abc import Iterator

from acvnet_ros.geometry import floor as floors
from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.geometry.floor import Floor, Mount
from acvnet_ros.geometry.images import Mask
from acvnet_ros.geometry.surroundings import BLIND_RANGE, Blind, Reach, Surroundings, blind_share
from acvnet_ros.models import registry
from acvnet_ros.pipeline.matching import Measurement
from acvnet_ros.pipeline.problems import Problem
from acvnet_ros.pipeline.settings import Settings

#: Metres within which a barrier in the lane is reported.
_AHEAD = 2.5


def stated_mount(settings: Settings) -> Mount:
    return Mount(settings.camera_height, settings.camera_pitch, settings.camera_roll)


def as_arguments(mount: Mount) -> dict[str, float]:
    values = {"height": mount.height, "pitch": mount.pitch, "roll": mount.roll}
    return {f"camera_{name}": round(value, 3) + 0.0 for name, value in values.items()}


def as_words(mount: Mount) -> str:
    """Ready to paste after `ros2 launch`."""
    return " ".join(f"{name}:={value}" for name, value in as_arguments(mount).items())


def _mount(settings: Settings, floor: Floor | None) -> Mount:
    return floor.mount if floor and settings.floor else stated_mount(settings)


def blind(settings: Settings, floor: Floor | None) -> Blind:
    return Blind(_mount(settings, floor), settings.obstacle_range)


def _blindness(settings: Settings, measured: Measurement) -> Iterator[Problem]:
    """For a pair without a floor to walk over."""
    if measured.valid_share < settings.min_valid_share:
        yield Problem("dark", {"share": measured.valid_share, "least": settings.min_valid_share})
        return
    unseen = ~measured.valid if measured.shown is None else measured.shown & ~measured.valid
    if (share := blind_share(unseen)) > settings.max_blind_share:
        yield Problem("blind_patch", {"share": share})


def _missing_floor(settings: Settings, camera: StereoCamera, measured: Measurement) -> Problem:
    other = floors.find_any(measured.disparity, measured.valid, camera, stated_mount(settings))
    return Problem(
        "no_floor", {"seen": f"There is a plane at {as_words(other)}. " if other else ""}
    )


def survey(
    settings: Settings,
    camera: StereoCamera,
    measured: Measurement,
    valid: Mask,
    floor: Floor | None,
) -> tuple[Surroundings | Blind, Floor | None, list[Problem]]:
    """The way ahead, and the floor after this pair. `valid` are the pixels that may be used."""
    if not settings.weights and registry.variant(settings.model_variant).small:
        unfit = Problem("small_weights", {"variant": settings.model_variant})
        return blind(settings, floor), floor, [unfit]
    problems = []
    if settings.floor:
        floor = floors.track(floor, measured.disparity, valid, camera, stated_mount(settings))
    if not (settings.floor and floor and not floor.unseen):
        if problems := list(_blindness(settings, measured)):
            return blind(settings, floor), floor, problems
        if settings.floor and settings.camera_height:
            problems.append(_missing_floor(settings, camera, measured))
    mount = _mount(settings, floor)
    walk = settings.floor and mount.height > 0
    way = Surroundings(
        measured.disparity,
        valid,
        camera,
        mount,
        Reach(settings.obstacle_range, settings.voxel_size, settings.scan_max_height),
        walk=walk,
        remove_floor=settings.camera_height > 0,
        shown=measured.shown,
        near=measured.near,
    )
    if walk and (ahead := way.barrier_ahead(min(_AHEAD, settings.obstacle_range))):
        problems.append(
            Problem("drop" if ahead[1] else "unseen_floor", {"metres": max(ahead[0], BLIND_RANGE)})
        )
    return way, floor, problems
