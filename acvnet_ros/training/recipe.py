"""A training run's settings, as the YAML files in config/recipes give them."""

from pathlib import Path
from typing import Any, Literal

import pydantic
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from acvnet_ros.errors import InputError, explain
from acvnet_ros.formats.files import CONFIG, read_yaml
from acvnet_ros.models import registry
from acvnet_ros.training.losses import UNSUPERVISED, usable_losses

GENERATED = "generated"


class Recipe(pydantic.BaseModel, frozen=True, extra="forbid"):
    variant: str
    #: Changes to the variant's configuration, such as its width.
    network: dict[str, Any] = {}
    #: A weights file to start from, "shipped", or nothing for a fresh network.
    start: str = ""
    #: For `accurate`: `fast` weights, or "shipped", as its first pass. Without `start`, the second
    #: pass begins as a copy of them.
    guide: str = ""
    #: The share of `start` in the result, which is then an average that forgets less.
    keep: float = pydantic.Field(0, ge=0, lt=1)
    #: Added to the confidence's logit at the end, so that more pixels are published, or fewer.
    confidence_shift: float = pydantic.Field(0, ge=-5, le=5)
    #: "generated", folders of data sets, or both, which then fill half of each batch.
    data: list[str] = pydantic.Field([GENERATED], min_length=1)
    #: Height, width and range of a batch. Steps take these in turn.
    crops: list[tuple[PositiveInt, PositiveInt, PositiveInt]] = pydantic.Field(min_length=1)
    #: Samples per step, shared among the processes of `torchrun`.
    batch: PositiveInt = 4
    #: The budget. The run ends with whichever is spent first, and the schedule stretches to fit.
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    epochs: PositiveFloat | None = None
    optimiser: Literal["muon", "adam"] = "muon"
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.02
    #: The share of the run, at its end, over which the rate falls linearly to zero.
    decay: float = pydantic.Field(0.5, ge=0, le=1)
    #: Shares of the run at which the rate halves.
    halvings: list[float] = []
    #: Train only the parameters whose names start with one of these; all if empty.
    only: list[str] = []
    #: Train all but the parameters whose names start with one of these.
    frozen: list[str] = []
    #: Keep the batch norms' statistics, as fine-tuning on few images needs.
    fixed_norms: bool = False
    losses: dict[str, PositiveFloat] = pydantic.Field(min_length=1)
    #: Use torch.compile, which needs a C++ compiler and pays off in runs of over ten minutes.
    compile: bool = False
    #: Compute in bfloat16 where the processor does so natively.
    bfloat16: bool = True
    checkpoint_seconds: NonNegativeFloat = 60
    seed: int = pydantic.Field(0, ge=0)
    #: Further stages, each of which starts from the last one's result. A stage is this recipe
    #: with some keys changed, or the one that its key `recipe` names.
    then: list[dict[str, Any]] = []

    @pydantic.model_validator(mode="after")
    def _fits_the_network(self) -> "Recipe":
        network = registry.variant(self.variant).network
        usable = usable_losses(network)
        if unfit := [name for name in self.losses if name not in usable]:
            raise ValueError(
                f"'{self.variant}' has no loss {', '.join(unfit)}; choose from {', '.join(usable)}"
            )
        if any(crop[2] % network.range_step for crop in self.crops):
            raise ValueError(
                f"the ranges of '{self.variant}' must be multiples of {network.range_step}"
            )
        if self.keep and not self.start:
            raise ValueError("`keep` averages with the starting weights; set `start`")
        if self.confidence_shift and "confidence" not in usable:
            raise ValueError(f"'{self.variant}' predicts no confidence; remove `confidence_shift`")
        if not (self.steps or self.minutes or self.epochs):
            raise ValueError("the run has no end; set steps, minutes or epochs")
        return self

    @property
    def reads_labels(self) -> bool:
        return not UNSUPERVISED.issuperset(self.losses)

    @pydantic.field_validator("crops")
    @classmethod
    def _whole_blocks(cls, crops: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
        if any(value % 32 for crop in crops for value in crop):
            raise ValueError("heights, widths and ranges must be multiples of 32")
        return crops

    def without_folders(self) -> "Recipe":
        """As a weights file records it: that may be shared, and folders are private."""
        names = {key: Path(getattr(self, key)).name for key in ("start", "guide")}
        return self.model_copy(update=names | {"data": [Path(each).name for each in self.data]})

    def rate(self, progress: float) -> float:
        """The learning rate when this share of the budget is spent."""
        falling = min(1.0, (1 - progress) / self.decay) if self.decay else 1.0
        return self.learning_rate * falling * 0.5 ** sum(progress >= at for at in self.halvings)


def load(name: str, **changes: Any) -> Recipe:
    """The recipe in the file `name`, or the shipped one of that name."""
    shipped = {path.stem: path for path in sorted((CONFIG / "recipes").glob("*.yaml"))}
    path = Path(name) if Path(name).is_file() else shipped.get(name)
    if path is None:
        raise InputError(f"No recipe '{name}'. Give a YAML file, or one of: {', '.join(shipped)}.")
    try:
        return Recipe(**{**read_yaml(path), **changes})
    except pydantic.ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error


def stages(recipe: Recipe) -> list[Recipe]:
    """The recipe and those that follow it, all checked. The trainer gives each its `start`."""
    chain = [recipe.model_copy(update={"then": []})]
    for number, entry in enumerate(recipe.then, 2):
        changes = {**entry, "start": "shipped", "then": []}
        try:
            if name := changes.pop("recipe", None):
                stage = load(str(name), **changes)
            else:
                stage = Recipe(**chain[0].model_dump() | changes)
        except pydantic.ValidationError as error:
            raise InputError(f"Stage {number} of the recipe: {explain(error)}") from error
        if stage.variant != recipe.variant:
            raise InputError(
                f"Stage {number} trains '{stage.variant}', and the first '{recipe.variant}'. "
                "Give them one variant."
            )
        chain.append(stage.model_copy(update={"compile": recipe.compile}))
    return chain
