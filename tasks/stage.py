"""The decorator that makes a function a cached Prefect task over stored artifacts.

    @stage("shots", version=1)
    def find_shots(job: Job, *, film: Artifact, settings: ShotSettings) -> Facts:
        ...  # write files into job.folder, and return a few JSON facts about them

    shots = find_shots(run, film=film, settings=settings)  # an Artifact

Every argument enters the key. Stages import heavy libraries inside their bodies, so that a run
that finds everything stored never loads them.

The store alone decides what is cached. Prefect's own result cache is off: it would answer for
deleted files, and it unpickles any result file that asks for that.
"""

import errno
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

from prefect.states import Completed

from ultracker.model.errors import InputError
from ultracker.model.methods.method import Method
from ultracker.storage import artifacts
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.code import code_digest, hashed_modules
from ultracker.storage.keys import make_key, references
from ultracker.storage.runs import SUPPORTING
from ultracker.storage.sources import Source
from ultracker.tasks.run import Run, report, say
from ultracker.tasks.submit import call_as_task, spread

if TYPE_CHECKING:
    import torch


_device_turn = threading.RLock()


@dataclass
class Job:
    """What a stage's body works with."""

    run: Run
    folder: Path
    label: str
    parts: list[Artifact] = field(default_factory=list)  # artifacts that this one points into

    def progress(self, done: int, total: int | None) -> None:
        if total:
            index, count = self.run.piece
            report(self.label, (index + min(1, done / total)) / count)

    @contextmanager
    def on_device(self) -> Generator[torch.device]:
        """One job at a time in a process, as a Dask worker's threads share torch's generator."""
        import torch

        from ultracker.model.core.devices import pick_device

        device = pick_device(self.run.device)
        try:
            with _device_turn:
                yield device
        except torch.OutOfMemoryError:
            raise InputError(
                f"{device} ran out of memory in {self.label}. Free it, or pass --device cpu."
                " Finished work is kept."
            ) from None

    def gather(self, part: Stage[...], inputs: Sequence[Mapping[str, Any]]) -> list[Artifact]:
        """Makes pieces of this job, each committed alone: in turn here, or at once on Dask."""
        if self.run.dask:
            here = replace(self.run, dask=None)
            calls = [(part, here, part.key(each), each) for each in inputs]
            return spread(self.run.dask, _make_piece, calls, self.progress)
        return [
            part.obtain(replace(self.run, piece=(index, len(inputs))), each)[0]
            for index, each in enumerate(inputs)
        ]


@dataclass(frozen=True)
class Stage[**Inputs]:
    name: str
    body: Callable[Concatenate[Job, Inputs], Facts]
    code: str

    def __call__(self, run: Run, /, *_: Inputs.args, **inputs: Inputs.kwargs) -> Artifact:
        return self.run_task(run, inputs, self.find(run, inputs))

    def quietly(self, run: Run, /, *_: Inputs.args, **inputs: Inputs.kwargs) -> Artifact:
        """As no task, for a picture, which would only crowd the run's graph."""
        return self.obtain(run, inputs)[0]

    def run_task(self, run: Run, inputs: Mapping[str, Any], stored: Artifact | None) -> Artifact:
        """One Prefect task, which shows as `Cached` if it has nothing to compute."""

        def call(**inputs: Any) -> Any:
            artifact, computed = (stored, False) if stored else self._compute(run, inputs)
            return artifact if computed else Completed(name="Cached", data=artifact)

        artifact: Artifact = call_as_task(call, self.body.__name__, self.label(run), inputs)
        return artifact

    def _compute(self, run: Run, inputs: Mapping[str, Any]) -> tuple[Artifact, bool]:
        report(self.label(run), 0)
        outcome = self.obtain(run, inputs)
        report(self.label(run), 1)
        return outcome

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker imports the stage, and so hashes the code that it has itself."""
        return _import_stage, (self.body.__module__, self.body.__name__)

    def label(self, run: Run) -> str:
        name = self.body.__name__.replace("_", " ") if self.name in SUPPORTING else self.name
        return name if run.round is None else f"{name} {run.round}"

    def key(self, inputs: Mapping[str, Any]) -> str:
        return make_key(self.code, inputs)

    def find(self, run: Run, inputs: Mapping[str, Any]) -> Artifact | None:
        names = artifacts.names_under(run.store, self.key(inputs))
        if not names or run.must_rerun(self.name):
            return None
        run.record.pin(names)
        return artifacts.load(run.store, names[0])

    def obtain(
        self, run: Run, inputs: Mapping[str, Any], body: Callable[[Job], Facts] | None = None
    ) -> tuple[Artifact, bool]:
        """The artifact, and whether it had to be computed. `body` stands in for the stage's."""
        if found := self.find(run, inputs):
            return found, False
        key = self.key(inputs)
        if run.store.is_held(key):
            say(f"Waiting for another run, which is computing this {self.name} stage.")
        with _explaining_a_full_disk(run), artifacts.drafting(run.store, key) as draft:
            if found := self.find(run, inputs):  # another process made it while we waited
                return found, False
            job = Job(run, draft.folder, self.label(run))
            try:
                facts = body(job) if body else self.body(job, **inputs)  # type: ignore[call-arg]
            finally:
                _check_inputs(run, inputs)  # damage explains a failure, and voids a success
            name = draft.seal(self.name, facts, job.parts)
            run.record.pin([name])
            run.record.note_computed(self.name)
            return draft.commit(name), True


def stage[**Inputs](
    name: str, *, version: int | None = None
) -> Callable[[Callable[Concatenate[Job, Inputs], Facts]], Stage[Inputs]]:
    """With a `version`, raise it when the output changes. Without, the key hashes the source."""

    def decorate(body: Callable[Concatenate[Job, Inputs], Facts]) -> Stage[Inputs]:
        code = code_digest(body.__module__) if version is None else version
        return Stage(name, body, f"{name} {body.__name__} {code}")

    return decorate


def load_code(method: Method) -> None:
    """Imports all that is hashed, so an edit made during a long run cannot slip under its keys."""
    code_digest(type(method).__module__)
    for module in sorted(hashed_modules):
        with suppress(ModuleNotFoundError):  # the kernels, where there is no Triton to run them
            import_module(module)


def _import_stage(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def _make_piece(part: Stage[...], run: Run, key: str, inputs: Mapping[str, Any]) -> Artifact:
    if part.key(inputs) != key:
        raise InputError("A Dask worker runs other ultracker code. Update it and restart it.")
    return part.obtain(run, inputs)[0]


def _check_inputs(run: Run, inputs: Mapping[str, Any]) -> None:
    for reference in references(inputs):
        if isinstance(reference, Source):
            reference.check_unchanged()
        elif artifacts.load(run.store, reference.name) is None:
            raise InputError(
                f"{reference.folder} was damaged or deleted during the run. Run again to remake it."
            )


@contextmanager
def _explaining_a_full_disk(run: Run) -> Generator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"The disk that holds {run.store.root} is full. Free some space, for instance with"
            " `ultracker clean`, and run again. Finished work is kept."
        ) from None
