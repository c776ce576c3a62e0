"""What a user asks of a training run, and all that can be checked before any work."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import create_model

from ultracker.flows.paths import whole_path
from ultracker.media.settings import DecodeSettings, ProposalSettings, ShotSettings
from ultracker.model import bundled
from ultracker.model.core.settings import Settings
from ultracker.model.errors import InputError
from ultracker.model.methods.method import Method
from ultracker.model.methods.recipe import Recipe
from ultracker.model.methods.table import DEFAULT_RECIPE, find_method
from ultracker.storage.digests import digest_file
from ultracker.storage.layout import store_folder
from ultracker.tasks.backbone import find_backbone
from ultracker.tasks.files import WEIGHTS

HEADLINE_SETTINGS = (
    *("decode.size", "schedule.start_frames", "schedule.rounds", "mining.shots_per_round"),
    *("mining.pairs_per_shot", "mining.proposals", "training.steps", "training.batch"),
    *("compression.backbone", "compression.samples", "network.layer", "network.experts"),
)
MAX_SEED = 2**32 - 1
BUNDLED = "bundled"  # as `init`, the weights that come with ultracker


class FilmSettings(Settings):
    """The stages that every recipe shares."""

    decode: DecodeSettings = DecodeSettings()
    shots: ShotSettings = ShotSettings()
    proposals: ProposalSettings = ProposalSettings()


@cache
def _with_film_settings(recipe: type[Recipe]) -> type[Settings]:
    """The class of everything that `--set` can change."""
    return create_model("RunSettings", __base__=(recipe, FilmSettings))


def stages_of(method: Method) -> tuple[str, ...]:
    return "decode", "shots", "proposals", *method.stages, "export", "evaluate"


@dataclass(frozen=True)
class Request:
    """The `ul-train` flow's parameters, whose docstring explains them."""

    movie: list[str]
    recipe: str = DEFAULT_RECIPE
    effort: str = "standard"
    seed: int = 0
    set: dict[str, Any] = field(default_factory=dict)
    eval: str | None = None
    init: str | None = None
    rerun: str | None = None
    until: str | None = None
    out: str | None = None
    force: bool = False
    store: str | None = None
    device: str | None = None
    dask: str | None = None

    def __post_init__(self) -> None:
        """Paths are made whole, so that a message says where it looked."""
        object.__setattr__(self, "movie", [str(whole_path(name)) for name in self.movie])
        for name in ("eval", "init", "out"):
            if (path := getattr(self, name)) and (name, path) != ("init", BUNDLED):
                object.__setattr__(self, name, str(whole_path(path)))

    @property
    def method(self) -> Method:
        return find_method(self.recipe)

    @cached_property
    def settings(self) -> Any:
        """The method's own `Recipe`, joined with `FilmSettings`."""
        recipe = self.method.recipe(self.effort)
        return _with_film_settings(type(recipe))(**dict(recipe)).override(self.changes)

    @cached_property
    def changes(self) -> dict[str, Any]:
        """To the recipe: the initial weights' own, then those for fine-tuning, then the user's."""
        if not self.init_file:
            return self.set
        if self.method.backbone(self.method.recipe(self.effort)):
            raise InputError(
                f"--init does not apply to {self.recipe}, which starts from its backbone."
            )
        return {**self._settings_of(self.init_file), **self.method.fine_tuning, **self.set}

    @property
    def init_file(self) -> Path | None:
        if self.init != BUNDLED:
            return Path(self.init) if self.init else None
        return bundled.BUNDLED

    @property
    def stages(self) -> tuple[str, ...]:
        return stages_of(self.method)

    @property
    def learns(self) -> bool:
        """Whether the run goes beyond the stages that all methods share."""
        return self.reaches(self.method.stages[0])

    @cached_property
    def movies(self) -> list[Path]:
        from ultracker.media.video import find_videos

        return find_videos(map(Path, self.movie))

    @property
    def title(self) -> str:
        """What tells this run from others."""
        more = f" and {len(self.movies) - 1} more" if len(self.movies) > 1 else ""
        return f"{self.movies[0].name}{more}, {self.choices}"

    @property
    def choices(self) -> str:
        files = {"init": self.init, "eval": self.eval}
        given = {
            **{key: Path(path).name for key, path in files.items() if path},
            **{key: stage for key in ("rerun", "until") if (stage := getattr(self, key))},
        }
        words = [self.recipe, self.effort, f"seed {self.seed}"]
        words += [f"{key} {value}" for key, value in given.items()]
        return ", ".join([*words, *(f"{key}={value}" for key, value in self.set.items())])

    def describe(self) -> str:
        """The settings that decide the run's size, and those that the user changed."""
        flat, usual = self.settings.flat(), replace(self, set={}, init=None).settings.flat()
        keys = [key for key in flat if key in HEADLINE_SETTINGS or flat[key] != usual.get(key)]
        shown = " ".join(f"{key}={flat[key]}" for key in keys if flat[key] is not None)
        title = replace(self, set={}).title
        return f"Training on {title}\nSettings: {shown}\nStore: {store_folder(self.store)}"

    @property
    def reached(self) -> tuple[str, ...]:
        """The stages up to `until`."""
        return self.stages[: self.stages.index(self.until or "evaluate") + 1]

    def reaches(self, stage: str) -> bool:
        return stage in self.reached

    def check(self) -> None:
        """Raises `InputError` now for whatever would fail later."""
        from ultracker.evaluation import datasets
        from ultracker.media import decode, proposals, video

        self.check_choices()
        decode.library(self.settings.decode)
        if self.reaches("proposals"):
            proposals.require_selective_search()
        for path in self.movies:
            video.probe(path, allow_truncated=self.settings.decode.allow_truncated)
        if self.eval:
            datasets.load(Path(self.eval))
        if self.learns and (backbone := self.method.backbone(self.settings)):
            find_backbone(backbone)
        if self.init_file:
            from ultracker.model.weights import Weights

            Weights.load(self.init_file).tensors_for(self.settings.network)
        if self.device not in (None, "cpu"):  # only then is it worth loading torch
            from ultracker.model.core.devices import pick_device

            pick_device(self.device)
        if self.out:
            self._check_out(Path(self.out))
        if self.dask and not find_spec("prefect_dask"):
            raise InputError("--dask needs the dask extra: pip install '.[dask]' in the checkout.")

    @property
    def inputs(self) -> list[Path]:
        return [*self.movies, *(Path(name) for name in (self.init_file, self.eval) if name)]

    def _settings_of(self, file: Path) -> dict[str, Any]:
        """Those of its network and its tracker that are not the recipe's."""
        from ultracker.model.weights import Weights

        weights, usual = Weights.load(file), self.method.recipe(self.effort)
        if (name := weights.method.name) != self.recipe:
            raise InputError(f"{file} was trained by the {name} recipe: pass --recipe {name}.")
        own = usual.model_copy(update={"network": weights.architecture, "tracker": weights.tracker})
        return {key: value for key, value in own.flat().items() if value != usual.flat().get(key)}

    def check_choices(self) -> None:
        """The part of `check` that looks at no movie."""
        _ = self.settings
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"The seed is {self.seed}, but must be from 0 to {MAX_SEED}.")
        rerun, _, number = (self.rerun or "").partition(":")
        stages = self.stages
        for option, stage in (("rerun", self.rerun and rerun), ("until", self.until)):
            if stage is not None and stage not in stages:
                raise InputError(f"--{option} got {stage!r}, but stages are {', '.join(stages)}.")
            if stage == "evaluate" and not self.eval:
                raise InputError(f"--{option} evaluate needs a data set: add --eval DATASET.")
        if ":" in (self.rerun or "") and not (
            rerun in self.method.stages and re.fullmatch("[1-9][0-9]{0,8}", number)
        ):
            raise InputError(
                f"--rerun got {self.rerun!r}. Only the stages between proposals and export have"
                " rounds, counted from 1, as in train:2."
            )
        if rerun and not self.reaches(rerun):
            raise InputError(f"--until {self.until} stops before the {rerun} that --rerun names.")

    def _check_out(self, out: Path) -> None:
        from ultracker.media.files import check_output

        if not self.reaches("export"):
            raise InputError(f"--until {self.until} stops before there are weights for --out.")
        # A copy of an export may be this very run's result, and repeating a command is no mistake.
        exports = (store_folder(self.store) / "artifacts" / "export").glob(f"*/{WEIGHTS}")
        repeat = out.is_file() and digest_file(out) in map(digest_file, exports)
        check_output(out, force=self.force or repeat, inputs=self.inputs)
