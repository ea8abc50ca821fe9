"""A pair's way through the stages: rectify and realign, match, check, and find the floor."""

from dataclasses import replace

from acvnet_ros.errors import DeviceError, InputError
from acvnet_ros.geometry import images
from acvnet_ros.geometry.images import Image
from acvnet_ros.geometry.surroundings import Blind, Surroundings
from acvnet_ros.pipeline import navigation, rig_watch, timing_watch
from acvnet_ros.pipeline.frame import Frame, Outcome, Seen, nearest_depth
from acvnet_ros.pipeline.matching import Matching
from acvnet_ros.pipeline.memory import Memory
from acvnet_ros.pipeline.pair import Pair
from acvnet_ros.pipeline.problems import Problem, Withholds, withheld
from acvnet_ros.pipeline.rig import Rig, Rigs
from acvnet_ros.pipeline.settings import Settings
from acvnet_ros.runtime.engine import Engine

_ENGINE_SETTINGS = ("model_variant", "weights", "device", "threads")
#: How often a lone pair may be realigned and matched again.
_ROUNDS = 6


class Pipeline:
    """The stages for one set of settings. History goes in and out of them as `Memory`."""

    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self.settings, self._rigs = settings, Rigs(settings)
        self._matching = Matching(settings, engine)
        self.matcher = self._matching.matcher

    def changed(self, settings: Settings) -> "Pipeline":
        """The stages for other settings, with the same compiled network if that still serves."""
        same = all(getattr(settings, n) == getattr(self.settings, n) for n in _ENGINE_SETTINGS)
        return Pipeline(settings, self.matcher.engine if same else None)

    def refusal(self, problem: Problem, memory: Memory) -> Outcome:
        return Outcome(self.settings, (problem,), navigation.blind(self.settings, memory.floor))

    def __call__(self, pair: Pair, memory: Memory, navigate: bool = True) -> tuple[Outcome, Memory]:
        """A `Frame`, or a bare `Outcome` if the pair cannot be matched. Raises only DeviceError."""
        kind = "bad_image"
        try:
            left, right, stretch = images.stretched_pair(pair.left, pair.right, memory.stretch)
            self._matching.check(left)
            kind = "bad_calibration"
            rig = self._rigs(left, pair.infos)
            known = replace(memory.meeting(rig, pair.time, self.settings), stretch=stretch)
            known = replace(known, reading=self._reading(rig, known, left, right))
            reading = rig.readings[known.reading or 0]
            views = reading.views(left, right, known.alignment.correction)
            kind = "matching_failed"
            measured = self._matching(views, known.last.measured.bars if known.last else ())
        except DeviceError:
            raise
        except InputError as error:
            return self.refusal(Problem(kind, {"cause": str(error)}), memory), memory

        seen = Seen(*views.greys, views.camera, measured, pair.time)
        known = replace(known, repeats=known.repeats.after(left, right))
        least = 0.0
        if known.reading is None and rig.lens_in_doubt:
            found: list[Problem] = [Problem("lens_model")]
        elif reading.raw and not self.settings.rectify:
            found = [Problem("raw")]
        else:
            found, least, known = self._watch(seen, pair.skew, known)
        found += rig.problems
        if self.settings.rectify and not reading.raw:
            found.append(Problem("already_rectified"))
        trusted = withheld(found) < Withholds.DISTANCES
        if trusted and measured.near is not None:
            found.append(Problem("too_near", {"metres": nearest_depth(views.camera, measured)}))

        floor = known.floor
        way: Surroundings | Blind | None = (
            navigation.blind(self.settings, floor) if navigate else None
        )
        if navigate and trusted:
            usable = measured.valid_from(least)
            way, floor, more = navigation.survey(
                self.settings, views.camera, measured, usable, floor
            )
            found += more
        if self.settings.max_depth:
            least = max(least, views.camera.fx * views.camera.baseline / self.settings.max_depth)
        mount = floor.mount if navigate and trusted and floor and not floor.unseen else None
        frame = Frame(self.settings, tuple(found), way, views, measured, mount, least, views.left)
        return frame, replace(known, floor=floor, last=replace(seen, trusted=trusted))

    def _reading(self, rig: Rig, known: Memory, left: Image, right: Image) -> int | None:
        """The images decide it once, unless they were raw when they should not be."""
        if known.reading is None:
            return rig.decide(left, right) if known.recent.due <= 1 else None
        unwanted = rig.readings[known.reading].raw and not self.settings.rectify
        return rig.decide(left, right) if unwanted else known.reading

    def _watch(
        self, seen: Seen, skew: float, memory: Memory
    ) -> tuple[list[Problem], float, Memory]:
        """The rig's problems, and the least disparity that the cameras' timing allows."""
        repeats, last = memory.repeats, memory.last
        if repeats.same_image:
            return [Problem("same_image")], 0, memory
        check = rig_watch.Check(
            seen, last, memory.alignment, memory.recent, self.settings.self_calibrate
        )
        fault, least = None, timing_watch.least_disparity(seen, last, skew, 0)
        if least is None:
            fault = Problem("skewed", {"skew_ms": abs(skew) * 1e3})
        elif repeats.moves > 1:
            fault = repeats.frozen
            check.stand_by()
        else:
            check.run(suspect=bool(repeats.moves))
            check.release()
            fault, doubt = check.alignment.problem, check.alignment.doubt
            if repeats.moves and ((doubt and doubt.knock) or not check.disturbed):
                repeats = repeats.explained()
            fault = repeats.frozen or fault
            if (side := check.alignment.late) and not fault:
                least = timing_watch.least_disparity(seen, last, 0, 1)
                fault = Problem("late", {"side": side}) if least is None else None
        found = [each for each in (fault, rig_watch.remark(memory.alignment.correction)) if each]
        memory = replace(memory, repeats=repeats, alignment=check.alignment, recent=check.recent)
        return found, least or 0, memory

    def alone(self, pair: Pair, navigate: bool = True) -> tuple[Outcome, Memory]:
        """Judge a pair by itself, and realign it if it alone determines how."""
        first, memory = outcome, _ = self(pair, Memory(), navigate)
        error = memory.alignment.row_error or 0
        for _ in range(_ROUNDS):
            if not any(problem.kind == "checking" for problem in outcome.problems):
                return outcome, memory
            outcome, memory = self(pair, replace(memory, last=None), navigate)
        return replace(first, problems=(Problem("misaligned", {"pixels": error}),)), memory
