"""The `ul-evaluate` flow: weights and a labelled data set in, scores out."""

from pathlib import Path
from typing import Any

from prefect import flow

from ultracker.evaluation import datasets
from ultracker.flows import publish
from ultracker.flows.markdown import literal
from ultracker.flows.runs import recorded, say
from ultracker.model.errors import InputError
from ultracker.model.headers import read_description
from ultracker.storage.artifacts import Artifact
from ultracker.storage.layout import Store
from ultracker.storage.sources import Source, identify
from ultracker.tasks.evaluate import evaluate_weights, weights_file
from ultracker.tasks.run import Run
from ultracker.tasks.stage import load_code


@flow(name="ul-evaluate", persist_result=False)
def evaluate(
    dataset: str,
    weights: str | None = None,
    protocol: str = "otb",
    rerun: bool = False,
    store: str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Score a tracker on a labelled data set.

    Args:
        dataset: OTB, VOT, GOT-10k or LaSOT as downloaded, or a folder of NAME.mp4 and NAME.txt.
        weights: A weights file. By default, the bundled one.
        protocol: otb or vot.
        rerun: Compute the scores even if they are stored.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
    """
    from ultracker.model.weights import BUNDLED

    file = Path(weights) if weights else BUNDLED
    if not file.is_file():
        raise InputError(f"There is no weights file at {file}.")
    load_code(read_description(file)[0])
    with recorded(Store.open(store), f"{file.name} on {Path(dataset).name}, {protocol}") as record:
        run = Run(record, device, rerun="evaluate" if rerun else None)
        labelled = identify_dataset(run.store, Path(dataset))
        scores = evaluate_on(run, identify(run.store, file), labelled, protocol)
        say(f"{scores['headline']}. The result files are in {scores['folder']}")
        return scores | {"stages": record.stages()}


def identify_dataset(store: Store, path: Path) -> Source:
    return identify(store, path, datasets.files(datasets.load(path)))


def evaluate_on(
    run: Run, weights: Artifact | Source, dataset: Source, protocol: str = "otb"
) -> dict[str, Any]:
    method = read_description(weights_file(weights))[0]
    report = evaluate_weights(
        run, method=method, weights=weights, dataset=dataset, protocol=protocol
    )
    publish.scores(run, "evaluation", report, f"On {literal(dataset.path.name)}")
    return report.facts | {"folder": str(report.folder)}
