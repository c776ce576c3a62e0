"""A run's plan: each call of a stage in order, and whether the store already has its artifact.

    plan = Plan(run, stages)
    film = plan.add(decode_film, movie=movie, ...)  # looks in the store, and computes nothing
    shots = plan.add(find_shots, film=film, ...)
    plan.then(publish.shots, run, film, shots)
    plan.carry_out()

The estimate, the progress and the `Cached` tasks all come from it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from prefect.utilities.collections import visit_collection

from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.keys import references
from ultracker.storage.runs import SUPPORTING
from ultracker.tasks.run import Run
from ultracker.tasks.stage import Stage

BRIEF_SECONDS = 1.0  # the least that a step takes, and all that one with no estimate does


class Step(Artifact):
    """One call of a stage. It stands for its artifact, which may not exist yet."""

    def __init__(self, stage: Stage[...], run: Run, inputs: Mapping[str, Any]) -> None:
        self.stage, self.run, self.inputs = stage, run, inputs
        self.label = stage.label(run)
        self.artifact: Artifact | None = None
        self.planned = False

    @property
    def folder(self) -> Path:
        return self.result().folder

    @property
    def facts(self) -> Facts:
        return self.result().facts

    def result(self) -> Artifact:
        assert self.artifact, f"{self.label} has not been carried out"
        return self.artifact

    def look(self) -> bool:
        """Whether it is stored. Keys hash the inputs' content, so those must be known first."""
        if not self.artifact and all(step.artifact for step in _steps_in(self.inputs)):
            self.artifact = self.stage.find(self.run, self.inputs)
        return self.artifact is not None

    def take(self) -> None:
        self.look()  # what came before may have ended with the same bytes as last time
        self.artifact = self.stage.run_task(self.run, resolved(self.inputs), self.artifact)


@dataclass(frozen=True)
class Plan:
    run: Run
    stages: Collection[str]
    """Those to carry out. A step of any other is left out, with all that depends on it."""
    quiet: bool = False
    """Whether to leave out what `then` is given."""
    steps: list[Step] = field(default_factory=list)
    _actions: list[Callable[[], object]] = field(default_factory=list)

    def add[**Inputs](
        self, stage: Stage[Inputs], /, *_: Inputs.args, **inputs: Inputs.kwargs
    ) -> Step:
        step = Step(stage, self.run, inputs)
        if self.run.round is None and (earlier := sum(each.stage is stage for each in self.steps)):
            # The UI and the progress tell tasks apart by their labels.
            step = Step(stage, replace(self.run, round=earlier + 1), inputs)
        if stage.name in (*self.stages, *SUPPORTING) and self.has(inputs):
            step.planned = True
            step.look()
            self.steps.append(step)
            self._actions.append(step.take)
        return step

    def then[**Inputs](
        self, action: Callable[Inputs, object], /, *args: Inputs.args, **kwargs: Inputs.kwargs
    ) -> None:
        """Calls `action`, such as one that publishes a page, after the steps added so far."""
        if not self.quiet and self.has([args, kwargs]):
            self._actions.append(partial(action, *args, **kwargs))

    def has(self, value: Any) -> bool:
        """Whether none of the steps anywhere inside `value` was left out."""
        return all(step.planned for step in _steps_in(value))

    def numbered(self, number: int) -> Self:
        """The same plan, for steps that are labelled and rerun by that number."""
        return replace(self, run=replace(self.run, round=number))

    def apart(self) -> Self:
        """For steps that count as this plan's, but that it does not itself carry out."""
        return replace(self, _actions=[])

    @property
    def missing(self) -> list[Step]:
        return [step for step in self.steps if not step.artifact]

    def seconds_left(self, seconds: Mapping[str, float]) -> dict[str, float]:
        """For each missing step in order, and for each stage that has no step yet.

        Args:
            seconds: For each stage, in all. Its steps share that equally.
        """
        counts = Counter(step.stage.name for step in self.steps)
        shares = {name: seconds[name] / counts[name] for name in counts if name in seconds}
        left = {
            step.label: max(BRIEF_SECONDS, shares.get(step.stage.name, 0)) for step in self.missing
        }
        return left | {name: seconds.get(name, 0) for name in self.stages if name not in counts}

    def carry_out(self) -> None:
        """Does, in order, whatever was added since the last call."""
        while self._actions:
            self._actions.pop(0)()


def resolved(value: Any) -> Any:
    """With each step replaced by its artifact: the very object by which Prefect knows its task."""
    return visit_collection(
        value, lambda each: each.result() if isinstance(each, Step) else each, return_data=True
    )


def _steps_in(value: Any) -> list[Step]:
    return [each for each in references(value) if isinstance(each, Step)]
